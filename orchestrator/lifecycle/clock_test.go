package lifecycle_test

import (
	"errors"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows/plan"
	"github.com/claudeflow/claude-flow/workflows/runs"
)

func TestAJumpOfTheClockEndsNothingAndDelaysNothing(t *testing.T) {
	for _, jump := range []time.Duration{8 * time.Hour, -8 * time.Hour} {
		w := newWorld(t, 1)
		w.Settings.Get().Coordination.RetryDelay = schema.Duration(time.Minute)
		testkit.OK(t, storetest.SQLite(t).Write(t.Context(), func(tx *store.Tx) error {
			agent, _, err := w.Spawn(tx, agents.Spec{Type: "t", Name: "w", Options: agents.Options{Runtime: agents.External}}, "")
			testkit.OK(t, err)
			claim := func(token string) (*taskdb.Row, *taskdb.Lease) {
				_, _, err := w.Create(tx, tasks.Spec{Type: "t", Description: "d"}, lifecycle.Origin{})
				task, lease, claimErr := w.Claim(tx, agent, time.Minute, token)
				testkit.OK(t, errors.Join(err, claimErr))
				return task, lease
			}
			held, _ := claim("held")
			failed, lease := claim("failed")
			testkit.OK(t, w.ReportResult(tx, failed, lease, &tasks.Output{}, "it did not work"))
			_, err = runs.Insert(tx, &plan.Plan{Name: "r", Policy: plan.Policy{Timeout: time.Minute}}, "")
			testkit.OK(t, err)

			tx.Now = tx.Now.Add(jump)
			fresh, _ := claim("fresh")
			testkit.OK(t, lifecycle.AdjustForClockJump(tx, jump))
			lease, err = lifecycle.ClientLease(tx, fresh, "fresh")
			testkit.OK(t, err)
			testkit.Equal(t, lease.PausedFor, 0)
			inAMinute := tx.Now.Add(time.Minute)
			lease, err = lifecycle.ClientLease(tx, held, "held")
			testkit.OK(t, err)
			testkit.Equal(t, lease.ExpiresAt, inAMinute)
			testkit.OK(t, lifecycle.Renew(tx, held, lease))
			testkit.Equal(t, lease.ExpiresAt, inAMinute) // so its timeout has not run either
			deadline, err := lifecycle.ExpireRuns(tx)
			testkit.Equal(t, deadline, inAMinute)
			due, dueErr := taskdb.NextDue(tx)
			testkit.Equal(t, due.After(inAMinute), false)
			return errors.Join(err, dueErr)
		}))
	}
}
