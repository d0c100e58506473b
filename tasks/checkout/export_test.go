package checkout

import (
	"context"
	"errors"
	"io"
	"time"
)

// BuildMerge makes one candidate's commit, in a checkout that the caller removes. With conflicts there is neither.
func (r *Repo) BuildMerge(ctx context.Context, name, message string, base Base, t *MergeCandidate, log io.Writer) (*Tree, []string, error) {
	merger, err := r.BeginMerges(ctx, name, base, t.Onto, nil, log)
	if err != nil {
		return nil, nil, err
	}
	merged, conflicts, _, err := merger.Merge(ctx, t.Work, message, Ticks{}, log)
	if merged == "" {
		return nil, conflicts, errors.Join(err, merger.Remove())
	}
	t.Commit = merged
	tree, err := merger.Finish(ctx, merged)
	return tree, nil, err
}

// PlanMerge is PlanOnto for the base as it is now.
func (r *Repo) PlanMerge(ctx context.Context, branch, last, start string, base Base) (MergeCandidate, error) {
	onto, err := r.BaseTip(ctx, base)
	if err != nil {
		return MergeCandidate{}, err
	}
	return (&TaskBranch{Repo: r, Plan: Plan{Name: "none", Branch: branch, Base: base}, Start: start}).PlanOnto(ctx, onto, last)
}

// PoolSizeAfter returns how many entries the pool has once a time has passed.
func (r *Repo) PoolSizeAfter(passed time.Duration) int {
	r.trimPoolAt(time.Now().Add(passed))
	return len(r.pooled())
}

// RepoRoot returns the root of the user's repository.
func (t *Tree) RepoRoot() string { return t.repo.root }
