// Package runtimes drives agent CLIs, and knows them by name.
//
// A runtime is a name with settings, and its kind picks the driver: claude, codex, acp or command.
// A driver starts the program for a Job, writes a transcript to the job's log, and classifies how the run ended,
// since a usage limit, a refused login and a failure are each handled differently.
//
// Start at Set.Driver, and then package command, the shortest driver. Package driver has what the drivers share.
// Set.Confine fits a runtime into the sandbox, with package home for its state.
package runtimes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/command"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/tasks"
)

// InstallHint says how to get a runtime that the daemon can start, given the names of the known runtimes.
func InstallHint(names []string) string {
	custom := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return findBuiltin(name).name != "" })
	if len(custom) > 0 {
		return "name the runtime " + strings.Join(custom, " or ") + ", as with --runtime, or set orchestrator.defaultRuntime"
	}
	return "install one (such as npm install -g " + builtins[0].npmPackage + ") and run `claude-flow restart` so that the daemon finds it, or set up a runtime of your own"
}

// NoCLIMessage says why the default runtime is External, and what to do.
func NoCLIMessage(names []string) string {
	return "there is no agent CLI on the daemon's PATH; " + InstallHint(names)
}

// Set is the runtimes that a daemon knows.
type Set struct {
	project  project.Project
	environ  []string
	embedded map[string]agents.Runtime
	current  atomic.Pointer[snapshot]
}

// snapshot is the runtimes under one version of the settings.
type snapshot struct {
	drivers     map[string]agents.Runtime
	settings    map[string]config.Runtime
	defaultName string
}

// New returns a Set of the built-in runtimes and those of an embedding program. Apply settings with Prepare before using it.
func New(p project.Project, environ []string, embedded map[string]agents.Runtime) *Set {
	return &Set{project: p, environ: environ, embedded: embedded}
}

// Prepare validates the runtimes in c, and returns the function that applies them.
func (s *Set) Prepare(c *config.Config) (apply func(), err error) {
	t, err := s.newSnapshot(c)
	return func() { s.current.Store(t) }, err
}

func canAsk(r config.Runtime) bool { return r.Kind == "claude" || r.Kind == "codex" || r.Kind == "acp" }

func (s *Set) newSnapshot(c *config.Config) (*snapshot, error) {
	t := &snapshot{drivers: map[string]agents.Runtime{}, settings: map[string]config.Runtime{}, defaultName: c.Orchestrator.DefaultRuntime}
	for _, b := range builtins {
		t.settings[b.name] = config.Runtime{}
	}
	maps.Copy(t.settings, c.Runtimes)
	for name, r := range t.settings {
		if b := findBuiltin(name); cmp.Or(r.Kind, b.Kind) == b.Kind {
			r.Kind = b.Kind
			r.Command = cmp.Or(r.Command, b.Command)
		}
		r.Command = cmp.Or(r.Command, findBuiltin(r.Kind).Command)
		if strings.Contains(r.Command, "/") && !filepath.IsAbs(r.Command) {
			r.Command = filepath.Join(s.project.Root, r.Command)
		}
		switch {
		case s.embedded[name] != nil:
			r.Command = ""
		case name == agents.External:
			return nil, fault.New(fault.Invalid, "wrong setting: runtimes.%s cannot be changed; give yours another name", name)
		case r.Command == "":
			return nil, fault.New(fault.Invalid, "wrong setting: runtimes.%s has no command; name the program that it runs", name)
		case r.Permissions == "ask" && !canAsk(r):
			return nil, fault.New(fault.Invalid, "wrong setting: runtimes.%s.permissions cannot be ask, since a plain program cannot ask", name)
		default:
			t.drivers[name] = newDriver(name, r, s.environ)
		}
		t.settings[name] = r
	}
	maps.Copy(t.drivers, s.embedded)
	for _, name := range slices.Sorted(maps.Keys(t.settings)) {
		if fallback := t.settings[name].Fallback; fallback != "" && (fallback == name || t.drivers[fallback] == nil) {
			others := slices.DeleteFunc(slices.Sorted(maps.Keys(t.drivers)), func(other string) bool { return other == name })
			return nil, fault.New(fault.Invalid, "wrong setting: runtimes.%s.fallback must be one of %q, not %q", name, others, fallback)
		}
	}
	if err := t.known(cmp.Or(t.defaultName, agents.External)); err != nil {
		return nil, fmt.Errorf("wrong setting: orchestrator.defaultRuntime: %w", err)
	}
	return t, nil
}

// Default returns the runtime of an agent that names none.
func (s *Set) Default() string {
	return s.DefaultOf(func(name string) bool { return s.CheckInstalled(name) == nil })
}

// DefaultOf is Default with the caller's own test of which runtimes are available.
func (s *Set) DefaultOf(has func(name string) bool) string {
	if defaultName := s.current.Load().defaultName; defaultName != "" {
		return defaultName
	}
	for _, b := range builtins {
		if has(b.name) {
			return b.name
		}
	}
	return agents.External
}

