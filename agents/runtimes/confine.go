package runtimes

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/home"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

// stateful is a driver whose CLI keeps settings, a login and conversations in the user's home folder.
type stateful interface {
	Layout(env []string, tempDir string) home.Layout
}

// movable is a driver whose CLI may tie a conversation to a folder. A person resumes it in another checkout than the attempts'.
type movable interface {
	Move(context.Context, agents.Job) error
}

// Confine adds what a runtime needs to the sandbox in ctx: its program, and a private home. It adds the variables for that to job.Env.
// Call done once the program has ended. Without a sandbox it changes nothing.
func (s *Set) Confine(ctx context.Context, name string, job *agents.Job) (_ context.Context, done func(), err error) {
	t, policy := s.current.Load(), sandbox.From(ctx)
	r := t.settings[name]
	if policy == nil || r.Command == "" {
		return ctx, func() {}, nil
	}
	// The job's own variables open nothing, since an agent chooses those of its child tasks.
	env := proc.AppendEnv(s.environ, r.Env)
	g := newGrants(policy, s.project.Root, text.Getenv(s.environ, "HOME"), text.Getenv(env, "HOME"))
	g.addProgram(r.Command, text.Getenv(env, "PATH"))
	g.addArguments(r.Args, job.Dir, text.Getenv(env, "PATH"))
	if programs := slices.DeleteFunc(slices.Clone(g.paths), func(path string) bool { return g.agentsWrite(path) || policy.CanRead(path) }); len(programs) > 0 {
		g.add(sandbox.Config{Project: s.project, Environ: s.environ}.Installations(programs...)...)
	}
	g.addFiles(slices.Collect(maps.Values(r.Env))...)
	g.addFiles(text.Getenv(env, "NODE_EXTRA_CA_CERTS"), text.Getenv(env, "SSL_CERT_FILE"))

	var layout home.Layout
	if cli, ok := t.drivers[name].(stateful); ok {
		layout = cli.Layout(env, job.TempDir)
	}
	if layout.Places == nil {
		return sandbox.With(ctx, g.granted()), func() {}, nil
	}
	h, err := home.Open(ctx, s.project, name, layout, *job, g.locate)
	if err != nil {
		return nil, nil, fault.Wrap(err, "cannot prepare the private folder of %s", name)
	}
	g.add(h.Read...)
	job.Env = slices.Concat(job.Env, h.Env)
	ctx = sandbox.With(ctx, g.granted().Writing(h.Dir))
	if cli, ok := t.drivers[name].(movable); ok && h.Moved && job.Conversation != "" {
		if err := cli.Move(ctx, *job); err != nil {
			fmt.Fprintf(job.Log, "! the earlier conversation cannot be moved to this folder: %v\n", err)
			job.Conversation = ""
		}
	}
	return ctx, func() {
		if err := h.Close(); err != nil {
			fmt.Fprintf(job.Log, "! %v\n", err)
		}
	}, nil
}
