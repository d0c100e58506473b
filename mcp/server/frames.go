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
	// frameTimeout is how long a client may take to send a message, or to accept a large answer.
	frameTimeout = 2 * time.Minute
	// maxReplies bounds the answer to one batch.
	maxReplies = 4 * jsonrpc.MaxSize
)

// readMessage reads one frame, and stops as soon as the frame is known to be too large. Call done once the frame
// has been handled or begins to wait. stalled is called if a large frame arrives too slowly, and must abort the read.
func (s *Server) readMessage(ctx context.Context, r io.Reader, stalled func()) (frame []byte, done func(), err error) {
	if frame, err = io.ReadAll(io.LimitReader(r, largeFrame)); err != nil || len(frame) < largeFrame {
		return frame, func() {}, err
	}
	select {
	case s.largeSlot <- struct{}{}:
	case <-ctx.Done():
		return nil, func() {}, context.Cause(ctx)
	}
	defer time.AfterFunc(frameTimeout, stalled).Stop()
	frame, err = jsonrpc.Read(io.MultiReader(bytes.NewReader(frame), r))
	return frame, sync.OnceFunc(func() { <-s.largeSlot }), err
}

// readBody is readMessage for a request's body. It aborts when the client takes too long or the server closes.
func (s *Server) readBody(w http.ResponseWriter, r *http.Request) (frame []byte, done func(), err error) {
	control := http.NewResponseController(w)
	abort := func() { _ = control.SetReadDeadline(time.Now()) }
	_ = control.SetReadDeadline(time.Now().Add(frameTimeout))
	stop := context.AfterFunc(r.Context(), abort)
	frame, done, err = s.readMessage(r.Context(), r.Body, abort)
	if stop() {
		_ = control.SetReadDeadline(time.Time{})
	}
	if err != nil {
		return nil, done, fault.New(fault.InvalidRequest, "cannot read the request: %v", err)
	}
	return frame, done, nil
}
