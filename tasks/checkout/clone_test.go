package checkout_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// shell runs a script in a checkout, as its agent would, and returns what it prints.
func shell(t *testing.T, tree *checkout.Tree, script string) string {
	t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = tree.Dir, []string{"PATH=" + os.Getenv("PATH"), "ROOT=" + tree.RepoRoot()}
	out, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, out)
	}
	return strings.TrimSpace(string(out))
}

func TestWhateverTheAgentDoesToItsGitFolderItsFilesAreKept(t *testing.T) {
	slow(t)
	for name, script := range map[string]string{
		"deletes it":                      "rm -rf .git",
		"starts a new history":            "rm -rf .git; git init -q; git add .; git -c user.name=a -c user.email=a@example.com commit -qm new",
		"points it at the user's":         `rm -rf .git; echo "gitdir: $ROOT/.git" > .git`,
		"links it to the user's":          `rm -rf .git; ln -s "$ROOT/.git" .git`,
		"shares the user's refs":          `echo "$ROOT/.git" > .git/commondir`,
		"moves its work tree":             `git config core.worktree "$ROOT"`,
		"breaks its settings":             "echo '[' >> .git/config",
		"breaks its index":                "echo junk > .git/index",
		"leaves a lock":                   "touch .git/index.lock",
		"forgets the base's objects":      "rm .git/objects/info/alternates",
		"hides its edits":                 "git update-index --assume-unchanged a.txt; echo b.txt >> .git/info/exclude",
		"has git run commands":            `for key in core.fsmonitor filter.x.clean; do git config $key "touch $ROOT/planted; cat"; done; echo '* filter=x' > .git/info/attributes`,
		"renames its branch":              "git add .; git commit -qm mine; git branch -m other",
		"starts an orphan":                "git checkout -q --orphan other; git commit -qm orphan",
		"stops in the middle of a rebase": "git add .; git commit -qm mine; git rebase -q --exec false main || true",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := open(t)
			git := func(args ...string) string { return testkit.Git(t, repo.Root(), args...) }
			before := git("rev-parse", "main") + git("config", "--local", "--list")
			tree := begin(t, repo, "task")
			shell(t, tree, "echo two > a.txt; echo new > b.txt; "+script)
			testkit.OK(t, tree.End(t.Context(), "Work", io.Discard))

			testkit.Equal(t, git("show", "task:a.txt", "task:b.txt"), "two\nnew")
			testkit.Equal(t, git("merge-base", "main", "task")+git("config", "--local", "--list")+git("status", "--porcelain"), before)
			testkit.Equal(t, git("branch", "--format=%(refname:short)"), "main\ntask")
			testkit.OK(t, tree.Remove())
		})
	}
}

func TestACloneHasTheUsersBranchesTagsAndRulesAndNoCredentials(t *testing.T) {
	slow(t)
	repo := open(t)
	for _, args := range [][]string{
		{"tag", "v1"}, {"branch", "side"}, {"branch", checkout.BranchPrefix + "rival"}, {"config", "user.name", `Ada "A" \ L`}, {"config", "user.email", "ada@example.com"},
		{"config", "core.excludesFile", testkit.Write(t, t.TempDir(), "ignore", "*.swp\n")},
		{"config", "http.extraHeader", "Authorization: hunter2"}, {"remote", "add", "origin", "https://ada:hunter2@example.com/shop.git"},
	} {
		testkit.Git(t, repo.Root(), args...)
	}
	testkit.Write(t, repo.Root(), ".git/info/exclude", "*.log\n")
	tree := begin(t, repo, "task")
	testkit.Equal(t, shell(t, tree, "git branch --format='%(refname:short)'; git describe --tags; git remote get-url origin"), "main\nside\ntask\nv1\nhttps://example.com/shop.git")
	testkit.Lacks(t, shell(t, tree, "git config --list"), "hunter2")

	shell(t, tree, "touch x.swp x.log forced.log; git add -f forced.log; git commit -qm 'Add a log'; touch later")
	testkit.OK(t, tree.End(t.Context(), "Work", io.Discard))
	testkit.Equal(t, testkit.Git(t, repo.Root(), "log", "--format=%an: %s", "--name-only", "main..task"), "Ada \"A\" \\ L: Work\n\nlater\nAda \"A\" \\ L: Add a log\n\nforced.log")
	testkit.Equal(t, shell(t, tree, "git status --porcelain; git rev-parse HEAD"), tree.Commit()) // as the checks see it
	testkit.OK(t, tree.Remove())
}

