package checkout_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

const (
	// withHelpers gives a script `put FILE...`, which makes folders too, `big FILE`, `many FOLDER` and `commit`.
	withHelpers = `put() { for f; do mkdir -p "$(dirname "./$f")"; echo "$f" > "./$f"; done; }
big() { put "$1"; head -c 1100000 /dev/zero >> "$1"; }
many() { for n in $(seq 30); do put "$1/$((n % 3))/$n"; done; }
commit() { git add -A; git -c user.name=a -c user.email=a@example.com commit -qm mine; }
`
	limitedBranch = checkout.BranchPrefix + "task"
)

var limitedPlan = checkout.Plan{Name: "task", Branch: limitedBranch, Base: base, Limits: checkout.Limits{FileBytes: 1 << 20, NewFiles: 25}}

func beginLimited(t *testing.T, repo *checkout.Repo, setUp ...string) *checkout.Tree {
	t.Helper()
	tree, _, _, err := repo.Checkout(t.Context(), limitedPlan, io.Discard)
	testkit.OK(t, err)
	testkit.OK(t, tree.SetUp(proc.NewOwner(tree.Dir).Context(t.Context()), setUp, []string{"PATH=" + os.Getenv("PATH")}, io.Discard))
	testkit.OK(t, tree.Begin())
	return tree
}

func limitedChanges(t *testing.T, repo *checkout.Repo) *tasks.Changes {
	t.Helper()
	changes, err := (&checkout.TaskBranch{Repo: repo, Plan: limitedPlan}).ChangesAt(t.Context(), limitedBranch, "main")
	testkit.OK(t, err)
	return changes
}

// namesOf lists what was left out. One that was dropped has a "-" in front, and any other must be where it is said to be.
func namesOf(t *testing.T, repo *checkout.Repo, items []tasks.LeftOut) string {
	t.Helper()
	var names []string
	for _, item := range items {
		if item.KeptAt == "" {
			item.Name = "-" + item.Name
		} else if filepath.IsAbs(item.KeptAt) {
			_, err := os.Lstat(item.KeptAt)
			testkit.OK(t, err)
		} else {
			testkit.Git(t, repo.Root(), "rev-parse", "--verify", item.KeptAt)
		}
		names = append(names, item.Name)
	}
	slices.Sort(names)
	return strings.Join(names, " ")
}

func hasNoLargeObject(t *testing.T, repo *checkout.Repo) {
	t.Helper()
	for size := range strings.FieldsSeq(testkit.Git(t, repo.Root(), "cat-file", "--batch-all-objects", "--batch-check=%(objectsize)")) {
		if len(size) > len("999999") {
			t.Errorf("the user's repository has an object of %s bytes", size)
		}
	}
}

// work is a case in which the base has a.txt, src/app.ts and some ignore rules, and what its base script adds.
type work struct {
	base, setUp, script string
	// files are those that the branch changes, leftOut is as from namesOf, and refused and sources are what the gates are given.
	files, leftOut, refused, sources string
	// log has the subjects of the branch's commits, if they matter.
	log string
}

func (w work) check(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	testkit.Commit(t, root, "a.txt", "one\n", "src/app.ts", "app\n", ".gitignore", "*.log\n*.o\nlib/\nbuild/\ndist/\ncoverage/\n")
	repo := openAt(t, root)
	if w.base != "" {
		tree := begin(t, repo, "base")
		shell(t, tree, withHelpers+w.base)
		shell(t, tree, withHelpers+`git add -A; git diff --cached --binary | git -C "$ROOT" apply --index`)
		testkit.OK(t, tree.Remove())
		testkit.Git(t, root, "commit", "-qm", "More")
	}
	tree, log := beginLimited(t, repo, strings.FieldsFunc(w.setUp, func(r rune) bool { return r == '\n' })...), &strings.Builder{}
	shell(t, tree, withHelpers+w.script)
	testkit.OK(t, tree.End(t.Context(), "Work", log))
	sources, _ := tree.IgnoredSource(nil)
	testkit.OK(t, tree.Remove())

	changes := limitedChanges(t, repo)
	got := w
	got.files, got.leftOut = strings.Join(changes.Files, " "), namesOf(t, repo, changes.LeftOut)
	got.refused, got.sources = namesOf(t, repo, tree.Refused()), strings.Join(sources, " ")
	if w.log != "" {
		got.log = strings.Join(strings.Fields(testkit.Git(t, root, "log", "--format=%s", "main.."+limitedBranch)), " ")
	}
	testkit.Equal(t, got, w)
	for _, item := range changes.LeftOut {
		testkit.Has(t, log.String(), checkout.QuoteName(item.Name)+": "+item.Reason)
	}
	testkit.Lacks(t, testkit.Git(t, root, "ls-tree", "-r", limitedBranch), "160000")
	if w.base == "" {
		hasNoLargeObject(t, repo)
	}
}

