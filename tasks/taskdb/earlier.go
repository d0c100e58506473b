package taskdb

import (
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// maxEarlierTasks bounds how many tasks UnlandedAtStart reads.
const maxEarlierTasks = 500

// UnlandedAtStart returns the tasks whose own commits a task's branch may have: those that it builds on, directly or not, and that had not landed by then.
func UnlandedAtStart(tx *store.Tx, task *Row) (found []*Row, err error) {
	seen := map[string]bool{}
	for queue := []*Row{task}; len(queue) > 0 && len(seen) < maxEarlierTasks; queue = queue[1:] {
		next := queue[0]
		if len(next.Dependencies) == 0 && next.RunID == "" {
			continue
		}
		// One that is unmet has been reopened, or is being merged, since next started from it.
		earlier, err := store.Docs[Row](tx, `SELECT t.doc FROM dependencies d CROSS JOIN tasks t
			WHERE d.task_id = ? AND (d.has_work = 1 OR d.met = 0) AND t.id = d.needs_id ORDER BY t.id`, next.ID)
		if err != nil {
			return nil, err
		}
		for _, other := range earlier {
			c := other.Changes
			if seen[other.ID] || c != nil && c.Merged && (c.Landed == nil || c.Landed.At.Before(next.StartedAt)) {
				continue
			}
			seen[other.ID], queue = true, append(queue, other)
			if c != nil && len(c.Files) > 0 {
				found = append(found, other)
			}
		}
	}
	return found, nil
}

// Squashes returns the commits that stand for the task's own, or for those of some earlier tasks.
func (r *Row) Squashes(earlier []*Row) (squashes []checkout.Squash) {
	for _, offered := range r.Git.Offered {
		squashes = append(squashes, checkout.Squash{Commit: offered.Commit, Work: offered.Work})
	}
	landings := []*tasks.Landing{r.Git.LandedWith}
	for _, other := range earlier {
		landings = append(landings, other.Changes.Landed, other.Git.LandedWith)
	}
	for _, landed := range landings {
		if landed != nil {
			squashes = append(squashes, checkout.Squash{Commit: landed.Commit, Work: landed.Work})
		}
	}
	return squashes
}

// Unlanded returns, by task, the commits of those that are not merged.
func Unlanded(earlier []*Row) map[string]string {
	commits := map[string]string{}
	for _, other := range earlier {
		if !other.Changes.Merged {
			commits[other.ID] = other.Changes.Commit
		}
	}
	return commits
}
