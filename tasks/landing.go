package tasks

import "time"

// Landing says where a task's work has landed.
type Landing struct {
	// Commit is the commit of Branch that brought the work there.
	Commit string `json:"commit"`
	Branch string `json:"branch"`
	// Work is the last commit of the task's own branch. After a squash, Branch does not have it.
	Work string `json:"work"`
	// At is when the daemon learned of it.
	At time.Time `json:"at"`
	// ByHand says that a person merged it, in git or on the forge, and not the merge queue.
	ByHand bool `json:"byHand,omitempty"`
	// AlreadyThere says that nobody merged it: Commit had made the same change, so the task landed nothing.
	AlreadyThere bool `json:"alreadyThere,omitempty"`
	// With is the other task whose commit brought it: one that built on this work or, with AlreadyThere, did the same.
	With string `json:"with,omitempty"`
	// RevertedBy is the commit of Branch that has undone it.
	RevertedBy string `json:"revertedBy,omitempty"`
}

// PullRequestState is where a pull request stands.
type PullRequestState string

// The states of a pull request.
const (
	PullRequestOpen   PullRequestState = "open"
	PullRequestMerged PullRequestState = "merged"
	PullRequestClosed PullRequestState = "closed"
)

// PullRequest is the request by which a task's work is to land.
type PullRequest struct {
	// Number and URL are empty until the forge has been asked to open it.
	Number int    `json:"number,omitempty"`
	URL    string `json:"url,omitempty"`
	// Branch is the remote's branch that has the work.
	Branch string           `json:"branch"`
	State  PullRequestState `json:"state"`
}
