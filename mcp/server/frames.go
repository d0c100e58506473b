package server

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

const (
	// A message takes many times its size while it is decoded and checked, so large ones are handled one at a time.
	largeFrame = 1 << 20
	// frameTime is how long a client may take to send a message, or to accept a large answer.
	frameTime = 2 * time.Minute
	// maxReplies bounds the answer to one batch.
	maxReplies = 4 * jsonrpc.MaxSize
)

// readMessage reads one frame, reading no further than it takes to know that it is too large.
// Call done once it has been handled, or waits. stalled is called if the sender of a large one takes too long, and must end the read.
func (s *Server) readMessage(ctx context.Context, r io.Reader, stalled func()) (frame []byte, done func(), err error) {
	if frame, err = io.ReadAll(io.LimitReader(r, largeFrame)); err != nil || len(frame) < largeFrame {
		return frame, func() {}, err
	}
	select {
	case s.large <- struct{}{}:
	case <-ctx.Done():
		return nil, func() {}, context.Cause(ctx)
	}
	defer time.AfterFunc(frameTime, stalled).Stop()
	frame, err = jsonrpc.Read(io.MultiReader(bytes.NewReader(frame), r))
	return frame, sync.OnceFunc(func() { <-s.large }), err
}

// readBody is readMessage for a request's body, which it gives up when the client takes too long or the server closes.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request) (frame []byte, done func(), err error) {
	control := http.NewResponseController(w)
	giveUp := func() { _ = control.SetReadDeadline(time.Now()) }
	_ = control.SetReadDeadline(time.Now().Add(frameTime))
	stop := context.AfterFunc(r.Context(), giveUp)
	frame, done, err = s.readMessage(r.Context(), r.Body, giveUp)
	if stop() {
		_ = control.SetReadDeadline(time.Time{})
	}
	if err != nil {
		return nil, done, fault.New(fault.InvalidRequest, "cannot read the request: %v", err)
	}
	return frame, done, nil
}
