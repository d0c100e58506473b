package checkout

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
	"time"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

// The checkout's .git is the agent's, and its settings can run anything. So git runs on it with no more than the agent's own rights,
// and only commits are taken from it. If it is broken or gone, the files are committed all the same.

// agentGitTimeout bounds a look at the agent's .git, in which a named pipe would block git for ever.
const agentGitTimeout = 2 * time.Minute

// agentState is what the agent's repository has.
type agentState struct {
	head string
	// onBranch says that HEAD is the task's branch. branchTip is empty if that branch is gone.
	onBranch  bool
	branchTip string
	// merging is MERGE_HEAD, and staged the tree in the index. Each is empty if there is none.
	merging, staged string
	// branchRefused says that the commits at branchTip may not go to the user's repository.
	branchRefused bool
	// otherRefs are the stashes, the other refs that the agent made or moved, and the commits that it left on no branch. others are their ids.
	others    []string
	otherRefs []otherRef
	// worktrees are the folders of its linked work trees.
	worktrees []string
}

// otherRef is an object that the agent's repository holds on to, with what a tasks.LeftOut says of it.
type otherRef struct{ id, name, reason string }

// stateScript works on a copy of the index, so that it does not need the agent's lock. There it adds the files that no tree
// can hold as they are: those with conflicts, and those only intended. What a sparse checkout left out comes back, as it is not deleted.
const stateScript = `git rev-parse --verify --quiet 'HEAD^{commit}' || exit
git symbolic-ref --quiet HEAD || echo
git rev-parse --verify --quiet MERGE_HEAD || echo
[ ! -e "$GIT_DIR/info/sparse-checkout" ] || git sparse-checkout disable >&2
export GIT_INDEX_FILE="$GIT_DIR/claude-flow-index"
cat "$GIT_DIR/index" >"$GIT_INDEX_FILE" && {
	git diff-files -z --name-only --ignore-submodules=dirty --diff-filter=AU | git update-index -z --add --remove --stdin
	git write-tree
} || echo
[ ! -e "$GIT_DIR/logs/refs/stash" ] || git log --walk-reflogs --format='%H %gd' refs/stash
sed -En 's/.*checkout: moving from ([0-9a-f]{40,}) to .*/\1/p' "$GIT_DIR/logs/HEAD" "$GIT_DIR"/worktrees/*/logs/HEAD 2>/dev/null | while read -r id; do
	! git cat-file -e "$id" || echo "$id HEAD"
done
for dir in "$GIT_DIR"/worktrees/*; do
	[ ! -d "$dir" ] || { read -r link <"$dir/gitdir" && id=$(git rev-parse --verify --quiet "worktrees/${dir##*/}/HEAD") && echo "$id worktree ${link%/.git}"; }
done
git for-each-ref --format='%(objectname) %(refname)'`

// resetScript moves the branch $1 from $3 to $2, and puts HEAD and the index there.
const resetScript = `git update-ref "$1" "$2" "$3" && git symbolic-ref HEAD "$1" && git reset`

var objectID = text.LazyRegexp(`^([0-9a-f]{40}|[0-9a-f]{64})?$`)

// agentGit runs a script on the agent's repository, and ends all that it starts.
func (t *Tree) agentGit(ctx context.Context, stdin string, stdout io.Writer, script string, args ...string) error {
	gitDir := filepath.Join(t.top, ".git")
	if info, err := os.Lstat(gitDir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s is no longer a folder", gitDir)
	}
	ctx, cancel := context.WithTimeout(proc.NewOwner(t.private).Context(sandbox.With(ctx, t.policy)), agentGitTimeout)
	defer cancel()
	status, err := proc.Run(ctx, proc.Command{
		Path: "/bin/sh", Args: append([]string{"-c", script, "sh"}, args...), Dir: t.top, Stdin: stdin, Stdout: stdout,
		Env: []string{
			"PATH=" + os.Getenv("PATH"), "GIT_DIR=" + gitDir, "GIT_WORK_TREE=" + t.top, "GIT_CONFIG_GLOBAL=" + os.DevNull,
			"GIT_CONFIG_COUNT=2", "GIT_CONFIG_KEY_0=core.hooksPath", "GIT_CONFIG_VALUE_0=" + os.DevNull, "GIT_CONFIG_KEY_1=core.fsmonitor", "GIT_CONFIG_VALUE_1=",
		},
	})
	if err == nil && status != 0 {
		return fmt.Errorf("git ended with status %d", status)
	}
	return cmp.Or(err, ctx.Err())
}

