package taskdb

import (
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

// Pull is what the daemon keeps of a task's pull request, beside Task.PullRequest.
type Pull struct {
	// Pushed is the latest work on its branch. Described is the last such commit that its description has been written for.
	Pushed    checkout.MergeCandidate `json:"pushed,omitzero"`
	PushedAt  time.Time               `json:"pushedAt,omitzero"`
	Described string                  `json:"described,omitempty"`
	// Awaited says that the task is running, and waits only for the forge.
	Awaited bool `json:"awaited,omitempty"`
	// Seen are the ids of the failed checks and the reviews that the agent has been given. Feedback is what they said, until the next push.
	Seen     []string `json:"seen,omitempty"`
	Feedback string   `json:"feedback,omitempty"`
	// Obstacle says what is wrong with the request, and is not the agent's to mend unasked.
	Obstacle string `json:"obstacle,omitempty"`
	// Rebuild says that its tick conflicts with another on the base, so that its commit is to be made again.
	Rebuild bool `json:"rebuild,omitempty"`
	// Head is a commit that someone else has pushed to its branch, for the next attempt to merge in.
	Head string `json:"head,omitempty"`
	// Merged is set if it was merged while the task had a lease, until that has ended.
	Merged *MergedPull `json:"merged,omitempty"`
	// Closed counts the task's requests that were closed.
	Closed int `json:"closed,omitempty"`
}

// MergedPull is how a pull request has landed.
type MergedPull struct {
	Changes tasks.Changes `json:"changes"`
	// Included has, by task, the commits of the earlier work that it has too.
	Included map[string]string `json:"included,omitempty"`
	// Warning is set if it has commits that no gate has judged, or a check of the forge's had failed.
	Warning string `json:"warning,omitempty"`
}

// HasOpenPullRequest reports whether the forge is to be asked about the task.
func (r *Row) HasOpenPullRequest() bool {
	return r.PullRequest != nil && r.PullRequest.State == tasks.PullRequestOpen
}

// PullBranch returns the remote's branch for the task's open pull request, or for its next.
func (r *Row) PullBranch() string {
	if r.HasOpenPullRequest() {
		return r.PullRequest.Branch
	}
	return deliver.PullBranch(deliver.Masked(r.Task, r.WithSecrets(nil)), r.Git.Pull.Closed)
}

// WithOpenPullRequests returns the tasks that have one, the oldest first.
func WithOpenPullRequests(tx *store.Tx) ([]*Row, error) {
	return store.Docs[Row](tx, "SELECT doc FROM tasks WHERE attention > 0 AND attention = ? ORDER BY id", int(NeedsForge))
}
