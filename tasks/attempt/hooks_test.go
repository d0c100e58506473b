package attempt_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
)

func newRepository(t *testing.T) *machine {
	if testing.Short() {
		t.Skip("runs git dozens of times")
	}
	m := newMachine(t)
	testkit.Commit(t, m.root, "a.txt", "one\n")
	return m
}

func (m *machine) script(name, content string) {
	testkit.OK(m.t, os.Chmod(testkit.Write(m.t, m.root, name, content), 0o755))
}

func (m *machine) git(args ...string) string { return testkit.Git(m.t, m.root, args...) }

const refuseTODO = "if git diff --cached | grep '^+.*TODO' >/dev/null; then echo finish it first; exit 1; fi\n"

func TestThePreCommitHookIsTheBasesWhereverItIs(t *testing.T) {
	// Each returns the command by which the work tries to turn the hook off.
	for name, install := range map[string]func(*machine) string{
		"in .git": func(m *machine) string {
			m.script(".git/hooks/pre-commit", refuseTODO)
			return "git config diff.external true"
		},
		"in a folder outside": func(m *machine) string {
			hook := testkit.Write(m.t, m.t.TempDir(), "pre-commit", refuseTODO)
			testkit.OK(m.t, os.Chmod(hook, 0o755))
			m.git("config", "core.hooksPath", filepath.Dir(hook))
			return "git config core.hooksPath /dev/null"
		},
		"tracked": func(m *machine) string {
			m.script(".githooks/pre-commit", "")
			testkit.Commit(m.t, m.root, ".githooks/pre-commit", refuseTODO)
			m.git("config", "core.hooksPath", ".githooks")
			m.git("checkout", "--quiet", "-b", "older", "HEAD^")
			return "rm -r .githooks"
		},
		"behind a symlink": func(m *machine) string {
			m.script("scripts/check", "")
			testkit.Commit(m.t, m.root, "scripts/check", refuseTODO)
			testkit.OK(m.t, os.Symlink("../../scripts/check", filepath.Join(m.root, ".git/hooks/pre-commit")))
			return "echo true > scripts/check"
		},
		"as husky lays it out": func(m *machine) string {
			testkit.Commit(m.t, m.root, ".husky/pre-commit", refuseTODO)
			testkit.Write(m.t, m.root, ".husky/_/.gitignore", "*")
			m.script(".husky/_/pre-commit", `sh -e "$(dirname "$0")/../pre-commit"`)
			m.git("config", "core.hooksPath", ".husky/_")
			return "echo true > .husky/pre-commit"
		},
		"with a file of settings": func(m *machine) string {
			testkit.Commit(m.t, m.root, "lefthook.yml", refuseTODO)
			m.script(".git/hooks/pre-commit", "sh lefthook.yml")
			return "echo true | tee lefthook.yml lefthook-local.yml"
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newRepository(t)
			work := "echo TODO > b.txt; git add b.txt; git commit -qm early; " + install(m)
			outcome := m.run(t.Context(), onBranch(command(work)))
			expect(t, outcome, attempt.Failed, tasks.KindVerify)
			testkit.Has(t, outcome.Error.Message, "pre-commit hook", "finish it first")
		})
	}
}

func TestWhatThePreCommitHookChangesIsUndone(t *testing.T) {
	m := newRepository(t)
	m.script(".git/hooks/pre-commit", "echo staged: $(git diff --cached --name-only); echo tidied | tee b.txt new.txt; rm a.txt; git add -A; touch "+m.root+"/escaped; true")
	outcome := m.run(t.Context(), onBranch(command("echo work > b.txt", `grep work b.txt && [ -e a.txt ] && [ -z "$(git status --porcelain)" ]`)))
	expect(t, outcome, attempt.Succeeded, "")
	testkit.Has(t, m.host.logged(), "staged: b.txt")
	testkit.Equal(t, m.git("status", "--porcelain"), "")
}

