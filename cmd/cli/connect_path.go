package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/cmd/cli/launch"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

// startsWork has the methods after which the daemon runs programs for the caller.
var startsWork = []string{"tasks/create", "tasks/retry", "tasks/recheck", "tasks/allow", "tasks/merge", "tasks/revert", "workflow/execute", "workflow/retry"}

// matchPath sees to it that the work of a call finds the programs that this shell does. It replaces an idle background daemon that
// would not. With any other it fails if the work names such a program, and otherwise warns. Only the daemon's owner gets this far.
func (a *app) matchPath(ctx context.Context, method string, params any) error {
	if url, _ := a.remote(); url != "" || !slices.Contains(startsWork, method) {
		return nil
	}
	p, d, found := a.daemonPath(ctx)
	if found.Path == "" {
		return nil
	}
	unmatched := launch.Unmatched(os.Getenv("PATH"), found.Path)
	if len(unmatched) == 0 {
		return nil
	}
	a.useDaemonSettings(p, d)
	settings, err := config.Load(a.sources(p))
	if err != nil { // the daemon goes on with those that it has, and warnIfStale says so
		settings = config.Default()
	}
	if settings.Fleet.Temporal.Address != "" { // workers have a PATH of their own
		return nil
	}
	if replaced, err := a.replaceIfIdle(ctx, p, d); replaced || err != nil {
		return err
	}
	names := slices.Sorted(maps.Keys(unmatched))
	named := a.describeWork(ctx, params).programs(p, settings, found)
	if i := slices.IndexFunc(names, func(name string) bool { return named[name] }); i >= 0 {
		return fmt.Errorf("the work would not get this shell's %s, since the daemon was started with another PATH; `claude-flow restart` gives it this one", unmatched[names[i]])
	}
	warn("the daemon was started with another PATH, so tasks do not get this shell's " + text.FirstLine(strings.Join(names, ", "), 100) + "; `claude-flow restart` gives it this one")
	return nil
}

// daemonPath returns an empty PATH unless a daemon runs and answers. The call that follows reports what is wrong.
func (a *app) daemonPath(ctx context.Context) (p project.Project, d *project.Daemon, found tools.SearchPath) {
	p, err := a.project(ctx)
	if err != nil {
		return p, nil, found
	}
	if d, _ = p.Daemon(ctx); d != nil {
		_ = callDaemon(ctx, d, "system/path", nil, &found)
	}
	return p, d, found
}

// replaceIfIdle restarts a daemon that a client started, if it runs no attempt.
func (a *app) replaceIfIdle(ctx context.Context, p project.Project, d *project.Daemon) (replaced bool, err error) {
	if !d.Background {
		return false, nil
	}
	if err := a.beforeStart(ctx, p); err != nil {
		return false, err
	}
	release, err := p.LockStart(ctx)
	if err != nil {
		return false, err
	}
	defer release()
	if now, _ := p.Daemon(ctx); now == nil || now.Token != d.Token { // another command has just replaced it
		return true, nil
	}
	args, err := a.restartArgs(p, d)
	if canReplace := err == nil && stopIfIdle(ctx, p, d) == nil; !canReplace {
		return false, nil
	}
	note("Restarting the idle daemon, to give it this shell's PATH.")
	started, err := launch.Start(ctx, p, args...)
	if err == nil {
		warn(started.Warnings...)
	}
	return true, err
}

// plannedWork has the fields of a task, or of a call that starts work, which say what programs it runs.
type plannedWork struct {
	Command, Directory, Runtime, Review string
	Verify                              []string
	Env                                 map[string]string
	// TaskID is that of a task to retry or merge. FilePath or Name is a workflow.
	TaskID, FilePath, Name string
}

func (a *app) describeWork(ctx context.Context, params any) (work plannedWork) {
	raw, _ := json.Marshal(params)
	_ = json.Unmarshal(raw, &work) // the daemon says what is wrong with them
	if work.TaskID != "" {
		var out struct{ Task plannedWork }
		_ = a.call(ctx, false, "tasks/status", tools.TaskRef{TaskID: work.TaskID}, &out)
		return out.Task
	}
	return work
}

// buildFiles have the commands behind one such as `make test` or `npm test`.
var buildFiles = []string{"Makefile", "makefile", "GNUmakefile", "justfile", "Justfile", "Taskfile.yml", "package.json", "Rakefile", "tox.ini"}

// programs returns the words of the work's commands, of the scripts that these name and of the build files, among which are its programs.
func (w plannedWork) programs(p project.Project, settings *config.Config, daemon tools.SearchPath) map[string]bool {
	if w.Env["PATH"] != "" { // it does not use the daemon's
		return nil
	}
	commands := slices.Concat([]string{w.Command}, w.Verify, settings.Orchestrator.WorktreeSetup)
	if w.Command == "" {
		if w.Verify == nil {
			commands = append(commands, settings.Orchestrator.Verify...)
		}
		chosen, reviewer := cmp.Or(w.Runtime, daemon.DefaultRuntime), cmp.Or(w.Review, settings.Orchestrator.Review)
		for _, name := range daemon.Runtimes {
			if chosen == name || reviewer == name || chosen == agents.External && w.Runtime == "" { // the daemon has found no agent CLI
				commands = append(commands, cmp.Or(settings.Runtimes[name].Command, name))
			}
		}
		if workflow, err := p.Workflow(w.Name); w.FilePath != "" || err == nil {
			commands = append(commands, readScript(cmp.Or(w.FilePath, workflow)))
		}
	}
	words := map[string]bool{}
	for _, word := range slices.Concat(shellWord().FindAllString(strings.Join(commands, "\n"), -1), buildFiles) {
		words[word] = true
		for _, dir := range slices.Compact([]string{p.Root, filepath.Join(p.Root, w.Directory)}) {
			for _, inner := range shellWord().FindAllString(readScript(filepath.Join(dir, word)), -1) {
				words[inner] = true
			}
		}
	}
	return words
}

var shellWord = text.LazyRegexp(`[\w./][\w./+-]*`)

// readScript returns the beginning of a regular file, or "".
func readScript(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.LimitReader(file, 1<<18)) // what was read is enough
	return string(data)
}
