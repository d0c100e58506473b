package checkout_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// landing is work that is ready to land on main in a work tree where the user has staged and unstaged edits.
type landing struct {
	*testing.T
	repo      *checkout.Repo
	root      string
	candidate checkout.MergeCandidate
}

func newLanding(t *testing.T) landing {
	slow(t)
	root := t.TempDir()
	testkit.Commit(t, root, "a.txt", "one\n", "gone/b.txt", "b", "mine.txt", "mine", "z.bin", "old")
	l := landing{T: t, repo: openAt(t, root), root: root}
	l.candidate.Onto = l.git("rev-parse", "HEAD")
	l.git("checkout", "--quiet", "-b", "task")
	l.git("rm", "--quiet", "gone/b.txt")
	testkit.Commit(t, root, "a.txt", "two\n", "gone", "now a file", "new/c.txt", "c", "z.bin", "new")
	l.candidate.Commit = l.git("rev-parse", "HEAD")
	l.git("checkout", "--quiet", "main")
	l.git("add", testkit.Write(t, root, "mine.txt", "staged"))
	testkit.Write(t, root, "mine.txt", "unstaged")
	return l
}

func (l landing) git(args ...string) string { l.Helper(); return testkit.Git(l, l.root, args...) }

func alone(candidate checkout.MergeCandidate) checkout.Landings {
	return checkout.Landings{{MergeCandidate: candidate, Log: io.Discard}}
}

func (l landing) land() error { return l.repo.Land(l.Context(), base, alone(l.candidate)) }

// state is the ref, the index and the files.
func (l landing) state() string {
	l.Helper()
	state := l.git("rev-parse", "main") + l.git("ls-files", "--stage")
	testkit.OK(l, filepath.WalkDir(l.root, func(path string, entry os.DirEntry, err error) error {
		if entry.Name() == ".git" {
			return filepath.SkipDir
		}
		content, _ := os.ReadFile(path)
		state += "\n" + strings.TrimPrefix(path, l.root) + "=" + string(content)
		return err
	}))
	return state
}

// waits checks that landing fails with some words, and changes nothing.
func (l landing) waits(words ...string) {
	l.Helper()
	before := l.state()
	testkit.Fails(l, l.land(), words...)
	testkit.Equal(l, l.state(), before)
}

func (l landing) lands() {
	l.Helper()
	testkit.OK(l, l.land())
	testkit.Equal(l, l.git("rev-parse", "main"), l.candidate.Commit)
	testkit.Equal(l, l.git("status", "--porcelain"), "MM mine.txt")
	testkit.Equal(l, l.git("show", ":mine.txt"), "staged")
}

// smudge gives z.bin, which git writes last, a required filter. Under this name it runs in the work tree, and not in the sandbox.
func (l landing) smudge(command string) {
	testkit.Write(l, l.root, ".git/info/attributes", "z.bin filter=git-crypt\n")
	l.git("config", "filter.git-crypt.clean", "cat")
	l.git("config", "filter.git-crypt.required", "true")
	l.git("config", "filter.git-crypt.smudge", command)
}

func TestAStaleLockLeavesTheWorkTreeAsItWas(t *testing.T) {
	l := newLanding(t)
	for _, name := range []string{"refs/heads/main.lock", "HEAD.lock", "index.lock", "ORIG_HEAD.lock"} {
		lock := testkit.Write(t, l.root, ".git/"+name, "")
		l.waits(".git/"+name, "delete it")
		testkit.OK(t, os.Remove(lock))
	}
	l.lands()
}

func TestAFastForwardThatFailsOnTheWayIsTakenBack(t *testing.T) {
	l := newLanding(t)
	l.smudge("false")
	l.waits("smudge filter git-crypt failed")
	l.smudge("touch .git/refs/heads/main.lock; cat") // so the files and the index move, and the ref cannot
	l.waits("main.lock")
	testkit.OK(t, os.Remove(filepath.Join(l.root, ".git/refs/heads/main.lock")))
	l.smudge("cat")
	l.lands()
}

func TestAFileThatIsSavedDuringAFailedFastForwardIsKept(t *testing.T) {
	l := newLanding(t)
	l.smudge("sh " + testkit.Write(t, t.TempDir(), "filter", ": > new/c.txt; echo saved > a.txt; false")) // the first is cut short, as on a full disk
	testkit.Fails(t, l.land(), "smudge filter git-crypt failed")
	testkit.Equal(t, l.git("status", "--porcelain"), " M a.txt\nMM mine.txt")
	testkit.Has(t, l.state(), "a.txt=saved")
}

