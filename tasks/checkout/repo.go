// Package checkout gives each task a clone and a branch of its own, and lands its work.
//
// A clone, or Tree, lasts for one attempt. Whatever is in it is committed before it is removed,
// so between attempts a task's work is its branch in the user's repository, and nothing else.
// The user's own work tree changes only by a fast-forward, which git refuses if it would touch their edits.
//
// An attempt calls Repo.Checkout, and then the Tree's SetUp, Begin, End, Clean and Release. A merge calls PlanOnto, BeginMerges and Land.
// How work moves between machines is in share.go.
//
// A checkout is named for its task, because agent CLIs find a conversation by its folder.
// It has two git folders. The agent may do anything to its .git, so the daemon commits through its own, and takes only commits from the agent's.
// It is cleaned by inode and change time, because an agent can mislead git but cannot forge those.
package checkout

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/tasks/checkout/setupcache"
)

// Repo is the git repository that a project's root may be in.
type Repo struct {
	// Trust, if set, says when git's settings wait for a yes.
	Trust *trust.Guard
	// Login, if set, is for a remote that asks git for a password which it does not have.
	Login func(context.Context) (Login, error)
	// AlwaysSign stands for commit.gpgSign, on a worker whose daemon has that set.
	AlwaysSign bool

	root string
	// trees holds the checkouts.
	trees string
	// pool holds those that are not in use.
	pool    string
	setUps  setupcache.Cache
	env     []string
	sandbox func() sandbox.Config
	// running is the file that each git command holds a lock on.
	running string

	mu sync.Mutex // held to fetch and to delete a branch, which collide on git's own locks
	// moving has the locks of lockBranch.
	moving [64]sync.Mutex
	// working has, by branch, the *Tree that is between Begin and End.
	working sync.Map
	// editing is held to write to one of the user's work trees.
	editing sync.Mutex
	facts   facts
	// trimming is held by trimPoolAt, and guards nextTrim.
	trimming sync.Mutex
	nextTrim *time.Timer
	// topLevel is nil until git has said it.
	topLevel atomic.Pointer[string]
	// identityFound says that the user has told git their name and address.
	identityFound atomic.Bool
	heldValues    heldValues
	// hookAnswers has a hookAnswer for each task's branch whose push waits.
	hookAnswers sync.Map
	// versionChecked says that git has been found new enough.
	versionChecked atomic.Bool
}

