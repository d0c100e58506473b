package checkout_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// In an operation, $F and $G are files, $D is a folder and $N is a number that no other has. All that is written has the mark <N>.
var (
	fileOperations = []string{
		`write "$F"`, `write "$F"`, `write "$F"`, `write "$F"`, `write "$F"`, `echo "<$N>" >> "./$F"`,
		`write "$F"; head -c 1100000 /dev/zero >> "./$F"`, `for n in $(seq 30); do write "$D/many/$n"; done`,
		`rm -rf "./$F"`, `rm -rf "./$D"`, `mv "./$F" "./$G"`, `mv "./$D" "./$F"`, `mkdir -p "./$F"`, `rm -rf "./$D"; ln -s src "./$D"`,
		`/bin/chmod +x "./$F"`, `mkfifo "pipe$N"`, `echo "/$D" >> .gitignore`, `: > .gitignore`, `write "$D/pyvenv.cfg"`,
	}
	gitOperations = []string{
		`git add -A`, `git add -f -- "./$F"`, `git add -N .`, `commit`, `commit`, `commit`, `git commit -qam "$N"`, `git commit -q --amend -m "$N"`,
		`git rm -rq --cached -- "./$F"`, `git reset -q HEAD~`, `git stash -q`, `git stash -qu`, `git stash pop -q`, `git tag "t$N"`,
		`git checkout -qb "b$N"`, `git checkout -q --detach`, `git checkout -q main`, `git checkout -q side`, `git checkout -q ` + limitedBranch,
		`git merge -q --no-edit side`, `git rebase -q side`, `git cherry-pick side`, `git worktree add -q "wt$N"; write "wt$N/$F"`,
		`git update-index --assume-unchanged a.txt`, `git update-index --skip-worktree src/app.ts`, `git sparse-checkout set src`,
		`git init -q "./$D"`, `write "$D/own"; cd "./$D" && git init -q && commit`, `git clone -q . "./$D/clone"`,
		`echo "$F" >> .git/info/exclude`, `git config user.name "$N"`, `git gc -q`, `touch .git/index.lock`, `[ $((N % 3)) != 0 ] || rm -rf .git`,
	}
	randomFolders = []string{"src", "src/lib", "web", "web/api", "dist", "node_modules", "odd dir", "src/__pycache__"}
	randomNames   = []string{"a.txt", "app.ts", "new.go", "run.log", ".env", "web", "-n *[é]", "new\nline"}
	mark          = regexp.MustCompile(`<\d+>`)
)

func randomScript(random *rand.Rand, from, to int) string {
	pick := func(list []string) string { return list[random.IntN(len(list))] }
	file := func() string {
		if random.IntN(3) == 0 {
			return pick(randomNames)
		}
		return pick(randomFolders) + "/" + pick(randomNames)
	}
	script := withHelpers + `write() { mkdir -p "$(dirname "./$1")" && echo "<$N> $1" > "./$1"; }; set +e; export GIT_CEILING_DIRECTORIES="${PWD%/*}"` + "\n"
	for n := from; n < to; n++ {
		script += fmt.Sprintf("(N=%d F='%s' G='%s' D='%s'; %s)\n", n, file(), file(), pick(randomFolders), pick([][]string{fileOperations, gitOperations}[random.IntN(2)]))
	}
	return script + "true"
}

// markedFiles returns the last mark in each file of a checkout that has one.
func markedFiles(t *testing.T, top string) map[string]string {
	t.Helper()
	files := map[string]string{}
	testkit.OK(t, fs.WalkDir(os.DirFS(top), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && entry.Name() == ".git" {
			return fs.SkipDir
		}
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(top, name))
		if marks := mark.FindAllString(strings.ReplaceAll(string(content), "\x00", ""), -1); len(marks) > 0 {
			files[name] = marks[len(marks)-1]
		}
		return err
	}))
	return files
}

// usersState is all of the user's repository that a task must not change.
func usersState(t *testing.T, root string) string {
	t.Helper()
	refs := slices.DeleteFunc(strings.Split(testkit.Git(t, root, "for-each-ref"), "\n"), func(line string) bool {
		return strings.HasSuffix(line, "\trefs/heads/"+limitedBranch) || strings.Contains(line, "\trefs/"+limitedBranch+"/")
	})
	state := strings.Join(refs, "\n") + testkit.Git(t, root, "stash", "list") + testkit.Git(t, root, "worktree", "list")
	testkit.OK(t, fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if name == ".git/objects" || name == ".git/refs" || name == ".git/logs" {
			return fs.SkipDir
		}
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(filepath.Join(root, name))
		state += fmt.Sprintf("\n%s: %q", name, content)
		return err
	}))
	return state
}