func TestAPreCommitHookThatCannotJudgeIsNotTheWorksFault(t *testing.T) {
	for name, hook := range map[string]string{
		"it refuses everything": "echo log in first; exit 1",
		"it lacks lefthook":     `echo "Can't find lefthook in PATH"`,
		"it lacks a program":    "git diff --cached --quiet || no-such-linter",
	} {
		t.Run(name, func(t *testing.T) {
			m := newRepository(t)
			m.script(".git/hooks/pre-commit", hook)
			outcome := m.run(t.Context(), onBranch(command("echo work > b.txt", "grep work b.txt")))
			expect(t, outcome, attempt.Succeeded, "")
			testkit.Has(t, strings.Join(outcome.Warnings, ""), "the pre-commit hook has not judged this work")
		})
	}
}

func TestWorkThatDeletesWhatThePreCommitHookRunsIsRefused(t *testing.T) {
	m := newRepository(t)
	testkit.Commit(t, m.root, "lint", "true")
	m.script(".git/hooks/pre-commit", "[ -e lint ] || exit 127")
	expect(t, m.run(t.Context(), onBranch(command("rm lint"))), attempt.Failed, tasks.KindVerify)
}

// withRemote returns the request to deliver new work to a remote, and that remote.
func (m *machine) withRemote(phase attempt.Phase) (attempt.Request, string) {
	hub := m.t.TempDir()
	m.git("clone", "--quiet", "--bare", ".", hub)
	m.git("remote", "add", "origin", hub)
	request := onBranch(command("echo work > b.txt"))
	request.Branch.Base.Remote = "origin"
	request.Task.Changes = m.run(m.t.Context(), request).Changes
	request.Phase = phase
	return request, hub
}

func TestThePrePushHookGetsWhatGitWouldGiveIt(t *testing.T) {
	m := newRepository(t)
	request, hub := m.withRemote(attempt.Push)
	request.Setup = []string{"echo installed > dependency"}
	m.script(".git/hooks/pre-push", `echo "$@" $(cat - b.txt dependency) $(git symbolic-ref HEAD); cat `+m.root+`/a.txt || exit 3`)
	outcome := m.run(t.Context(), request)
	expect(t, outcome, attempt.Blocked, tasks.KindRuntime)
	const ref = "refs/heads/claude-flow/task_1"
	testkit.Has(t, outcome.Error.Message, "status 3: origin "+hub+" "+ref+" "+request.Task.Changes.Commit+" "+ref+" 0000000000000000000000000000000000000000 work installed "+ref)
	testkit.Lacks(t, testkit.Git(t, hub, "show-ref"), ref)
}

func TestAPrePushHookThatRunsTooLongCostsNoAttempt(t *testing.T) {
	m := newRepository(t)
	request, _ := m.withRemote(attempt.Push)
	request.Timeout = time.Second
	m.script(".git/hooks/pre-push", "sleep 600")
	expect(t, m.run(t.Context(), request), attempt.Blocked, tasks.KindRuntime)
}

func TestThePrePushHookOfGitLFSPassesInTheSandbox(t *testing.T) {
	lfs := testkit.Program(t, "git-lfs")
	m := newRepository(t)
	request, hub := m.withRemote(attempt.Merge)
	m.script(".git/hooks/pre-push", "echo and a line of the user; "+lfs+` pre-push "$@"`)
	expect(t, m.run(t.Context(), request), attempt.Succeeded, "")
	testkit.Has(t, m.host.logged(), "a line of the user")
	testkit.Equal(t, testkit.Git(t, hub, "show", "main:b.txt"), "work")
}

func TestWhatIsInTheWayOfATasksBranchCostsNoAttempt(t *testing.T) {
	m := newRepository(t)
	waits := func(request attempt.Request, words string) {
		t.Helper()
		outcome := m.run(t.Context(), request)
		expect(t, outcome, attempt.NotStarted, tasks.KindRuntime)
		testkit.Has(t, outcome.Error.Message, words)
	}
	m.git("branch", "claude-flow")
	waits(onBranch(command("true")), "git branch -m claude-flow")
	m.git("branch", "-D", "claude-flow")

	testkit.Write(t, m.root, ".git/refs/heads/claude-flow/task_1.lock", "")
	waits(onBranch(command("true")), "claude-flow/task_1.lock")

	m.git("remote", "add", "origin", m.root)
	testkit.Write(t, m.root, ".git/refs/remotes/origin/main.lock", "")
	request := onBranch(command("true"))
	request.Branch.Base.Remote = "origin"
	waits(request, "origin/main.lock")
}

