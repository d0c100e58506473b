package checkout_test

import (
	"context"
	"errors"
	"io"
	"os"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func writeHook(t *testing.T, repo *checkout.Repo, name, content string) {
	t.Helper()
	testkit.OK(t, os.Chmod(testkit.Write(t, repo.Root(), name, content), 0o755))
}

func TestOnlyHooksThatDoSomethingAreNamed(t *testing.T) {
	slow(t)
	repo := open(t)
	hooks := func() [][]string {
		run, skipped, err := repo.Hooks(t.Context(), base.Ref())
		testkit.OK(t, err)
		return [][]string{run, skipped}
	}
	writeHook(t, repo, ".git/hooks/pre-commit", "true")
	writeHook(t, repo, ".git/hooks/reference-transaction", "true")
	writeHook(t, repo, ".git/hooks/pre-push", "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || exit 2\ngit lfs pre-push \"$@\"\n")
	testkit.OK(t, os.Chmod(testkit.Write(t, repo.Root(), ".git/hooks/post-merge", "true"), 0o644))
	testkit.Equal(t, hooks(), [][]string{{"pre-commit"}, {"reference-transaction"}})

	testkit.Commit(t, repo.Root(), ".husky/pre-push", "true")
	writeHook(t, repo, ".husky/_/pre-commit", "true")
	writeHook(t, repo, ".husky/_/pre-push", "true")
	testkit.Git(t, repo.Root(), "config", "core.hooksPath", ".husky/_")
	testkit.Equal(t, hooks(), [][]string{{"pre-push"}, nil})
}

func TestThePrePushHookIsAskedAgainOnlyAboutSomethingNew(t *testing.T) {
	slow(t)
	repo, hub := open(t), t.TempDir()
	testkit.Git(t, hub, "init", "--quiet", "--bare")
	b := &checkout.TaskBranch{Repo: repo, Plan: checkout.Plan{Name: "task", Branch: "task", Base: checkout.Base{Name: "main", Remote: hub}}}
	asked, answer := 0, errors.New("not today")
	ask := func() error {
		push := checkout.PendingPush{Branch: "main", Commit: repo.Tip(t.Context(), "main"), Base: "main"}
		return b.AskPrePush(t.Context(), push, func(context.Context, *checkout.Tree, string, checkout.RunHook) error { asked++; return answer }, io.Discard)
	}
	writeHook(t, repo, ".git/hooks/pre-push", "false")
	testkit.Fails(t, ask(), "not today")
	testkit.Fails(t, ask(), "not today")
	testkit.Equal(t, asked, 1)

	answer = nil
	testkit.Commit(t, repo.Root(), "b.txt", "b")
	testkit.OK(t, errors.Join(ask(), ask()))
	testkit.Equal(t, asked, 2)
}

func TestThePrePushHookIsAskedAboutWorkThatOnlyTheUserMayMerge(t *testing.T) {
	m := newMachine(t)
	repo := m.open("shop", `git init -q --bare ../hub.git; git init -q; touch .gitconfig; git add .; git commit -qm First; git config include.path ../.gitconfig`)
	writeHook(t, repo, ".git/hooks/pre-push", "true")
	m.work(repo, "task", "git config -f .gitconfig core.whitespace cr-at-eol")
	b := &checkout.TaskBranch{Repo: repo, Plan: checkout.Plan{Name: "task", Branch: "task", Base: checkout.Base{Name: "main", Remote: m.home + "/hub.git"}}}
	seen := ""
	testkit.OK(t, b.AskPrePush(t.Context(), checkout.PendingPush{Branch: "task", Commit: repo.Tip(t.Context(), "task"), Base: "main"},
		func(_ context.Context, tree *checkout.Tree, _ string, _ checkout.RunHook) error {
			seen = m.agent(tree, "git status --porcelain; git config -f .gitconfig core.whitespace")
			return nil
		}, io.Discard))
	testkit.Equal(t, seen, "cr-at-eol")
}
