package attempt

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"testing"

	"golang.org/x/sync/semaphore"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/verify"
)

func TestNoTwoAttemptsGetOnePort(t *testing.T) {
	var p ports
	seen := map[int]bool{}
	for range 500 {
		port, _, err := p.reserve()
		testkit.OK(t, err)
		seen[port] = true
	}
	testkit.Equal(t, len(seen), 500)
}

func TestWhichChecksMayListenOnAnyPort(t *testing.T) {
	testkit.Need(t, sandbox.Supported().Ports, "Linux 6.7 or later")
	for name, c := range map[string]struct {
		attempts       int32
		alone, refused bool
		prints         string
		onlyPort       int
	}{
		"one with no others about":           {attempts: 1},
		"one beside others":                  {attempts: 2, onlyPort: 20001},
		"one that is repeated":               {attempts: 2, alone: true},
		"one that passes without its server": {attempts: 2, prints: "listen EACCES: permission denied 0.0.0.0:3000\n", onlyPort: 20001, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			a := &Attempt{log: io.Discard, port: 20001, ports: &ports{places: semaphore.NewWeighted(allPlaces)}}
			a.ports.withChecks.Store(c.attempts)
			_, refused, err := a.runInTurn(sandbox.With(t.Context(), &sandbox.Policy{}), c.alone, func(ctx context.Context, log io.Writer) (proc.Result, error) {
				testkit.Equal(t, sandbox.From(ctx).OnlyPort, c.onlyPort)
				othersMayRun := a.ports.places.TryAcquire(1)
				if othersMayRun {
					a.ports.places.Release(1)
				}
				testkit.Equal(t, othersMayRun, c.onlyPort != 0)
				_, err := io.WriteString(log, c.prints)
				return proc.Result{}, err
			})
			testkit.OK(t, err)
			testkit.Equal(t, refused, c.refused)
		})
	}
}

func TestWaitingForOtherChecksIsTimedWhileItLasts(t *testing.T) {
	a := &Attempt{ports: &ports{places: semaphore.NewWeighted(allPlaces)}}
	testkit.OK(t, a.ports.places.Acquire(t.Context(), 1))
	var waiting sync.WaitGroup
	waiting.Go(func() {
		_, _ = a.takingPlaces(t.Context(), allPlaces, func() (proc.Result, error) { return proc.Result{}, nil })
	})
	testkit.Eventually(t, "the wait counts", func() bool { return a.waitedForTurn.total() > 0 })
	a.ports.places.Release(1)
	waiting.Wait()
	ended := a.waitedForTurn.total()
	testkit.Equal(t, a.waitedForTurn.total(), ended)
}

func TestACheckThatMendsTheFilesAsItFailsDoesNotPassTheSecondTime(t *testing.T) {
	p := project.Project{Root: t.TempDir(), State: t.TempDir()}
	testkit.Commit(t, p.Root, "a.txt", "untidy")
	repo := checkout.Open(p, os.Environ(), func() sandbox.Config { return sandbox.Config{Project: p, Environ: os.Environ()} })
	tree, _, _, err := repo.Checkout(t.Context(), checkout.Plan{Name: "task", Branch: "task", Base: checkout.Base{Name: "main"}}, io.Discard)
	testkit.OK(t, err)
	testkit.Write(t, tree.Dir, "built", "by an earlier check")

	checker := (&Attempt{worktree: &worktree{Tree: tree}}).checker(false)
	var seen []string
	checker.Run = func(context.Context, string, bool) (verify.CheckRun, error) {
		seen = append(seen, testkit.Git(t, tree.Dir, "status", "--porcelain"))
		testkit.Write(t, tree.Dir, "a.txt", "tidy")
		testkit.Write(t, tree.Dir, "snapshot", "new")
		return verify.CheckRun{}, nil
	}
	_, err = checker.RunAll(t.Context(), []string{"format"}, io.Discard)
	testkit.OK(t, errors.Join(err, tree.Remove()))
	testkit.Equal(t, seen, []string{"?? built", "?? built"})
}
