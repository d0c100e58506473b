package e2e_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

// fact is what an answer promised: that a row of a query holds some text, or with none that there is no row.
type fact struct {
	query, holds string
}

// ledger is what the daemons have told their clients.
type ledger struct {
	// since is the last event of earlier rounds, and seen are those that a subscriber got in this one.
	since int64
	seen  []string

	mu     sync.Mutex // guards the fields below
	writes int
	facts  map[string][]fact // by record
	recent []string
}

func (l *ledger) note(id string, f fact) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.writes++
	l.facts[id], l.recent = append(l.facts[id], f), append(l.recent, id)
}

func (l *ledger) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.writes
}

// row notes that a record holds some text.
func (l *ledger) row(table, id, holds string) {
	l.note(id, fact{"SELECT doc FROM " + table + " WHERE id = $1", holds})
}

// event notes a change that later ones may undo, so that only its event is left.
func (l *ledger) event(id, eventType string) {
	l.note(id, fact{fmt.Sprintf("SELECT type FROM events WHERE seq > %d AND subject = $1 AND type = '%s' LIMIT 1", l.since, eventType), eventType})
}

// doubt drops what is known of a record, before a call that may remove it with no answer.
func (l *ledger) doubt(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.facts, id)
}

// actor is a client that repeats one kind of step, and remembers across crashes what it was told.
type actor struct {
	wire
	*ledger
	dice *rand.Rand
	dial dialer
	work string
	step func(*actor) error
	// needed says that tasks wait for it.
	needed bool

	// task and run are the last that it made.
	task, run string
	// owesRetry says that it has cancelled its task.
	owesRetry bool
	claim     testkit.Value
}

func (c *crashRig) hire() {
	c.call("agents/spawn", `{"type": "outsider", "name": "outsider", "runtime": "external", "maxConcurrentTasks": 50}`)
	add := func(dial dialer, step func(*actor) error, needed bool) {
		c.actors = append(c.actors, &actor{ledger: &c.ledger, dice: rand.New(rand.NewPCG(c.dice.Uint64(), 0)), dial: dial, work: c.work, step: step, needed: needed})
	}
	add(overWS, (*actor).chain, false)
	add(overRPC, (*actor).code, false)
	add(overMCP, (*actor).code, false)
	add(overWS, (*actor).regret, false)
	add(overRPC, (*actor).execute, false)
	add(overMCP, (*actor).ask, false)
	add(overMCP, (*actor).remember, false)
	add(overWS, (*actor).remember, false)
	add(overRPC, (*actor).answer, true)
	add(overWS, (*actor).answer, true)
	add(overRPC, (*actor).decide, true)
}

// act returns only with an error.
func (a *actor) act(ctx context.Context, at address) (err error) {
	if a.wire, err = a.dial(ctx, at); err != nil {
		return err
	}
	defer a.close()
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(a.dice.IntN(70)) * time.Millisecond):
			err = a.step(a)
		}
	}
	return err
}

func (a *actor) send(method, format string, args ...any) (testkit.Value, error) {
	return a.call(method, testkit.JSON(format, args...))
}

// word returns text that no other write has.
func (a *actor) word() string { return fmt.Sprintf("w%016x", a.dice.Uint64()) }

// busy reports whether its task has yet to end. Waiting for that keeps the queue short, and so the drains.
func (a *actor) busy() (bool, error) {
	if a.task == "" {
		return false, nil
	}
	r, err := a.send("tasks/status", `{"taskId": %s}`, a.task)
	return err != nil || !tasks.Status(r.Text("task.status")).Ended(), err
}

func (a *actor) create(kind, fields string, args ...any) error {
	word := a.word()
	r, err := a.send("tasks/create", `{"type": %s, "description": %s, `+fields+`}`, append([]any{kind, word}, args...)...)
	if err == nil {
		a.task = r.Text("taskId")
		a.row("tasks", a.task, word)
	}
	return err
}

// chain makes a command, and another that depends on it.
func (a *actor) chain() error {
	if busy, err := a.busy(); busy {
		return err
	}
	if err := a.create("command", `"command": %s`, a.work+" 0.1"); err != nil {
		return err
	}
	return a.create("command", `"command": %s, "verify": [%s], "dependencies": [%s]`, a.work+" 0", a.work+" 0.05", a.task)
}

// code makes an agent's task. Its base is checked out or is not, which are two ways to land.
func (a *actor) code() error {
	if busy, err := a.busy(); busy {
		return err
	}
	return a.create("agent", `"runtime": "script", "verify": [%s], "merge": %s, "base": %s`, a.work+" landed", a.dice.IntN(4) > 0, []string{"main", "side"}[a.dice.IntN(2)])
}

