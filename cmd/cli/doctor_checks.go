package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/internal/version"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/maintenance"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func (c *findings) settings(settings *config.Config, err error) {
	if err != nil {
		c.failFromError("settings", err.Error(), "correct it in the settings file")
		return
	}
	c.ok("settings", cmp.Or(settings.File, "there is no file, so the defaults hold"))
	for _, warning := range settings.Warnings {
		c.warn("settings", warning, "correct it, or take it out")
	}
	if len(settings.Orchestrator.Verify) == 0 && settings.Held.ErrFor("orchestrator.verify") == nil {
		c.warn("settings", "orchestrator.verify is not set, so an agent's work is checked only if its task says how", "set it to the command that tests this project; `claude-flow init` proposes one")
	}
}

func (c *findings) daemon(p project.Project, d *project.Daemon, err error) {
	switch {
	case err != nil:
		c.fail("daemon", "it does not answer: "+err.Error(), "read `claude-flow logs`, then try `claude-flow restart --now`")
	case d == nil && p.HasLeftoverWork():
		c.warn("daemon", "it ended without stopping, and its tasks' processes may be running", "`claude-flow restart` ends them and carries on")
	case d == nil:
		c.ok("daemon", "none is running; what follows is what one started from here would see")
	case !d.Sandbox:
		c.fail("daemon", "it is an older one, whose agents have no sandbox", "claude-flow restart")
	case d.Version != version.String():
		c.warn("daemon", "it is version "+d.Version+", and this is "+version.String(), "claude-flow restart")
	case d.Stamp != p.SettingsStamp(d.Config):
		c.warn("daemon", "the settings have changed since it read them", "claude-flow config reload")
	default:
		c.ok("daemon", fmt.Sprintf("running as pid %d; what follows is what it sees", d.PID))
	}
}

// store checks the running daemon's database if that daemon answered, and otherwise the one that store.url names.
func (c *findings) store(ctx context.Context, p project.Project, address string, daemonAnswered bool) {
	switch {
	case daemonAnswered && p.OnPostgres():
		c.ok("database", "PostgreSQL answers, and has the project's state")
	case daemonAnswered && address != "":
		c.sqlite(ctx, p)
		c.warn("database", "store.url is set here, and the daemon is still on SQLite", "move the state with `claude-flow backup` and `restore`, as docs/scaling.md says")
	case address != "":
		c.postgres(ctx, address)
	case !p.OnPostgres():
		c.sqlite(ctx, p)
	}
	if err := p.CheckStore(address); err != nil {
		c.failFromError("database", err.Error(), "")
	}
}

func (c *findings) postgres(ctx context.Context, address string) {
	db, err := store.OpenPostgresReadOnly(ctx, address)
	if err == nil {
		err = db.Close()
	}
	switch {
	case err == nil:
		c.ok("database", "PostgreSQL answers, and has the project's state")
	case errors.Is(err, fs.ErrNotExist):
		c.ok("database", "PostgreSQL answers, and has no state yet")
	default:
		c.failFromError("database", err.Error(), "start PostgreSQL, or correct store.url")
	}
}

// fleet checks Temporal and the workers from the daemon's health report, which is empty if no daemon runs.
// It replaces the check of agent CLIs, since those run on the workers.
func (c *findings) fleet(report maintenance.HealthReport) {
	temporal, running := report.Components["temporal"]
	_, missing := findFleet()
	switch {
	case missing != nil:
		c.failFromError("fleet", missing.Error(), "")
	case !running:
		c.ok("fleet", "attempts will go to workers; whether Temporal answers shows once a daemon runs")
	case temporal.Message != "":
		c.fail("fleet", temporal.Message, "start Temporal, or correct fleet.temporal")
	case report.Components["workers"].Message != "":
		c.failFromError("fleet", report.Components["workers"].Message, "")
	default:
		c.ok("fleet", "Temporal answers, and `claude-flow status` lists the workers")
	}
}

func (c *findings) sqlite(ctx context.Context, p project.Project) {
	path := p.File(project.Database)
	db, err := store.OpenReadOnly(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		c.ok("database", "there is none yet")
		return
	} else if errors.Is(err, store.ErrNeedsMigration) {
		c.warn("database", "an earlier version saved it", "`claude-flow restart` backs it up and migrates it")
		return
	} else if err == nil {
		err = errors.Join(db.Check(ctx), db.Close())
	}
	if err != nil {
		c.failFromError("database", path+": "+err.Error(), "bring back a backup with `claude-flow restore FILE`")
	} else {
		c.ok("database", path+" is whole")
	}
}

func (c *findings) git(ctx context.Context, p project.Project, guard *trust.Guard) {
	const without = "agents share the project's folder, and nothing can be diffed or merged"
	_, noGit := exec.LookPath("git")
	repo := checkout.Open(p, os.Environ(), nil)
	repo.Trust = guard
	survey, surveyErr := repo.Inspect(ctx, p.LinkedTree, "", "")
	switch {
	case errors.Is(surveyErr, checkout.ErrUntrusted):
		c.warn("git", "its settings changed while an agent could write them, so tasks that need it wait", "read them, and run `claude-flow trust`")
	case surveyErr != nil:
		c.failFromError("git", surveyErr.Error(), "")
	case noGit != nil:
		c.warn("git", "it is not on PATH, so "+without, "install git")
	case survey.Base == "":
		c.warn("git", "the project has no commit, so "+without, "git init && git add . && git commit")
	case !survey.IsBranch:
		c.warn("git", "no branch is checked out, so there is nothing to merge into", "git switch BRANCH")
	case len(survey.Uncommitted) > 0:
		c.warn("git", "agents start from "+survey.Base+", and will not see your changes to "+text.FirstLine(strings.Join(survey.Uncommitted, ", "), 100), "commit them")
	default:
		c.ok("git", "agents start from "+survey.Base)
	}
	if surveyErr == nil && survey.Base != "" {
		c.hooks(ctx, repo, checkout.Base{Name: survey.Base})
	}
}

