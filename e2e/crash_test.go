package e2e_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
)

const (
	// maxUptime bounds how long a daemon works before it is killed. Most die much sooner; the few long-lived ones get merges finished.
	maxUptime = 900 * time.Millisecond
	// drainEvery is how many rounds pass between checks of everything.
	drainEvery = 25
	// aimEvery is how many rounds pass between kills that wait for a batch, which few random ones would meet.
	aimEvery = 10
	// Among enoughRounds, some must kill a batch before its base has moved, and some after.
	enoughRounds = 100
)

// crashWork is every command, check and agent of the crash test. It reports any earlier process of the same task that is
// still alive, and leaves a background process for the daemon to kill.
const crashWork = `#!/bin/sh
id=$CLAUDE_FLOW_TASK_ID
born() { read -r stat 2>/dev/null <"/proc/$1/stat" && set -- $stat && [ "$3" != Z ] && at=${22}; }
[ -e "$MARKS/$id" ] && while read -r pid then; do
  born "$pid" && [ "$at" = "$then" ] && echo "$id ran beside its process $pid" >>"$MARKS/overlaps"
done <"$MARKS/$id"
setsid sleep 600 >/dev/null 2>&1 &
for pid in $$ $!; do born $pid && echo "$pid $at" >>"$MARKS/$id"; done
case $1 in
  agent) grep -q "$id" work || echo "$id" >>work; sleep 0.03 ;;
  landed) grep -q "$id" work || exit 1; ` + noteTree + ` "$MARKS/passed" ;;
  *) sleep "$1" ;;
esac
printf %s "$id"
`

// crashRig is a project whose daemon is killed again and again.
type crashRig struct {
	*project
	rng *rand.Rand
	// storeURL is empty for SQLite.
	storeURL string
	// marks is where crashWork writes. It is in the environment of the daemon and of all that it starts.
	marks, workScript, log string
	ledger                 ledger
	actors                 []*actor
	// killedBatches counts the batches of several tasks that a kill has cut off.
	killedBatches struct{ beforeMove, afterMove int }

	process *os.Process
	ended   chan struct{}
	address address
	// startUpTime is how long the last start took.
	startUpTime time.Duration
}

// envInt returns the number in a variable, or fallback if the variable is not set.
func envInt(t *testing.T, name string, fallback int) int {
	if os.Getenv(name) == "" {
		return fallback
	}
	n, err := strconv.Atoi(os.Getenv(name))
	testkit.OK(t, err)
	return n
}

// TestKillsLoseNothing is what scripts/crash runs at length. The seed fixes the choices, and not how they interleave.
func TestKillsLoseNothing(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) { runCrashRounds(t, "") })
	t.Run("postgres", func(t *testing.T) { runCrashRounds(t, storetest.PostgresURL(t)) })
}

func runCrashRounds(t *testing.T, storeURL string) {
	testkit.NeedLinux(t)
	rounds, seed := envInt(t, "FLOW_TEST_CRASH_ROUNDS", 10), envInt(t, "FLOW_TEST_CRASH_SEED", 1)
	c := newCrashRig(t, uint64(seed), storeURL)
	began, early := time.Now(), 0
	c.start()
	c.addActors()
	var found crashTotals
	for round := 1; round <= rounds; round++ {
		switch {
		case round%aimEvery != 0:
			c.loadAndKill(c.awaitRandomMoment)
		case round/aimEvery%2 == 0:
			c.loadAndKill(c.awaitBatchLanding)
		default:
			c.loadAndKill(c.awaitBatchChecks)
		}
		c.countKilledBatch()
		for ; c.rng.IntN(5) == 0; early++ {
			c.launch()
			<-time.After(time.Duration(c.rng.Float64() * 1.5 * float64(c.startUpTime))) // in its recovery, or just after
			c.kill()
		}
		c.start()
		c.checkRecent()
		if !t.Failed() && (round%drainEvery == 0 || round == rounds) {
			c.drain()
			found = c.checkAll()
		}
		if t.Failed() {
			t.Fatalf("that was round %d of seed %d", round, seed)
		} else if round%100 == 0 && round < rounds {
			t.Logf("%d rounds in %s", round, time.Since(began).Round(time.Second))
		}
	}
	t.Logf("%d rounds and %d kills in start-up, seed %d, %s: %d acknowledged writes, %d tasks, %d interrupted attempts, %d merges; nothing lost",
		rounds, early, seed, time.Since(began).Round(time.Second), c.ledger.count(), found.tasks, found.interrupted, found.merges)
	killed := c.killedBatches
	t.Logf("%d batches were killed before their base had moved, and %d after; the bases had %d tips, all checked", killed.beforeMove, killed.afterMove, found.tips)
	if rounds >= enoughRounds && min(killed.beforeMove, killed.afterMove) == 0 {
		t.Error("the kills miss the batches")
	}
}

