package attempt_test

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// shell is a user's checkout, and the environment in which they start the daemon.
type shell struct {
	t       *testing.T
	root    string
	env     []string
	sandbox string
	// prompts are those that its agents were given, and log is that of the last attempt.
	prompts []string
	log     string
}

func newShell(t *testing.T, files ...string) *shell {
	t.Parallel()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.OK(t, err)
	s := &shell{t: t, root: filepath.Join(dir, "my shop"), env: []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir()}}
	testkit.OK(t, os.Mkdir(s.root, 0o755))
	testkit.Commit(t, s.root, files...)
	return s
}

// do runs a line as the user would, in the root.
func (s *shell) do(line string) {
	s.t.Helper()
	c := exec.Command("sh", "-ec", line)
	c.Dir, c.Env = s.root, s.env
	if out, err := c.CombinedOutput(); err != nil {
		s.t.Fatalf("%s: %v\n%s", line, err, out)
	}
}

func (s *shell) prependPath(dirs ...string) {
	s.env[0] = "PATH=" + strings.Join(dirs, ":") + ":" + strings.TrimPrefix(s.env[0], "PATH=")
}

// eachMode runs a test with the sandbox on, and with it off.
func (s *shell) eachMode(test func(*shell)) {
	for _, mode := range []string{"on", "off"} {
		s.t.Run("sandbox "+mode, func(t *testing.T) { test(&shell{t: t, root: s.root, env: slices.Clone(s.env), sandbox: mode}) })
	}
}

// inWorktree returns a request for a command, on a branch of its own.
func inWorktree(line string, checks ...string) attempt.Request {
	request, id := command(line, checks...), store.NewID("task")
	request.Branch = &checkout.TaskBranch{Plan: checkout.Plan{Name: id, Branch: checkout.BranchPrefix + id, Base: checkout.Base{Name: "main"}}}
	return request
}

// byAgent has an agent run a request's command.
func byAgent(request attempt.Request) attempt.Request {
	request.Agent, request.Task.Command = &attempt.Agent{StallTimeout: time.Hour, SystemPrompt: request.Task.Command}, ""
	return request
}

func (s *shell) runAgent(ctx context.Context, job agents.Job) (agents.Result, error) {
	s.prompts = append(s.prompts, job.Prompt)
	c := proc.Shell(job.SystemPrompt)
	c.Dir, c.Env = job.Dir, job.Env
	result, err := proc.Capture(ctx, c, 1<<16, job.Log)
	return agents.Result{Text: result.Stdout, StatusCode: result.StatusCode}, err
}

func (s *shell) attempt(request attempt.Request) attempt.Outcome {
	p, settings, h := project.Project{Root: s.root, State: s.t.TempDir()}, config.Default(), &host{}
	s.t.Cleanup(func() {
		folders, _ := filepath.Glob(p.Checkouts() + "*")
		for _, folder := range folders {
			testkit.OK(s.t, proc.RemoveAll(folder))
		}
	})
	settings.Sandbox.Mode = s.sandbox
	live := config.NewLive(settings)
	runner := attempt.Runner{
		Project: p, Repo: checkout.Open(p, s.env, live.Sandbox(p, s.env)), Settings: live, Environ: s.env,
		Driver: func(string, ...map[string]string) agents.Runtime { return agents.RuntimeFunc(s.runAgent) },
	}
	request.Task.ID, request.Folder, request.Number, request.Distributed = "task_1", "task_1.1", 1, true
	request.Phase, request.Timeout = cmp.Or(request.Phase, attempt.Work), testkit.Timeout
	runner.RunAndReport(s.t.Context(), s.t.Context(), &request, h, zap.NewNop())
	s.log = h.logged()
	return h.outcome
}

func (s *shell) passes(request attempt.Request) attempt.Outcome {
	s.t.Helper()
	outcome := s.attempt(request)
	if outcome.Kind != attempt.Succeeded || len(outcome.Checks) != len(request.Task.Verify) {
		s.t.Fatalf("%s: %v\n%s", outcome.Kind, outcome.Error, s.log)
	}
	return outcome
}

func (s *shell) fails(request attempt.Request, kind tasks.ErrorKind, says ...string) attempt.Outcome {
	s.t.Helper()
	outcome := s.attempt(request)
	if outcome.Error == nil || outcome.Error.Kind != kind {
		s.t.Fatalf("%s: %+v\n%s", outcome.Kind, outcome.Error, s.log)
	}
	testkit.Has(s.t, outcome.Error.Message, says...)
	return outcome
}

