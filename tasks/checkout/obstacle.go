package checkout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// ErrBusy says that something in the user's repository is in the way, which is no fault of a task's. The task waits.
var ErrBusy = errors.New("git cannot go on for now")

func lockedBy(file string) error {
	return fmt.Errorf("%w: the lock file %s is there; if no git command is running, delete it", ErrBusy, file)
}

// errPrefixTaken is about a branch whose name is the folder of the tasks' branches.
var errPrefixTaken = fmt.Errorf("%w: your branch claude-flow leaves no room for the branches %sTASK_ID; rename it with `git branch -m claude-flow NEW_NAME`", ErrBusy, BranchPrefix)

// obstacleMessage matches what git says of a lock file, and of that branch. What a remote says of its own is left out.
var obstacleMessage = text.LazyRegexp(`(?m)^(?:fatal|error): .*(?:Unable to create '(.*\.lock)': File exists|'refs/heads/claude-flow' exists; cannot create)`)

// obstacleIn returns the ErrBusy that git's error output tells of, or nil.
func obstacleIn(said string) error {
	switch match := obstacleMessage().FindStringSubmatch(said); {
	case match == nil:
		return nil
	case match[1] == "":
		return errPrefixTaken
	default:
		return lockedBy(filepath.Clean(match[1]))
	}
}

// checkIdle returns an ErrBusy if a work tree's branch, HEAD or index is locked, or the user is in the middle of a git operation there.
func (w workTree) checkIdle() error {
	for _, lock := range []string{filepath.Join(w.gitDir, "index.lock"), filepath.Join(w.gitDir, "HEAD.lock"), filepath.Join(w.commonDir, w.ref+".lock")} {
		if _, err := os.Lstat(lock); err == nil {
			return lockedBy(lock)
		}
	}
	for _, sign := range []struct{ file, operation string }{
		{"MERGE_HEAD", "a merge"}, {"CHERRY_PICK_HEAD", "a cherry-pick"}, {"REVERT_HEAD", "a revert"}, {"sequencer", "a cherry-pick or revert"},
		{"rebase-merge", "a rebase"}, {"rebase-apply", "a rebase or `git am`"}, {"BISECT_START", "a bisect"},
	} {
		if _, err := os.Lstat(filepath.Join(w.gitDir, sign.file)); err == nil {
			return fmt.Errorf("%w: %s is in progress in %s; finish or abort it", ErrBusy, sign.operation, w.top)
		}
	}
	return nil
}

// checkNotRewritten returns an ErrBusy if a work tree has left a branch to rebase or bisect it. Aborting a rebase would undo a landing.
func checkNotRewritten(commonDir, branch string) error {
	gitDirs := []string{commonDir}
	linked, _ := os.ReadDir(filepath.Join(commonDir, "worktrees")) // most have none
	for _, entry := range linked {
		gitDirs = append(gitDirs, filepath.Join(commonDir, "worktrees", entry.Name()))
	}
	for _, gitDir := range gitDirs {
		for _, file := range []string{"rebase-merge/head-name", "rebase-merge/update-refs", "rebase-apply/head-name", "BISECT_START"} {
			names, _ := readIn(gitDir, file)
			for name := range strings.SplitSeq(names, "\n") {
				if name == "refs/heads/"+branch || name == branch {
					return fmt.Errorf("%w: a rebase or bisect of %s is in progress; finish or abort it", ErrBusy, branch)
				}
			}
		}
	}
	return nil
}
