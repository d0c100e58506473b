package e2e_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// postgresEnv returns the environment of a daemon that uses a PostgreSQL store, with a short lease time.
func postgresEnv(url string, more ...string) []string {
	return append([]string{"CLAUDE_FLOW_STORE_URL=" + url, "CLAUDE_FLOW_COORDINATION_LEASE_TIME=4s", "CLAUDE_FLOW_COORDINATION_RETRY_DELAY=1ms"}, more...)
}

// subscriber collects events from one daemon at a time. When the connection ends, it reconnects and resumes after its last event.
type subscriber struct {
	mu     sync.Mutex // guards the fields below
	at     address
	events []mcp.Event
}

func (s *subscriber) switchTo(at address) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.at = at
}

func (s *subscriber) run(ctx context.Context) {
	for since := int64(0); ctx.Err() == nil; <-time.After(20 * time.Millisecond) {
		s.mu.Lock()
		at := s.at
		s.mu.Unlock()
		_ = at.followEvents(ctx, since, func(e mcp.Event) bool { // its daemon will be killed
			s.mu.Lock()
			defer s.mu.Unlock()
			since, s.events = e.Seq, append(s.events, e)
			return true
		})
	}
}

func (s *subscriber) count(eventType string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.events {
		n += store.BoolToInt(e.Type == eventType)
	}
	return n
}

