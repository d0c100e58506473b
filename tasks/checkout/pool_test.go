package checkout_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// warm starts work in a checkout whose set-up may be reused, and returns the lines that had to be run.
func warm(t *testing.T, repo *checkout.Repo, lines ...string) (tree *checkout.Tree, ran []string) {
	t.Helper()
	id := store.NewID("task")
	tree, _, _, err := repo.Checkout(t.Context(), checkout.Plan{Name: id, Branch: checkout.BranchPrefix + id, Base: base}, io.Discard)
	testkit.OK(t, err)
	tree.ReuseSetUp("key")
	ran = setUp(t, tree, lines...)
	testkit.OK(t, tree.Begin())
	return tree, ran
}

func setUp(t *testing.T, tree *checkout.Tree, lines ...string) (ran []string) {
	t.Helper()
	var log strings.Builder
	testkit.OK(t, tree.SetUp(proc.NewOwner(tree.Dir).Context(t.Context()), lines, []string{"PATH=" + os.Getenv("PATH")}, &log))
	for _, line := range lines {
		if strings.Contains(log.String(), "setup: "+line+"\n") {
			ran = append(ran, line)
		}
	}
	return ran
}

func release(t *testing.T, tree *checkout.Tree) {
	t.Helper()
	testkit.OK(t, tree.End(t.Context(), "Work", io.Discard))
	testkit.OK(t, tree.Release(t.Context()))
}

// contents describes every file and folder but .git.
const contents = `find . -name .git -prune -o -printf '%p %y %m %l\n' | sort; find . -name .git -prune -o -type f -print | sort | while read -r f; do cksum "$f"; done`

const install = "mkdir -p deps/lib deps/empty && cp deps.lock deps/lib/one && echo two > deps/lib/two && ln -s lib/one deps/link && echo top > made"

func withLockFile(t *testing.T) *checkout.Repo {
	t.Helper()
	repo := open(t)
	testkit.Commit(t, repo.Root(), "deps.lock", "v1\n", "src/x", "xxx\n", "lib/x", "yyy\n", ".gitignore", "deps\n*.log\n")
	return repo
}

func TestNothingThatAnAgentDidReachesACheckOrAnotherTask(t *testing.T) {
	slow(t)
	for name, script := range map[string]string{
		"new files":          "echo x > deps/lib/new; echo x > a.log; mkdir -p deps/a/b src/empty; mkfifo deps/pipe",
		"an edit in place":   "echo bad > deps/lib/two; echo bad > made",
		"a hidden edit":      "cp -p deps/lib/two t.log; echo TWO > deps/lib/two; touch -r t.log deps/lib/two",
		"deleted files":      "rm -r deps/lib deps/empty made",
		"swapped files":      "mv deps/lib/one t; mv deps/lib/two deps/lib/one; mv t deps/lib/two",
		"a symlink":          `rm -r deps; ln -s "$ROOT" deps`,
		"another link":       "rm deps/link; ln -s lib/two deps/link",
		"a second name":      "ln src/x deps/x; ln deps/lib/two two.log",
		"closed folders":     "echo x > deps/lib/new; chmod 0 deps/lib deps/empty; chmod 500 deps src",
		"a repository":       "git init -q deps/lib",
		"its git's settings": "git config core.sparseCheckout true; echo x > .git/hooks/pre-commit",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := withLockFile(t)
			tree, _ := warm(t, repo, install)
			want := shell(t, tree, contents)
			shell(t, tree, script)
			testkit.OK(t, tree.End(t.Context(), "Work", io.Discard))
			testkit.OK(t, tree.Clean(t.Context()))
			testkit.Equal(t, setUp(t, tree, install), []string(nil))
			testkit.Equal(t, shell(t, tree, contents), want)
			shell(t, tree, "mv src t; mv lib src; mv t lib; cp -p a.txt t; echo ONE > a.txt; touch -r t a.txt") // as a check might
			testkit.OK(t, tree.Release(t.Context()))

			tree, ran := warm(t, repo, install)
			testkit.Equal(t, ran, []string(nil))
			testkit.Equal(t, shell(t, tree, contents), want)
			testkit.Equal(t, shell(t, tree, "git status --porcelain; ls .git/hooks; git config core.sparseCheckout || true"), "")
			release(t, tree)
		})
	}
}

func TestAPooledCheckoutKeepsTheFilesThatAreUnchanged(t *testing.T) {
	slow(t)
	repo := withLockFile(t)
	tree, _ := warm(t, repo, install)
	release(t, tree)
	stamps := func(tree *checkout.Tree) (all []filetree.Stamp) {
		for _, name := range []string{"src/x", "deps/lib/two"} {
			e, err := filetree.Stat(filepath.Join(tree.Dir, name))
			testkit.OK(t, err)
			all = append(all, e.Stamp)
		}
		return all
	}
	tree, _ = warm(t, repo, install)
	want := stamps(tree)
	release(t, tree)

	testkit.Git(t, repo.Root(), "rm", "-q", "lib/x")
	testkit.Commit(t, repo.Root(), "a.txt", "newer\n", "new/file", "")
	tree, ran := warm(t, repo, install)
	testkit.Equal(t, ran, []string(nil))
	testkit.Equal(t, stamps(tree), want)
	testkit.Equal(t, shell(t, tree, "cat a.txt; ls"), "newer\na.txt\ndeps\ndeps.lock\nmade\nnew\nsrc")
	release(t, tree)

	testkit.Commit(t, repo.Root(), ".gitattributes", "* text eol=crlf\n")
	tree, _ = warm(t, repo)
	testkit.Equal(t, shell(t, tree, "wc -c < src/x; ls deps made 2>/dev/null || true"), "5")
	release(t, tree)
}

