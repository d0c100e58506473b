// Package checkout gives tasks git worktrees and branches of their own, and lands their work.
//
// A worktree lasts for one attempt. Whatever is in it is committed before it
// is removed, so between attempts a task's work is its branch and nothing else.
// The user's own work tree changes only by a fast-forward, which git refuses if it would touch their edits.
//
// An attempt calls Repo.Checkout, and then the Tree's SetUp, Begin, End and Remove. A merge calls PlanMerge, BuildMerge and Land.
// How work moves between machines is in share.go.
package checkout

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
)

// gitTimeout bounds one command, such as a fetch from a remote that has stopped answering.
const gitTimeout = 10 * time.Minute

// Repo is the git repository that a project's root may be in.
type Repo struct {
	root string
	// trees holds the worktrees. It is outside the root, or build tools would find the root's files above them.
	trees string
	env   []string
	// running is the file that each git command holds a lock on.
	running string

	mu sync.Mutex // held to add or remove a worktree and to fetch, which collide on git's own locks
	// moving is held to commit in a worktree that others read, and to move a base. It guards working, the worktrees between Begin and End.
	moving   sync.Mutex
	working  map[string]*Tree
	identity func() []string
}

// repoEnvNames are the variables by which git could be pointed at another repository, as it is inside a hook.
var repoEnvNames = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX"}

// Open returns a project's Repo. It runs nothing, and the root need not be in a repository.
func Open(p project.Project, environ []string) *Repo {
	home, _ := os.UserHomeDir()
	states := cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(cmp.Or(home, os.TempDir()), ".local", "state"))
	r := &Repo{
		working: map[string]*Tree{},
		root:    p.Root,
		running: p.File("git.lock"),
		trees:   filepath.Join(states, "claude-flow", fmt.Sprintf("%s-%.4x", filepath.Base(p.Root), sha256.Sum256([]byte(p.State)))),
		env:     append(WithoutRepoEnv(environ), "GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0", "GIT_LITERAL_PATHSPECS=1", "LC_ALL=C"),
	}
	r.identity = sync.OnceValue(func() []string {
		if _, err := r.git(context.Background(), r.root, "-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"); err == nil {
			return nil
		}
		return []string{"-c", "user.name=claude-flow", "-c", "user.email=claude-flow@localhost"}
	})
	return r
}

// WithoutRepoEnv returns an environment in which git finds its repository from the working directory.
func WithoutRepoEnv(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return proc.NameMatches(name, repoEnvNames)
	})
}

// git runs a command in dir, with none of the repository's hooks, and returns its output without the last line break.
func (r *Repo) git(ctx context.Context, dir string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	command := exec.CommandContext(ctx, "git", append([]string{
		"-c", "core.hooksPath=" + os.DevNull, "-c", "commit.gpgSign=false", "-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "rerere.enabled=false",
	}, args...)...)
	// Not a pipe, or git would die half-way through a checkout when it reports progress to a daemon that has crashed.
	stderr, err := os.CreateTemp("", "claude-flow-git")
	if err != nil {
		return "", err
	}
	defer stderr.Close()
	os.Remove(stderr.Name())
	command.Dir, command.Env, command.Stderr, command.WaitDelay = dir, r.env, stderr, 2*time.Second
	if lock := r.lockRunning(); lock != nil {
		defer lock.Close()
		command.Stdin = lock
	}
	// In a session of its own, Ctrl-C does not reach it and ssh cannot prompt. SIGTERM lets it remove its lock files.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	out, err := command.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		said, _ := io.ReadAll(io.NewSectionReader(stderr, 0, 8<<10))
		return string(out), fmt.Errorf("git: %s", text.Head(cmp.Or(strings.Join(strings.Fields(string(said)), " "), err.Error()), 500))
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// paths runs a command that was given -z, and returns the names that it prints.
func (r *Repo) paths(ctx context.Context, dir string, args ...string) ([]string, error) {
	out, err := r.git(ctx, dir, args...)
	return append([]string{}, strings.FieldsFunc(out, func(r rune) bool { return r == 0 })...), err
}

// commit returns the commit that a revision names, or "".
func (r *Repo) commit(ctx context.Context, dir, revision string) string {
	id, _ := r.git(ctx, dir, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
	return id
}

// Tip returns the commit of a local branch, or "".
func (r *Repo) Tip(ctx context.Context, branch string) string {
	return r.commit(ctx, r.root, "refs/heads/"+branch)
}

func (r *Repo) contains(ctx context.Context, descendant, ancestor string) bool {
	_, err := r.git(ctx, r.root, "merge-base", "--is-ancestor", ancestor, descendant)
	return err == nil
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
	return b.Name
}

// resolve returns the commit that a base is at now.
func (r *Repo) resolve(ctx context.Context, base Base) (string, error) {
	revisions := []string{"refs/heads/" + base.Name, base.Name}
	if base.Remote != "" {
		revisions = []string{base.Ref()}
		r.mu.Lock()
		_, err := r.git(ctx, r.root, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--", base.Remote, "+refs/heads/"+base.Name+":"+revisions[0])
		r.mu.Unlock()
		if err != nil {
			return "", err
		}
	}
	for _, revision := range revisions {
		if id := r.commit(ctx, r.root, revision); id != "" {
			return id, nil
		}
	}
	return "", cmp.Or(ctx.Err(), fmt.Errorf("its base, %s, is gone", base.Name))
}

// Diff returns the patch between two commits.
func (r *Repo) Diff(ctx context.Context, from, to string) (string, error) {
	return r.git(ctx, r.root, "diff", "--no-color", "--no-ext-diff", "--no-textconv", "--end-of-options", from, to, "--")
}

// Push sends a task's branch to a remote. It replaces commits that the agent has amended, but none that someone else added.
func (r *Repo) Push(ctx context.Context, remote, branch string) error {
	_, err := r.git(ctx, r.root, "push", "--quiet", "--force-with-lease", "--force-if-includes", "--", remote, "refs/heads/"+branch+":refs/heads/"+branch)
	return err
}

// DeleteMergedBranch deletes a branch whose every commit is also in the commit into. Any other is kept, as it may be the only copy.
func (r *Repo) DeleteMergedBranch(ctx context.Context, branch, into string) bool {
	if !r.contains(ctx, into, "refs/heads/"+branch) {
		return false
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	_, err := r.git(ctx, r.root, "branch", "--quiet", "-D", branch)
	return err == nil
}