func TestAFilterWithAPasswordIsTheDaemonsAlone(t *testing.T) {
	slow(t)
	repo := open(t)
	testkit.Commit(t, repo.Root(), ".gitattributes", "*.enc filter=cipher\n")
	testkit.Git(t, repo.Root(), "config", "filter.cipher.clean", "tr a-z n-za-m # -pass pass:k7Qm2xVb9LpR4sTz")
	tree := begin(t, repo, "task")
	testkit.Lacks(t, shell(t, tree, "git config --list; echo plain > x.enc; git add . && git commit -m mine || true"), "k7Qm2xVb9LpR4sTz")
	finish(t, tree, "b.txt", "b")
	testkit.Equal(t, testkit.Git(t, repo.Root(), "log", "--format=%s", "main..task")+" "+testkit.Git(t, repo.Root(), "show", "task:x.enc"), "Work cynva")
}

func TestAnAgentsOwnCommitLeavesOutTheSetUpsFiles(t *testing.T) {
	slow(t)
	repo := open(t)
	tree := begin(t, repo, "task", "mkdir -p deps/a; touch .env deps/a/b 'odd [name]* '")
	shell(t, tree, "touch mine; git add -A; git commit -qm mine")
	finish(t, tree, "deps/new", "")
	testkit.Equal(t, strings.Fields(testkit.Git(t, repo.Root(), "log", "--format=", "--name-only", "main..task")), []string{"deps/new", "mine"})
}

func TestAStashAndOtherBranchesOutliveTheClone(t *testing.T) {
	slow(t)
	repo := open(t)
	tree, log := begin(t, repo, "task"), &strings.Builder{}
	shell(t, tree, "git checkout -q main; echo side > a.txt; git commit -qam side; git checkout -q task; for n in 1 2; do echo stash$n > a.txt; git stash -qm $n; done")
	testkit.OK(t, errors.Join(tree.End(t.Context(), "Work", log), tree.Remove()))
	var kept []string
	for ref := range strings.FieldsSeq(testkit.Git(t, repo.Root(), "for-each-ref", "--sort=subject", "--format=%(refname)", "refs/task")) {
		testkit.Has(t, log.String(), ref)
		kept = append(kept, testkit.Git(t, repo.Root(), "show", ref+":a.txt"))
	}
	testkit.Equal(t, kept, []string{"stash1", "stash2", "side"})
	testkit.Equal(t, repo.Tip(t.Context(), "task"), repo.Tip(t.Context(), "main"))
}

func TestEarlierWorkSurvivesAnAgentThatWorksOnTheBase(t *testing.T) {
	slow(t)
	repo := open(t)
	finish(t, begin(t, repo, "task"), "first", "1")
	tree := begin(t, repo, "task")
	shell(t, tree, "git checkout -q main")
	finish(t, tree, "second", "2")
	testkit.Equal(t, testkit.Git(t, repo.Root(), "ls-tree", "--name-only", "task"), "a.txt\nfirst\nsecond")
}

func TestWhatAPersonCommitsToTheBranchMeanwhileIsKept(t *testing.T) {
	slow(t)
	repo := open(t)
	tree := begin(t, repo, "task")
	testkit.Git(t, repo.Root(), "checkout", "--quiet", "task")
	testkit.Commit(t, repo.Root(), "theirs", "1")
	finish(t, tree, "ours", "2")
	testkit.Equal(t, testkit.Git(t, repo.Root(), "ls-files")+testkit.Git(t, repo.Root(), "status", "--porcelain"), "a.txt\nours\ntheirs")
}

