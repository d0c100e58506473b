// Package daemon does all the wiring. Open builds and starts a daemon in the steps that it lists,
// and NewOffline builds a reader of a project's saved state from the same parts.
//
// The command line uses this package. Other programs use its public wrapper, package orchestrator.
package daemon

import (
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/orchestrator/dispatch"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
)

// Options say which project to serve, and how. orchestrator.Options documents the fields that it has too.
type Options struct {
	Dir, DataDir, ConfigFile string
	Settings                 map[string]string
	Tools                    []*pipeline.Tool
	Runtimes                 map[string]agents.Runtime
	Listen                   bool
	Log                      io.Writer

	// DialFleet connects to Temporal. It is nil in every program but claude-flow-fleet, which alone links the SDK.
	DialFleet cluster.Dialer
	// Background marks a daemon that a command started on demand. It asks to be closed after
	// orchestrator.idleExit, and `claude-flow start` may take over from it.
	Background bool
	// Service marks a daemon that the project's systemd unit or launchd agent runs.
	Service bool
}

// Daemon is a running daemon.
type Daemon struct {
	parts
	options      Options
	lock         *project.Lock
	logLevel     zap.AtomicLevel
	dispatcher   *dispatch.Dispatcher
	health       *maintenance.Monitor
	pullRequests *maintenance.PullRequests
	idleTimer    *idle.Timer // nil unless Options.Background
	client       *mcp.Client
	privateURL   string
	self         cluster.Node // this daemon's record in a shared store
	// startWarnings are what the user should know of the start, besides the settings' warnings.
	startWarnings []string

	// stopping ends when the daemon should be closed.
	stopping    context.Context
	requestStop context.CancelFunc
	// interrupted ends when running attempts should no longer be waited for.
	interrupted context.Context
	interrupt   context.CancelFunc
	// closers undo Open, last first.
	closers []func() error
	close   func() error

	mu          sync.Mutex // serialises changes of settings, and guards the fields below
	startedWith config.Config
	public      *listener
	published   project.Daemon
	// retiring counts the public listeners that have been replaced and are still closing.
	retiring sync.WaitGroup
}

// Open starts a daemon. ctx bounds only the start. It fails if the project already has one.
func Open(ctx context.Context, options Options) (*Daemon, error) {
	d := &Daemon{options: options, dispatcher: dispatch.New()}
	d.stopping, d.requestStop = context.WithCancel(context.Background())
	d.interrupted, d.interrupt = context.WithCancel(context.Background())
	d.close = sync.OnceValue(func() (err error) {
		d.requestStop()
		for _, undo := range slices.Backward(d.closers) {
			err = errors.Join(err, undo())
		}
		return err
	})
	for _, step := range []func(context.Context) error{
		d.loadSettings, d.lockProject, d.openLog, d.openStore, // open.go
		d.startTracing,             // tracing.go
		d.findTopology,             // cluster.go
		d.wire,                     // wire.go
		d.joinCluster, d.dialFleet, // cluster.go
		d.serve, // serve.go
	} {
		if err := step(ctx); err != nil {
			d.interrupt()
			return nil, errors.Join(err, d.close())
		}
	}
	return d, nil
}

// Client returns a client with every permission. It works until Close.
func (d *Daemon) Client() *mcp.Client { return d.client }

// URL returns the address of the public listener, or "" without Options.Listen.
func (d *Daemon) URL() string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.public == nil {
		return ""
	}
	return d.public.url
}

// Done is closed when the daemon should be closed: it was asked to stop, has been idle for too long, or has lost its lock file.
func (d *Daemon) Done() <-chan struct{} { return d.stopping.Done() }

// Close stops the daemon. Running attempts get until orchestrator.shutdownTimeout has passed or ctx ends, and are then interrupted.
func (d *Daemon) Close(ctx context.Context) error {
	defer context.AfterFunc(ctx, d.interrupt)()
	return d.close()
}

func (d *Daemon) onClose(undo func()) {
	d.closers = append(d.closers, func() error {
		undo()
		return nil
	})
}

// stop serves system/stop.
func (d *Daemon) stop(ifIdle, now bool) error {
	if ifIdle {
		if running := d.dispatcher.DrainIfIdle(); running > 0 {
			return fault.New(fault.Conflict, "the daemon has attempts running (%d); wait for them, or end it with `claude-flow stop`", running)
		}
	}
	if now {
		d.interrupt()
	}
	d.requestStop()
	return nil
}

// lockLost stops at once, since another daemon could now take the project over.
func (d *Daemon) lockLost() {
	d.log.Error("stopping, since the lock file in the state folder has gone")
	d.interrupt()
	d.requestStop()
}
