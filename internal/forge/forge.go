// Package forge opens and follows pull requests, and reads issues, on GitHub, Gitea and Forgejo.
package forge

import (
	"context"
	"errors"
	"time"
)

// Forge is one repository on a forge. It is safe for use from several goroutines.
type Forge interface {
	// Find returns the newest pull request, in any state, from a branch of this same repository, or nil.
	Find(ctx context.Context, head string) (*PullRequest, error)
	// Create opens a pull request. If one is open for that head already, it returns that one.
	Create(ctx context.Context, d Draft) (*PullRequest, error)
	// Update sets the title and the body.
	Update(ctx context.Context, number int, d Draft) error
	Get(ctx context.Context, number int) (*PullRequest, error)
	// Close does nothing to a pull request that is closed or merged.
	Close(ctx context.Context, number int) error
	// Failures returns the CI checks whose latest result on a commit is a failure.
	Failures(ctx context.Context, commit string) ([]Failure, error)
	// ChangeRequests returns, oldest first, the reviews that ask for changes and still stand.
	// It leaves out those by anyone who lacks write access now.
	ChangeRequests(ctx context.Context, number int) ([]Review, error)
	// Issues returns the open issues that have a label, oldest first. Each is given its Doubt, unless it is known already.
	Issues(ctx context.Context, label string, known func(number int) bool) ([]Issue, error)
	// Credentials returns the base URL (scheme://host[:port]), user name and password with which git can push over HTTP.
	Credentials() (url, user, password string)
}

// Draft is what a pull request is to say. Head and Base are branches.
type Draft struct{ Head, Base, Title, Body string }

// State says whether a pull request is open, and if not, how it ended.
type State string

// The states of a pull request.
const (
	Opened State = "open"
	Merged State = "merged"
	Closed State = "closed"
)

// PullRequest is a pull request as the forge has it now.
type PullRequest struct {
	Number      int
	URL         string // its web page
	State       State
	Base        string
	HeadCommit  string // once merged, the commit that was merged
	MergeCommit string // only once merged
	// Unmergeable says that it conflicts with its base. Gitea says so too while it finds out.
	Unmergeable bool
	Body        string // anyone who can read may have opened it, so this is not for an agent
}

// Failure is a commit status or a check run that failed.
type Failure struct {
	ID      string // differs for each new failing result
	Name    string
	Details string // at most about 8 KB
	URL     string
}

// Review is a request for changes.
type Review struct {
	ID       string
	Author   string
	Body     string
	Commit   string    // the commit that was reviewed
	Comments []Comment // this review's own, by its author
}

// Comment is a remark on a file. Line is 0 if it is on no line.
type Comment struct {
	Path string
	Line int
	Body string
}

// ErrRefused is wrapped by errors that only a person can mend, such as a bad token, a missing permission or
// a repository that is not there. Any other error may be temporary.
var ErrRefused = errors.New("the forge cannot be used")

// RateLimitError says that the forge wants no requests for a while. Until then, none is sent.
type RateLimitError struct{ Until time.Time }

func (e *RateLimitError) Error() string {
	return "the forge's rate limit was reached, and lasts until " + e.Until.UTC().Format(time.RFC3339)
}