func TestNewLFSContentReachesTheUsersRepositoryUnlessItIsForged(t *testing.T) {
	slow(t)
	repo := open(t)
	tree := begin(t, repo, "task")
	object := func(content string) string {
		id := fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
		return filepath.Join(".git/lfs/objects", id[:2], id[2:4], id)
	}
	testkit.Write(t, tree.Dir, object("video"), "video")
	testkit.Write(t, tree.Dir, object("picture"), "something else")
	finish(t, tree, "pointer", "")
	content, err := os.ReadFile(filepath.Join(repo.Root(), object("video")))
	testkit.OK(t, err)
	testkit.Equal(t, string(content), "video")
	_, err = os.Stat(filepath.Join(repo.Root(), object("picture")))
	testkit.Equal(t, errors.Is(err, os.ErrNotExist), true)
}

func TestShallowPartialBorrowingAndSHA256RepositoriesWork(t *testing.T) {
	slow(t)
	origin := t.TempDir()
	testkit.Commit(t, origin, "a.txt", "old\n")
	testkit.Commit(t, origin, "a.txt", "one\n")
	testkit.Git(t, origin, "config", "uploadpack.allowFilter", "true")
	for name, args := range map[string][]string{
		"shallow":   {"clone", "--depth=1", "file://" + origin, "."},
		"partial":   {"clone", "--filter=blob:none", "--no-checkout", "file://" + origin, "."},
		"borrowing": {"clone", "--shared", origin, "."},
		"sha256":    {"init", "--object-format=sha256", "--initial-branch=main"},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			testkit.Git(t, root, args...)
			if name == "sha256" {
				testkit.Commit(t, root, "a.txt", "one\n")
			}
			tree := begin(t, openAt(t, root), "task")
			shell(t, tree, "echo two >> a.txt; git commit -qam mine")
			finish(t, tree, "b.txt", "b")
			testkit.Equal(t, testkit.Git(t, root, "show", "task^:a.txt", "task:b.txt"), "one\ntwo\nb")
			testkit.Git(t, root, "fsck")
		})
	}
}

func TestAPartialCloneFetchesTheFilesThatAMergeBrings(t *testing.T) {
	slow(t)
	origin, root := t.TempDir(), t.TempDir() // the sandbox cannot reach origin, as if that needed a login
	testkit.Commit(t, origin, "a.txt", "one\n")
	testkit.Git(t, origin, "config", "uploadpack.allowFilter", "true")
	testkit.Git(t, root, "clone", "--filter=blob:none", "file://"+origin, ".")
	repo := openAt(t, root)
	finish(t, begin(t, repo, "task"), "b.txt", "b")
	testkit.Commit(t, origin, "c.txt", "c")
	tree, _, _, err := repo.Checkout(t.Context(), checkout.Plan{Name: "task", Branch: "task", Base: checkout.Base{Name: "main", Remote: "origin"}, Refresh: true}, io.Discard)
	testkit.OK(t, err)
	testkit.Equal(t, shell(t, tree, "cat b.txt c.txt"), "bc")
	testkit.OK(t, tree.Remove())
}

func TestAChildLandsInAParentThatHasStartedANewHistory(t *testing.T) {
	slow(t)
	repo, ctx, onto := open(t), t.Context(), checkout.Base{Name: "parent", Live: true}
	parent := begin(t, repo, "parent")
	shell(t, parent, "git commit -q --amend -m 'A new first commit'")
	finish(t, begin(t, repo, "child"), "b.txt", "b")
	candidate, err := repo.PlanMerge(ctx, "child", "", "", onto)
	testkit.OK(t, err)
	tree, _, err := repo.BuildMerge(ctx, "child", "Merge", onto, &candidate, io.Discard)
	testkit.OK(t, err)
	testkit.OK(t, errors.Join(tree.Remove(), repo.Land(ctx, onto, alone(candidate))))
	testkit.Equal(t, shell(t, parent, "cat b.txt"), "b")
	finish(t, parent, "c.txt", "c")
}

func TestANameThatIsSetLaterIsUsed(t *testing.T) {
	slow(t)
	repo := open(t)
	author := func(file string) string {
		return testkit.Git(t, repo.Root(), "log", "-1", "--format=%an", finish(t, begin(t, repo, taskBranch), file, "text"))
	}
	testkit.Equal(t, author("b.txt"), "claude-flow")
	testkit.Git(t, repo.Root(), "config", "user.name", "Ann")
	testkit.Git(t, repo.Root(), "config", "user.email", "ann@example.com")
	testkit.Equal(t, author("c.txt"), "Ann")
}
