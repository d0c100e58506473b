package taskdb

import (
	"fmt"
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

// Git says where a task's work is. It is zero for a task that works in the project's own folder.
type Git struct {
	// Base is set if the task may have a worktree, and Branch once it has had one.
	Base     string `json:"base,omitempty"`
	IsBranch bool   `json:"isBranch,omitempty"`
	Remote   string `json:"remote,omitempty"`
	Branch   string `json:"branch,omitempty"`
	// Shared forbids a worktree. Required demands one, whichever agent does the task.
	Shared   bool `json:"shared,omitempty"`
	Required bool `json:"required,omitempty"`
	// Merge says that the work is to land: with PR by a pull request, and with ByHand because a person has reviewed it and said so.
	Merge  bool `json:"merge,omitempty"`
	PR     bool `json:"pr,omitempty"`
	ByHand bool `json:"byHand,omitempty"`
	// Revert is set if the work is to undo another task's.
	Revert *deliver.Revert `json:"revert,omitempty"`
	// Message is the latest that the work wrote for its commit.
	Message string         `json:"message,omitempty"`
	Author  deliver.Author `json:"author,omitzero"`

	// Start is the newest commit of the base that the branch has been given.
	Start string `json:"start,omitempty"`
	// Carried are other tasks' commits that this task passes on to its dependents.
	Carried []string `json:"carried,omitempty"`
	// Refresh makes the next attempt start by merging in the base, after the work failed to merge with it.
	Refresh bool `json:"refresh,omitempty"`

	// MergeAt is when to try merging or pushing, and is set only while the work waits for that. Blocked is why the last try had to wait.
	MergeAt time.Time `json:"mergeAt,omitzero"`
	Blocked string    `json:"blocked,omitempty"`
	// Passed is the merge candidate whose checks have passed, so that it is not checked again while it waits.
	Passed checkout.MergeCandidate `json:"passed,omitzero"`
	// Offered are the latest candidates that were about to land or be pushed. After a crash, the base or the remote shows whether one did.
	Offered []checkout.MergeCandidate `json:"offered,omitempty"`
	// LandedWith is set if a later task has landed this one's work, or the start of it, while this one was not completed with just that.
	LandedWith *tasks.Landing `json:"landedWith,omitempty"`
	Turn       Turn           `json:"turn,omitzero"`
	Pull       Pull           `json:"pull,omitzero"`
	// CancelledInQueue is set on a cancelled task whose work was finished, and only waited to be merged.
	CancelledInQueue bool `json:"cancelledInQueue,omitempty"`
}

const maxOffered = 10

// Offer adds to Offered.
func (g *Git) Offer(candidate checkout.MergeCandidate) {
	if !slices.Contains(g.Offered, candidate) {
		g.Offered = append(g.Offered[max(0, len(g.Offered)+1-maxOffered):], candidate)
	}
}

// InheritBase copies other's base, unless g has one.
func (g *Git) InheritBase(other Git) {
	if g.Base == "" {
		g.Base, g.IsBranch, g.Remote = other.Base, other.IsBranch, other.Remote
	}
}

// IsReverted reports whether the task's work has landed, and has been undone since.
func (r *Row) IsReverted() bool {
	return r.Changes != nil && r.Changes.Landed != nil && r.Changes.Landed.RevertedBy != ""
}

// AlreadyLanded says where the base had the task's work from, if the task landed nothing itself. Otherwise it returns "".
func (r *Row) AlreadyLanded() string {
	if r.Changes == nil || r.Changes.Landed == nil || !r.Changes.Landed.AlreadyThere {
		return ""
	}
	landed := r.Changes.Landed
	if landed.With != "" {
		return fmt.Sprintf("%s had its work already, from the task %s", landed.Branch, store.ShortID(landed.With))
	}
	return fmt.Sprintf("%s had its work already, as of the commit %.12s", landed.Branch, landed.Commit)
}

// Work returns the commits that the task's dependents start from.
func (r *Row) Work() []string {
	if r.Status != tasks.Completed && !r.offersHeldWork() || r.Changes == nil || len(r.Changes.Files) == 0 {
		return r.Git.Carried
	}
	if landed := r.Changes.Landed; landed != nil && landed.Branch == r.Git.Base && r.ParentID == "" { // a parent's branch may be on another machine
		return []string{landed.Commit}
	}
	return []string{r.Changes.Commit}
}

// Carry adds the commits of other tasks to those that the task passes on to its dependents.
func (r *Row) Carry(others []*Row) {
	for _, other := range others {
		if work := other.Work(); len(work) > 0 {
			r.Git.Carried = append(r.Git.Carried, work...)
			r.Git.InheritBase(other.Git)
		}
	}
	r.Git.Carried = slices.Compact(slices.Sorted(slices.Values(r.Git.Carried)))
}
