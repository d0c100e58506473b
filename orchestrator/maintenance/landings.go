package maintenance

import (
	"context"
	"slices"
	"time"

	"go.uber.org/zap"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

const (
	landingsInterval = time.Minute
	// maxWatched is how many of the newest tasks that need review are watched, and how many of the newest that are completed.
	maxWatched = 200
	// maxNoticeWait bounds a caller's wait, should a history be slow to read. The next look goes on from there.
	maxNoticeWait = 10 * time.Second
)

// Landings records the merges and reverts that people make in git or on a forge. It does not keep the daemon from going idle.
type Landings struct {
	db      *store.DB
	log     *zap.Logger
	fetcher *baseFetcher
	// changed is signalled when a task has changed.
	changed <-chan struct{}
	unwatch func()

	// turn is held to use the fields below.
	turn     chan struct{}
	detector *deliver.Detector
	// recent is the work that is watched, and stale says that it must be read again.
	recent []deliver.Watched
	stale  bool
}

// NewLandings returns the service, and starts nothing. Call Close at the end.
func NewLandings(db *store.DB, bus *events.Bus, repo *checkout.Repo, log *zap.Logger) *Landings {
	l := &Landings{db: db, log: log, fetcher: newBaseFetcher(repo, log), turn: make(chan struct{}, 1), detector: deliver.NewDetector(repo), stale: true}
	l.changed, l.unwatch = bus.Watch("task:")
	return l
}

// Close ends the fetches that are under way.
func (l *Landings) Close() {
	l.unwatch()
	l.fetcher.close()
}

// Run looks once a minute until ctx ends.
func (l *Landings) Run(ctx context.Context) {
	for {
		select {
		case <-time.After(landingsInterval):
			l.notice(ctx, nil)
		case <-ctx.Done():
			return
		}
	}
}

// Notice brings the records of recent tasks, and of those named, up to date for a caller. It does nothing for a running attempt.
// A failure is only logged, since the records are still worth reading.
func (l *Landings) Notice(ctx context.Context, taskIDs ...string) {
	if auth.From(ctx).TaskID != "" {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, maxNoticeWait)
	defer cancel()
	l.notice(ctx, taskIDs)
}

func (l *Landings) notice(ctx context.Context, taskIDs []string) {
	var watched []deliver.Watched
	err := l.inTurn(ctx, func() (err error) {
		watched, err = l.watched(ctx, taskIDs)
		return err
	})
	if err == nil && len(watched) > 0 {
		l.fetcher.fetch(ctx, watched)
		err = l.inTurn(ctx, func() error { return l.lookAndRecord(ctx, watched) })
	}
	if err != nil && ctx.Err() == nil { // not a warning, since it would be repeated at each call
		l.log.Debug("cannot tell which work has been merged or reverted by hand", zap.Error(err))
	}
}

func (l *Landings) inTurn(ctx context.Context, do func() error) error {
	select {
	case l.turn <- struct{}{}:
		defer func() { <-l.turn }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// watched returns the work of the tasks named, followed by that of the other recent ones.
func (l *Landings) watched(ctx context.Context, taskIDs []string) (watched []deliver.Watched, err error) {
	select {
	case <-l.changed:
		l.stale = true
	default:
	}
	if !l.stale && len(taskIDs) == 0 {
		return l.recent, nil
	}
	err = l.db.Read(ctx, func(tx *store.Tx) (err error) {
		if watched, err = namedWork(tx, taskIDs); err == nil && l.stale {
			l.recent, err = recentWork(tx)
			l.stale = err != nil
		}
		return err
	})
	named := watched
	for _, w := range l.recent {
		if !slices.ContainsFunc(named, func(other deliver.Watched) bool { return other.TaskID == w.TaskID }) {
			watched = append(watched, w)
		}
	}
	return watched, err
}

func namedWork(tx *store.Tx, taskIDs []string) (watched []deliver.Watched, err error) {
	for _, id := range taskIDs {
		task, err := taskdb.Get(tx, id)
		if fault.Is(err, fault.NotFound) || fault.Is(err, fault.Invalid) { // the caller is told by its own method
			continue
		} else if err != nil {
			return nil, err
		}
		if work, ok := task.FinishedWork(); ok {
			watched = append(watched, watch(work))
		}
	}
	return watched, nil
}

// recentWork leaves out merged work with no record of where, which is looked for only when it is named, and what was dismissed and pruned.
func recentWork(tx *store.Tx) (watched []deliver.Watched, err error) {
	list, err := taskdb.RecentFinishedWork(tx, maxWatched)
	for _, work := range list {
		if c := work.Changes; c.Landed != nil || !c.Merged && c.Branch != "" {
			watched = append(watched, watch(work))
		}
	}
	return watched, err
}

func watch(work taskdb.FinishedWork) deliver.Watched {
	return deliver.Watched{
		TaskID: work.TaskID, Base: checkout.Base{Name: work.Git.Base, Remote: work.Git.Remote}, Changes: *work.Changes,
		IsRevert: work.Reverts != "", IsTry: work.TryOf != "",
	}
}

func (l *Landings) lookAndRecord(ctx context.Context, watched []deliver.Watched) error {
	// Tries come last, since one that lands takes the place of its task, unless that has landed too.
	watched = slices.SortedStableFunc(slices.Values(watched), func(a, b deliver.Watched) int { return store.BoolToInt(a.IsTry) - store.BoolToInt(b.IsTry) })
	found, err := l.detector.Look(ctx, watched)
	if len(found) == 0 {
		return err
	}
	l.stale = true
	for _, noticed := range found {
		if err := l.db.Write(context.WithoutCancel(ctx), func(tx *store.Tx) error { return recordNoticed(tx, noticed) }); err != nil {
			l.log.Error("cannot record a merge or revert that was made by hand", zap.String("task", noticed.TaskID), zap.Error(err))
		}
	}
	return err
}

// recordNoticed stores what was found, unless the task has changed since it was read.
func recordNoticed(tx *store.Tx, noticed deliver.Noticed) error {
	task, err := taskdb.Get(tx, noticed.TaskID)
	if fault.Is(err, fault.NotFound) {
		return nil
	} else if err != nil {
		return err
	}
	if current, err := isAsSeen(tx, task, noticed.Watched); !current || err != nil {
		return err
	}
	landing := noticed.Landing
	landing.RevertedBy = ""
	switch {
	case !task.Changes.Merged:
		err = lifecycle.RecordLanding(tx, task, landing)
	case task.Changes.Landed == nil: // the merge was recorded, but not its commit
		task.Changes.Landed = &landing
		err = taskdb.Save(tx, task, "")
	}
	if err != nil || task.Changes.Landed.RevertedBy == noticed.Landing.RevertedBy {
		return err
	}
	return lifecycle.RecordRevert(tx, task, noticed.Landing.RevertedBy)
}

// isAsSeen reports whether a task's work is still what was looked for, and no merge is about to record it.
func isAsSeen(tx *store.Tx, task *taskdb.Row, seen deliver.Watched) (bool, error) {
	if _, ok := task.FinishedWork(); !ok {
		return false, nil
	}
	now, then := task.Changes, seen.Changes
	sameLanding := now.Landed == then.Landed || now.Landed != nil && then.Landed != nil && *now.Landed == *then.Landed
	if now.Commit != then.Commit || now.Merged != then.Merged || !sameLanding {
		return false, nil
	}
	leases, err := taskdb.Leases(tx)
	// A task that another builds on is dismissed, and may be landing with that one just now.
	mayLandWithAnother := task.Dismissed && !now.Merged
	return !slices.ContainsFunc(leases, func(lease *taskdb.Lease) bool {
		return lease.TaskID == task.ID || mayLandWithAnother && lease.Holder == taskdb.MergeQueue
	}), err
}
