// Package forgetest runs forges on loopback for tests: a real Gitea, and a stand-in for GitHub.
package forgetest

import (
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// Person is a user of the forge other than the token's. The value is the login.
type Person string

// The people who review, and who open and label issues.
const (
	Owner    Person = owner
	Writer   Person = "writer"   // has write access
	Outsider Person = "outsider" // can read, as anyone can
)

const (
	owner      = "owner"
	bot        = "robot" // the token's user
	repository = "project"
	password   = "the-password"
)

// Server is a forge with one repository. It stops when the test ends. Its methods stop the test if they fail.
type Server struct {
	// Remote is the clone URL, with no credentials. The repository is public and starts empty. Its default branch is main.
	Remote string
	// PushURL is Remote with the owner's credentials, for the test's own pushes.
	PushURL string
	// Env sets the token of a user who has write access and no more.
	Env []string

	t        testing.TB
	backend  backend
	requests atomic.Int64
}

type backend interface {
	setStatus(commit, name, state, description string)
	review(who Person, number int, approve bool, body string, comments []forge.Comment)
	dismiss(who Person, number int)
	revoke(who Person)
	grant(who Person)
	merge(number int, style string)
	closePullRequest(number int)
	openFromFork(head, base string) int
	protect(branch string)
	openIssue(who Person, title, body string) int
	label(who Person, number int, name string)
	editIssue(who Person, number int, body string)
	pullRequests() []forge.PullRequest
}

// SetStatus reports a check's state on a commit: success, failure or pending.
func (s *Server) SetStatus(commit, name, state, description string) {
	s.backend.setStatus(commit, name, state, description)
}

// RequestChanges reviews the head commit of a pull request.
func (s *Server) RequestChanges(who Person, number int, body string, comments ...forge.Comment) {
	s.backend.review(who, number, false, body, comments)
}

// Approve approves the head commit of a pull request.
func (s *Server) Approve(who Person, number int) { s.backend.review(who, number, true, "", nil) }

// Dismiss dismisses a person's last review.
func (s *Server) Dismiss(who Person, number int) { s.backend.dismiss(who, number) }

// Revoke takes away a person's write access.
func (s *Server) Revoke(who Person) { s.backend.revoke(who) }

// Grant gives a person write access.
func (s *Server) Grant(who Person) { s.backend.grant(who) }

// Merge merges a pull request in a style: merge, squash or rebase. It returns once the forge has done so.
func (s *Server) Merge(number int, style string) { s.backend.merge(number, style) }

// ClosePullRequest closes a pull request without merging it.
func (s *Server) ClosePullRequest(number int) { s.backend.closePullRequest(number) }

// OpenFromFork has Outsider fork the repository, and open a pull request from the fork's copy of a branch. It returns the number.
func (s *Server) OpenFromFork(head, base string) int { return s.backend.openFromFork(head, base) }

// Protect makes the forge refuse everyone's direct pushes to a branch.
func (s *Server) Protect(branch string) { s.backend.protect(branch) }

// OpenIssue returns the number of a new issue.
func (s *Server) OpenIssue(who Person, title, body string) int {
	return s.backend.openIssue(who, title, body)
}

// Label adds a label to an issue or a pull request, after removing it if it is there.
func (s *Server) Label(who Person, number int, name string) { s.backend.label(who, number, name) }

// EditIssue replaces an issue's text, later than its last change.
func (s *Server) EditIssue(who Person, number int, body string) {
	s.backend.editIssue(who, number, body)
}

// PullRequests returns all of them, oldest first.
func (s *Server) PullRequests() []forge.PullRequest { return s.backend.pullRequests() }

// Requests returns how many API requests the token has made.
func (s *Server) Requests() int { return int(s.requests.Load()) }

func (s *Server) setRemote(remote string) {
	address, err := url.Parse(remote)
	testkit.OK(s.t, err)
	address.User = url.UserPassword(owner, password)
	s.Remote, s.PushURL = remote, address.String()
}

// installed returns a path under .tools, and skips the test if nothing is there.
func installed(t testing.TB, path, what string) string {
	t.Helper()
	path = filepath.Join(testkit.Root(), ".tools", path)
	_, err := os.Stat(path)
	testkit.Need(t, err == nil, what+", which scripts/install-tools installs")
	return path
}

// gitEnviron keeps the tester's settings from the git that a server runs.
func gitEnviron(home string) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "GIT_CONFIG_NOSYSTEM=1"}
}
