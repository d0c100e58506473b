package report

import (
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

const (
	// maxGap is the longest time with nothing happening that is still one stretch of work.
	maxGap = 4 * time.Hour
	// maxStretch bounds a stretch that has no gap, as under an hourly schedule.
	maxStretch = 24 * time.Hour
	// maxWait is how long a task may have waited for a person or a limit, and still join its backlog to the stretch. It covers a long weekend.
	maxWait = 4 * 24 * time.Hour
)

// LatestPeriod returns when the latest stretch of work began. That goes back from the last event to the first long gap,
// and then to when the tasks in it were created. It is the present time if there has been no task.
func LatestPeriod(tx *store.Tx) (time.Time, error) {
	var start, end time.Time
	active := map[string]bool{}
	for activity, err := range taskdb.RecentActivity(tx) {
		if err != nil {
			return start, err
		} else if end.IsZero() {
			end = activity.At
		} else if start.Sub(activity.At) > maxGap || end.Sub(activity.At) > maxStretch {
			break
		}
		start, active[activity.TaskID] = activity.At, true
	}
	if end.IsZero() { // the events have passed their retention
		newest, err := taskdb.Newest(tx)
		if newest == nil {
			return tx.Now, err
		}
		return newest.CreatedAt.Add(-maxGap), nil
	}
	for id := range active {
		if created := store.TimeOfID(id); created.Before(start) && end.Sub(created) <= maxWait {
			start = created
		}
	}
	return start, nil
}

// tasksSince returns the ids of the tasks that were created or worked on at a time or later, the oldest first.
func tasksSince(tx *store.Tx, since time.Time) ([]string, error) {
	ids, err := taskdb.IDsSince(tx, since)
	if err != nil {
		return nil, err
	}
	leases, err := taskdb.Leases(tx)
	if err != nil {
		return nil, err
	}
	for _, lease := range leases {
		ids = append(ids, lease.TaskID)
	}
	for activity, err := range taskdb.RecentActivity(tx) {
		if err != nil {
			return nil, err
		} else if activity.At.Before(since.Truncate(time.Millisecond)) {
			break
		}
		ids = append(ids, activity.TaskID)
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