// hooks says nothing to a user who has none.
func (c *findings) hooks(ctx context.Context, repo *checkout.Repo, base checkout.Base) {
	run, skipped, err := repo.Hooks(ctx, base.Ref())
	if err != nil {
		c.failFromError("hooks", err.Error(), "")
	}
	if slices.Contains(run, checkout.PreCommit) {
		c.ok("hooks", "pre-commit judges the work of each attempt, in the sandbox")
	}
	if slices.Contains(run, checkout.PrePush) {
		c.ok("hooks", "pre-push runs in the sandbox before a branch is pushed, but not for the refs by which workers share unfinished work")
	}
	if len(skipped) > 0 {
		c.warn("hooks", "these are not run for agents' commits and merges: "+strings.Join(skipped, ", "), "put what must hold in orchestrator.verify")
	}
}

func (c *findings) runtimes(env tools.Environment, settings *config.Config) {
	for _, r := range env.Runtimes {
		_, configured := settings.Runtimes[r.Name]
		isDefault := r.Name == env.DefaultRuntime
		switch {
		case r.Problem == "":
			c.ok("runtimes", strings.TrimSuffix(r.Name+": "+r.Program, ": ")+defaultMark(isDefault))
		case configured || isDefault:
			c.failFromError("runtimes", r.Problem, "")
		}
	}
	if env.DefaultRuntime == agents.External && settings.Orchestrator.DefaultRuntime == "" && settings.Held == nil {
		c.warn("runtimes", "there is no agent CLI on PATH, so a task that names no runtime waits for an external agent", runtimes.InstallHint(slices.Collect(maps.Keys(settings.Runtimes))))
	}
}

// reviewer warns if the runtime that must approve all work cannot run.
func (c *findings) reviewer(found []runtimes.Found, name string) {
	const remedy = "install it, or change orchestrator.review; until then, work waits for you in place of its review"
	switch i := slices.IndexFunc(found, func(r runtimes.Found) bool { return r.Name == name }); {
	case name == "":
	case i < 0:
		c.warn("review", "orchestrator.review is "+name+", and there is no such runtime", "name one that there is, or add it under runtimes")
	case found[i].Problem != "":
		c.warn("review", "orchestrator.review is "+name+", which is not installed", remedy)
	default:
		c.ok("review", name+" reviews agents' work")
	}
}

func defaultMark(isDefault bool) string {
	if isDefault {
		return " (the default)"
	}
	return ""
}

func (c *findings) upstreams(env tools.Environment) {
	for _, problem := range env.Broken {
		c.fail("upstreams", problem, "correct the file; a running daemon reads it again by itself")
	}
	for _, warning := range env.Warnings {
		c.warn("upstreams", warning, "correct it, or take it out")
	}
	for _, s := range env.Servers {
		switch {
		case strings.Contains(s.Problem, "claude-flow tools login"):
			c.failFromError("upstreams", s.ID+": "+s.Problem, "")
		case s.Problem != "":
			c.fail("upstreams", s.ID+": "+s.Problem, "correct it in mcp-servers.yaml or .env; `claude-flow logs --service "+s.ID+"` shows what it printed")
		case s.State == "":
			c.ok("upstreams", s.ID+" looks right, and has not been tried; `claude-flow tools list` connects to it")
		default:
			c.ok("upstreams", fmt.Sprintf("%s is %s, with %s", s.ID, s.State, plural(s.Tools, "tool")))
		}
	}
	for _, exception := range env.Loosened {
		c.ok("upstreams", exception)
	}
	if len(env.Broken)+len(env.Servers)+len(env.Loosened)+len(env.Untrusted) == 0 {
		c.ok("upstreams", "there are none")
	}
}

func (c *findings) variables(withheld []string) {
	if len(withheld) == 0 {
		c.ok("variables", "none is kept from commands, checks and agents")
		return
	}
	*c = append(*c, finding{"variables", "ok", "commands and checks do not get " + strings.Join(withheld, ", ") + ", and an agent CLI gets only its own vendor's",
		"name any that they need in orchestrator.passEnv"})
}

func (c *findings) port(ctx context.Context, settings config.MCP, d *project.Daemon) {
	if d != nil && d.Public != "" {
		c.ok("port", "the daemon listens on "+d.Public)
	} else if err := tryPort(ctx, settings); err != nil {
		c.warn("port", fmt.Sprintf("`claude-flow start` could not listen (%v); no other command needs the port", err), "choose another with mcp.port, or with --port")
	} else {
		c.ok("port", fmt.Sprintf("%d is free for `claude-flow start`", settings.Port))
	}
}

func (c *findings) path() {
	self, _ := os.Executable()
	first, err := exec.LookPath("claude-flow")
	target, _ := filepath.EvalSymlinks(first)
	remedy := "put " + filepath.Dir(self) + " first on PATH"
	switch {
	case err != nil:
		c.warn("PATH", "claude-flow is not on it", remedy)
	case project.SameFile(first, self):
		c.ok("PATH", "claude-flow is this program")
	case strings.Contains(target, "/node_modules/"):
		c.fail("PATH", first+" is npm's claude-flow, another program, and comes before this one", "run `npm uninstall -g claude-flow`, or "+remedy)
	default:
		c.warn("PATH", "claude-flow is "+first+", and not this program", remedy)
	}
}
