package dispatch

import (
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/logs"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// maxBatch bounds how much one failure can hold up.
const maxBatch = 100

// startMerge is the merge queue. It starts the next batch that some machine can take, unless one is under way.
func (p *pass) startMerge() error {
	for _, lease := range p.load.Leases {
		if lease.Holder == taskdb.MergeQueue {
			return nil
		}
	}
	queue, err := taskdb.MergeQueueRows(p.tx)
	if err != nil {
		return err
	}
	batch, due := nextBatch(queue, p.tx.Now, func(task *taskdb.Row) (string, bool) {
		route := p.load.RouteMerge(task)
		return route.Queue, route.Open()
	})
	if len(batch) == 0 {
		p.wakeAt(due)
		return nil
	}
	return p.grant(batch[0], func(token string) (*taskdb.Lease, error) {
		return p.Rules.StartMerge(p.tx, batch, token, p.load.RouteMerge(batch[0]).Queue, p.load)
	})
}

// nextBatch returns the first task of a queue that can go now, and all that can go with it. After a batch has failed, it returns half of that.
// With none, due is when time alone lets one go. route says where a task could be merged.
func nextBatch(queue []*taskdb.Row, now time.Time, route func(*taskdb.Row) (where string, open bool)) (batch []*taskdb.Row, due time.Time) {
	var machines string
	for _, task := range queue {
		if task.Git.MergeAt.After(now) {
			due = task.Git.MergeAt
			break
		}
		if task.Git.MergeAt.IsZero() || task.WaitsBehind(queue) != nil {
			continue
		}
		switch where, open := route(task); {
		case !open:
		case len(batch) == 0 && !task.FitsBatch():
			return []*taskdb.Row{task}, due
		case len(batch) == 0:
			batch, machines = []*taskdb.Row{task}, where
		case task.FitsBatch() && task.SameBase(batch[0]) && task.Git.Turn.Suspect == batch[0].Git.Turn.Suspect && where == machines:
			batch = append(batch, task)
		}
	}
	if len(batch) > 1 && batch[0].Git.Turn.Suspect {
		batch = batch[:len(batch)/2]
	}
	return slices.Clip(batch[:min(len(batch), maxBatch)]), due
}

// addDelivery completes the request of a merge or a push, with those of the other tasks of its batch.
func (d *Dispatcher) addDelivery(tx *store.Tx, r *attempt.Request, task *taskdb.Row, lease *taskdb.Lease) error {
	if !task.Git.Merge {
		r.Phase = attempt.Push
		return nil
	}
	r.Phase, r.Style, r.Author, r.Offered = attempt.Merge, deliver.Squash, task.Git.Author, task.Git.Offered
	switch {
	case task.ParentID != "":
		r.Style = deliver.IntoParent
	case d.Settings.Get().Orchestrator.MergeStyle == string(deliver.MergeCommit):
		r.Style = deliver.MergeCommit
	}
	if task.Git.PR {
		r.Pull = &deliver.Pull{Branch: task.PullBranch(), Rebuild: task.Git.Pull.Rebuild}
	}
	if len(task.Dependencies) > 0 && task.ParentID == "" && d.Settings.Get().Orchestrator.Remote == "" { // only pull requests start from the remote
		if r.Twin = (&checkout.Base{Name: task.Git.Base}); task.Git.Remote == "" {
			r.Twin.Remote = deliver.ForgeRemote(d.Settings.Get())
		}
	}
	for _, id := range lease.Batch {
		other, err := taskdb.Get(tx, id)
		if err != nil {
			return err
		}
		own, err := taskdb.LeaseOf(tx, id)
		if err != nil {
			return err
		} else if own == nil || own.Leader != lease.ID {
			return errLeaseLost
		}
		token := auth.NewToken(auth.AttemptPrefix)
		if err := own.Grant(tx, token); err != nil {
			return err
		}
		request, err := d.newRequest(tx, other, own, token)
		if err != nil {
			return err
		}
		r.Batch = append(r.Batch, request)
		if r.Distributed { // a lease relays one log
			line := attempt.CheckedInBatch(len(lease.Batch)+1, task.ID)
			if err := logs.Append(tx, id, own.Attempt, logs.Piece{Start: request.LogStart, Data: []byte(line)}); err != nil {
				return err
			}
		}
	}
	return nil
}