// accountsFor reports whether an item names a file, and has it if it says that it kept it.
func accountsFor(item tasks.LeftOut, name, mark string) bool {
	rest, covered := strings.CutPrefix(name, strings.TrimPrefix(item.Name, "./"))
	if !covered || rest != "" && !strings.HasSuffix(item.Name, "/") {
		return false
	}
	content, _ := os.ReadFile(filepath.Join(item.KeptAt, rest))
	return item.KeptAt == "" || strings.Contains(string(content), mark)
}

// FLOW_TEST_SEEDS is how many seeds to try. To repeat one, give a number above it, and -run 'Random/^SEED$'.
func TestNothingThatARandomAgentWroteIsLostWithoutAWord(t *testing.T) {
	slow(t)
	seeds, err := strconv.Atoi(cmp.Or(os.Getenv("FLOW_TEST_SEEDS"), "8"))
	testkit.OK(t, err)
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			tryRandomAgent(t, rand.New(rand.NewPCG(uint64(seed), 0)))
		})
	}
}

func tryRandomAgent(t *testing.T, random *rand.Rand) {
	root, ctx := t.TempDir(), t.Context()
	git := func(args ...string) string { return testkit.Git(t, root, args...) }
	testkit.Commit(t, root, "a.txt", "one\n", "src/app.ts", "app\n", "web/a.txt", "web\n", ".gitignore", "*.log\nlib/\ndist/\n")
	git("checkout", "-qb", "side")
	testkit.Commit(t, root, "a.txt", "side\n", "src/new.go", "side\n")
	git("checkout", "-q", "main")
	testkit.Write(t, root, "a.txt", "stashed\n")
	git("stash", "-q")
	testkit.Write(t, root, "src/app.ts", "the user's edit\n")
	before := usersState(t, root)

	repo := openAt(t, root)
	tree := beginLimited(t, repo, [][]string{nil, {"echo A=1 > .env; mkdir dist; echo built > dist/app.ts; echo lock >> web/a.txt"}}[random.IntN(2)]...)
	run := func(script string) {
		t.Log(strings.TrimPrefix(script, withHelpers))
		shell(t, tree, script)
	}
	run(randomScript(random, 0, 12))
	if random.IntN(4) == 0 {
		t.Log("a child task has the work so far committed")
		_, _ = repo.PlanMerge(ctx, "side", "", "", checkout.Base{Name: limitedBranch, Live: true}) // only the snapshot matters
	}
	run(randomScript(random, 12, 24))
	written := markedFiles(t, tree.Dir)
	// Work that ends on another branch, or without the task's last commit, is merged, and that may change its files.
	merged := shell(t, tree, "git --git-dir=.git symbolic-ref -q HEAD || true") != "refs/heads/"+limitedBranch
	held := strings.Fields(shell(t, tree, "export GIT_DIR=.git; { git for-each-ref --format='%(objectname)' refs/heads refs/tags; git stash list --format=%H; } 2>/dev/null || true"))

	if random.IntN(4) == 0 {
		t.Log("the daemon crashes")
		testkit.OK(t, repo.RecoverWorktree(ctx, "task", limitedBranch))
	} else if err := errors.Join(tree.End(ctx, "Work", io.Discard), tree.Remove()); !errors.Is(err, checkout.ErrWiped) {
		testkit.OK(t, err)
	}

	left := limitedChanges(t, repo).LeftOut
	revisions := []string{limitedBranch}
	if merged {
		revisions = strings.Fields(git("rev-list", "--max-count=5", "--topo-order", "--first-parent", limitedBranch))
	}
	var onBranch []string
	for _, revision := range revisions {
		if git("ls-tree", revision) != "" {
			onBranch = append(onBranch, strings.ReplaceAll(git("grep", "-zao", "-e", "<[0-9]*>", "-e", "^.", revision)+"\n", revision+":", "\n"))
		}
	}
	for name, mark := range written {
		committed := slices.ContainsFunc(onBranch, func(files string) bool { return strings.Contains(files, "\n"+name+"\x00"+mark+"\n") })
		if !committed && !slices.ContainsFunc(left, func(item tasks.LeftOut) bool { return accountsFor(item, name, mark) }) {
			t.Errorf("%q, with %s, is not on the branch, nor among %q", name, mark, left)
		}
	}
	reachable := git("rev-list", "--all")
	for _, commit := range held {
		if !strings.Contains(reachable, commit) && !slices.ContainsFunc(left, func(item tasks.LeftOut) bool { return item.Name == ".git/" && item.KeptAt != "" }) {
			t.Errorf("the commit %s is lost; left out are %q", commit, left)
		}
	}
	testkit.Equal(t, usersState(t, root), before)
	testkit.Lacks(t, git("ls-tree", "-r", limitedBranch), "160000 commit", ".claude-flow-placeholder")
	hasNoLargeObject(t, repo)
	git("fsck", "--no-dangling")
}
