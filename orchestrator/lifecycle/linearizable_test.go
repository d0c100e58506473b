package lifecycle_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

const queueLength = 16

// slot is a task in the model of the queue. While it runs, token and agent are those of its claim.
type slot struct {
	status       tasks.Status
	token, agent string
}

// The calls, each with what it returned. A task is its position in the queue, and -1 is none.
type (
	claimed struct {
		agent, token string
		task         int
	}
	answered struct {
		claimed
		how      ending
		accepted bool
	}
	seen struct {
		task   int
		status tasks.Status
	}
)

var queueModel = porcupine.Model{
	Init: func() any { return [queueLength]slot(slices.Repeat([]slot{{status: tasks.Queued}}, queueLength)) },
	Step: func(state, call, _ any) (bool, any) {
		queue := state.([queueLength]slot)
		switch c := call.(type) {
		case claimed:
			next, held := slices.Index(queue[:], slot{status: tasks.Queued}), 0
			for _, s := range queue {
				held += store.BoolToInt(s.agent == c.agent)
			}
			if next < 0 || held == claimLimit {
				return c.task == -1, queue
			}
			queue[next] = slot{tasks.Running, c.token, c.agent}
			return c.task == next, queue
		case answered:
			holds := queue[c.task].token == c.token
			if holds {
				queue[c.task] = slot{status: map[ending]tasks.Status{succeeds: tasks.Completed, fails: tasks.Queued}[c.how]}
			}
			return c.accepted == holds, queue
		}
		return call.(seen).status == queue[call.(seen).task].status, queue
	},
}

// clients share their tokens, so that several answer for one claim at once, and some for a claim that is over.
type clients struct {
	w           *world
	db          *store.DB
	agents, ids []string

	mu     sync.Mutex
	claims []claimed
}

func (c *clients) call(t *testing.T, random *rand.Rand) (any, error) {
	c.mu.Lock()
	recent := c.claims[max(0, len(c.claims)-2*claimLimit-2):]
	if random.IntN(4) == 0 {
		recent = c.claims
	}
	c.mu.Unlock()
	kind := random.IntN(5)
	if kind < 2 || len(recent) == 0 {
		return c.claim(t, c.agents[random.IntN(len(c.agents))])
	}
	claim := recent[random.IntN(len(recent))]
	if kind == 2 {
		task, err := store.View(t.Context(), c.db, func(tx *store.Tx) (*taskdb.Row, error) { return taskdb.Get(tx, c.ids[claim.task]) })
		if err != nil {
			return nil, err
		}
		return seen{claim.task, task.Status}, nil
	}
	how := []ending{succeeds, fails}[random.IntN(2)]
	err := c.db.Write(t.Context(), func(tx *store.Tx) error {
		return errors.Join(answer(c.w, c.ids[claim.task], claim.token, how)(tx), lifecycle.ReleaseDue(tx))
	})
	if fault.Is(err, fault.Conflict) {
		return answered{claim, how, false}, nil
	}
	return answered{claim, how, true}, err
}

func (c *clients) claim(t *testing.T, agentID string) (claimed, error) {
	claim := claimed{agentID, store.NewID("token"), -1}
	err := c.db.Write(t.Context(), func(tx *store.Tx) error {
		agent, err := roster.Get(tx, agentID)
		if err != nil {
			return err
		}
		task, lease, err := c.w.Claim(tx, agent, time.Hour, claim.token)
		if lease != nil {
			claim.task = slices.Index(c.ids, task.ID)
		}
		return err
	})
	if claim.task >= 0 {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.claims = append(c.claims, claim)
	}
	return claim, err
}

func TestClaimsAndAnswersAreLinearizable(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		w := newWorld(t, 0)
		c := &clients{w: w, db: db, agents: []string{spawnExternal(t, w, db, "one"), spawnExternal(t, w, db, "two")}}
		for range queueLength {
			task, err := store.Update(t.Context(), db, func(tx *store.Tx) (*taskdb.Row, error) {
				task, _, err := w.Create(tx, tasks.Spec{Type: "t", Description: "d", Options: tasks.Options{Runtime: agents.External, MaxAttempts: 1000}}, lifecycle.Origin{})
				return task, err
			})
			testkit.OK(t, err)
			c.ids = append(c.ids, task.ID)
		}
		var clock atomic.Int64
		var running sync.WaitGroup
		histories := make([][]porcupine.Operation, 6)
		for client := range histories {
			running.Go(func() {
				random := rand.New(rand.NewPCG(uint64(client), 0))
				for range 60 {
					began := clock.Add(1)
					call, err := c.call(t, random)
					if err != nil {
						t.Error(err)
						return
					}
					histories[client] = append(histories[client], porcupine.Operation{ClientId: client, Input: call, Call: began, Return: clock.Add(1)})
				}
			})
		}
		running.Wait()
		history := slices.Concat(histories...)
		if result := porcupine.CheckOperationsTimeout(queueModel, history, testkit.Timeout); result != porcupine.Ok {
			t.Fatalf("the history is %s: %+v", result, history)
		}
		outcomes := map[bool]bool{}
		for _, op := range history {
			if a, ok := op.Input.(answered); ok {
				outcomes[a.accepted] = true
			}
		}
		testkit.Equal(t, outcomes, map[bool]bool{true: true, false: true}) // or the history would prove little
	})
}
