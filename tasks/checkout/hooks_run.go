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

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

// HookError says that a hook ended with a status other than 0.
type HookError struct {
	Name   string
	Result proc.Result
	// Unusable says that the work is not the cause: the hook cannot run here, or refuses an empty change too.
	Unusable bool
}

// Error has the hook's last lines. They are whole, so that a secret in them can still be masked.
func (e *HookError) Error() string {
	words := strings.TrimSpace(strings.TrimSpace(e.Result.Stdout) + "\n" + e.Result.Stderr)
	for len(words) > 1500 && strings.Contains(words, "\n") {
		_, words, _ = strings.Cut(words, "\n")
	}
	return strings.TrimSuffix(fmt.Sprintf("the %s hook ended with status %d: %s", e.Name, e.Result.StatusCode, words), ": ")
}

// removalSummary matches what `git diff --summary` says of a file that is deleted, or may no longer be executable.
var removalSummary = text.LazyRegexp(`(?m)^ (delete mode|mode change) `)

// hookCall is what git would give a hook, and the HEAD that it would find.
type hookCall struct {
	branch, head string
	args         []string
	stdin        string
	// message, unless it is nil, is put in messageFile, and becomes what the hook leaves there.
	message *string
}

// RunPreCommit has the hook judge the committed work, staged as one change on its base, and then undoes what the hook changed.
// The hook runs under the sandbox.Policy in ctx. A refusal is a *HookError. A rehearsal, which has no branch, tries the hook on an empty change.
func (t *Tree) RunPreCommit(ctx context.Context, h *Hook, env []string, log io.Writer) error {
	from, err := t.git(ctx, "merge-base", h.base, "HEAD")
	if err != nil {
		return err
	}
	changed, err := t.paths(ctx, "diff-tree", "-r", "-z", "--name-only", from, "HEAD", "--")
	if err != nil || len(changed) == 0 && t.branch != "" {
		return err
	}
	undo, err := t.Checkpoint(ctx)
	if err != nil {
		return err
	}
	run := func() error {
		err := t.runHook(ctx, h, hookCall{branch: t.taskBranch(), head: from}, env, log)
		if failed := undo(); failed != nil {
			return fmt.Errorf("cannot undo what the %s hook changed: %w", h.Name, failed)
		}
		return err
	}
	err = run()
	refusal, refused := errors.AsType[*HookError](err)
	if !refused {
		return err
	}
	if refusal.Unusable = len(changed) == 0; refusal.Unusable {
		return refusal
	}
	// These are the shell's statuses for a program that it cannot start, which the work can only have caused by taking that away.
	if status := refusal.Result.StatusCode; status == 126 || status == 127 {
		if summary, err := t.git(ctx, "diff-tree", "-r", "--summary", from, "HEAD", "--"); err == nil && !removalSummary().MatchString(summary) {
			refusal.Unusable = true
			return refusal
		}
	}
	fmt.Fprintf(log, "hook: once more with no change, to see whether the work is the cause\n")
	if err := t.gitOnFiles(ctx, changed, "restore", "--source="+from, "--staged", "--worktree"); err != nil {
		return err
	}
	err = run()
	if _, refusal.Unusable = errors.AsType[*HookError](err); err != nil && !refusal.Unusable {
		return err
	}
	return refusal
}

// runHook leaves the hook's files as the base has them.
func (t *Tree) runHook(ctx context.Context, h *Hook, call hookCall, env []string, log io.Writer) (err error) {
	fmt.Fprintf(log, "hook: %s\n", h.Name)
	if err := t.placeHook(ctx, h); err != nil {
		return fmt.Errorf("cannot put the %s hook in place: %w", h.Name, err)
	}
	putBack, err := t.swapGitDir(call.branch, call.head)
	if err != nil {
		return fmt.Errorf("cannot make a .git for the %s hook: %w", h.Name, err)
	}
	defer func() { err = cmp.Or(putBack(), err) }()
	if call.message != nil {
		if err := os.WriteFile(filepath.Join(t.top, messageFile), []byte(*call.message+"\n"), 0o600); err != nil {
			return err
		}
		defer func() { *call.message, _ = readStartIn(t.top, messageFile, 2*MaxMessageBytes) }() // with none, the caller refuses
	}

	program, policy := h.path, sandbox.From(ctx)
	switch {
	case !filepath.IsAbs(h.path):
		program = filepath.Join(t.top, h.path)
	case !filepath.IsAbs(h.script): // a symlink to one of the project's files
		program = filepath.Join(t.top, ".git", "hooks", h.Name)
		if err := os.Symlink(filepath.Join(t.top, h.script), program); err != nil {
			return err
		}
	default:
		policy = policy.Reading(filepath.Dir(h.path))
	}
	if filepath.IsAbs(h.script) {
		policy = policy.Reading(h.script)
	}
	// Through a shell, since git too runs a script that has no #! line. The daemon pushes the content of LFS files itself.
	command := proc.Shell(`"$0" "$@"`)
	command.Args = slices.Concat(command.Args, []string{program}, call.args)
	command.Dir, command.Env, command.Stdin = t.top, append(slices.Clip(env), "GIT_LFS_SKIP_PUSH=1"), call.stdin
	result, err := proc.Capture(sandbox.With(ctx, policy), command, 8<<10, log)
	if result.StatusCode == 0 && strings.Contains(result.Stdout, "Can't find lefthook in PATH") { // its script passes if it cannot run
		result.StatusCode = 127
	}
	if err = cmp.Or(ctx.Err(), err); err == nil && result.StatusCode != 0 {
		return &HookError{Name: h.Name, Result: result}
	}
	return err
}

// placeHook replaces the hook's files in the checkout with the base's, and the user's untracked ones.
func (t *Tree) placeHook(ctx context.Context, h *Hook) error {
	top, err := os.OpenRoot(t.top)
	if err != nil {
		return err
	}
	defer top.Close()
	for _, name := range h.files {
		if err := top.RemoveAll(name); err != nil {
			return err
		}
	}
	tracked, err := t.paths(ctx, append([]string{"ls-files", "-z", "--with-tree=" + h.base, "--"}, h.files...)...)
	if err == nil {
		err = t.gitOnFiles(ctx, tracked, "restore", "--source="+h.base, "--staged", "--worktree")
	}
	for _, name := range h.untracked {
		info, missing := os.Stat(filepath.Join(h.top, name))
		content, unreadable := readIn(h.top, name)
		if err == nil && missing == nil && unreadable == nil {
			err = errors.Join(top.MkdirAll(filepath.Dir(name), 0o755), top.WriteFile(name, []byte(content), info.Mode().Perm()))
		}
	}
	return err
}

// swapGitDir gives the checkout a new .git, with the daemon's index and a branch at head. The agent's settings in its own could mislead a hook.
func (t *Tree) swapGitDir(branch, head string) (putBack func() error, err error) {
	gitDir, aside := filepath.Join(t.top, ".git"), filepath.Join(t.private, "agent-git")
	if err := os.Rename(gitDir, aside); err != nil {
		return nil, err
	}
	putBack = func() error { return errors.Join(proc.RemoveAll(gitDir), os.Rename(aside, gitDir)) }
	own := t.branch
	t.branch = branch
	err = t.createAgentGitDir(head)
	if t.branch = own; err != nil {
		return nil, errors.Join(err, putBack())
	}
	return putBack, nil
}
