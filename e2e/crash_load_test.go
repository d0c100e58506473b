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

// fact is what an acknowledged write implies: the query's rows contain some text or, if that text is empty, there are no rows.
type fact struct {
	query, contains string
}

// ledger records every write that a daemon acknowledged, so that each can be looked for after a crash.
type ledger struct {
	// since is the last event of earlier rounds, and seen are those that a subscriber got in this one.
	since int64
	seen  []string

	mu     sync.Mutex // guards the fields below
	writes int
	facts  map[string][]fact // by record
	recent []string
}

func (l *ledger) expect(id string, f fact) {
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

// expectRow records that a row's document must contain some text.
func (l *ledger) expectRow(table, id, text string) {
	l.expect(id, fact{"SELECT doc FROM " + table + " WHERE id = $1", text})
}

// expectEvent records that an event must exist. It suits a change that a later one may undo.
func (l *ledger) expectEvent(id, eventType string) {
	l.expect(id, fact{fmt.Sprintf("SELECT type FROM events WHERE seq > %d AND subject = $1 AND type = '%s' LIMIT 1", l.since, eventType), eventType})
}

// forget drops a record's facts, before a call that may delete the record and lose its answer in the crash.
func (l *ledger) forget(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.facts, id)
}

// actor is a client that repeats one kind of step, and remembers across crashes what it was told.
type actor struct {
	connection
	*ledger
	rng        *rand.Rand
	dial       dialer
	workScript string
	step       func(*actor) error
	// blocksTasks is true if tasks cannot end without this actor.
	blocksTasks bool

	// task and run are the ids of the latest that the actor created.
	task, run string
	// owesRetry is true if the actor has cancelled its task and is to retry it next.
	owesRetry bool
	claim     testkit.Value
}

func (c *crashRig) addActors() {
	c.call("agents/spawn", `{"type": "outsider", "name": "outsider", "runtime": "external", "maxConcurrentTasks": 50}`)
	add := func(dial dialer, step func(*actor) error, blocksTasks bool) {
		c.actors = append(c.actors, &actor{ledger: &c.ledger, rng: rand.New(rand.NewPCG(c.rng.Uint64(), 0)), dial: dial, workScript: c.workScript, step: step, blocksTasks: blocksTasks})
	}
	add(dialWebSocket, (*actor).createChain, false)
	add(dialRPC, (*actor).createAgentTask, false)
	add(dialMCP, (*actor).createAgentTask, false)
	add(dialRPC, (*actor).createRivals, false)
	add(dialWebSocket, (*actor).cancelAndRetry, false)
	add(dialRPC, (*actor).runWorkflow, false)
	add(dialMCP, (*actor).createGatedOrExternal, false)
	add(dialMCP, (*actor).writeMemory, false)
	add(dialWebSocket, (*actor).writeMemory, false)
	add(dialRPC, (*actor).claimAndComplete, true)
	add(dialWebSocket, (*actor).claimAndComplete, true)
	add(dialRPC, (*actor).decideApprovals, true)
}

// loop repeats the step at random intervals until a call fails or ctx ends, so it always returns an error.
func (a *actor) loop(ctx context.Context, at address) (err error) {
	if a.connection, err = a.dial(ctx, at); err != nil {
		return err
	}
	defer a.close()
	for err == nil {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(a.rng.IntN(70)) * time.Millisecond):
			err = a.step(a)
		}
	}
	return err
}

func (a *actor) send(method, format string, args ...any) (testkit.Value, error) {
	return a.call(method, testkit.JSON(format, args...))
}

// uniqueWord returns text that no other write has.
func (a *actor) uniqueWord() string { return fmt.Sprintf("w%016x", a.rng.Uint64()) }

// busy reports whether the actor's task has yet to end. Waiting for it keeps the queue short, and so makes each drain quick.
func (a *actor) busy() (bool, error) {
	if a.task == "" {
		return false, nil
	}
	r, err := a.send("tasks/status", `{"taskId": %s}`, a.task)
	return err != nil || !tasks.Status(r.Text("task.status")).Ended(), err
}

func (a *actor) create(kind, fields string, args ...any) error {
	word := a.uniqueWord()
	r, err := a.send("tasks/create", `{"type": %s, "description": %s, `+fields+`}`, append([]any{kind, word}, args...)...)
	if err == nil {
		a.task = r.Text("taskId")
		a.expectRow("tasks", a.task, word)
	}
	return err
}

// createChain makes a command, and another that depends on it.
func (a *actor) createChain() error {
	if busy, err := a.busy(); busy {
		return err
	}
	if err := a.create("command", `"command": %s`, a.workScript+" 0.1"); err != nil {
		return err
	}
	return a.create("command", `"command": %s, "verify": [%s], "dependencies": [%s]`, a.workScript+" 0", a.workScript+" 0.05", a.task)
}

// createAgentTask makes an agent's task. Its base branch is either checked out or not, since the two are merged differently.
func (a *actor) createAgentTask() error {
	if busy, err := a.busy(); busy {
		return err
	}
	return a.create("agent", `"runtime": "script", "verify": [%s], "merge": %s, "base": %s`, a.workScript+" landed", a.rng.IntN(4) > 0, []string{"main", "side"}[a.rng.IntN(2)])
}