func TestAFastForwardThatACrashCutOffIsTakenBack(t *testing.T) {
	l := newLanding(t)
	before, crashed := l.state(), filepath.Join(t.TempDir(), "copy")
	l.smudge("[ -e " + crashed + " ] || cp -a . " + crashed + "; cat") // the copy is what a power cut would leave
	l.lands()

	l.root, l.repo = crashed, openAt(t, crashed)
	testkit.Has(t, l.state(), "a.txt=two")
	testkit.Fails(t, l.land(), "index.lock")
	testkit.Equal(t, l.state(), before)
	testkit.OK(t, os.Remove(filepath.Join(crashed, ".git/index.lock")))
	l.lands()
}

func TestALandingWaitsForTheUsersGitOperation(t *testing.T) {
	l := newLanding(t)
	l.git("bisect", "start")
	l.waits("a bisect is in progress")
	l.git("bisect", "reset")

	l.git("stash", "--quiet")
	l.git("revert", "--no-commit", "task")
	l.waits("a revert is in progress")
	l.git("revert", "--abort")

	l.git("merge", "--quiet", "--no-ff", "--no-commit", "task")
	l.waits("a merge is in progress")
	l.git("merge", "--abort")

	l.git("-c", "sequence.editor=echo break >", "rebase", "--quiet", "--interactive", "HEAD")
	l.waits("a rebase or bisect of main is in progress")
	l.git("rebase", "--abort")
	l.git("stash", "pop", "--quiet", "--index")
	l.lands()
}

func TestTheUsersMergeSettingsDoNotChangeWhatLands(t *testing.T) {
	l := newLanding(t)
	for key, value := range map[string]string{
		"branch.main.mergeOptions": "--no-ff -s ours", "merge.ff": "false", "merge.verifySignatures": "true", "merge.autoStash": "true", "color.ui": "always",
	} {
		l.git("config", key, value)
	}
	l.lands()
}

// workAndLand makes a task's branch from a base, and lands it.
func workAndLand(t *testing.T, repo *checkout.Repo, base checkout.Base) string {
	t.Helper()
	const branch = checkout.BranchPrefix + "task"
	tree, _, _, err := repo.Checkout(t.Context(), checkout.Plan{Name: "task", Branch: branch, Base: base}, io.Discard)
	testkit.OK(t, err)
	testkit.OK(t, tree.Begin())
	finish(t, tree, "work.txt", "work")
	candidate, err := repo.PlanMerge(t.Context(), branch, "", "", base)
	testkit.OK(t, err)
	tree, _, err = repo.BuildMerge(t.Context(), "task", "Merge", base, &candidate, io.Discard)
	testkit.OK(t, err)
	testkit.OK(t, errors.Join(tree.Remove(), repo.Land(t.Context(), base, alone(candidate))))
	return candidate.Commit
}

func TestABaseOfAnyNameIsLandedOn(t *testing.T) {
	for _, name := range []string{"-dash", "feature/größe=1"} {
		t.Run(name, func(t *testing.T) {
			slow(t)
			repo := open(t)
			git := func(args ...string) string { return testkit.Git(t, repo.Root(), args...) }
			git("update-ref", "refs/tags/"+name, "HEAD")
			testkit.Commit(t, repo.Root(), "b.txt", "b")
			git("update-ref", "refs/heads/"+name, "HEAD")
			git("symbolic-ref", "HEAD", "refs/heads/"+name)
			state, err := repo.Inspect(t.Context(), "", "", "")
			testkit.OK(t, err)
			base := checkout.Base{Name: state.Base}
			testkit.Equal(t, workAndLand(t, repo, base), git("rev-parse", "refs/heads/"+name))
			testkit.Equal(t, git("ls-files"), "a.txt\nb.txt\nwork.txt")

			git("checkout", "--quiet", "main")
			git("update-ref", "-d", "refs/heads/"+name)
			_, err = repo.PlanMerge(t.Context(), checkout.BranchPrefix+"task", "", "", base)
			testkit.Fails(t, err, "is gone") // and the tag does not stand in for it
		})
	}
}