// scripts/crash --cluster runs this with more tasks.
func TestThreeDaemonsOutliveAKillAFreezeAndARestartOfPostgreSQL(t *testing.T) {
	testkit.NeedLinux(t)
	const places = 12
	batch := envInt(t, "FLOW_TEST_CLUSTER_TASKS", 360) / 6 // the test creates at least six batches
	postgres, marks := testkit.Postgres(t), t.TempDir()
	var daemons []*machine
	for i := range 3 {
		daemons = append(daemons, newMachine(t, "", postgresEnv(postgres.Address, fmt.Sprint("MACHINE=", i), "MARKS="+marks, "CLAUDE_FLOW_LOGGING_LEVEL=warn",
			fmt.Sprint("CLAUDE_FLOW_ORCHESTRATOR_MAX_CONCURRENT_AGENTS=", places))...).startDaemon())
	}
	killed, frozen, steady := daemons[0], daemons[1], daemons[2]
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	watcher := &subscriber{at: killed.address()}
	watching.Go(func() { watcher.run(ctx) })

	killed.rpc("workflow/create", `{"name":"tick","tasks":[{"id":"a","type":"tick","command":"true"}]}`)
	frozen.rpc("workflow/schedule", `{"name":"tick","cron":"@every 1s","overlap":"allow"}`)
	// An attempt waits while its machine is marked, so that each fault meets some in mid-run. Its output names its own process.
	const work = `while [ -e $MARKS/hold-$MACHINE ]; do echo held > $MARKS/held-$MACHINE; sleep 0.1; done; echo $MACHINE $$`
	total := 0
	createBatch := func(through ...*machine) {
		from, to := total, total+batch
		total = to
		var clients sync.WaitGroup
		for i, m := range through {
			clients.Go(func() {
				for n := from + i; n < to; n += len(through) {
					testkit.Eventually(t, "a task is created", func() bool {
						_, err := tryCall(t, m.client, "tasks/create", `{"type":"work","description":"d","command":%s,"idempotencyKey":%s}`, work, strconv.Itoa(n))
						return err == nil
					})
				}
			})
		}
		clients.Wait()
	}
	// holdAttemptsOn returns once an attempt waits on a machine. Any daemon may take any task, so it adds more if the queue runs dry first.
	holdAttemptsOn := func(machine int) (release func()) {
		hold := testkit.Write(t, marks, fmt.Sprint("hold-", machine), "")
		createBatch(daemons...)
		testkit.Eventually(t, "an attempt is held", func() bool {
			_, err := os.Stat(filepath.Join(marks, fmt.Sprint("held-", machine)))
			if status, _ := tryCall(t, steady.client, "system/status", `{}`); err != nil && status.Text("tasks.queued") == "0" {
				createBatch(daemons...)
			}
			return err == nil
		})
		return func() { testkit.OK(t, os.Remove(hold)) }
	}
	awaitLeft := func(n int) {
		testkit.Eventually(t, "a daemon is taken for gone", func() bool { return watcher.count("system:left") >= n })
	}

	createBatch(daemons...)
	release := holdAttemptsOn(0)
	testkit.Fails(t, killed.stopWith(syscall.SIGKILL), "killed")
	watcher.switchTo(steady.address())
	release()
	awaitLeft(1)
	killed.startDaemon()

	release = holdAttemptsOn(1)
	frozen.signal(syscall.SIGSTOP)
	release() // its attempts finish, and it will report them once they no longer count
	createBatch(killed, steady)
	awaitLeft(2)
	frozen.signal(syscall.SIGCONT)

	release = holdAttemptsOn(2)
	postgres.Stop()
	steady.awaitText("system/health", `{}`, "components.store.message", "PostgreSQL cannot be reached")
	release()
	postgres.Start()
	createBatch(daemons...)

	db := storetest.Open(t, postgres.Address)
	column := func(query string) []string {
		list, err := store.View(t.Context(), db, func(tx *store.Tx) ([]string, error) { return store.Column[string](tx, query) })
		testkit.OK(t, err)
		return list
	}
	for left := total; left > 0; {
		was := left
		testkit.Eventually(t, "more tasks end", func() bool {
			<-time.After(100 * time.Millisecond)
			left = len(column("SELECT id FROM tasks WHERE status IN ('pending', 'queued', 'running') AND type = 'work'"))
			return left < was
		})
	}
	// A run of the schedule has its slot, in milliseconds, at the end of its idempotency key.
	slots := func() (times []int) {
		for _, key := range column("SELECT idempotency_key FROM runs ORDER BY idempotency_key") {
			slot, _ := strconv.Atoi(key[strings.LastIndex(key, "\n")+1:])
			times = append(times, slot)
		}
		return times
	}
	successive := 0
	testkit.Eventually(t, "five runs have followed the one before by one slot", func() bool {
		times := slots()
		successive = 0
		for i := 1; i < len(times); i++ {
			successive += store.BoolToInt(times[i]-times[i-1] == 1000)
		}
		return successive >= 5
	})
	steady.rpc("workflow/schedule", `{"name":"tick","cron":""}`)
	last := steady.rpc("memory/store", `{"content":"the end"}`).Text("entryId")
	testkit.Eventually(t, "the subscriber has caught up", func() bool {
		watcher.mu.Lock()
		defer watcher.mu.Unlock()
		return strings.Contains(fmt.Sprint(watcher.events[max(0, len(watcher.events)-200):]), last)
	})
	stop()
	watching.Wait()

	logged, completions, running, most := column("SELECT seq || ' ' || type || ' ' || subject FROM events ORDER BY seq"), map[string]int{}, map[string]bool{}, 0
	for i, e := range watcher.events {
		if seen := fmt.Sprint(i+1, " ", e.Type, " ", e.Subject); e.Seq != int64(i+1) || seen != logged[i] {
			t.Fatalf("the subscriber's event %d is %q, and the log's is %q", e.Seq, seen, logged[i])
		}
		completions[e.Subject] += store.BoolToInt(e.Type == "task:completed")
		if delete(running, e.Subject); e.Type == "task:started" {
			running[e.Subject] = true
		}
		most = max(most, len(running))
	}
	if most > places {
		t.Errorf("%d attempts ran at once", most)
	}

	rows, err := store.View(t.Context(), db, func(tx *store.Tx) ([]*taskdb.Row, error) {
		return store.Docs[taskdb.Row](tx, "SELECT doc FROM tasks WHERE type = 'work'")
	})
	testkit.OK(t, err)
	testkit.Equal(t, len(rows), total)
	machineOf, lost, done := map[string]string{}, map[string]int{}, map[string]int{}
	for _, task := range rows {
		accepted := task.Attempts[len(task.Attempts)-1]
		for _, earlier := range task.Attempts[:len(task.Attempts)-1] {
			testkit.Equal(t, earlier.Outcome, "interrupted")
			lost[earlier.Node]++
		}
		testkit.Equal(t, fmt.Sprint(task.Status, " ", accepted.Outcome, " ", completions[task.ID]), "completed completed 1")
		// The output and the log are those of the attempt that counts, and not of one that overlapped it.
		if machineOf[accepted.Node] == "" {
			machineOf[accepted.Node] = task.Output.Text[:1]
		}
		testkit.Equal(t, task.Output.Text[:1], machineOf[accepted.Node])
		if done[task.Output.Text[:1]]++; len(task.Attempts) > 1 {
			testkit.Equal(t, killed.rpc("tasks/logs", `{"taskId":%s}`, task.ID).Text("text"), task.Output.Text)
		}
	}
	if len(done) != 3 || len(lost) < 2 {
		t.Errorf("the machines completed %v, and the nodes lost %v", done, lost)
	}

	// Slots that passed while there was no database are one run, so no two runs have one slot or are closer than that allows.
	times := slots()
	testkit.Equal(t, len(times), watcher.count("workflow:started"))
	for i := 1; i < len(times); i++ {
		if gap := times[i] - times[i-1]; gap%1000 != 0 || gap == 0 {
			t.Errorf("runs have the slots %d and %d", times[i-1], times[i])
		}
	}
	t.Logf("%d events; machines completed %v; attempts lost %v; at most %d at once; %d runs, %d in successive slots", len(logged), done, lost, most, len(times), successive)
}
