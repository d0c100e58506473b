// Package attempt makes one try at one task: it runs the command or the agent, and then the checks.
// As a phase of its own, it merges or pushes the work of a try that has succeeded.
//
// It believes only what it sees for itself, and it uses no database. So a worker runs it just as a daemon does:
// an Order says what to do, a Site has the machine's part, a Ledger is its line to the daemon meanwhile,
// and a Report comes back. Start at Site.Do.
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
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

const maxOutput = 1 << 20

// spec is an order as it is carried out on one machine.
type spec struct {
	Order
	Ledger  Ledger
	runtime agents.Runtime

	Dir, TempDir string
	Env          []string
	URL          string
	Log          io.Writer
	// Secrets are masked in the log, the checks and the error.
	Secrets []string
}

func (s spec) attempt(ctx context.Context) (result Result) {
	result.Error = s.within(ctx, func(ctx context.Context) error {
		if s.Worktree != nil {
			return s.onBranch(ctx, &result)
		}
		if err := s.work(ctx, &result); err != nil || ctx.Err() != nil {
			return err
		}
		return s.verify(ctx, &result)
	})
	if result.Error != nil && result.Error.Kind == tasks.KindInterrupted {
		result.Checks = nil // one that was cut off says nothing about the work
	}
	return result
}

// within gives do the time limit, the private folder and the masked log.
func (s *spec) within(ctx context.Context, do func(context.Context) error) *tasks.Error {
	ctx, cancel := s.limited(s.owner().Context(ctx))
	defer cancel()
	if err := os.MkdirAll(s.TempDir, 0o700); err != nil {
		return failure(ctx, err)
	}
	defer os.RemoveAll(s.TempDir)
	s.Secrets = slices.Concat(s.Secrets, secret.In(s.Env), []string{s.Token})
	log := secret.NewWriter(s.Log, s.Secrets)
	s.Log = log
	failed := failure(ctx, do(ctx))
	_ = log.Flush() // the log's owner learns of a failure when it closes the log
	if failed != nil {
		failed.Message = secret.Mask(failed.Message, s.Secrets)
	}
	return failed
}

// limit is a context that ends as at a deadline, once the attempt has had its time. Waiting for a person does not count.
type limit struct{ context.Context }

func (l limit) Err() error {
	if e, _ := errors.AsType[*tasks.Error](context.Cause(l.Context)); e != nil && e.Kind == tasks.KindTimeout {
		return context.DeadlineExceeded
	}
	return l.Context.Err()
}

func (s *spec) limited(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	began, timeout, ledger := time.Now(), s.Timeout, s.Ledger
	var clock sync.WaitGroup
	clock.Go(func() {
		for left := timeout; left > 0; left = timeout + ledger.waited(ctx, time.Since(began)) - time.Since(began) {
			if !wait(ctx, max(left, min(timeout, time.Second))) {
				return
			}
		}
		cancel(TimedOut(timeout))
	})
	return limit{ctx}, func() { cancel(nil); clock.Wait() }
}

// wait reports whether the time passed before ctx ended. If it wakes late, the daemon was frozen while
// the work went on, so it leaves a moment in which to learn what the work has done meanwhile.
func wait(ctx context.Context, d time.Duration) bool {
	for due := time.Now().Add(d); ; due = time.Now().Add(time.Second) {
		select {
		case <-time.After(time.Until(due)):
		case <-ctx.Done():
			return false
		}
		if time.Since(due) < 250*time.Millisecond {
			return true
		}
	}
}

// TimedOut returns the error of an attempt that ran for all of its time.
func TimedOut(limit time.Duration) *tasks.Error {
	return &tasks.Error{Kind: tasks.KindTimeout, Message: fmt.Sprintf("it ran past its time limit of %s; give it a longer timeout", limit)}
}

// work runs the command or the agent.
func (s spec) work(ctx context.Context, result *Result) (err error) {
	switch {
	case s.Answer != nil:
		result.Output, result.Usage.Unknown = s.Answer, true
		return s.checkFields(s.Answer)
	case s.Agent != nil:
		err = s.runAgent(ctx, result)
	default:
		result.Output, err = s.runCommand(ctx)
	}
	if ctx.Err() == nil && result.Output != nil {
		var dataErr error
		result.Output.Data, dataErr = s.readData(result.Output.Text)
		err = cmp.Or(err, dataErr, s.checkFields(result.Output))
	}
	return err
}

func (s spec) checkFields(output *tasks.Output) error {
	if len(s.Required) == 0 {
		return nil
	}
	var data map[string]json.RawMessage
	_ = json.Unmarshal(output.Data, &data) // with no data, all are missing
	missing := slices.DeleteFunc(slices.Clone(s.Required), func(field string) bool { return data[field] != nil })
	if len(missing) == 0 {
		return nil
	}
	return &tasks.Error{Kind: tasks.KindVerify, Message: "its output lacks " + strings.Join(missing, ", ") +
		"; it must write one JSON object with those fields to the file $CLAUDE_FLOW_OUTPUT, or give that as its whole answer"}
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

func (s spec) owner() proc.Owner { return proc.NewOwner(s.TempDir) }

func (s spec) outputFile() string { return filepath.Join(s.TempDir, "output.json") }

func (s spec) env(variables map[string]string) []string {
	return append(proc.With(s.Env, variables, map[string]string{
		"CLAUDE_FLOW_URL":      s.URL,
		"CLAUDE_FLOW_TOKEN":    s.Token,
		"CLAUDE_FLOW_TASK_ID":  s.Task.ID,
		"CLAUDE_FLOW_AGENT_ID": s.Task.AssignedAgent,
		"CLAUDE_FLOW_OUTPUT":   s.outputFile(),
	}), s.owner().Env())
}

// readData returns the JSON object that the task wrote to its output file, or else gave as its answer.
func (s spec) readData(answer string) (json.RawMessage, error) {
	data, err := document.ReadText(s.outputFile())
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && len(data) == 0:
		return Data(answer), nil
	case err != nil:
		return nil, err
	case len(data) > maxOutput || !isObject(string(data)):
		return nil, fmt.Errorf("$CLAUDE_FLOW_OUTPUT must hold one JSON object of at most 1 MiB, but has %d bytes that begin %q",
			len(data), text.Line(string(data), 60))
	}
	return data, nil
}

// Data returns an answer that is a JSON object, and nil for any other.
func Data(answer string) json.RawMessage {
	if !isObject(answer) {
		return nil
	}
	return json.RawMessage(answer)
}

// isObject also bounds the depth, so that the object can travel inside a message.
func isObject(s string) bool {
	return strings.HasPrefix(strings.TrimSpace(s), "{") && json.Valid([]byte(s)) && schema.Depth([]byte(s)) <= schema.MaxDepth
}
