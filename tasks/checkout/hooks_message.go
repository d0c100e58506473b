package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
)

// messageFile is where git puts a commit's message for the commit-msg hook, from the top of a work tree.
const messageFile = ".git/COMMIT_EDITMSG"

// MaxMessageBytes is the longest that a commit's message may be.
const MaxMessageBytes = 16 << 10

// Message is a commit's message on its way through the commit-msg hook, which may change or refuse it.
type Message struct {
	Text    string
	Refusal error
	// Log takes what the hook prints, and warnings.
	Log io.Writer
}

// JudgeMessages has the user's commit-msg hook, if they have one, judge messages for commits on onto. It runs in a checkout of that.
func (b *TaskBranch) JudgeMessages(ctx context.Context, onto string, messages []*Message, runner HookRunner, log io.Writer) error {
	hook, err := b.Repo.Hook(ctx, CommitMsg, onto)
	if hook == nil {
		return err
	}
	tree, err := b.Repo.CheckoutCommit(ctx, b.Name, b.Base, onto, onto, log)
	if err != nil {
		return fmt.Errorf("cannot make a checkout for the commit-msg hook: %w", err)
	}
	err = runner(ctx, tree, onto, func(ctx context.Context, env []string, log io.Writer) error {
		for _, m := range messages {
			text := m.Text
			err := tree.runHook(ctx, hook, hookCall{branch: b.Base.Name, head: onto, args: []string{messageFile}, message: &text}, env, log)
			switch refusal, refused := errors.AsType[*HookError](err); {
			case refused && (refusal.Result.StatusCode == 126 || refusal.Result.StatusCode == 127):
				Warn(m.Log, "the commit-msg hook has not judged its message, since it cannot run here; it %s", refusal.Result.ExitSummary())
			case refused:
				m.Refusal = refusal
			case err != nil:
				return err
			case strings.TrimSpace(text) == "" || strings.Contains(text, "\x00"):
				m.Refusal = errors.New("the commit-msg hook left no message")
			default:
				m.Text = strings.TrimSpace(text)
			}
		}
		return nil
	})
	return errors.Join(err, tree.Release(context.WithoutCancel(ctx)))
}

// HasMessage reports whether a commit's message begins with a text. A hook may have added to it.
func (r *Repo) HasMessage(ctx context.Context, commit, text string) bool {
	return strings.HasPrefix(r.message(ctx, commit), text)
}

func (r *Repo) message(ctx context.Context, commit string) string {
	message, _ := r.git(ctx, r.root, "log", "--max-count=1", "--no-show-signature", "--encoding=UTF-8", "--format=%B", commit, "--")
	return strings.TrimSpace(message)
}

// SoleMessage returns the message of the only commit that tip adds to some others, or "" if it adds more.
func (r *Repo) SoleMessage(ctx context.Context, tip string, others ...string) string {
	added, _ := r.git(ctx, r.root, append([]string{"rev-list", "--max-count=2", tip, "--not"}, others...)...)
	if added != tip {
		return ""
	}
	return r.message(ctx, tip)
}
