package attempt

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// programsStage ends a task whose set-up or check has failed for want of a program, which another attempt would lack too.
func programsStage(ctx context.Context, a *Attempt, next func(context.Context) error) error {
	err := next(ctx)
	if err == nil || ctx.Err() != nil {
		return err
	}
	var printed []string
	if a.outcome.Output == nil && strings.Contains(err.Error(), "orchestrator.worktreeSetup ended with status") {
		printed = append(printed, err.Error())
	}
	for _, check := range a.outcome.Checks {
		if said := check.Result.Stdout + "\n" + check.Result.Stderr; !check.Passed && (check.Result.StatusCode == 127 || strings.Contains(said, "Error 127")) { // as make puts it
			printed = append(printed, said)
		}
	}
	for _, match := range notFound().FindAllStringSubmatch(strings.Join(printed, "\n"), -1) {
		if program := match[1] + match[2]; !a.couldProvide(ctx, program) {
			return &tasks.Error{Kind: asTaskError(err).Kind, Message: a.cannotRun(fmt.Errorf("%w; %w", err, missingProgram(program))).Error()}
		}
	}
	return err
}

// notFound matches what shells, env and make say of a program that is not in PATH.
var notFound = text.LazyRegexp(`(?m): (\w[\w.+-]*): (?:command )?not found$|\b(?:env|make(?:\[\d+\])?): ['‘]?(\w[\w.+-]*)['’]?: (?:No such file or directory|Command not found)$`)

func missingProgram(name string) error {
	return fmt.Errorf("%s is not in the daemon's PATH; install it, or add it to orchestrator.worktreeSetup, and if your shell finds it, run `claude-flow restart` there", name)
}

// couldProvide reports whether another attempt might have a program: it is there, the user has it as a dependency, or the work is why it is wanted or gone.
func (a *Attempt) couldProvide(ctx context.Context, program string) bool {
	if a.findProgram(program) != "" {
		return true
	}
	for _, bin := range []string{"node_modules/.bin", ".venv/bin"} {
		for _, dir := range []string{".", a.Task.Directory} {
			if _, err := os.Lstat(filepath.Join(a.repo.Root(), dir, bin, program)); err == nil && a.outcome.Output != nil {
				return true
			}
		}
	}
	if w := a.worktree; w != nil && w.commit != "" {
		diff, err := a.repo.Diff(ctx, w.base, w.commit)
		return err != nil || slices.ContainsFunc(strings.Split(diff, "\n"), func(line string) bool {
			return (strings.HasPrefix(line, "+") || strings.HasPrefix(line, "-")) && strings.Contains(line, program)
		})
	}
	return a.worktree == nil && !strings.Contains(strings.Join(a.Task.Verify, "\n"), program) // what the work changed is not known
}

var firstWord = text.LazyRegexp(`^\s*(\w[\w.+-]*)(?:\s|$)`)

// checkFirstProgram fails if the checks begin with a program that is missing, and that the work could not put in PATH.
// What comes later may be made by what comes before it.
func (a *Attempt) checkFirstProgram(ctx context.Context) error {
	if len(a.Task.Verify) == 0 {
		return nil
	}
	match := firstWord().FindStringSubmatch(a.Task.Verify[0])
	if match == nil || strings.ContainsAny(a.Task.Verify[0], "|;(\n") || a.findProgram(match[1]) != "" {
		return nil
	}
	program := match[1]
	inWork := func(dir string) bool { return !filepath.IsAbs(dir) || project.Within(a.root, dir) }
	if slices.ContainsFunc(searchPath(a.environ(a.Variables)), inWork) || strings.Contains(a.Task.Description, program) {
		return nil
	}
	ask := proc.Shell("command -v " + program) // it may be a word of the shell's own
	ask.Dir, ask.Env = a.dir, a.environ(a.Variables)
	if result, err := proc.Capture(ctx, ask, 1024, io.Discard); err != nil || result.StatusCode == 0 {
		return err
	}
	return a.cannotRun(fmt.Errorf("the check `%s` cannot run: %w", text.FirstLine(a.Task.Verify[0], 200), missingProgram(program)))
}

// searchPath returns the folders in an environment's PATH.
func searchPath(env []string) []string { return filepath.SplitList(text.Getenv(env, "PATH")) }

// findProgram returns the file that the command and the checks would run for a name, or "".
func (a *Attempt) findProgram(name string) string {
	return a.findProgramIn(a.environ(a.Variables), name)
}

func (a *Attempt) findProgramIn(env []string, name string) string {
	for _, dir := range searchPath(env) {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(a.commandDir(), dir)
		}
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}