func checkAll(t *testing.T, cases map[string]work) {
	t.Helper()
	slow(t)
	for name, w := range cases {
		t.Run(name, w.check)
	}
}

func TestTheFilesOfARepositoryInsideAreTheWork(t *testing.T) {
	const web = "put web/index.js web/out/x; echo out > web/.gitignore; (cd web; git init -q; commit); "
	checkAll(t, map[string]work{
		"staged as a gitlink":    {script: web + "git add -A", files: "web/.gitignore web/index.js", leftOut: "web/.git/ web/out/x"},
		"committed as a gitlink": {script: web + "commit", files: "web/.gitignore web/index.js", leftOut: "web/.git/ web/out/x", log: "Work mine"},
		"one in another, with no commits": {
			script: "put x/a x/y/z/b; git init -q x; git init -q x/y/z", files: "x/a x/y/z/b", leftOut: "x/.git/ x/y/z/.git/",
		},
		"on a branch that is left, and moved": {
			script: web + "commit; git checkout -q main; mv web app", files: "app/.gitignore app/index.js", leftOut: "app/.git/ app/out/x",
		},
		"in a tracked folder":   {script: "git init -q src; put src/new", files: "src/new", leftOut: "src/.git/"},
		"in a file's place":     {script: "rm a.txt; put a.txt/b; cd a.txt; git init -q; commit", files: "a.txt a.txt/b", leftOut: "a.txt/.git/"},
		"that the set-up makes": {setUp: "git init -q tool; echo x > tool/x", script: "put b", files: "b"},
		"a linked work tree": {
			script: "git worktree add -q --detach wt; cd wt; put b; commit; put c", leftOut: "the HEAD of wt wt/",
		},
	})
}

func TestWhatIsOverALimitIsKeptOffTheBranch(t *testing.T) {
	checkAll(t, map[string]work{
		"a dump":              {script: "big dump.sql; put b", files: "b", leftOut: "dump.sql", refused: "dump.sql"},
		"a staged dump":       {script: "big dump.sql; put b; git add -A", files: "b", leftOut: "dump.sql", refused: "dump.sql"},
		"a committed dump":    {script: "big dump.sql; put b; commit", files: "b", leftOut: ".git/ dump.sql", refused: "dump.sql", log: "Work"},
		"a dump in history":   {script: "big dump.sql; commit; rm dump.sql; put b; commit", files: "b", leftOut: ".git/", log: "Work"},
		"a dump in a stash":   {script: "big dump.sql; git stash -qu; put b; commit", files: "b", leftOut: ".git/ stash@{0}", log: "mine"},
		"a file that grows":   {script: "big a.txt", leftOut: "a.txt", refused: "a.txt"},
		"a file that was big": {base: "big video; big film", script: "echo more >> video; mv film moved", files: "film moved video"},
		"node_modules":        {script: "put node_modules/x/index.js src/b.ts", files: "src/b.ts", leftOut: "node_modules/", refused: "node_modules/"},
		"committed node_modules": {
			script: "put src/node_modules/x/index.js b; commit", files: "b", leftOut: ".git/ src/node_modules/", refused: "src/node_modules/", log: "Work",
		},
		"tracked node_modules":  {base: "put node_modules/x", script: "put node_modules/y", files: "node_modules/y"},
		"a test's node_modules": {script: "put fixtures/node_modules/y", files: "fixtures/node_modules/y"},
		"a virtual environment": {script: "put env/pyvenv.cfg env/bin/python", leftOut: "env/", refused: "env/"},
		"too many files":        {script: "many app/data; put app/main.go", files: "app/main.go", leftOut: "app/data/", refused: "app/data/"},
		"too many beside source": {
			script: "for n in $(seq 30); do put src/$n.csv; done; put b", files: "b", leftOut: "src/", refused: "src/",
		},
		"stray caches": {
			script: "put src/__pycache__/a.pyc b; commit; put .DS_Store", files: "b", leftOut: "-.DS_Store -src/__pycache__/", log: "Work mine",
		},
		"a file that git refuses": {
			script: "echo 'odd working-tree-encoding=UTF-16' > .gitattributes; put odd z", files: ".gitattributes z", leftOut: "odd", refused: "odd",
		},
	})
}