func TestWorkLandsInEachLayout(t *testing.T) {
	// Each script runs beside the repository origin. The root is the first folder, and main is checked out in the second.
	for name, c := range map[string]struct{ script, root, tree string }{
		"the top of .bare":            {`git clone --bare origin p/.bare; echo "gitdir: ./.bare" > p/.git; git -C p worktree add main`, "p", "p/main"},
		"a bare .git":                 {`git clone --bare origin p/.git; git -C p worktree add main`, "p", "p/main"},
		"inside a bare repository":    {`git clone --bare origin p.git; git -C p.git worktree add main`, "p.git/main", "p.git/main"},
		"a separate git folder":       {`git clone --separate-git-dir .git origin p`, "p", "p"},
		"a submodule":                 {`git init s; git -C s -c protocol.file.allow=always submodule add ../origin p`, "s/p", "s/p"},
		"a subfolder":                 {`git clone origin p; git -C p config diff.relative true`, "p/sub", "p/sub"},
		"a path with a line break":    {`git clone origin p; git -C p checkout -b other; git -C p worktree add "../x` + "\n" + `y" main`, "p", "x\ny"},
		"main is checked out nowhere": {`git clone origin p; git -C p checkout -b other; git -C p config protocol.allow never`, "p", ""},
	} {
		t.Run(name, func(t *testing.T) {
			slow(t)
			dir, err := filepath.EvalSymlinks(t.TempDir())
			testkit.OK(t, err)
			testkit.OK(t, os.Mkdir(filepath.Join(dir, "origin"), 0o755))
			testkit.Commit(t, filepath.Join(dir, "origin"), "sub/a.txt", "a")
			script := exec.Command("sh", "-ec", c.script)
			script.Dir = dir
			if out, err := script.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, out)
			}
			repo := openAt(t, filepath.Join(dir, c.root))
			state, err := repo.Inspect(t.Context(), "", "main", "")
			testkit.OK(t, err)
			testkit.Equal(t, state.IsBranch, true)
			testkit.Equal(t, workAndLand(t, repo, base), repo.Tip(t.Context(), "main"))
			if c.tree != "" {
				testkit.Equal(t, testkit.Git(t, filepath.Join(dir, c.tree), "status", "--porcelain"), "")
				testkit.Equal(t, testkit.Git(t, filepath.Join(dir, c.tree), "ls-files", "work.txt"), "work.txt")
			}
		})
	}
}

func TestAPushChangesOnlyItsOwnRef(t *testing.T) {
	slow(t)
	repo, fetchURL, pushURL := open(t), t.TempDir(), t.TempDir()
	git := func(args ...string) string { return testkit.Git(t, repo.Root(), args...) }
	git("clone", "--quiet", "--bare", ".", fetchURL)
	git("clone", "--quiet", "--bare", ".", pushURL)
	git("tag", "--annotate", "-m", "private", "private")
	git("remote", "add", "-t", "main", "team/hub", fetchURL) // so no ref tracks a task's branch
	for key, value := range map[string]string{
		"remote.team/hub.pushurl": pushURL, "remote.team/hub.mirror": "true", "push.followTags": "true", "push.recurseSubmodules": "only",
		"fetch.prune": "true", "fetch.pruneTags": "true", "core.logAllRefUpdates": "false", "log.showSignature": "true",
	} {
		git("config", key, value)
	}
	const branch = checkout.BranchPrefix + "task"
	landed := workAndLand(t, repo, checkout.Base{Name: "main", Remote: "team/hub"})
	testkit.OK(t, repo.Push(t.Context(), "team/hub", branch))

	tree := begin(t, repo, branch)
	testkit.Git(t, tree.Dir, "commit", "--quiet", "--amend", "-m", "Amended")
	amended := finish(t, tree, "more.txt", "more")
	testkit.OK(t, repo.Push(t.Context(), "team/hub", branch))
	testkit.Equal(t, testkit.Git(t, pushURL, "show-ref"), amended+" refs/heads/"+branch+"\n"+landed+" refs/heads/main")
	testkit.Equal(t, git("tag"), "private")

	theirs := testkit.Git(t, pushURL, "commit-tree", "-p", amended, "-m", "A reviewer's", amended+"^{tree}")
	testkit.Git(t, pushURL, "update-ref", "refs/heads/"+branch, theirs)
	testkit.Fails(t, repo.Push(t.Context(), "team/hub", branch), "rejected")
}

func TestWorkThatChangesAFiltersScriptIsLeftForTheUserToMerge(t *testing.T) {
	l := newLanding(t)
	l.smudge("sh ./a.txt")
	l.waits("a.txt, which filter.git-crypt.smudge runs", "git merge "+l.candidate.Commit)
	l.smudge("cat # data.txt")
	l.lands()
}

func TestAMergeLeavesAloneTheWorkThatIsOnlyInACheckout(t *testing.T) {
	slow(t)
	repo, ctx := open(t), t.Context()
	finish(t, begin(t, repo, "task"), "b.txt", "b")
	testkit.Write(t, begin(t, repo, "task").Dir, "c.txt", "half")
	candidate, err := repo.PlanMerge(ctx, "task", "", "", base)
	testkit.OK(t, err)
	_, _, err = repo.BuildMerge(ctx, "task", "Merge", base, &candidate, io.Discard)
	testkit.OK(t, repo.RecoverWorktree(ctx, "task", "task"))
	testkit.Equal(t, filesOf(t, repo.Root(), "task"), "a.txt b.txt c.txt")
	refused(t, err, "retry")
}
