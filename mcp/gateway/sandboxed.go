package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/mcp/gateway/confine"
)

// sandboxed keeps a server's second instance, which takes the calls of attempts. It starts at the first such call.
type sandboxed struct {
	// lifetime and log are those of the first instance.
	lifetime context.Context
	log      io.Writer
	running  sync.WaitGroup

	mu       sync.Mutex // guards instance, and additions to running
	instance *upstream
}

func (s serverConfig) entry() confine.Entry {
	return confine.Entry{Kind: "server", ID: s.ID, Exceptions: s.Sandbox}
}

// instanceFor returns the instance that takes the call in ctx. That is not replaced until release is called.
func (u *upstream) instanceFor(ctx context.Context) (_ *upstream, release func(), err error) {
	g, settings := u.gateway, u.gateway.Settings.Get()
	if u.URL != "" || !u.entry().ConfinesCall(ctx, settings.Sandbox) {
		return u, func() {}, nil
	}
	if err := u.entry().Check(); err != nil {
		return nil, nil, err
	}
	s := u.sandboxed
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.lifetime.Err() != nil {
		return nil, nil, u.notConnectedError(connState{problem: "it was stopped"})
	}
	now := u.entry().For(settings.SandboxFor(g.Project, g.Environ))
	if old := s.instance; old == nil || !old.box.Serves(now) || old.hasFailed() && u.reconnects() {
		s.instance = u.launchIn(now)
		if old != nil {
			s.running.Go(old.stopAfterCalls)
		}
	}
	s.instance.calls.RLock()
	return s.instance, s.instance.calls.RUnlock, nil
}

// launchIn starts a second instance. The caller holds u.sandboxed.mu.
func (u *upstream) launchIn(box *confine.Sandbox) *upstream {
	s := u.sandboxed
	second, ctx := u.gateway.newUpstream(s.lifetime, u.serverConfig)
	second.box = box
	second.log = secret.NewWriter(&prefixWriter{out: s.log, prefix: "sandboxed: "}, second.secrets)
	if s.instance != nil {
		second.breaker = s.instance.breaker
	}
	s.running.Go(func() {
		second.stayConnected(ctx)
		_ = second.log.Flush() // the log reports its errors when it is closed
	})
	return second
}

// current returns the second instance, or nil.
func (s *sandboxed) current() *upstream {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.instance
}

// dropIfDown stops a second instance that is down, so that the next call starts another.
func (s *sandboxed) dropIfDown() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.instance == nil || s.lifetime.Err() != nil {
		return
	}
	if state, _ := s.instance.snapshot(); state.state == failed || state.state == retrying {
		s.running.Go(s.instance.stopAfterCalls)
		s.instance = nil
	}
}

// wait returns once the first instance has been stopped, and each second one has ended.
func (s *sandboxed) wait() {
	<-s.lifetime.Done()
	s.current() // whoever held the lock has now added to running, and nobody else will
	s.running.Wait()
}

const localAdvice = "to let them, put `sandbox: {mode: off}` in its entry"

// checkLocal refuses an attempt's call of a server that runs on this machine and was not started by the daemon.
func (u *upstream) checkLocal(ctx context.Context) error {
	if u.local.Load() && u.entry().ConfinesCall(ctx, u.gateway.Settings.Get().Sandbox) {
		return fault.New(fault.Forbidden, "the server %s runs on this machine outside the sandbox, so attempts may not call it; %s", u.ID, localAdvice)
	}
	return nil
}

// describeSandbox says how attempts' calls run.
func (u *upstream) describeSandbox(settings sandbox.Settings) string {
	switch {
	case u.URL == "" || !u.entry().Confined(settings):
		return u.entry().Describe(settings)
	case u.local.Load():
		return "are refused, since the server runs on this machine; " + localAdvice
	}
	return "go to the same server as yours"
}

// explainRefusal adds a hint to a failure that the sandbox may have caused.
func (u *upstream) explainRefusal(answer sdk.Result, err error) {
	if u.box == nil {
		return
	}
	if said, ok := errors.AsType[*serverError](err); ok && sandbox.LooksRefused(said.message) {
		said.message += "\n" + u.box.Hint()
	}
	result, _ := answer.(*sdk.CallToolResult)
	if result == nil || !result.IsError {
		return
	}
	for _, content := range result.Content {
		if said, ok := content.(*sdk.TextContent); ok && sandbox.LooksRefused(said.Text) {
			said.Text += "\n" + u.box.Hint()
			return
		}
	}
}

// prefixWriter begins each line with a prefix.
type prefixWriter struct {
	out     io.Writer
	prefix  string
	midLine bool
}

func (w *prefixWriter) Write(p []byte) (int, error) {
	var marked []byte
	for line := range bytes.Lines(p) {
		if !w.midLine {
			marked = append(marked, w.prefix...)
		}
		marked = append(marked, line...)
		w.midLine = line[len(line)-1] != '\n'
	}
	_, err := w.out.Write(marked)
	return len(p), err
}
