package checkout_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// scramble makes a few of some paths a file, a program, a symlink or nothing, whatever they and their folders were.
func scramble(t *testing.T, random *rand.Rand, top string) {
	t.Helper()
	for range 1 + random.IntN(3) {
		name := []string{"p", "p/q", "p/q/r", "p/s", "u", "u/v", "w"}[random.IntN(7)]
		for _, folder := range []string{strings.Split(name, "/")[0], filepath.Dir(name)} {
			if info, err := os.Lstat(filepath.Join(top, folder)); err == nil && !info.IsDir() {
				testkit.OK(t, os.Remove(filepath.Join(top, folder)))
			}
		}
		file := filepath.Join(top, name)
		testkit.OK(t, os.RemoveAll(file))
		testkit.OK(t, os.MkdirAll(filepath.Dir(file), 0o755))
		switch kind := random.IntN(5); kind {
		case 0:
			testkit.OK(t, os.Symlink([]string{"u", "p", "nowhere"}[random.IntN(3)], file))
		case 1, 2, 3:
			testkit.OK(t, os.WriteFile(file, []byte(strconv.Itoa(random.IntN(3))), []os.FileMode{0o644, 0o644, 0o755}[kind-1]))
		}
	}
}

func TestAReusedCheckoutHasWhatANewOneWould(t *testing.T) {
	slow(t)
	repo, random := open(t), rand.New(rand.NewPCG(1, 2))
	for round := range 25 {
		scramble(t, random, repo.Root())
		testkit.Git(t, repo.Root(), "add", "-A")
		testkit.Git(t, repo.Root(), "commit", "-q", "--allow-empty", "-m", "Scramble")
		testkit.Git(t, repo.Root(), "clean", "-qfd")
		tree, err := repo.CheckoutCommit(t.Context(), "task", base, repo.Tip(t.Context(), "main"), repo.Tip(t.Context(), "main"), io.Discard)
		testkit.OK(t, err)
		inRoot := fmt.Sprintf("cd %q && %s", repo.Root(), strings.ReplaceAll(contents, "%p %y %m %l", "%p %y %l"))
		want, err := exec.Command("sh", "-c", inRoot).Output()
		testkit.OK(t, err)
		got := shell(t, tree, strings.ReplaceAll(contents, "%p %y %m %l", "%p %y %l")+"; git status --porcelain")
		testkit.Equal(t, got, strings.TrimSpace(string(want)))
		if round%2 == 0 {
			scramble(t, random, tree.Dir)
		}
		testkit.OK(t, tree.Release(t.Context()))
	}
}

func TestThePoolKeepsTheCheckoutsOfManyTasksOnlyForAWhile(t *testing.T) {
	slow(t)
	repo := open(t)
	var trees []*checkout.Tree
	for i := range 10 {
		tree, err := repo.CheckoutCommit(t.Context(), fmt.Sprint("task", i), base, repo.Tip(t.Context(), "main"), repo.Tip(t.Context(), "main"), io.Discard)
		testkit.OK(t, err)
		trees = append(trees, tree)
	}
	for _, tree := range trees {
		testkit.OK(t, tree.Release(t.Context()))
	}
	testkit.Equal(t, repo.PoolSizeAfter(0), 10)
	testkit.Equal(t, repo.PoolSizeAfter(6*time.Minute), 8)
	testkit.Equal(t, repo.PoolSizeAfter(8*24*time.Hour), 0)
}

func TestWhatIsRememberedOfCommitsIsWhatGitSays(t *testing.T) {
	slow(t)
	repo, random := open(t), rand.New(rand.NewPCG(3, 4))
	git := func(args ...string) string { return strings.TrimSpace(testkit.Git(t, repo.Root(), args...)) }
	commits := []string{git("rev-parse", "main")}
	for i := range 6 {
		args := []string{"commit-tree", "-m", strconv.Itoa(i), "main^{tree}"}
		for _, parent := range random.Perm(len(commits))[:min(len(commits), 1+i%2)] {
			args = append(args, "-p", commits[parent])
		}
		commits = append(commits, git(args...))
	}
	for _, commit := range commits {
		testkit.Equal(t, repo.Has(t.Context(), commit), true)
	}
	for _, one := range commits {
		ancestors := git("rev-list", one)
		for _, other := range commits {
			testkit.Equal(t, repo.Contains(t.Context(), one, other), strings.Contains(ancestors, other))
			testkit.Equal(t, repo.MergeBase(t.Context(), one, other), git("merge-base", one, other))
		}
	}
	git("prune", "--expire=now")
	testkit.Equal(t, repo.Has(t.Context(), commits[1]), false)
	unknown := strings.Repeat("1", len(commits[0]))
	testkit.Equal(t, repo.Contains(t.Context(), unknown, unknown), false)
}

// A check may ask `git diff-index`, which goes by the times in the index.
func TestAfterTheWorkGitSeesNoChangeInAFileThatWasOnlyWrittenAgain(t *testing.T) {
	slow(t)
	tree := begin(t, open(t), "claude-flow/task")
	shell(t, tree, "touch -t 200001010000 a.txt; echo new > b.txt")
	testkit.OK(t, tree.End(t.Context(), "Work", io.Discard))
	testkit.Equal(t, shell(t, tree, "git diff-index --name-only HEAD"), "")
	testkit.OK(t, tree.Remove())
}