func TestIgnoredFilesAreNamed(t *testing.T) {
	checkAll(t, map[string]work{
		"source that a rule swallows": {
			script:  "put src/lib/x.ts src/build/y.js lib/util.rb build/tool.go",
			leftOut: "build/tool.go lib/util.rb src/build/y.js src/lib/x.ts", sources: "build/tool.go lib/util.rb src/build/y.js src/lib/x.ts",
		},
		"source under the agent's own rule": {script: "echo new.py >> .gitignore; put new.py", files: ".gitignore", leftOut: "new.py", sources: "new.py"},
		"source that is moved there":        {script: "mkdir src/lib; mv src/app.ts src/lib", files: "src/app.ts", leftOut: "src/lib/app.ts", sources: "src/lib/app.ts"},
		"source that is added by force":     {script: "put src/lib/x.ts; git add -f src/lib", files: "src/lib/x.ts"},
		"what a build makes": {
			script:  "put dist/a.js dist/b.ts lib/app.js lib/app.d.ts build/x/y.c coverage/sorter.js src/a.o run.log; echo '// Code generated by x. DO NOT EDIT.' > lib/z.go",
			leftOut: "build/x/y.c coverage/sorter.js dist/ lib/ run.log src/a.o",
		},
		"compiled in place": {script: "echo '*.js' >> .gitignore; put src/app.js src/new.js", files: ".gitignore", leftOut: "src/app.js src/new.js", sources: "src/new.js"},
		"dependencies":      {script: "echo node_modules >> .gitignore; many node_modules", files: ".gitignore", leftOut: "-node_modules/"},
		"many, all apart":   {script: "for n in $(seq 30); do put src/$n.o; done", leftOut: "src/"},
		"the set-up's own":  {setUp: "mkdir -p src/lib; echo x > src/lib/gen.ts; echo x > a.log", script: "put src/lib/gen.ts; : > .gitignore; echo lib/ > .gitignore", files: ".gitignore", leftOut: "src/lib/gen.ts"},
	})
}

func TestAllElseThatTheAgentMadeIsKeptOrNamed(t *testing.T) {
	checkAll(t, map[string]work{
		"a tag":               {script: "git tag -am v1 v1", leftOut: "refs/tags/v1"},
		"a detached HEAD":     {script: "git checkout -q --detach; put b; commit; git checkout -q -", leftOut: "a detached HEAD"},
		"only staged":         {script: "put b; git add b; rm b", leftOut: "b"},
		"pipes":               {script: "mkfifo pipe src/.gitignore; rm a.txt; mkfifo a.txt", files: "a.txt", leftOut: "-a.txt -pipe -src/.gitignore"},
		"empty folders":       {script: "mkdir -p x/y; rm src/app.ts", files: "src/app.ts", leftOut: "-x/y/"},
		"closed files":        {script: "put x/b c; /bin/chmod 0 x/b x c src", files: "c x/b"},
		"odd names":           {script: "put '-x' ':(top)*' 'a\nb' .GIT/x", files: "-x :(top)* a\nb", leftOut: ".GIT/x"},
		"skip-worktree":       {script: "git update-index --skip-worktree a.txt; put a.txt", files: "a.txt"},
		"a new history, left": {script: "git commit -q --amend -m new; git checkout -q main; put b", files: "b", leftOut: ".git/"},
		"a merge over the set-up's file": {
			setUp: "echo A=1 > .env", script: "put b; git add -f b .env; git commit -qm mine; git checkout -q main; put .env", files: "b", leftOut: ".env",
		},
		"a copied .env":        {setUp: "echo A=1 > .env", script: "echo B=2 >> .env", leftOut: ".env"},
		"a broken .git, stash": {script: "put b; git stash -qu; echo '[' >> .git/config", leftOut: ".git/"},
	})
}

