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

// onStore returns the variables of a daemon of a shared store, whose lease is short.
func onStore(url string, more ...string) []string {
	return append([]string{"CLAUDE_FLOW_STORE_URL=" + url, "CLAUDE_FLOW_COORDINATION_LEASE_TIME=4s", "CLAUDE_FLOW_COORDINATION_RETRY_DELAY=1ms"}, more...)
}

// subscriber follows the events on whichever daemon it is pointed at, and resumes where it was when that hangs up.
type subscriber struct {
	mu     sync.Mutex // guards the fields below
	at     address
	events []mcp.Event
}

func (s *subscriber) point(at address) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.at = at
}

func (s *subscriber) run(ctx context.Context) {
	for since := int64(0); ctx.Err() == nil; <-time.After(20 * time.Millisecond) {
		s.mu.Lock()
		at := s.at
		s.mu.Unlock()
		_ = at.follow(ctx, since, func(e mcp.Event) bool { // its daemon will be killed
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
		n += store.Flag(e.Type == eventType)
	}
	return n
}

func TestThreeDaemonsOutliveAKillAFreezeAndARestartOfPostgreSQL(t *testing.T) {
	testkit.NeedLinux(t)
	const total, places = 2000, 12
	postgres, marks := testkit.Postgres(t), t.TempDir()
	var daemons []*machine
	for i := range 3 {
		daemons = append(daemons, newMachine(t, "", onStore(postgres.Address, fmt.Sprint("MACHINE=", i), "MARKS="+marks, "CLAUDE_FLOW_LOGGING_LEVEL=warn",
			fmt.Sprint("CLAUDE_FLOW_ORCHESTRATOR_MAX_CONCURRENT_AGENTS=", places))...).serve())
	}
	killed, frozen, steady := daemons[0], daemons[1], daemons[2]
	var watching sync.WaitGroup
	defer watching.Wait()
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	watcher := &subscriber{at: killed.address()}
	watching.Go(func() { watcher.run(ctx) })

	killed.ask("workflow/create", `{"name":"tick","tasks":[{"id":"a","type":"tick","command":"true"}]}`)
	frozen.ask("workflow/schedule", `{"name":"tick","cron":"@every 1s","overlap":"allow"}`)
	// An attempt waits while its machine is marked, so that each fault meets some in mid-run. Its output names its own process.
	const work = `while [ -e $MARKS/hold-$MACHINE ]; do echo held > $MARKS/held-$MACHINE; sleep 0.05; done; echo $MACHINE $$`
	create := func(from, to int, through ...*machine) {
		var clients sync.WaitGroup
		for i, m := range through {
			clients.Go(func() {
				for n := from + i; n < to; n += len(through) {
					testkit.Eventually(t, "a task is created", func() bool {
						_, err := try(t, m.client, "tasks/create", `{"type":"work","description":"d","command":%s,"idempotencyKey":%s}`, work, strconv.Itoa(n))
						return err == nil
					})
				}
			})
		}
		clients.Wait()
	}
	catch := func(machine, from, to int, through ...*machine) (release func()) {
		hold := testkit.Write(t, marks, fmt.Sprint("hold-", machine), "")
		create(from, to, through...)
		awaitFile(t, filepath.Join(marks, fmt.Sprint("held-", machine)))
		return func() { testkit.OK(t, os.Remove(hold)) }
	}
	awaitLeft := func(n int) {
		testkit.Eventually(t, "a daemon is taken for gone", func() bool { return watcher.count("system:left") >= n })
	}

	create(0, 400, daemons...)
	release := catch(0, 400, 600, daemons...)
	testkit.Fails(t, killed.end(syscall.SIGKILL), "killed")
	watcher.point(steady.address())
	release()
	awaitLeft(1)
	killed.serve()

	release = catch(1, 600, 1100, daemons...)
	frozen.signal(syscall.SIGSTOP)
	release() // its attempts finish, and it will report them once they no longer count
	create(1100, 1300, killed, steady)
	awaitLeft(2)
	frozen.signal(syscall.SIGCONT)

	release = catch(2, 1300, 1700, daemons...)
	postgres.Stop()
	steady.awaitText("system/health", `{}`, "components.store.message", "PostgreSQL cannot be reached")
	release()
	postgres.Start()
	create(1700, total, daemons...)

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
	steady.ask("workflow/schedule", `{"name":"tick","cron":""}`)
	last := steady.ask("memory/store", `{"content":"the end"}`).Text("entryId")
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
		completions[e.Subject] += store.Flag(e.Type == "task:completed")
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
			testkit.Equal(t, killed.ask("tasks/logs", `{"taskId":%s}`, task.ID).Text("text"), task.Output.Text)
		}
	}
	if len(done) != 3 || len(lost) < 2 {
		t.Errorf("the machines completed %v, and the nodes lost %v", done, lost)
	}

	// Slots that passed while there was no database are one run, so no two runs have one slot or are closer than that allows.
	slots, starts := column("SELECT idempotency_key FROM runs ORDER BY idempotency_key"), watcher.count("workflow:started")
	testkit.Equal(t, len(slots), starts)
	single := 0
	for i := 1; i < len(slots); i++ {
		before, _ := strconv.Atoi(slots[i-1][strings.LastIndex(slots[i-1], "\n")+1:])
		this, _ := strconv.Atoi(slots[i][strings.LastIndex(slots[i], "\n")+1:])
		if (this-before)%1000 != 0 || this == before {
			t.Errorf("runs have the slots %d and %d", before, this)
		}
		single += store.Flag(this-before == 1000)
	}
	if single < 5 {
		t.Errorf("only %d of %d runs followed the one before by one slot", single, len(slots))
	}
	t.Logf("%d events; machines completed %v; attempts lost %v; at most %d at once; %d runs, %d in successive slots", len(logged), done, lost, most, len(slots), single)
}