func newCrashRig(t *testing.T, seed uint64, storeURL string) *crashRig {
	marks, states, scripts := t.TempDir(), t.TempDir(), t.TempDir()
	c := &crashRig{
		project:  newProject(t, "MARKS="+marks, "TMPDIR="+t.TempDir(), "XDG_STATE_HOME="+states, "CLAUDE_FLOW_STORE_URL="+storeURL, "CLAUDE_FLOW_SANDBOX_WRITE="+marks, "CLAUDE_FLOW_SANDBOX_READ="+scripts),
		storeURL: storeURL, rng: rand.New(rand.NewPCG(seed, 0)),
		marks: marks, workScript: testkit.Write(t, scripts, "work", crashWork), log: filepath.Join(t.TempDir(), "log"),
	}
	c.ledger.facts = map[string][]fact{}
	settings := testkit.JSON(`{"runtimes": {"script": {"kind": "command", "command": %s, "args": ["agent"]}},
		"orchestrator": {"defaultRuntime": "script"}, "coordination": {"retryDelay": "10ms"}, "logging": {"level": "warn"}}`, c.workScript)
	// Each agent adds a line to one file, so that a checkout costs the same in the last round as in the first.
	testkit.Commit(t, c.dir, "claude-flow.config.json", string(settings), "work", "start\n", ".gitattributes", "work merge=union\n")
	testkit.Git(t, c.dir, "branch", "side")
	t.Cleanup(func() {
		if c.process != nil {
			_ = c.process.Kill() // it may have ended
			<-c.ended
		}
		for _, pid := range c.leftoverProcesses() {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		if log, _ := os.ReadFile(c.log); t.Failed() {
			t.Logf("the daemons' log ends:\n%s", log[max(0, len(log)-4000):])
		}
	})
	return c
}

// launch runs a daemon as the test's own child, so that it can be killed before it has written its pid file.
func (c *crashRig) launch() {
	log, err := os.OpenFile(c.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	testkit.OK(c.t, err)
	defer log.Close()
	process, err := os.StartProcess(binary, []string{binary, "start", "--port", "0", "--dir", c.dir}, &os.ProcAttr{Dir: c.dir, Env: c.env, Files: []*os.File{nil, log, log}})
	testkit.OK(c.t, err)
	ended := make(chan struct{})
	c.process, c.ended = process, ended
	go func() {
		defer close(ended)
		if state, err := process.Wait(); err != nil || state.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
			c.t.Errorf("the daemon ended by itself: %v, %v", state, err)
		}
	}()
}

func (c *crashRig) start() {
	began := time.Now()
	c.launch()
	testkit.Eventually(c.t, "the daemon is ready", func() bool {
		select {
		case <-c.ended:
			c.t.FailNow()
		default:
		}
		d := c.daemonFile()
		c.address = address{d.Text("url"), d.Text("token")}
		return d.Text("pid") == strconv.Itoa(c.process.Pid)
	})
	c.startUpTime = time.Since(began)
}

func (c *crashRig) kill() {
	testkit.OK(c.t, c.process.Kill())
	<-c.ended
}

// loadAndKill has every actor work until the daemon is killed under them, which is when awaitMoment returns.
func (c *crashRig) loadAndKill(awaitMoment func()) {
	ctx, hangUp := context.WithCancel(c.t.Context())
	defer hangUp()
	killing, markKilling := context.WithCancel(ctx)
	var clients sync.WaitGroup
	defer clients.Wait()
	defer hangUp()
	at, before := c.address, c.ledger.count()
	during := func(do func() error) {
		clients.Go(func() {
			if err := do(); errorKind(err) != "" || killing.Err() == nil {
				c.t.Errorf("a client failed: %v", err)
			}
		})
	}
	for _, a := range c.actors {
		during(func() error { return a.loop(ctx, at) })
	}
	during(func() error {
		return at.followEvents(ctx, c.ledger.since, func(e mcp.Event) bool {
			c.ledger.seen = append(c.ledger.seen, fmt.Sprint(e.Seq, " ", e.Type, " ", e.Subject))
			return true
		})
	})
	// Without this wait, on a busy machine most daemons would die before acknowledging any write.
	testkit.Eventually(c.t, "a write is acknowledged", func() bool { return c.t.Failed() || c.ledger.count() > before })
	awaitMoment()
	markKilling()
	c.kill()
}

func (c *crashRig) awaitRandomMoment() {
	<-time.After(time.Duration(math.Pow(c.rng.Float64(), 2) * float64(maxUptime)))
}

// drain lets all work end. Only the actors that tasks wait for go on.
func (c *crashRig) drain() {
	w, err := dialRPC(c.t.Context(), c.address)
	testkit.OK(c.t, err)
	defer w.close()
	db := c.database()
	defer db.Close()
	var left []string
	defer func() {
		if len(left) > 0 {
			c.t.Logf("these never ended: %s", left)
		}
	}()
	testkit.Eventually(c.t, "all work has ended", func() bool {
		for _, a := range c.actors {
			if a.connection = w; a.blocksTasks {
				testkit.OK(c.t, a.step(a))
			}
		}
		left = c.column(db, `SELECT doc FROM tasks WHERE status IN ('pending', 'queued', 'assigned', 'running')
			UNION ALL SELECT doc FROM leases UNION ALL SELECT doc FROM runs WHERE live = 1`)
		return len(left) == 0
	})
}