func TestLimitsAndTheRecordOutliveACrash(t *testing.T) {
	slow(t)
	repo := open(t)
	shell(t, beginLimited(t, repo), withHelpers+"big dump.sql; put b; commit")
	changes, err := (&checkout.TaskBranch{Repo: repo, Plan: limitedPlan}).Recover(t.Context(), 1)
	testkit.OK(t, err)
	testkit.Equal(t, strings.Join(changes.Files, " ")+"; "+namesOf(t, repo, changes.LeftOut), "b; .git/ dump.sql")
	hasNoLargeObject(t, repo)
}

func TestReplacedCommitsKeepTheMergeThatTheyMade(t *testing.T) {
	slow(t)
	repo := open(t)
	finish(t, beginLimited(t, repo), "first", "1")
	testkit.Commit(t, repo.Root(), "video", strings.Repeat("x", 2<<20))
	tree := beginLimited(t, repo)
	shell(t, tree, withHelpers+"git merge -q --no-edit main; big dump.sql; commit")
	finish(t, tree, "second", "2")
	testkit.Equal(t, limitedChanges(t, repo).Files, []string{"first", "second"})
	testkit.Equal(t, testkit.Git(t, repo.Root(), "rev-parse", limitedBranch+"^2"), repo.Tip(t.Context(), "main"))
	testkit.Equal(t, namesOf(t, repo, tree.Refused()), "dump.sql")
}

func TestALargeFileIsCommittedOnlyIfItsFilterMakesItSmall(t *testing.T) {
	slow(t)
	repo := open(t)
	testkit.Commit(t, repo.Root(), ".gitattributes", "*.bin filter=pointer\n*.enc filter=cipher\n")
	testkit.Git(t, repo.Root(), "config", "filter.pointer.clean", "wc -c")
	testkit.Git(t, repo.Root(), "config", "filter.cipher.clean", "tr a-z n-za-m")
	tree := beginLimited(t, repo)
	shell(t, tree, withHelpers+"big x.bin; big x.enc")
	testkit.OK(t, errors.Join(tree.End(t.Context(), "Work", io.Discard), tree.Remove()))
	testkit.Equal(t, limitedChanges(t, repo).Files, []string{"x.bin"})
	testkit.Equal(t, namesOf(t, repo, tree.Refused()), "x.enc")
}

func TestTheSameHoldsInASubmodule(t *testing.T) {
	repo, _, _ := withSubmodule(t)
	tree := beginLimited(t, repo)
	shell(t, tree, withHelpers+"cd lib; big lib.txt; echo new.py > .gitignore; put new.py b; mkdir empty")
	testkit.OK(t, tree.End(t.Context(), "Work", io.Discard))
	testkit.Equal(t, shell(t, tree, "cat lib/lib.txt; git -C lib ls-files"), "lib\n.gitignore\nb\nlib.txt")
	testkit.OK(t, tree.Remove())
	testkit.Equal(t, namesOf(t, repo, limitedChanges(t, repo).LeftOut), "-lib/empty/ lib/lib.txt lib/new.py")
	testkit.Equal(t, namesOf(t, repo, tree.Refused()), "lib/lib.txt")
}

// BenchmarkEnd shows that the time for each file does not grow with their number.
func BenchmarkEnd(b *testing.B) {
	for _, c := range []struct {
		folder string
		files  int
	}{{"node_modules", 10000}, {"node_modules", 40000}, {"data", 10000}, {"data", 40000}, {"src", 1000}, {"src", 4000}} {
		b.Run(fmt.Sprint(c.folder, "/", c.files), func(b *testing.B) {
			for b.Loop() {
				b.StopTimer()
				p := project.Project{Root: b.TempDir(), State: b.TempDir()}
				testkit.Commit(b, p.Root, "a.txt", "one\n")
				repo := checkout.Open(p, os.Environ(), func() sandbox.Config { return sandbox.Config{Project: p, Environ: os.Environ()} })
				plan := limitedPlan
				plan.Limits.NewFiles = 5000
				tree, _, _, err := repo.Checkout(b.Context(), plan, io.Discard)
				testkit.OK(b, err)
				testkit.OK(b, tree.Begin())
				for i := range c.files {
					testkit.Write(b, tree.Dir, fmt.Sprintf("%s/%d/%d.js", c.folder, i/50, i), fmt.Sprint(i))
				}
				b.StartTimer()
				testkit.OK(b, tree.End(b.Context(), "Work", io.Discard))
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*c.files), "µs/file")
		})
	}
}