// regret cancels its task at any stage, and mostly retries it.
func (a *actor) regret() error {
	if a.owesRetry {
		a.owesRetry = false
		_, err := a.send("tasks/retry", `{"taskId": %s}`, a.task)
		if err == nil {
			a.event(a.task, "task:retrying")
		} else if refusal(err) == "conflict" { // it is still being stopped, or has landed after all
			return nil
		}
		return err
	}
	switch busy, err := a.busy(); {
	case err != nil, busy && a.dice.IntN(10) > 0:
		return err
	case !busy && a.dice.IntN(3) == 0:
		return a.create("command", `"command": %s`, a.work+" 0.3")
	case !busy:
		return a.code()
	}
	r, err := a.send("tasks/cancel", `{"taskId": %s}`, a.task)
	if err == nil && r.Text("status") == "cancelled" {
		a.event(a.task, "task:cancelled")
		a.owesRetry = a.dice.IntN(3) > 0
	}
	return err
}

// execute runs a workflow whose last step starts from an agent's work.
func (a *actor) execute() error {
	if a.run != "" {
		if r, err := a.send("workflow/status", `{"runId": %s}`, a.run); err != nil || r.Text("run.status") == "running" {
			return err
		}
	}
	word := a.word()
	r, err := a.send("workflow/execute", `{"workflow": {"name": %s, "tasks": [
		{"id": "first", "command": %s},
		{"id": "write", "depends": ["first"], "description": "Write", "runtime": "script"},
		{"id": "last", "depends": ["write"], "command": %s}]}}`, word, a.work+" 0", a.work+" 0")
	if err == nil {
		a.run = r.Text("runId")
		a.row("runs", a.run, word)
	}
	return err
}

// ask makes work for a person to allow, or for an external agent to do.
func (a *actor) ask() error {
	switch busy, err := a.busy(); {
	case err != nil, busy && a.dice.IntN(10) > 0: // a claim whose answer was lost holds its task for long
		return err
	case a.dice.IntN(3) == 0:
		return a.create("gated", `"command": %s, "approval": true`, a.work+" 0.05")
	default:
		return a.create("external", `"assignToAgent": "outsider", "verify": %s`, []string{a.work + " 0.05"}[:a.dice.IntN(2)])
	}
}

func (a *actor) decide() error {
	r, err := a.send("approvals/list", `{"status": "pending"}`)
	for _, id := range r.Column("approvals", "id") {
		if r, err = a.send("approvals/decide", `{"approvalId": %s, "allow": %s}`, id, a.dice.IntN(4) > 0); err != nil {
			break
		}
		a.row("approvals", id, `"status":"`+r.Text("approval.status")+`"`)
	}
	return err
}

// answer claims a task in one step and completes it in the next, which may be under another daemon.
func (a *actor) answer() (err error) {
	id := a.claim.Text("task.id")
	if id == "" {
		a.claim, err = a.send("tasks/claim", `{"agentId": "outsider", "lease": "1s"}`)
		if id = a.claim.Text("task.id"); id != "" {
			a.event(id, "task:started")
		}
		return err
	}
	// A second answer must be refused: were it taken, the task could not hold both words.
	for range 2 {
		word := a.word()
		if _, err = a.send("tasks/complete", `{"taskId": %s, "leaseToken": %s, "text": %s}`, id, a.claim.Text("leaseToken"), word); err == nil {
			a.note(id, fact{"SELECT doc FROM tasks WHERE id = $1 UNION ALL SELECT doc FROM leases WHERE task_id = $1", word})
		} else if refusal(err) != "conflict" {
			return err
		}
	}
	a.claim = testkit.Value{}
	return nil
}

// remember stores an entry, revises it, and sometimes deletes it.
func (a *actor) remember() error {
	const versions = "SELECT doc FROM entries WHERE version_of = $1"
	word := a.word()
	r, err := a.send("memory/store", `{"content": %s}`, word)
	if err != nil {
		return err
	}
	id := r.Text("entryId")
	a.note(id, fact{versions, word})
	word = a.word()
	if _, err := a.send("memory/update", `{"entryId": %s, "content": %s, "expectedVersion": 1}`, id, word); err != nil {
		return err
	}
	if a.note(id, fact{versions, word}); a.dice.IntN(2) == 0 {
		return nil
	}
	a.doubt(id)
	if _, err = a.send("memory/delete", `{"entryId": %s}`, id); err == nil {
		a.note(id, fact{query: versions})
	}
	return err
}
