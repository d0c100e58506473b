package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

// gitTimeout bounds one command, such as a fetch from a remote that has stopped answering.
const gitTimeout = 10 * time.Minute

// repoEnvNames are the variables by which git could be pointed at another repository, as it is inside a hook.
var repoEnvNames = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX", "GIT_OBJECT_DIRECTORY"}

// WithoutRepoEnv returns an environment in which git finds its repository from the working directory.
func WithoutRepoEnv(environ []string) []string {
	return slices.DeleteFunc(slices.Clone(environ), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return proc.NameMatches(name, repoEnvNames)
	})
}

// gitCall says where and how a git command runs.
type gitCall struct {
	dir    string
	env    []string
	policy *sandbox.Policy
	// stdin is nil for a command that reads nothing. Only such a command is waited for after a crash.
	stdin io.Reader
	// stdout is nil to have the output returned.
	stdout io.Writer
	// findsHooks leaves core.hooksPath as the user has it, for a command that runs no hook.
	findsHooks bool
}

// git runs a command in one of the user's work trees. It must never be given a task's checkout.
func (r *Repo) git(ctx context.Context, dir string, args ...string) (string, error) {
	out, err := r.run(ctx, gitCall{dir: dir, env: r.env}, args...)
	if err == nil || r.Login == nil || !strings.Contains(err.Error(), "terminal prompts disabled") {
		return out, err
	}
	login, noLogin := r.Login(ctx)
	if noLogin != nil {
		return out, err
	}
	// The user's own helpers are left out, since git would have them store the password.
	return r.run(ctx, gitCall{dir: dir, env: append(slices.Clip(r.env), "CLAUDE_FLOW_GIT_USER="+login.User, "CLAUDE_FLOW_GIT_PASSWORD="+login.Password)}, append([]string{
		"-c", "credential.helper=", "-c", "credential." + login.URL + `.helper=!f() { printf 'username=%s\npassword=%s\n' "$CLAUDE_FLOW_GIT_USER" "$CLAUDE_FLOW_GIT_PASSWORD"; }; f`,
	}, args...)...)
}

// Login is what git may send to the server at URL, and to no other.
type Login struct{ URL, User, Password string }

// run runs a command with none of the repository's hooks, and returns its output without the last line break.
func (r *Repo) run(ctx context.Context, call gitCall, args ...string) (string, error) {
	if call.policy == nil {
		if err := r.checkTrust(); err != nil {
			return "", err
		}
	}
	ctx, cancel := context.WithTimeout(ctx, gitTimeout)
	defer cancel()
	if !call.findsHooks {
		args = append([]string{"-c", "core.hooksPath=" + os.DevNull}, args...)
	}
	command := exec.CommandContext(ctx, "git", append([]string{
		"-c", "core.fsmonitor=", "-c", "commit.gpgSign=false", "-c", "diff.relative=false",
		"-c", "gc.auto=0", "-c", "maintenance.auto=false", "-c", "rerere.enabled=false",
		"-c", "fetch.recurseSubmodules=no", "-c", "safe.bareRepository=explicit", // either could lead to settings that an agent wrote
	}, args...)...)
	// Not a pipe, or git would die half-way through a checkout when it reports progress to a daemon that has crashed.
	stderr, err := os.CreateTemp("", "claude-flow-git")
	if err != nil {
		return "", err
	}
	defer stderr.Close()
	os.Remove(stderr.Name())
	var out strings.Builder
	command.Dir, command.Env, command.WaitDelay = call.dir, call.env, 2*time.Second
	command.Stdin, command.Stdout, command.Stderr = call.stdin, cmp.Or(call.stdout, io.Writer(&out)), stderr
	if call.stdin == nil {
		if lock := r.lockRunning(); lock != nil {
			defer lock.Close()
			command.Stdin = lock
		}
	}
	// In a session of its own, Ctrl-C does not reach it and ssh cannot prompt. SIGTERM lets it remove its lock files.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
	release, err := call.policy.Wrap(command)
	if err != nil {
		return "", err
	}
	defer release()
	if err := command.Run(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		said, _ := io.ReadAll(io.NewSectionReader(stderr, 0, 8<<10))
		if obstacle := obstacleIn(string(said)); obstacle != nil && call.policy == nil {
			return out.String(), obstacle
		}
		return out.String(), fmt.Errorf("git: %s", text.Head(cmp.Or(strings.Join(strings.Fields(string(said)), " "), err.Error()), 500))
	}
	return strings.TrimSuffix(out.String(), "\n"), nil
}

// paths runs a command that was given -z, and returns the names that it prints.
func (r *Repo) paths(ctx context.Context, dir string, args ...string) ([]string, error) {
	return splitNames(r.git(ctx, dir, args...))
}

func splitNames(out string, err error) ([]string, error) {
	return append([]string{}, strings.FieldsFunc(out, func(r rune) bool { return r == 0 })...), err
}