// readAgentState returns nil if the agent's repository cannot be read.
func (t *Tree) readAgentState(ctx context.Context) *agentState {
	out := text.NewBuffer(16 << 20)
	err := t.agentGit(ctx, "", out, stateScript)
	lines := strings.Split(out.String(), "\n")
	if err != nil || len(lines) < 5 {
		return nil
	}
	s := &agentState{head: lines[0], onBranch: lines[1] == "refs/heads/"+t.branch, merging: lines[2], staged: lines[3]}
	initial, _ := readIn(t.gitPath(""), "packed-refs") // without it, all count as new
	known := nameSet{}
	for line := range strings.SplitSeq(initial, "\n") {
		known[line] = true
	}
	for _, line := range lines[4 : len(lines)-1] {
		id, name, _ := strings.Cut(line, " ")
		if dir, isWorktree := strings.CutPrefix(name, "worktree "); isWorktree {
			s.worktrees, name = append(s.worktrees, dir), "the HEAD of "+filepath.Base(dir)
		}
		switch {
		case name == "refs/heads/"+t.branch:
			s.branchTip = id
		case id == "" || known[line] || strings.HasPrefix(name, "refs/remotes/"):
		case strings.HasPrefix(name, "refs/tags/"):
			s.otherRefs = append(s.otherRefs, otherRef{id, name, reasonTag})
		case name == "HEAD":
			s.otherRefs = append(s.otherRefs, otherRef{id, "a detached HEAD", reasonRef})
		case name != "refs/stash" || !slices.Contains(idsOf(s.otherRefs), id):
			s.otherRefs = append(s.otherRefs, otherRef{id, name, reasonRef})
		}
	}
	s.others = idsOf(s.otherRefs)
	if s.head == "" || slices.ContainsFunc(s.objects(), func(id string) bool { return !objectID().MatchString(id) }) {
		return nil
	}
	return s
}

func (s *agentState) objects() []string {
	all := slices.Concat([]string{s.head, s.branchTip, s.merging, s.staged}, s.others)
	return slices.DeleteFunc(all, func(id string) bool { return id == "" })
}

// adoptAgentState gives the daemon's git folder the agent's commits, and its HEAD, index and unfinished merge.
// It returns nil, and leaves the folder where it was, if the agent's repository is broken or has a history of its own.
func (t *Tree) adoptAgentState(ctx context.Context) (*agentState, error) {
	head, err := t.head()
	if err != nil {
		return nil, err
	}
	if t.branch != "" && head == t.agentGitDir.head && t.agentLeftGitAlone() {
		return &agentState{head: head, onBranch: true, branchTip: head}, nil
	}
	s := t.readAgentState(ctx)
	if s == nil {
		return nil, nil
	}
	staged, _ := t.git(ctx, "write-tree") // there is none while a merge has conflicts
	if slices.ContainsFunc(s.objects(), func(id string) bool { return id != head && id != staged }) {
		if t.takeAgentObjects(ctx, s.objects(), head) != nil {
			return nil, nil
		}
	}
	if s.head != head {
		if _, err := t.git(ctx, "merge-base", head, s.head); err != nil {
			return nil, nil
		}
		if _, err := t.git(ctx, "update-ref", "--no-deref", "HEAD", s.head); err != nil {
			return nil, err
		}
	}
	if s.head != head || s.staged != staged && s.staged != "" {
		if _, err := t.git(ctx, "read-tree", "--reset", cmp.Or(s.staged, s.head)); err != nil {
			return nil, err
		}
	}
	return s, t.setMerging(s.merging)
}

func (t *Tree) setMerging(commit string) error {
	if err := os.RemoveAll(t.gitPath("MERGE_HEAD")); err != nil || commit == "" {
		return err
	}
	file, err := os.OpenFile(t.gitPath("MERGE_HEAD"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600) // which follows no symlink
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, commit)
	return errors.Join(err, file.Close())
}

// resetAgent makes the agent's repository show a commit as its branch, HEAD and index, as if the agent had made it.
func (t *Tree) resetAgent(ctx context.Context, s *agentState, commit string) error {
	if s.onBranch && s.head == commit && s.merging == "" {
		return nil
	}
	return t.agentGit(ctx, "", io.Discard, resetScript, "refs/heads/"+t.branch, commit, s.branchTip)
}