func TestVariablesLeadIntoTheTasksCheckout(t *testing.T) {
	if testing.Short() {
		t.Skip("makes eight checkouts or more")
	}
	s := newShell(t, "bin/which", "#!/bin/sh\necho old\n", "lib/a", "old", ".gitignore", "/tools\n/target\n/bin/lint\n")
	linked, alias := filepath.Join(t.TempDir(), "linked"), filepath.Join(t.TempDir(), "alias")
	testkit.Git(t, s.root, "worktree", "add", "-q", "-b", "other", linked)
	testkit.OK(t, os.Symlink(s.root, alias))
	testkit.Write(t, s.root, "tools/fmt", "#!/bin/sh\necho users\n")
	testkit.Write(t, s.root, "bin/lint", "#!/bin/sh\necho users\n")
	testkit.Write(t, s.root, "target/old", "")
	s.prependPath(s.root+"/bin", s.root+"/tools")
	s.env = append(s.env, "LIST=/usr/lib:"+s.root+"/lib:"+linked+"/lib", "FLAGS=-v -modfile="+alias+"/lib/a -I"+s.root+"/lib -x", "DIRENV_DIR=-"+s.root,
		"URL=file://"+s.root+"/new.db?mode=rw", "NEIGHBOUR="+s.root+"-2/lib", "UNTRACKED="+s.root+"/tools/new", "GOWORK="+s.root+"/target/old")
	s.eachMode(func(s *shell) {
		const leadsHere = `test "$LIST" = "/usr/lib:$PWD/lib:$PWD/lib" && test "$FLAGS" = "-v -modfile=$PWD/lib/a -I$PWD/lib -x" && test "$DIRENV_DIR" = "-$PWD" &&
			test "$URL" = "file://$PWD/new.db?mode=rw" && test "$GOWORK $OF_AGENT $OF_TASK" = "$PWD/target/old $PWD/lib/ $PWD" &&
			test "$POETRY_VIRTUALENVS_IN_PROJECT $PIPENV_VENV_IN_PROJECT" = "true 1"`
		request := byAgent(inWorktree(leadsHere+` && printf '#!/bin/sh\necho new\n' > bin/which && echo "$NEIGHBOUR $UNTRACKED"`,
			leadsHere, `test "$(which) $(fmt)" = "new users"`))
		request.Setup, request.AgentEnv, request.TaskEnv = []string{leadsHere}, map[string]string{"OF_AGENT": s.root + "/lib/"}, map[string]string{"OF_TASK": s.root}
		outcome := s.passes(request)
		testkit.Equal(s.t, outcome.Output.Text, s.root+"-2/lib "+s.root+"/tools/new\n")

		request.Phase, request.Task.Changes, request.Agent = attempt.Merge, outcome.Changes, nil
		request.Branch.Base.Name = "landing-" + s.sandbox
		testkit.Git(s.t, s.root, "branch", request.Branch.Base.Name)
		s.passes(request)

		s.passes(inWorktree("true", `test "$(lint)" = users`))
		s.passes(inWorktree("rm bin/which", `test "$(which)" != old`))

		withNoShell := inWorktree("cp bin/which bin/before", "before")
		withNoShell.AllowedCommands = proc.Allowlist{"cp", "before"}
		s.passes(withNoShell)
	})
}

func TestAManifestThatNamesTheUsersCheckoutIsNeverVerified(t *testing.T) {
	if testing.Short() {
		t.Skip("makes eight checkouts or more")
	}
	s := newShell(t, "lib/go.mod", "module lib\n")
	for manifest, content := range map[string]string{
		"app/go.mod":     "module app\nreplace lib => \"" + s.root + "/lib\"\n",
		"app/Cargo.toml": "[dependencies]\nlib = { path = \"" + s.root + "/lib\" }\n",
	} {
		testkit.Commit(t, s.root, manifest, content)
		s.eachMode(func(s *shell) {
			s.fails(byAgent(inWorktree("true", "true")), tasks.KindVerify, manifest+" names "+s.root+"/lib", "write ./../lib")
			testkit.Has(s.t, s.prompts[0], manifest+" names")
			s.passes(inWorktree(`sed -i 's|"/.*/lib"|"../lib"|' `+manifest, "true"))
		})
		testkit.Commit(t, s.root, manifest, "")
	}
}

func TestNodeGetsTheTasksPackages(t *testing.T) {
	node, err := filepath.EvalSymlinks(testkit.Tool(t, "bin/node"))
	testkit.OK(t, err)
	s := newShell(t, "packages/lib/index.js", `module.exports = "old"`, "packages/lib/cli.js", "#!/usr/bin/env node\nconsole.log(require('.'))",
		"packages/lib/package.json", `{"name":"@shop/lib","version":"1.0.0","bin":{"shop":"cli.js"}}`, "package.json", `{"workspaces":["packages/*"]}`, ".gitignore", "node_modules\n")
	global := t.TempDir()
	s.prependPath(global+"/bin", filepath.Dir(node))
	s.env = append(s.env, "npm_config_prefix="+global, "npm_config_offline=true", "npm_config_audit=false", "npm_config_update_notifier=false")
	s.do("cd packages/lib; node " + testkit.Tool(t, "npm") + " link; cd ../..; " +
		`mkdir -p node_modules/@shop; ln -sfn "$PWD/packages/lib" node_modules/@shop/lib`)
	const change, sees = `echo 'module.exports = "new"' > packages/lib/index.js`, `test "$(node -p 'require("@shop/lib")')" = new`
	s.eachMode(func(s *shell) {
		request := inWorktree(change, sees, `test "$(shop)" = new`)
		request.Setup = []string{`cp -R "$CLAUDE_FLOW_ROOT/node_modules" .`}
		s.passes(request)

		request = byAgent(inWorktree(change, sees))
		request.Setup = []string{`ln -s "$CLAUDE_FLOW_ROOT/node_modules" .`}
		s.fails(request, tasks.KindRuntime, "node_modules is a link", "install or copy")
		testkit.Equal(s.t, s.prompts, nil)

		s.env = append(s.env, "NODE_PATH="+global+"/lib/node_modules")
		s.passes(inWorktree(change, sees))
		s.passes(inWorktree("rm packages/lib/cli.js", "! shop"))
	})
}