// InstalledNames returns the sorted names of the runtimes whose programs are on this machine.
func (s *Set) InstalledNames() []string {
	return slices.DeleteFunc(s.Names(), func(name string) bool { return s.CheckInstalled(name) != nil })
}

// Names returns the sorted names of the runtimes that the daemon can start.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.current.Load().drivers)) }

// CheckKnown returns an error if no runtime has the name.
func (s *Set) CheckKnown(name string) error { return s.current.Load().known(name) }

func (t *snapshot) known(name string) error {
	if t.drivers[name] == nil && name != agents.External {
		return fault.New(fault.Invalid, "there is no runtime %q; use one of %q, or add it under runtimes in the settings", name, slices.Sorted(maps.Keys(t.drivers)))
	}
	return nil
}

// CheckInstalled returns an error if the runtime is unknown or its program is missing.
func (s *Set) CheckInstalled(name string) error {
	r := s.current.Load().settings[name]
	_, err := exec.LookPath(r.Command)
	remedy := "install it, or correct runtimes." + name + ".command"
	switch {
	case r.Command == "" || err == nil:
		return s.CheckKnown(name)
	case errors.Is(err, fs.ErrPermission):
		remedy = "make it executable"
	case strings.Contains(filepath.Base(r.Command), " "):
		remedy = "give only the program as its command, and the rest as args"
	case findBuiltin(r.Command).name != "":
		remedy = "install it (npm install -g " + findBuiltin(r.Command).npmPackage + "), or set runtimes." + name + ".command"
	}
	return fault.New(fault.Unavailable, "the runtime %s needs the program %q, which the daemon cannot run; %s", name, r.Command, remedy)
}

// Found is where a runtime's program is.
type Found struct {
	Name    string `json:"name" jsonschema:"The runtime"`
	Program string `json:"program,omitempty" jsonschema:"The path of its program"`
	Problem string `json:"problem,omitempty" jsonschema:"Why it cannot run"`
}

// Find looks for the program of each runtime.
func (s *Set) Find() (list []Found) {
	for _, name := range s.Names() {
		f := Found{Name: name}
		if err := s.CheckInstalled(name); err != nil {
			f.Problem = err.Error()
		}
		f.Program, _ = exec.LookPath(s.current.Load().settings[name].Command)
		list = append(list, f)
	}
	return list
}

// Prices returns what a runtime's tokens cost, if the settings say.
func (s *Set) Prices(name string) config.Prices { return s.current.Load().settings[name].Prices }

// Fallbacks returns the runtimes that may go on with another's tasks while its provider takes no requests: its fallback, that one's, and so on.
func (s *Set) Fallbacks(name string) []string {
	settings, chain := s.current.Load().settings, []string{name}
	for next := settings[name].Fallback; next != "" && !slices.Contains(chain, next); next = settings[next].Fallback {
		chain = append(chain, next)
	}
	return chain[1:]
}

// Silent reports whether a runtime has no way to report its usage.
func (s *Set) Silent(name string) bool {
	_, silent := s.current.Load().drivers[name].(command.Driver)
	return silent
}

// InProcess reports whether a runtime is an embedding program's own.
func (s *Set) InProcess(name string) bool { return s.embedded[name] != nil }

// NeedsApproval reports whether a runtime's agents ask a person before they act.
func (s *Set) NeedsApproval(name string) bool {
	return s.current.Load().settings[name].Permissions == "ask"
}

// AtCapacity reports whether a runtime with so many attempts running has reached its maxConcurrent.
func (s *Set) AtCapacity(name string, running int) bool {
	limit := s.current.Load().settings[name].MaxConcurrent
	return limit > 0 && running >= limit
}

// Driver returns the runtime with its settings applied. Variables named in overrides, which an agent or a task
// sets itself, are not taken from the settings. If the runtime is missing, each attempt fails and says why.
func (s *Set) Driver(name string, overrides ...map[string]string) agents.Runtime {
	return agents.RuntimeFunc(func(ctx context.Context, job agents.Job) (agents.Result, error) {
		t := s.current.Load()
		if err := t.known(name); err != nil {
			return agents.Result{}, err
		}
		if err := s.CheckInstalled(name); err != nil {
			return agents.Result{}, err
		}
		if r := t.settings[name]; job.Ask != nil && r.Command != "" && !canAsk(r) {
			return agents.Result{}, &tasks.Error{Kind: tasks.KindDenied, Message: "its parent must ask before it acts, so it must too, which the runtime " + name + " cannot"}
		}
		env := maps.Clone(t.settings[name].Env)
		for _, variables := range overrides {
			maps.DeleteFunc(env, func(name, _ string) bool { _, set := variables[name]; return set })
		}
		job.Model = cmp.Or(job.Model, t.settings[name].Model)
		job.Env = proc.BypassProxy(proc.AppendEnv(job.Env, env), job.URL)
		ctx, done, err := s.Confine(ctx, name, &job)
		if err != nil {
			return agents.Result{}, err
		}
		defer done()
		result, err := t.drivers[name].Run(ctx, job)
		result.Model = cmp.Or(result.Model, job.Model)
		return result, err
	})
}