// createRivals makes tasks that are ready to land on one base at about the same time, and so form a batch.
func (a *actor) createRivals() error {
	if busy, err := a.busy(); busy {
		return err
	}
	base := []string{"main", "side"}[a.rng.IntN(2)]
	for range 3 {
		if err := a.create("agent", `"runtime": "script", "verify": [%s], "merge": true, "base": %s`, a.workScript+" landed", base); err != nil {
			return err
		}
	}
	return nil
}

// cancelAndRetry cancels its task at any stage, and mostly retries it.
func (a *actor) cancelAndRetry() error {
	if a.owesRetry {
		a.owesRetry = false
		_, err := a.send("tasks/retry", `{"taskId": %s}`, a.task)
		if err == nil {
			a.expectEvent(a.task, "task:retrying")
		} else if errorKind(err) == "conflict" { // it is still being stopped, or has landed after all
			return nil
		}
		return err
	}
	switch busy, err := a.busy(); {
	case err != nil, busy && a.rng.IntN(10) > 0:
		return err
	case !busy && a.rng.IntN(3) == 0:
		return a.create("command", `"command": %s`, a.workScript+" 0.3")
	case !busy:
		return a.createAgentTask()
	}
	r, err := a.send("tasks/cancel", `{"taskId": %s}`, a.task)
	if err == nil && r.Text("status") == "cancelled" {
		a.expectEvent(a.task, "task:cancelled")
		a.owesRetry = a.rng.IntN(3) > 0
	}
	return err
}

// runWorkflow runs a workflow whose last step starts from an agent's work.
func (a *actor) runWorkflow() error {
	if a.run != "" {
		if r, err := a.send("workflow/status", `{"runId": %s}`, a.run); err != nil || r.Text("run.status") == "running" {
			return err
		}
	}
	word := a.uniqueWord()
	r, err := a.send("workflow/execute", `{"workflow": {"name": %s, "tasks": [
		{"id": "first", "command": %s},
		{"id": "write", "depends": ["first"], "description": "Write", "runtime": "script"},
		{"id": "last", "depends": ["write"], "command": %s}]}}`, word, a.workScript+" 0", a.workScript+" 0")
	if err == nil {
		a.run = r.Text("runId")
		a.expectRow("runs", a.run, word)
	}
	return err
}

// createGatedOrExternal makes work for a person to allow, or for an external agent to do.
func (a *actor) createGatedOrExternal() error {
	switch busy, err := a.busy(); {
	case err != nil, busy && a.rng.IntN(10) > 0: // a claim whose answer was lost holds its task for long
		return err
	case a.rng.IntN(3) == 0:
		return a.create("gated", `"command": %s, "approval": true`, a.workScript+" 0.05")
	default:
		return a.create("external", `"assignToAgent": "outsider", "verify": %s`, []string{a.workScript + " 0.05"}[:a.rng.IntN(2)])
	}
}

func (a *actor) decideApprovals() error {
	r, err := a.send("approvals/list", `{"status": "pending"}`)
	for _, id := range r.Column("approvals", "id") {
		if r, err = a.send("approvals/decide", `{"approvalId": %s, "allow": %s}`, id, a.rng.IntN(4) > 0); err != nil {
			break
		}
		a.expectRow("approvals", id, `"status":"`+r.Text("approval.status")+`"`)
	}
	return err
}

// claimAndComplete claims a task in one step and completes it in the next, which may be under another daemon.
func (a *actor) claimAndComplete() (err error) {
	id := a.claim.Text("task.id")
	if id == "" {
		a.claim, err = a.send("tasks/claim", `{"agentId": "outsider", "lease": "1s"}`)
		if id = a.claim.Text("task.id"); id != "" {
			a.expectEvent(id, "task:started")
		}
		return err
	}
	// A second answer must be refused: were it taken, the task could not hold both words.
	for range 2 {
		word := a.uniqueWord()
		if _, err = a.send("tasks/complete", `{"taskId": %s, "leaseToken": %s, "text": %s}`, id, a.claim.Text("leaseToken"), word); err == nil {
			a.expect(id, fact{"SELECT doc FROM tasks WHERE id = $1 UNION ALL SELECT doc FROM leases WHERE task_id = $1", word})
		} else if errorKind(err) != "conflict" {
			return err
		}
	}
	a.claim = testkit.Value{}
	return nil
}

// writeMemory stores an entry, revises it, and sometimes deletes it.
func (a *actor) writeMemory() error {
	const versions = "SELECT doc FROM entries WHERE version_of = $1"
	word := a.uniqueWord()
	r, err := a.send("memory/store", `{"content": %s}`, word)
	if err != nil {
		return err
	}
	id := r.Text("entryId")
	a.expect(id, fact{versions, word})
	word = a.uniqueWord()
	if _, err := a.send("memory/update", `{"entryId": %s, "content": %s, "expectedVersion": 1}`, id, word); err != nil {
		return err
	}
	if a.expect(id, fact{versions, word}); a.rng.IntN(2) == 0 {
		return nil
	}
	a.forget(id)
	if _, err = a.send("memory/delete", `{"entryId": %s}`, id); err == nil {
		a.expect(id, fact{query: versions})
	}
	return err
}
