package server

import (
	"context"
	"encoding/json"
	"net/http"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// serveRPC answers one message or batch, with no session.
func (s *Server) serveRPC(w http.ResponseWriter, r *http.Request) {
	frame, done, err := s.readBody(w, r)
	defer done()
	if err != nil {
		s.refuse(w, r, err)
		return
	}
	messages, batch := jsonrpc.Split(frame)
	s.serveSessionless(w, r, messages, batch, http.StatusNoContent, done)
}

// serveSessionless answers messages that need no session. emptyStatus is the status if none of them needs a reply.
// done is called once they have been handled, or one of them waits.
func (s *Server) serveSessionless(w http.ResponseWriter, r *http.Request, messages []*jsonrpc.Message, batch bool, emptyStatus int, done func()) {
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	c := &conn{server: s, ctx: ctx}
	defer c.close()
	// Only a call that waits can outlive its credential, so the credential is watched only from then on.
	replies := c.handleFrame(messages, sync.OnceFunc(func() {
		done()
		valid, stop := s.Gate.WhileValid(ctx, auth.From(ctx))
		context.AfterFunc(valid, func() { cancel(context.Cause(valid)); stop() })
	}))
	done()
	if len(replies) == 0 {
		w.WriteHeader(emptyStatus)
		return
	}
	status := http.StatusOK
	var detail jsonrpc.Detail
	if failure := replies[0].Error; !batch && failure != nil && json.Unmarshal(failure.Data, &detail) == nil && detail.Kind == fault.RateLimited {
		status = http.StatusTooManyRequests
		setRetryAfter(w, time.Duration(detail.RetryAfterMs)*time.Millisecond)
	}
	writeJSON(w, status, jsonrpc.Join(replies, batch))
}