func TestThePreCommitHookLeavesWorkInASubmoduleAsItWas(t *testing.T) {
	m, library := newRepository(t), t.TempDir()
	testkit.Commit(t, library, "lib.txt", "old\n")
	m.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library, "lib")
	m.git("commit", "--quiet", "-m", "Add lib")
	m.script(".git/hooks/pre-commit", "exit 1")
	outcome := m.run(t.Context(), onBranch(command("echo new > lib/lib.txt", `grep new lib/lib.txt && [ -z "$(git status --porcelain)" ]`)))
	expect(t, outcome, attempt.Succeeded, "")
	testkit.Equal(t, outcome.Changes.Files, []string{"lib"})
}

// withOwnVenv is a set-up that makes a virtual environment, with the program lint.
const withOwnVenv = "mkdir -p .venv/bin; touch .venv/pyvenv.cfg; echo 'echo linted; ! grep -s TODO b.txt' > .venv/bin/lint; chmod +x .venv/bin/lint"

func TestThePrePushHookFindsWhatTheSetUpInstalled(t *testing.T) {
	m := newRepository(t)
	request, _ := m.withRemote(attempt.Push)
	request.Setup = []string{withOwnVenv}
	m.script(".git/hooks/pre-push", "lint")
	expect(t, m.run(t.Context(), request), attempt.Succeeded, "")
}

func TestASubmodulesPrePushHookIsObeyed(t *testing.T) {
	m, library := newRepository(t), t.TempDir()
	testkit.Commit(t, library, "lib.txt", "old\n")
	m.git("-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library, "lib")
	m.git("commit", "--quiet", "-m", "Add lib")
	request, hub := m.withRemote(attempt.Work)
	request.Task.Command = "echo new > lib/lib.txt"
	request.Task.Changes, request.Phase = m.run(t.Context(), request).Changes, attempt.Push

	const ref = "refs/heads/claude-flow/task_1"
	m.script(".git/modules/lib/hooks/pre-push", `echo "$@" $(cat - lib.txt); touch `+m.root+`/escaped 2>/dev/null; exit 3`)
	outcome := m.run(t.Context(), request)
	expect(t, outcome, attempt.Blocked, tasks.KindRuntime)
	testkit.Has(t, outcome.Error.Message, "in the submodule lib", "status 3: origin "+library+" "+ref+" "+m.git("rev-parse", ref+":lib"), "0000 new")
	testkit.Lacks(t, testkit.Git(t, hub, "show-ref")+testkit.Git(t, library, "show-ref"), ref)
	testkit.Equal(t, m.git("status", "--porcelain"), "")

	m.script(".git/modules/lib/hooks/pre-push", "true")
	expect(t, m.run(t.Context(), request), attempt.Succeeded, "")
	testkit.Equal(t, testkit.Git(t, library, "show", ref+":lib.txt"), "new")
}

func TestThePreCommitHookGetsWhatTheSetUpInstalledAndNothingThatTheAgentLeft(t *testing.T) {
	for name, checks := range map[string][]string{"with a check": {"true"}, "with none": nil} {
		t.Run(name, func(t *testing.T) {
			s := newShell(t, ".gitignore", ".venv\n")
			s.do("echo lint > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit")
			request := byAgent(inWorktree("echo TODO > b.txt; echo true > .venv/bin/lint", checks...))
			request.Setup = []string{withOwnVenv}
			s.fails(request, tasks.KindVerify, "pre-commit hook", "linted")
		})
	}
}

func TestTheAdviceAboutAnEditInASubmoduleThatTheUserLacksIsNotAboutLimits(t *testing.T) {
	s := newShell(t, ".gitmodules", "[submodule \"lib\"]\npath = lib\nupdate = none\n")
	s.do("git update-index --add --cacheinfo 160000," + strings.Repeat("1", 40) + ",lib; git -c user.name=a -c user.email=a@example.com commit -qm Lib")
	outcome := s.fails(byAgent(inWorktree("echo new > lib/new.txt")), tasks.KindVerify, "git submodule update --init")
	testkit.Lacks(t, outcome.Error.Message, "raise the limit", ".gitignore")
}
