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

// prePush is what one pre-push hook is asked.
type prePush struct {
	// submodule is the folder of the submodule whose hook it is, with a slash at its end, or empty.
	submodule string
	hook      *Hook
	calls     []hookCall
}

// AskPrePush returns an error unless the user's pre-push hooks allow a push to the base's remote, and those of submodules that must go first.
func (b *TaskBranch) AskPrePush(ctx context.Context, p PendingPush, runner HookRunner, log io.Writer) error {
	r := b.Repo
	if p.Commit == "" {
		return branchGone(ctx, p.Branch)
	}
	questions, err := r.prePushes(ctx, b.Base.Remote, "", p)
	if err != nil || len(questions) == 0 {
		return err
	}
	answer := hookAnswer{delay: firstHookDelay}
	for _, q := range questions {
		answer.question += fmt.Sprintln(q.calls, q.hook.version)
	}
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
		for _, q := range questions {
			if err := tree.runPrePush(ctx, q, env, log); err != nil && q.submodule != "" {
				return fmt.Errorf("in the submodule %s: %w", strings.TrimSuffix(q.submodule, "/"), err)
			} else if err != nil {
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

// prePushes returns what the hooks are asked about a push, in the order of pushing. folder is as for prePush.submodule.
func (r *Repo) prePushes(ctx context.Context, remote, folder string, p PendingPush) (questions []prePush, err error) {
	pushes, err := r.submodulePushes(ctx, remote, []string{p.Commit})
	if err != nil {
		return nil, err
	}
	for _, s := range pushes {
		base := r.linkedAt(ctx, p.Base, s.link.path)
		if base == "" || !s.copy.Has(ctx, base) {
			base = "HEAD"
		}
		inner, err := s.copy.prePushes(ctx, s.remote, folder+s.link.path+"/", PendingPush{s.branch, s.link.blob, base})
		if err != nil {
			return nil, s.failed(err)
		}
		questions = append(questions, inner...)
	}
	hook, err := r.Hook(ctx, PrePush, p.Base)
	if hook == nil {
		return questions, err
	}
	calls, err := r.prePushCalls(ctx, remote, p)
	return append(questions, prePush{folder, hook, calls}), err
}

func (t *Tree) runPrePush(ctx context.Context, q prePush, env []string, log io.Writer) error {
	owner, err := t.submoduleIn(ctx, q.submodule)
	for i := 0; err == nil && i < len(q.calls); i++ {
		err = owner.runHook(ctx, q.hook, q.calls[i], env, log)
	}
	return err
}

// submoduleIn returns the clone in a folder, which ends in a slash. With no folder, that is the checkout itself.
func (t *Tree) submoduleIn(ctx context.Context, folder string) (*Tree, error) {
	if folder == "" {
		return t, nil
	}
	for _, s := range t.readSubmodules() {
		rest, inside := strings.CutPrefix(folder, s.Path+"/")
		if isFolder, _ := t.folderAt(s.Path); inside && isFolder && s.hasClone() {
			sub, err := t.openSubmodule(ctx, s)
			if err != nil {
				return nil, err
			}
			return sub.submoduleIn(ctx, rest)
		}
	}
	return nil, errors.New("its pre-push hook cannot run, since the work has no checkout of it; push its claude-flow branch yourself")
}

// checkOutPush makes a checkout of the commit that is pushed, as a fast-forward from the commit of the base that it returns.
// Unlike a Merger it does not ask whether the work may land, since a branch is pushed for review.
func (b *TaskBranch) checkOutPush(ctx context.Context, p PendingPush, log io.Writer) (tree *Tree, from string, err error) {
	if from, err = b.Repo.git(ctx, b.Repo.root, "merge-base", p.Base, p.Commit); err != nil {
		return nil, "", err
	}
	if tree, err = b.Repo.addDetached(ctx, b.Name, b.Base, from, log); err != nil {
		return nil, "", err
	}
	if _, err = tree.merge(ctx, p.Commit, "Merge"); err == nil {
		err = errors.Join(tree.setCommit(p.Commit), tree.prepareForWork(ctx))
	}
	if err != nil {
		return nil, "", errors.Join(err, tree.Remove())
	}
	return tree, from, nil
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