// Open returns a project's Repo. It runs nothing, and the root need not be in a repository.
// sandbox is called for each checkout, so it may be nil if none will be made.
func Open(p project.Project, environ []string, sandbox func() sandbox.Config) *Repo {
	return &Repo{
		root: p.Root, trees: p.Checkouts(), running: p.File("git.lock"), sandbox: sandbox,
		pool: p.Outside("pool"), setUps: setupcache.Cache{Dir: filepath.Join(p.Outside("cache"), "setup")},
		env: append(WithoutRepoEnv(environ), "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "LC_ALL=C"),
	}
}

// lockBranch is held to move a branch, and to commit in its checkout, which child tasks read. Branches may share a lock, so take one at a time.
func (r *Repo) lockBranch(branch string) (unlock func()) {
	lock := &r.moving[crc32.ChecksumIEEE([]byte(branch))%uint32(len(r.moving))]
	lock.Lock()
	return lock.Unlock
}

// workingOn returns the checkout in which a branch is being worked on, or nil.
func (r *Repo) workingOn(branch string) *Tree {
	found, _ := r.working.Load(branch)
	tree, _ := found.(*Tree)
	return tree
}

// top returns the top of the work tree that the root is in.
func (r *Repo) top(ctx context.Context) string {
	if known := r.topLevel.Load(); known != nil && *known == project.GitTop(r.root) {
		return *known
	}
	top, _ := r.git(ctx, r.root, "rev-parse", "--show-toplevel")
	if top == "" {
		return r.root
	}
	r.topLevel.Store(&top)
	return top
}

// hasIdentity asks again until the answer is yes, since the user may set their name while the daemon runs.
func (r *Repo) hasIdentity() bool {
	if !r.identityFound.Load() {
		_, err := r.git(context.Background(), r.root, "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT")
		r.identityFound.Store(err == nil)
	}
	return r.identityFound.Load()
}

// commit returns the commit that a revision names, or "".
func (r *Repo) commit(ctx context.Context, dir, revision string) string {
	if dir == r.root && (IsCommitID(revision) || strings.HasPrefix(revision, "refs/")) {
		return r.readCommit(ctx, revision)
	}
	id, _ := r.git(ctx, dir, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	return id
}

// IsCommitID reports whether a text has the form of a commit's whole id.
func IsCommitID(id string) bool { return id != "" && objectID().MatchString(id) }

// Tip returns the commit of a local branch, or "".
func (r *Repo) Tip(ctx context.Context, branch string) string {
	return r.commit(ctx, r.root, "refs/heads/"+branch)
}

// Subdir returns the path from the root to a folder, or "" if that is outside the root.
func (r *Repo) Subdir(dir string) string {
	if filepath.IsAbs(dir) {
		dir, _ = filepath.Rel(r.root, dir)
	}
	if !filepath.IsLocal(dir) {
		return ""
	}
	return filepath.Clean(dir)
}

// Base is where a task's work starts, and where it lands.
type Base struct {
	// Name is a branch, or a commit.
	Name string
	// Remote, if set, has the branch. It is fetched from there, and pushed there.
	Remote string
	// Live says that it is a parent task's branch, which is here only while the parent is at work.
	Live bool
}

// Ref names the base as it was last seen, without asking the remote.
func (b Base) Ref() string {
	if b.Remote != "" {
		return "refs/remotes/" + b.Remote + "/" + b.Name
	}
	if objectID().MatchString(b.Name) {
		return b.Name
	}
	return "refs/heads/" + b.Name // a tag of the same name would come first
}

// LastSeen returns the commit of a base without asking its remote, or "".
func (r *Repo) LastSeen(ctx context.Context, base Base) string {
	return r.commit(ctx, r.root, base.Ref())
}

// resolve returns the commit that a base is at now.
func (r *Repo) resolve(ctx context.Context, base Base) (string, error) {
	if base.Remote != "" {
		r.mu.Lock()
		_, err := r.git(ctx, r.root, "fetch", "--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--refmap=", "--", base.Remote, "+refs/heads/"+base.Name+":"+base.Ref())
		r.mu.Unlock()
		if err != nil {
			return "", err
		}
	}
	if id := r.commit(ctx, r.root, base.Ref()); id != "" {
		return id, nil
	}
	return "", cmp.Or(ctx.Err(), fmt.Errorf("its base, %s, is gone; if you renamed or deleted that branch, make it again with `git branch %[1]s COMMIT`", base.Name))
}

// Diff returns the patch between two commits.
func (r *Repo) Diff(ctx context.Context, from, to string) (string, error) {
	return r.git(ctx, r.root, diffArgs(from, to)...)
}

func diffArgs(from, to string) []string {
	return []string{"diff", "--no-color", "--no-ext-diff", "--no-textconv", "--src-prefix=a/", "--dst-prefix=b/", "--submodule=short", "--ignore-submodules=none", "--end-of-options", from, to, "--"}
}

func (r *Repo) commitTree(ctx context.Context, tree, message string, parents ...string) (string, error) {
	commit, err := r.git(ctx, r.root, r.commitTreeArgs(tree, message, parents)...)
	if err == nil && !slices.ContainsFunc(append([]string{tree}, parents...), func(id string) bool { return !IsCommitID(id) }) {
		r.facts.note(commit, commitFacts{tree, parents})
	}
	return commit, err
}

func (r *Repo) commitTreeArgs(tree, message string, parents []string) []string {
	args := []string{"-c", "i18n.commitEncoding=UTF-8", "commit-tree", "-m", message, tree}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	if !r.hasIdentity() {
		args = append([]string{"-c", "user.name=claude-flow", "-c", "user.email=claude-flow@localhost"}, args...)
	}
	return args
}

// DeleteMergedBranch deletes a branch whose every commit is also in the commit into. Any other is kept, as it may be the only copy.
func (r *Repo) DeleteMergedBranch(ctx context.Context, branch, into string) bool {
	return r.Contains(ctx, into, "refs/heads/"+branch) && r.deleteBranch(ctx, branch) == nil
}

func (r *Repo) deleteBranch(ctx context.Context, branch string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	_, err := r.git(ctx, r.root, "branch", "--quiet", "-D", branch)
	return err
}