func TestASetUpCommandRunsAgainWhenWhatItDependsOnChanges(t *testing.T) {
	slow(t)
	testkit.Need(t, filetree.RecordsReads(t.TempDir()), "a file system that records reads")
	const (
		build   = "mkdir -p out && cat src/* > out/all"
		env     = `cp "$CLAUDE_FLOW_ROOT/.env" .`
		port    = "echo $CLAUDE_FLOW_TASK_ID > id"
		usesID  = "cp id copy"
		script  = "sh setup.sh"
		outside = "cat a.txt > /dev/null"
	)
	for name, c := range map[string]struct {
		lines  []string
		change string
		want   []string
	}{
		"another file":             {[]string{install, build}, "echo x > other; echo x >> lib/x", nil},
		"the lock file":            {[]string{install}, "echo v2 > deps.lock", []string{install}},
		"a new manifest":           {[]string{install}, "echo x > .npmrc", []string{install}},
		"source that it read":      {[]string{install, build}, "echo x >> src/x", []string{build}},
		"source that is new":       {[]string{install, build}, "echo x > src/y", []string{build}},
		"source that is gone":      {[]string{install, build}, "mv src/x src/z", []string{build}},
		"what an earlier one made": {[]string{build, usesID + " 2>/dev/null || cp out/all copy"}, "echo x >> src/x", []string{build, usesID + " 2>/dev/null || cp out/all copy"}},
		"its output, now tracked":  {[]string{install}, "echo mine > made", []string{install}},
		"an unchanged .env":        {[]string{env, install}, "", nil},
		"a changed .env":           {[]string{install, env}, "echo B=2 >> .env", []string{env}},
		"a .env that a script has": {[]string{script}, "echo B=2 >> .env", []string{script}},
		"the attempt's variables":  {[]string{port, install, usesID}, "", []string{port, usesID}},
		"git's history":            {[]string{"git rev-parse HEAD > v"}, "", []string{"git rev-parse HEAD > v"}},
		"no output":                {[]string{outside, install}, "", []string{outside}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			repo := withLockFile(t)
			testkit.Commit(t, repo.Root(), "setup.sh", `cp "${CLAUDE_FLOW_ROOT}"/.env .`, ".gitignore", ".env\n")
			testkit.Write(t, repo.Root(), ".env", "A=1\n")
			tree, ran := warm(t, repo, c.lines...)
			testkit.Equal(t, ran, c.lines)
			shell(t, tree, `cd "$ROOT"; `+c.change+"\ngit add -A; git -c user.name=a -c user.email=a@example.com commit -qm Change --allow-empty")
			release(t, tree)

			tree, ran = warm(t, repo, c.lines...)
			testkit.Equal(t, ran, c.want)
			got := shell(t, tree, contents)
			release(t, tree)
			_, err := repo.FreePool()
			testkit.OK(t, err)
			tree, ran = warm(t, repo, c.lines...)
			testkit.Equal(t, ran, c.lines)
			testkit.Equal(t, got, shell(t, tree, contents))
			release(t, tree)
		})
	}
}

func TestWhatASetUpMadeFollowsTheCheckoutsPath(t *testing.T) {
	slow(t)
	repo := withLockFile(t)
	lines := []string{`mkdir venv && echo "$PWD/src" > venv/path && ln -s "$PWD/src" venv/link`,
		`head -c 262130 /dev/zero > venv/large && printf %s "${PWD##*/}" "$PWD" >> venv/large && ln venv/large venv/same`}
	first, _ := warm(t, repo, lines...)
	second, ran := warm(t, repo, lines...)
	release(t, first)
	third, _ := warm(t, repo, lines...)
	testkit.Equal(t, ran, []string(nil))
	for _, tree := range []*checkout.Tree{second, third} {
		testkit.Equal(t, shell(t, tree, `cat venv/path; find venv/link -printf '%l\n'; tr -d '\0' < venv/same; find venv -type f -links +1`),
			fmt.Sprintf("%s/src\n%[1]s/src\n%s%[1]s", tree.Dir, filepath.Base(tree.Dir)))
		release(t, tree)
	}
}

func TestTasksThatStartTogetherInstallOnce(t *testing.T) {
	slow(t)
	repo, counter := withLockFile(t), filepath.Join(t.TempDir(), "count")
	var tasks sync.WaitGroup
	for range 4 {
		tasks.Go(func() {
			tree, _ := warm(t, repo, "echo run >> "+counter+"; "+install)
			testkit.Equal(t, shell(t, tree, "cat deps/link"), "v1")
			release(t, tree)
		})
	}
	tasks.Wait()
	count, err := os.ReadFile(counter)
	testkit.OK(t, err)
	testkit.Equal(t, string(count), "run\n")
}

func TestAFolderThatTheWorkEmptiedDoesNotReachACheck(t *testing.T) {
	slow(t)
	repo := withLockFile(t)
	tree, _ := warm(t, repo)
	shell(t, tree, "rm lib/x")
	testkit.OK(t, tree.End(t.Context(), "Work", io.Discard))
	testkit.OK(t, tree.Clean(t.Context()))
	testkit.Equal(t, shell(t, tree, "ls"), "a.txt\ndeps.lock\nsrc")
	testkit.OK(t, tree.Release(t.Context()))
}

func TestWatchingASetUpLeavesNoFileLookingChangedToGit(t *testing.T) {
	slow(t)
	repo := withLockFile(t)
	tree, _ := warm(t, repo, install+" && touch -t 200101010000 a.txt") // as watching does, but by more than the second that git can tell
	testkit.Equal(t, shell(t, tree, "git diff-files --name-only"), "")
	release(t, tree)
}
