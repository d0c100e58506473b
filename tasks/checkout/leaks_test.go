package checkout_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

const password = "tr0ub4dor"

// onTaskBranch returns a shared branch, which is checked out in root, of a project that is in a folder of its repository.
func onTaskBranch(t *testing.T) (b *checkout.TaskBranch, root, hub string) {
	t.Helper()
	if testing.Short() {
		t.Skip("it runs git many times")
	}
	t.Parallel()
	root, hub = t.TempDir(), t.TempDir()
	testkit.Commit(t, root, "old", "in-the-base\n", "app/a", "", ".gitattributes", "* -diff\n")
	testkit.Git(t, root, "clone", "--quiet", "--bare", "--no-local", ".", hub)
	testkit.Git(t, root, "remote", "add", "origin", hub)
	testkit.Git(t, root, "fetch", "--quiet", "origin")
	p := project.Project{Root: filepath.Join(root, "app"), State: t.TempDir()}
	b = &checkout.TaskBranch{
		Repo:         checkout.Open(p, os.Environ(), func() sandbox.Config { return sandbox.Config{Project: p} }),
		Plan:         checkout.Plan{Name: "task_1", Branch: checkout.BranchPrefix + "task_1", Base: checkout.Base{Name: "main", Remote: "origin"}},
		SharedRemote: "origin", Secrets: checkout.Secrets{Known: secret.NewSet([]string{password, "in-the-base"})},
	}
	testkit.Git(t, root, "checkout", "--quiet", "-b", b.Branch)
	return b, root, hub
}

func findLeaks(t *testing.T, b *checkout.TaskBranch) checkout.Leaks {
	t.Helper()
	leaks, err := b.Repo.FindLeaks(t.Context(), b.Secrets, b.Branch, "main")
	testkit.OK(t, err)
	return leaks
}

func everyObject(t *testing.T, dir string) string {
	t.Helper()
	return testkit.Git(t, dir, "cat-file", "--batch", "--batch-all-objects")
}

func TestLeaksAreFoundInFilesAndTheirNames(t *testing.T) {
	b, root, _ := onTaskBranch(t)
	key := "-----BEGIN PRIVATE" + " KEY-----\n" + strings.Repeat("aB", 32) + "\n" + strings.Repeat("cD", 32) + "\n-----END PRIVATE KEY-----\n"
	testkit.Commit(t, root, "binary", "\x00\n"+strings.Repeat("\xff", 32<<10-5)+password, "copy", "in-the-base", "id", key, "x-"+password, "")
	leaks := findLeaks(t, b)
	const known = " (a value from the environment or a .env file)"
	testkit.Equal(t, leaks.Error(), "the work adds a secret in binary:2"+known+", id:2 (a private key), the name of x-***"+known)
	b.Secrets.Allowed = leaks.Digests()
	testkit.Equal(t, len(findLeaks(t, b)), 0)
}

func TestASecretInTheHistoryIsTakenOutAndEarlierCommitsStay(t *testing.T) {
	b, root, _ := onTaskBranch(t)
	testkit.Commit(t, root, "clean", "1")
	clean := testkit.Git(t, root, "rev-parse", "HEAD")
	testkit.Git(t, root, "commit", "--allow-empty", "-m", "It is "+password)
	testkit.Git(t, root, "checkout", "--quiet", "main")
	testkit.Commit(t, root, "newer", "")
	testkit.Git(t, root, "checkout", "--quiet", b.Branch)
	testkit.Git(t, root, "merge", "--no-commit", "main")
	testkit.Commit(t, root, "by-the-merge", password)
	testkit.Commit(t, root, "by-the-merge", "gone")
	tip := testkit.Git(t, root, "rev-parse", "HEAD")
	testkit.Git(t, root, "checkout", "--quiet", "main")

	leaks := findLeaks(t, b)
	testkit.Fails(t, leaks, "history has a secret in the message of the commit", "by-the-merge:1")
	testkit.Fails(t, b.CheckPush(t.Context()), "by-the-merge:1")
	commit, err := b.RemoveLeaks(t.Context(), tip, "main", "Work", leaks)
	testkit.OK(t, err)
	testkit.Equal(t, testkit.Git(t, root, "diff", tip, b.Branch), "")
	testkit.Has(t, testkit.Git(t, root, "rev-parse", commit+"^@"), clean, testkit.Git(t, root, "rev-parse", "main"))
	testkit.OK(t, b.CheckPush(t.Context()))
}

func TestNoWayOfSharingTakesASecretToTheRemote(t *testing.T) {
	b, root, hub := onTaskBranch(t)
	testkit.Commit(t, root, "conf", "a "+password+" b", password+".txt", "kept")
	tip, ctx := testkit.Git(t, root, "rev-parse", "HEAD"), t.Context()
	testkit.Git(t, root, "checkout", "--quiet", "main")

	testkit.Fails(t, b.Publish(ctx, 1, tip), "conf:1")
	testkit.Fails(t, b.Repo.RecoverAndPublish(ctx, b.Secrets, "origin"), "stays here", "conf:1")
	_, err := b.SyncForPerson(ctx, nil)
	testkit.Fails(t, err, "conf:1")
	_, err = b.Repo.RestoreBranch(ctx, b.Secrets, "origin", b.Branch, tip)
	testkit.OK(t, err)
	child := *b
	child.Base = checkout.Base{Name: b.Branch, Live: true}
	testkit.Fails(t, child.Publish(ctx, 1, tip), "conf:1")

	changes, err := b.Recover(ctx, 1)
	testkit.OK(t, err)
	testkit.Equal(t, testkit.Git(t, hub, "show", changes.Commit+":conf")+testkit.Git(t, hub, "show", changes.Commit+":***.txt"), "a *** bkept")
	testkit.Lacks(t, everyObject(t, hub), password)
	testkit.Has(t, testkit.Git(t, root, "for-each-ref"), tip)
}
