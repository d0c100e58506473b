package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
)

// setUpFile lists, in a worktree's own git folder, the files that its set-up made. It is there so that it outlives a crash.
const setUpFile = "claude-flow-setup"

// Tree is a worktree.
type Tree struct {
	repo *Repo
	top  string
	// Dir is the project's root within it.
	Dir    string
	branch string // empty if it has none
}

// Plan says what a task's worktree starts with.
type Plan struct {
	// Name is that of its folder.
	Name, Branch string
	Base         Base
	// Bring are commits of earlier tasks to merge in.
	Bring []string
	// Refresh merges in the base as it is now, too.
	Refresh bool
}

// Checkout makes a worktree on a task's branch, which starts from the base if it is new. It returns the
// files in which merging left conflicts, and the base's commit.
func (r *Repo) Checkout(ctx context.Context, p Plan) (t *Tree, conflicts []string, base string, err error) {
	if err := r.snapshot(ctx, p.Base); err != nil {
		return nil, nil, "", err
	}
	if base, err = r.resolve(ctx, p.Base); err != nil {
		return nil, nil, "", err
	}
	if t, err = r.add(ctx, p.Name, p.Branch, base); err != nil {
		return nil, nil, "", err
	}
	if p.Refresh {
		p.Bring = append(slices.Clip(p.Bring), base)
	}
	for _, commit := range p.Bring {
		// A merge with conflicts is left open for the agent to finish, unless another must follow it.
		if err = t.Commit(ctx, "Merge earlier work, with conflicts still to resolve"); err != nil {
			break
		}
		var more []string
		if more, err = t.merge(ctx, commit, "Merge "+commit[:8]+" into "+p.Branch); err != nil {
			break
		}
		conflicts = append(conflicts, more...)
	}
	if err != nil {
		return nil, nil, "", errors.Join(err, t.Remove(context.WithoutCancel(ctx)))
	}
	return t, conflicts, base, nil
}

// Visit makes a worktree for a person, on a branch that is created at start if need be. No daemon touches it.
func (r *Repo) Visit(ctx context.Context, name, branch, start string) (*Tree, error) {
	return r.add(ctx, filepath.Join("..", filepath.Base(r.trees)+"-open", name), branch, start)
}

