// Package orchestrator runs a claude-flow daemon inside a Go program.
//
// [Open] starts it on a project, with any tools and runtimes of your own, and
// [Orchestrator.Client] calls it. It is the same daemon that `claude-flow start` runs, so the
// claude-flow command and MCP clients can reach it too, but it cannot send attempts to workers.
//
// It handles no signals, and never closes itself: call [Orchestrator.Close] when your program
// ends, or once [Orchestrator.Done] says that it has been asked to stop.
package orchestrator

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/dispatch"
)

// Options say which project to serve, and how. The zero value serves the project of the working directory.
type Options struct {
	// Dir is the project root. The default is the top of the main git work tree, else the working directory.
	Dir string
	// DataDir holds the state. The default is .claude-flow/state in the root.
	DataDir string
	// ConfigFile is the settings file. The default is claude-flow.config.json in the root.
	ConfigFile string
	// Settings outrank the file and the environment. Keys are dotted, such as "mcp.port".
	Settings map[string]string

	// Tools are offered beside the built-in ones.
	Tools []Tool
	// Runtimes are more ways to run agents, by name.
	Runtimes map[string]agents.Runtime

	// Listen opens the public listener at mcp.host and mcp.port. A private one on loopback is always open.
	Listen bool
	// Log receives the daemon's log in place of standard error.
	Log io.Writer
}

// Orchestrator is a running daemon.
type Orchestrator struct {
	options Options
	// background is for a daemon that a command started, and nobody is watching.
	background bool
	kit        *tools.Kit
	client     *mcp.Client
	lock       *project.Lock
	self       cluster.Node
	log        *zap.Logger
	level      zap.AtomicLevel
	// notices are what the user should know of the start, besides the settings' warnings.
	notices []string

	// done ends when the daemon should be closed, and hurry when running attempts should no longer be waited for.
	done, hurry  context.Context
	finish, rush context.CancelFunc
	// closers undo Open, last first.
	closers []func() error
	close   func() error

	mu          sync.Mutex // serialises changes of settings, and guards the fields below
	startedWith config.Config
	public      *listener
	// retiring are public listeners that another has replaced.
	retiring sync.WaitGroup
}

// Open starts a daemon. ctx bounds only the start. It fails if the project already has one.
func Open(ctx context.Context, options Options) (*Orchestrator, error) {
	o := &Orchestrator{options: options, background: idle.IsBackground(ctx), kit: &tools.Kit{Dispatcher: dispatch.New()}}
	o.done, o.finish = context.WithCancel(context.Background())
	o.hurry, o.rush = context.WithCancel(context.Background())
	o.close = sync.OnceValue(func() (err error) {
		o.finish()
		for _, undo := range slices.Backward(o.closers) {
			err = errors.Join(err, undo())
		}
		return err
	})
	for _, step := range []func(context.Context) error{o.claim, o.openStore, o.findTopology, o.assemble, o.join, o.probeFleet, o.serve} {
		if err := step(ctx); err != nil {
			o.rush()
			return nil, errors.Join(err, o.close())
		}
	}
	return o, nil
}

// Client returns a client that may do everything. It works until Close.
func (o *Orchestrator) Client() *mcp.Client { return o.client }

// URL returns the address of the public listener, or "" without Options.Listen.
func (o *Orchestrator) URL() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.public == nil {
		return ""
	}
	return o.public.url
}

// Done is closed when the daemon should be closed: `claude-flow stop` asked for it, or its state folder has gone.
func (o *Orchestrator) Done() <-chan struct{} { return o.done.Done() }

// Close stops the daemon. Running attempts get until orchestrator.shutdownTimeout
// has passed or ctx ends. The rest are interrupted, and run again under the next daemon.
func (o *Orchestrator) Close(ctx context.Context) error {
	defer context.AfterFunc(ctx, o.rush)()
	return o.close()
}

func (o *Orchestrator) onClose(undo func()) {
	o.closers = append(o.closers, func() error {
		undo()
		return nil
	})
}
