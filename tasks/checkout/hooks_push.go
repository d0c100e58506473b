package checkout

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

// A pre-push hook may take minutes, and a push that waits is tried every minute. So the hook's answer is remembered.
// It is asked again if the push or the hook changes, and after a refusal at intervals that double.
const firstHookDelay, maxHookDelay = time.Minute, 6 * time.Hour

// hookAnswer is what the pre-push hook last said about a task's work.
type hookAnswer struct {
	question string
	refusal  error
	at       time.Time
	delay    time.Duration
}

// PendingPush is a commit that is about to become a branch of a remote's.
type PendingPush struct {
	Branch, Commit string
	// Base is the revision whose hook is asked.
	Base string
}

// HookRunner runs a hook in a checkout whose work starts at the commit base. It does the set-up, and calls run in the sandbox.
type HookRunner func(ctx context.Context, tree *Tree, base string, run RunHook) error

// RunHook runs a hook under the sandbox.Policy in ctx.
type RunHook func(ctx context.Context, env []string, log io.Writer) error

// AskPrePush returns an error unless the user's pre-push hook, if there is one, allows a push to the base's remote.
func (b *TaskBranch) AskPrePush(ctx context.Context, p PendingPush, runner HookRunner, log io.Writer) error {
	r := b.Repo
	hook, err := r.Hook(ctx, PrePush, p.Base)
	if hook == nil {
		return err
	}
	calls, err := r.prePushCalls(ctx, b.Base.Remote, p)
	if err != nil {
		return err
	}
	answer := hookAnswer{question: fmt.Sprint(calls, hook.version), delay: firstHookDelay}
	stored, _ := r.hookAnswers.Load(b.Branch)
	if last, _ := stored.(hookAnswer); last.question == answer.question {
		if last.refusal == nil || time.Since(last.at) < last.delay {
			return last.refusal
		}
		answer.delay = min(2*last.delay, maxHookDelay)
	}

	tree, from, err := b.checkOutPush(ctx, p, log)
	if err != nil {
		return fmt.Errorf("cannot make a checkout for the pre-push hook: %w", err)
	}
	refusal := runner(ctx, tree, from, func(ctx context.Context, env []string, log io.Writer) error {
		for _, call := range calls {
			if err := tree.runHook(ctx, hook, call, env, log); err != nil {
				return err
			}
		}
		return nil
	})
	if !errors.Is(ctx.Err(), context.Canceled) {
		answer.refusal, answer.at = refusal, time.Now()
		r.hookAnswers.Store(b.Branch, answer)
	}
	return errors.Join(refusal, tree.Release(context.WithoutCancel(ctx)))
}

// checkOutPush makes a checkout of the commit that is pushed, as a fast-forward from the commit of the base that it returns.
func (b *TaskBranch) checkOutPush(ctx context.Context, p PendingPush, log io.Writer) (tree *Tree, from string, err error) {
	if p.Commit == "" {
		return nil, "", branchGone(ctx, p.Branch)
	}
	if from, err = b.Repo.git(ctx, b.Repo.root, "merge-base", p.Base, p.Commit); err == nil {
		tree, _, err = b.Repo.BuildMerge(ctx, b.Name, "Merge", b.Base, &MergeCandidate{Onto: from, Work: p.Commit}, log)
	}
	return tree, from, err
}

// ForgetPrePush drops the hook's answer, once the push is done.
func (b *TaskBranch) ForgetPrePush() { b.Repo.hookAnswers.Delete(b.Branch) }

// prePushCalls returns a call for each of the remote's addresses, as git makes them.
func (r *Repo) prePushCalls(ctx context.Context, remote string, p PendingPush) (calls []hookCall, err error) {
	ref := "refs/heads/" + p.Branch
	for _, url := range r.pushURLs(ctx, remote) {
		there, err := r.listRemote(ctx, url, ref)
		if err != nil {
			return nil, err
		}
		old, exists := there[ref]
		if !exists {
			old = strings.Repeat("0", len(p.Commit))
		}
		calls = append(calls, hookCall{
			branch: p.Branch, head: p.Commit, stdin: fmt.Sprintln(ref, p.Commit, ref, old),
			args: []string{urlCredentials().ReplaceAllString(remote, "$1$2"), urlCredentials().ReplaceAllString(url, "$1$2")},
		})
	}
	return calls, nil
}