// add makes a worktree on branch, which is created at start if need be. With no branch it is detached at start.
func (r *Repo) add(ctx context.Context, name, branch, start string) (*Tree, error) {
	t := &Tree{repo: r, top: filepath.Join(r.trees, name), branch: branch}
	if err := cmp.Or(t.salvage(ctx), os.MkdirAll(filepath.Dir(t.top), 0o700)); err != nil {
		return nil, err
	}
	args := []string{"--detach", t.top, start}
	if branch != "" && r.Tip(ctx, branch) != "" {
		args = []string{t.top, branch}
	} else if branch != "" {
		args = []string{"--no-track", "-b", branch, t.top, start}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	// Not cut off half-way, since half a checkout would later be committed as deletions.
	if _, err := r.git(context.WithoutCancel(ctx), r.root, append([]string{"worktree", "add", "--quiet"}, args...)...); err != nil {
		return nil, err
	}
	prefix, err := r.git(context.WithoutCancel(ctx), r.root, "rev-parse", "--show-prefix")
	t.Dir = filepath.Join(t.top, prefix)
	return t, err
}

// merge returns the files with conflicts, if that is why it could not finish.
func (t *Tree) merge(ctx context.Context, commit, message string) ([]string, error) {
	_, err := t.repo.git(ctx, t.top, append(t.repo.identity(), "merge", "--quiet", "--ff", "--commit", "--no-squash", "--no-verify-signatures", "-m", message, commit)...)
	if conflicts, _ := t.repo.paths(ctx, t.top, "diff", "--name-only", "-z", "--diff-filter=U"); err != nil && len(conflicts) > 0 {
		return conflicts, nil
	}
	return nil, err
}

func (t *Tree) gitFile(ctx context.Context, name string) (string, error) {
	return t.repo.git(ctx, t.top, "rev-parse", "--path-format=absolute", "--git-path", name)
}

// SetUp runs the lines of orchestrator.worktreeSetup. The files that they add, such as a copied .env, are never committed.
func (t *Tree) SetUp(ctx context.Context, lines, env []string, log io.Writer) error {
	if len(lines) == 0 {
		return nil
	}
	var failure error
	for i := 0; i < len(lines) && failure == nil; i++ {
		fmt.Fprintf(log, "setup: %s\n", lines[i])
		failure = t.run(ctx, lines[i], env, log)
	}
	ctx = context.WithoutCancel(ctx)
	made, err := t.repo.git(ctx, t.top, "ls-files", "-z", "--others", "--exclude-standard")
	list, listErr := t.gitFile(ctx, setUpFile)
	return cmp.Or(failure, err, listErr, os.WriteFile(list, []byte(made), 0o600))
}

// Commit puts all that has changed in the worktree on its branch.
func (t *Tree) Commit(ctx context.Context, message string) error {
	r := t.repo
	list, err := t.gitFile(ctx, setUpFile)
	if err != nil {
		return err
	}
	if _, err := r.git(ctx, t.top, "add", "--all"); err != nil {
		return err
	}
	if info, err := os.Stat(list); err == nil && info.Size() > 0 {
		if _, err := r.git(ctx, t.top, "rm", "-r", "--quiet", "--cached", "--force", "--ignore-unmatch", "--pathspec-from-file="+list, "--pathspec-file-nul"); err != nil {
			return err
		}
	}
	staged, err := r.git(ctx, t.top, "diff", "--cached", "--raw")
	if _, missing := os.Stat(filepath.Join(t.top, ".gitmodules")); missing != nil && strings.Contains(staged, ":000000 160000") {
		return errors.New("it holds a repository of its own, whose files a commit would leave out")
	}
	if err == nil && (staged != "" || r.commit(ctx, t.top, "MERGE_HEAD") != "") {
		_, err = r.git(ctx, t.top, append(r.identity(), "commit", "--quiet", "--cleanup=whitespace", "-m", message)...)
	}
	if head, _ := r.git(ctx, t.top, "symbolic-ref", "--quiet", "HEAD"); err != nil || t.branch == "" || head == "refs/heads/"+t.branch {
		return err
	}
	return t.comeBack(ctx, message)
}

// comeBack brings to the task's branch what an agent did on another.
func (t *Tree) comeBack(ctx context.Context, message string) error {
	elsewhere := t.repo.commit(ctx, t.top, "HEAD")
	args := []string{"checkout", "--quiet", t.branch, "--"}
	if t.repo.Tip(ctx, t.branch) == "" { // it renamed the branch
		args = []string{"checkout", "--quiet", "-b", t.branch}
	}
	if _, err := t.repo.git(ctx, t.top, args...); err != nil {
		return err
	}
	conflicts, err := t.merge(ctx, elsewhere, message)
	if len(conflicts) > 0 {
		return fmt.Errorf("the agent left its branch, and its commit %s conflicts with that", elsewhere)
	}
	return err
}

// Unresolved returns the files that still have conflict markers, among those named and those where
// a commit since base has the marker that merging leaves, which ends in a whole commit id.
func (t *Tree) Unresolved(ctx context.Context, base string, files []string) []string {
	committed, _ := t.repo.paths(ctx, t.top, "diff", "--name-only", "-z", "--no-textconv", "-G^>{7} [0-9a-f]{40}", base+"...HEAD", "--")
	if files = append(committed, files...); len(files) == 0 {
		return nil
	}
	marked, _ := t.repo.paths(ctx, t.top, append([]string{"grep", "-l", "-z", "-E", "^(<{7} HEAD|>{7} [0-9a-f]{40})", "--"}, files...)...) // it fails when there are none
	return marked
}

// Remove deletes the worktree, with whatever in it has not been committed.
func (t *Tree) Remove(ctx context.Context) error {
	t.repo.mu.Lock()
	defer t.repo.mu.Unlock()
	_, err := t.repo.git(ctx, t.repo.root, "worktree", "remove", "--force", "--force", t.top)
	return err
}

// Close commits and then removes the worktree. If it cannot commit, the worktree stays.
func (t *Tree) Close(ctx context.Context, message string) error {
	if err := t.Commit(ctx, message); err != nil {
		return fmt.Errorf("cannot commit the work in %s, which has been kept: %w", t.top, err)
	}
	return t.Remove(ctx)
}

// salvage closes a worktree that a crash left at this one's path.
func (t *Tree) salvage(ctx context.Context) error {
	if _, err := os.Stat(filepath.Join(t.top, ".git")); err != nil {
		return nil
	}
	locked, err := t.gitFile(ctx, "locked")
	if err != nil {
		return err
	}
	if reason, _ := os.ReadFile(locked); t.branch == "" || strings.HasPrefix(string(reason), "initializing") {
		return t.Remove(ctx) // nobody has worked in it
	}
	os.Remove(filepath.Join(filepath.Dir(locked), "index.lock")) // its processes are gone
	return t.Close(ctx, "Keep the work of an interrupted attempt")
}

// Salvage closes the worktree that a crash may have left under a name.
func (r *Repo) Salvage(ctx context.Context, name, branch string) error {
	return (&Tree{repo: r, top: filepath.Join(r.trees, name), branch: branch}).salvage(ctx)
}

func (t *Tree) run(ctx context.Context, line string, env []string, log io.Writer) error {
	c, _ := proc.Allowlist(nil).Line(line) // with no list, nothing is refused
	c.Dir, c.Env = t.Dir, append(slices.Clip(env), "CLAUDE_FLOW_ROOT="+t.repo.root)
	ran, err := proc.Capture(ctx, c, 8<<10, log)
	if err == nil && ran.StatusCode != 0 {
		return fmt.Errorf("`%s` in orchestrator.worktreeSetup %s", text.Line(line, 200), ran.Ending())
	}
	return cmp.Or(err, ctx.Err())
}

// Changes returns a branch's commit, the commit at which it parted from base, and the files that differ between them.
func (r *Repo) Changes(ctx context.Context, branch, base string) (commit, from string, files []string, err error) {
	commit = r.Tip(ctx, branch)
	if from, err = r.git(ctx, r.root, "merge-base", base, commit); err == nil {
		files, err = r.paths(ctx, r.root, "diff", "--name-only", "--no-renames", "-z", from, commit, "--")
	}
	return commit, from, files, err
}
