package mcp

import (
	"encoding/json"
	"net/http"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// serveRPC answers one message or batch, with no session.
func (s *Server) serveRPC(w http.ResponseWriter, r *http.Request) {
	frame, err := readFrame(w, r)
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	c := &conn{server: s, ctx: r.Context()}
	defer c.close()
	messages, batch := jsonrpc.Split(frame)
	replies := c.answer(messages, func() {})
	if len(replies) == 0 {
		w.WriteHeader(http.StatusNoContent)
		return
	}
	status := http.StatusOK
	var detail jsonrpc.Detail
	if failure := replies[0].Error; !batch && failure != nil && json.Unmarshal(failure.Data, &detail) == nil && detail.Kind == fault.RateLimited {
		status = http.StatusTooManyRequests
		retryAfter(w, time.Duration(detail.RetryAfterMs)*time.Millisecond)
	}
	writeJSON(w, status, jsonrpc.Join(replies, batch))
}
