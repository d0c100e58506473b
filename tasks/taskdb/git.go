package taskdb

import (
	"slices"
	"time"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

// Git says where a task's work is. It is zero for one that works in the project's own folder.
type Git struct {
	// Base is set if the task may have a worktree, and Branch once it has had one.
	Base     string `json:"base,omitempty"`
	IsBranch bool   `json:"isBranch,omitempty"`
	Remote   string `json:"remote,omitempty"`
	Branch   string `json:"branch,omitempty"`
	// Required says that it must have one, whoever does it, and Shared that it must not.
	Shared   bool `json:"shared,omitempty"`
	Required bool `json:"required,omitempty"`
	Merge    bool `json:"merge,omitempty"`

	// Start is the newest commit of the base that the branch was given.
	Start string `json:"start,omitempty"`
	// Carried are the commits of other tasks that it hands on.
	Carried []string `json:"carried,omitempty"`
	// Refresh says that the next attempt starts by merging in the base, which its work did not fit.
	Refresh bool `json:"refresh,omitempty"`

	// MergeAt is set while its work waits to be merged or pushed, and is when to try. Blocked is why the last try had to wait.
	MergeAt time.Time `json:"mergeAt,omitzero"`
	Blocked string    `json:"blocked,omitempty"`
	// Passed is the merge that has been checked, so that it is not checked again while it waits.
	Passed checkout.Trial `json:"passed,omitzero"`
}

// Follow takes another's base, unless g has one.
func (g *Git) Follow(other Git) {
	if g.Base == "" {
		g.Base, g.IsBranch, g.Remote = other.Base, other.IsBranch, other.Remote
	}
}

// Work returns the commits that the task's dependents start from.
func (r *Row) Work() []string {
	if r.Status != tasks.Completed || r.Changes == nil || len(r.Changes.Files) == 0 {
		return r.Git.Carried
	}
	return []string{r.Changes.Commit}
}

// Carry has the task hand on the work of others.
func (r *Row) Carry(others []*Row) {
	for _, other := range others {
		if work := other.Work(); len(work) > 0 {
			r.Git.Carried = append(r.Git.Carried, work...)
			r.Git.Follow(other.Git)
		}
	}
	r.Git.Carried = slices.Compact(slices.Sorted(slices.Values(r.Git.Carried)))
}
