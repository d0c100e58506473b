package attempt

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/tasks/checkout"
)

func (a *Attempt) messageFile() string { return filepath.Join(a.tempDir, "commit-message.txt") }

// readMessage puts in the outcome the message that the work wrote for its commit. It follows no symlink, as readOutputFile does not.
func (a *Attempt) readMessage() {
	info, err := os.Lstat(a.messageFile())
	if errors.Is(err, fs.ErrNotExist) || a.worktree == nil {
		return
	}
	var message []byte
	if err == nil && info.Mode().IsRegular() && info.Size() <= checkout.MaxMessageBytes {
		message, err = document.ReadText(a.messageFile())
	} else if err == nil {
		err = errors.New("it must be a plain file of at most 16 KB")
	}
	if err != nil {
		checkout.Warn(warningLog{a}, "$CLAUDE_FLOW_COMMIT_MESSAGE was not used: %v", err)
	}
	a.outcome.Message = strings.TrimSpace(a.secrets.Mask(string(message)))
}

// adoptOwnMessage takes the message of the work's own commit, if all of the task's change is in that one, and it wrote no other.
func (a *Attempt) adoptOwnMessage(ctx context.Context) {
	if a.outcome.Message != "" || !a.isCompared() || a.Recheck || a.Revert != nil || a.worktree.commit == a.worktree.start {
		return
	}
	message := a.repo.SoleMessage(ctx, a.worktree.commit, append([]string{a.worktree.base}, a.Branch.Bring...)...)
	if !strings.HasSuffix(message, a.commitMessage("")) && len(message) <= checkout.MaxMessageBytes {
		a.outcome.Message = a.secrets.Mask(message)
	}
}
