// Package confine makes the sandbox in which a server or a custom tool runs when an attempt calls it.
//
// It is the project's sandbox, plus reading the root and the entry's own program, plus the exceptions under the entry's
// key sandbox. Start at Entry.For, and then Sandbox.Enter.
package confine

import (
	"context"
	"fmt"
	"slices"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// Entry is a server or a custom tool, as far as its sandbox goes.
type Entry struct {
	// Kind is "server" or "tool".
	Kind, ID   string
	Exceptions sandbox.Settings
}

func (e Entry) String() string { return "the " + e.Kind + " " + e.ID }

// Confined reports whether attempts' calls run in a sandbox, under the project's settings.
func (e Entry) Confined(settings sandbox.Settings) bool {
	return !settings.Off() && !e.Exceptions.Off()
}

// ConfinesCall reports whether the call in ctx must run in a sandbox.
func (e Entry) ConfinesCall(ctx context.Context, settings sandbox.Settings) bool {
	return auth.From(ctx).TaskID != "" && e.Confined(settings)
}

// Describe says how attempts' calls run.
func (e Entry) Describe(settings sandbox.Settings) string {
	if !e.Confined(settings) {
		return "run with no sandbox, as yours do"
	}
	description := "run in a sandbox that reads the project"
	for _, more := range []struct {
		verb  string
		paths []string
	}{{"reads", e.Exceptions.Read}, {"writes", e.Exceptions.Write}, {"connects to", e.Exceptions.Sockets}} {
		if len(more.paths) > 0 {
			description += fmt.Sprintf(", and %s %q", more.verb, more.paths)
		}
	}
	return description
}

// Loosened reports whether the entry makes any exception.
func (e Entry) Loosened() bool {
	return e.Exceptions.Off() || len(e.Exceptions.Read)+len(e.Exceptions.Write)+len(e.Exceptions.Sockets) > 0
}

// Hint says how a user allows what the sandbox refused.
func (e Entry) Hint() string {
	return fmt.Sprintf("An attempt's calls run in a sandbox. The user can allow a path with sandbox.read, sandbox.write or sandbox.sockets in the entry of %s", e)
}

// probe is replaced by tests.
var probe = sandbox.Probe

// Check returns an error unless the sandbox holds on this machine.
func (e Entry) Check() error {
	if err := probe(); err != nil {
		return fault.New(fault.Unavailable, "an attempt cannot call %s, since %v", e, err)
	}
	return nil
}

// Sandbox is an entry's sandbox, for the project as it was at one moment.
type Sandbox struct {
	Entry
	config sandbox.Config
	root   rootView
}

// For returns the entry's sandbox, for the project as it is now.
func (e Entry) For(config sandbox.Config) *Sandbox {
	writable := &sandbox.Policy{Write: config.Paths(slices.Concat(config.Settings.Write, e.Exceptions.Write))}
	return &Sandbox{Entry: e, config: config, root: viewRoot(config, writable)}
}

// Enter returns a context in which package proc runs a command in the sandbox, and the variables to add to its environment.
// folder is that of the process's owner. words are the program and its arguments, and dir is where it runs.
func (s *Sandbox) Enter(ctx context.Context, folder, dir string, words []string) (_ context.Context, env []string, err error) {
	if err := s.Check(); err != nil {
		return nil, nil, err
	}
	if err := s.checkLinks(); err != nil {
		return nil, nil, err
	}
	tempDir, err := proc.MakeTemp(folder)
	if err != nil {
		return nil, nil, fault.Wrap(err, "cannot create its temporary folder")
	}
	// The cache holds the program that npx or uvx fetched, so neither agents nor other entries may write it.
	policy, env, err := s.config.Prepare(s.Kind+"-"+s.ID, tempDir)
	if err != nil {
		return nil, nil, err
	}
	files := programFiles(s.config.Project, policy, dir, words)
	policy = policy.Reading(files...).Reading(s.config.Installations(files...)...).Hiding(s.root.private...)
	root := s.config.Project.Root
	if home, _ := s.config.Project.Resolve(s.config.Paths([]string{"~"})[0]); home != root {
		policy = policy.Reading(root)
	}
	policy = policy.Changed(func(p *sandbox.Policy) {
		p.Read = append(p.Read, s.config.Paths(s.Exceptions.Read)...)
		p.Write = append(p.Write, s.config.Paths(s.Exceptions.Write)...)
		p.Sockets = append(p.Sockets, s.config.Paths(s.Exceptions.Sockets)...)
	})
	if policy.CanWrite(root) {
		policy = policy.WritingIn(root)
		if err := s.config.CheckRoot(policy); err != nil && !s.Exceptions.AllowUnprotectedRoot {
			return nil, nil, fault.New(fault.Unavailable, "an attempt cannot call %s: %v", s.Entry, err)
		}
	}
	return sandbox.With(ctx, s.protectSettings(policy)), env, nil
}

// protectSettings keeps the files that name the daemon's own commands read-only in a folder that may be written.
func (s *Sandbox) protectSettings(policy *sandbox.Policy) *sandbox.Policy {
	paths := append(s.config.Paths([]string{".claude-flow", ".env", project.SettingsFile}), s.config.Private...)
	paths = slices.DeleteFunc(paths, func(path string) bool { return !policy.CanWrite(path) || slices.Contains(policy.Write, path) })
	return policy.Changed(func(p *sandbox.Policy) { p.Protect = append(p.Protect, paths...) })
}

// checkLinks refuses an exception in the root that is a symlink, since merged work could have put that there.
func (s *Sandbox) checkLinks() error {
	p := s.config.Project
	for _, path := range s.config.Paths(slices.Concat(s.Exceptions.Read, s.Exceptions.Write, s.Exceptions.Sockets)) {
		if target, err := p.Resolve(path); err == nil && target != path && project.Within(p.Root, path) {
			return fault.New(fault.Unavailable, "the sandbox of %s allows %s, which leads through a symlink to %s; if that is meant, put it in the entry instead", s.Entry, path, target)
		}
	}
	return nil
}
