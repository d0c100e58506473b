// Package attempt makes one try at one task: it runs the command or the agent, and then the checks.
//
// It believes only what it sees for itself, and it uses no database.
package attempt

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

const maxOutput = 1 << 20

// Spec is everything that an attempt needs.
type Spec struct {
	// Task is as it stood before this attempt, with the checks of the last attempt that came as far as those.
	Task     tasks.Task
	Number   int
	Timeout  time.Duration
	Feedback string
	// Results are the task's dependencies.
	Results []tasks.Task

	// Runtime, Role and Model are unset for a task with a command.
	Runtime     agents.Runtime
	Role, Model string

	// Allowed is terminal.allowedCommands. It does not bind the checks if they are the settings' own.
	Allowed       proc.Allowlist
	DefaultVerify bool

	Dir, TempDir string
	Env          []string
	// Variables are a workflow's. They reach commands, and not the agent.
	Variables  map[string]string
	URL, Token string
	Log        io.Writer
}

// Result is how an attempt went. It succeeded if Error is nil.
type Result struct {
	Output *tasks.Output
	Error  *tasks.Error
	Checks []tasks.Check
	Usage  tasks.Usage
}

// Interrupted returns the result of an attempt that was cut off.
func Interrupted(reason string) Result {
	return Result{Error: &tasks.Error{Kind: tasks.KindInterrupted, Message: reason}}
}

// Run makes the attempt. If ctx ends, the attempt is interrupted with ctx's cause as the reason.
// None of its processes is left when Run returns.
func Run(ctx context.Context, s Spec) Result {
	ctx, cancel := context.WithTimeoutCause(s.owner().Context(ctx), s.Timeout, &tasks.Error{
		Kind: tasks.KindTimeout, Message: fmt.Sprintf("it ran past its time limit of %s; give it a longer timeout", s.Timeout),
	})
	defer cancel()
	if err := os.MkdirAll(s.TempDir, 0o700); err != nil {
		return Result{Error: failure(ctx, err)}
	}
	defer os.RemoveAll(s.TempDir)

	var result Result
	var err error
	if s.Task.Command != "" {
		result.Output, err = s.runCommand(ctx)
	} else {
		result.Output, result.Usage, err = s.runAgent(ctx)
	}
	if ctx.Err() == nil && result.Output != nil {
		var dataErr error
		result.Output.Data, dataErr = s.readData(result.Output.Text)
		err = cmp.Or(err, dataErr)
	}
	if err == nil && ctx.Err() == nil {
		result.Checks, err = s.verify(ctx)
	}
	if result.Error = failure(ctx, err); result.Error != nil && result.Error.Kind == tasks.KindInterrupted {
		result.Checks = nil // one that was cut off says nothing about the work
	}
	return result
}

// failure classifies how the work ended. An ended context outranks the work's own word, since a program may answer SIGTERM with status 0.
func failure(ctx context.Context, err error) *tasks.Error {
	kind := tasks.KindRuntime
	if ctx.Err() != nil {
		kind, err = tasks.KindInterrupted, context.Cause(ctx)
	}
	if err == nil {
		return nil
	}
	if known, ok := errors.AsType[*tasks.Error](err); ok && known != nil {
		kind = known.Kind
	}
	return &tasks.Error{Kind: kind, Message: text.Head(fmt.Sprint(err), 2000)}
}

func (s Spec) owner() proc.Owner { return proc.NewOwner(s.TempDir) }

func (s Spec) outputFile() string { return filepath.Join(s.TempDir, "output.json") }

func (s Spec) env(variables map[string]string) []string {
	return append(proc.With(s.Env, variables, map[string]string{
		"CLAUDE_FLOW_URL":      s.URL,
		"CLAUDE_FLOW_TOKEN":    s.Token,
		"CLAUDE_FLOW_TASK_ID":  s.Task.ID,
		"CLAUDE_FLOW_AGENT_ID": s.Task.AssignedAgent,
		"CLAUDE_FLOW_OUTPUT":   s.outputFile(),
	}), s.owner().Env())
}

func (s Spec) runAgent(ctx context.Context) (output *tasks.Output, usage tasks.Usage, err error) {
	defer s.owner().End() // an embedder's runtime may not use proc
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("the runtime panicked: %v", r)
		}
	}()
	answer, err := s.Runtime.Run(ctx, agents.Job{
		TaskID: s.Task.ID, Attempt: s.Number, SystemPrompt: s.Role, Prompt: s.prompt(), Model: s.Model,
		Dir: s.Dir, TempDir: s.TempDir, Env: s.env(nil), URL: s.URL, Token: s.Token, Log: s.Log,
		Report: func(agents.Progress) {},
	})
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		answer.StatusCode = proc.TimeoutStatus
	}
	if err == nil && answer.StatusCode != 0 {
		err = &tasks.Error{Kind: tasks.KindExit, Message: fmt.Sprintf("the agent ended with status %d", answer.StatusCode)}
	}
	return &tasks.Output{Text: text.Head(answer.Text, 2*maxOutput), StatusCode: answer.StatusCode}, answer.Usage, err
}

// readData returns the JSON object that the task wrote to its output file, or else gave as its answer.
func (s Spec) readData(answer string) (json.RawMessage, error) {
	data, err := document.ReadText(s.outputFile())
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && len(data) == 0:
		if isObject(answer) {
			return json.RawMessage(answer), nil
		}
		return nil, nil
	case err != nil:
		return nil, err
	case len(data) > maxOutput || !isObject(string(data)):
		return nil, fmt.Errorf("$CLAUDE_FLOW_OUTPUT must hold one JSON object of at most 1 MiB, but has %d bytes that begin %q",
			len(data), text.Line(string(data), 60))
	}
	return data, nil
}

// isObject also bounds the depth, so that the object can travel inside a message.
func isObject(s string) bool {
	return strings.HasPrefix(strings.TrimSpace(s), "{") && json.Valid([]byte(s)) && schema.Depth([]byte(s)) <= schema.MaxDepth
}
