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

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/orchestrator/daemon"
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
type Orchestrator struct{ daemon *daemon.Daemon }

// Open starts a daemon. ctx bounds only the start. It fails if the project already has one.
func Open(ctx context.Context, options Options) (*Orchestrator, error) {
	var tools []*pipeline.Tool
	for _, own := range options.Tools {
		if own.tool == nil {
			return nil, errors.New("a Tool must come from NewTool")
		}
		tools = append(tools, own.tool)
	}
	d, err := daemon.Open(ctx, daemon.Options{
		Dir: options.Dir, DataDir: options.DataDir, ConfigFile: options.ConfigFile, Settings: options.Settings,
		Tools: tools, Runtimes: options.Runtimes, Listen: options.Listen, Log: options.Log,
	})
	if err != nil {
		return nil, err
	}
	return &Orchestrator{d}, nil
}

// Client returns a client that may do everything. It works until Close.
func (o *Orchestrator) Client() *mcp.Client { return o.daemon.Client() }

// URL returns the address of the public listener, or "" without Options.Listen.
func (o *Orchestrator) URL() string { return o.daemon.URL() }

// Done is closed when the daemon should be closed: `claude-flow stop` asked for it, or its state folder has gone.
func (o *Orchestrator) Done() <-chan struct{} { return o.daemon.Done() }

// Close stops the daemon. Running attempts get until orchestrator.shutdownTimeout
// has passed or ctx ends. The rest are interrupted, and run again under the next daemon.
func (o *Orchestrator) Close(ctx context.Context) error { return o.daemon.Close(ctx) }
