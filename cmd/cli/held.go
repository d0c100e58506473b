package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

// errHeld sets the exit status to 3: work waits for a person, and the command has printed what is needed.
var errHeld = errors.New("the work waits for a person")

// heldWork prints what the daemon saw before what the agent said.
func (p indented) heldWork(work inbox.HeldWork) {
	if !slices.ContainsFunc(work.Evidence.Findings, func(f tasks.Finding) bool { return f.Message == work.Reason }) {
		p.line("%s", oneLine(work.Reason))
	}
	p.evidence(work.Evidence)
	if strings.TrimSpace(work.AgentSays) != "" {
		p.line("the agent says:")
		p.deeper().quote(shortAnswer(work.AgentSays))
	}
}

func (p indented) effectOfAccepting(work inbox.HeldWork) {
	if work.ByPullRequest && !work.Evidence.NoChange {
		p.line("If you accept it, it is pushed for a pull request to %s, not verified.", oneLine(work.MergesInto))
	} else if work.MergesInto != "" && !work.Evidence.NoChange {
		p.line("If you accept it, it lands on %s, not verified.", oneLine(work.MergesInto))
	} else {
		p.line("If you accept it, it completes, not verified.")
	}
	if slices.ContainsFunc(work.Evidence.BaseFailures, func(f tasks.BaseFailure) bool { return !f.Accepted && !f.StopsTests }) {
		p.line("So do other tasks, now or later, in which the same tests fail in the same way.")
	}
}

// showHeld prints held work, or a question, under its task's name.
func showHeld(ctx context.Context, source caller, file *os.File, held tasks.Held) error {
	if held.Question != nil {
		showQuestion(ctx, source, file, held)
		return nil
	}
	approval, err := getApproval(ctx, source, held.ApprovalID)
	if err != nil {
		return err
	}
	var work inbox.HeldWork
	if err := json.Unmarshal(approval.Arguments, &work); err != nil {
		return fmt.Errorf("cannot read the approval %s: %w", approval.ID, err)
	}
	printLine(file, "\n%s (%s) %s", bold.of(oneLine(work.Name)), store.ShortID(held.TaskID), yellow.of("needs you"))
	out := indented{file, "  "}
	out.heldWork(work)
	out.effectOfAccepting(work)
	return nil
}

// reportHeld prints each piece of held work with the commands that decide it, and returns errHeld. What was shown in a question is not repeated.
func reportHeld(ctx context.Context, source caller, file *os.File, all []tasks.Held, shownApprovalID string) error {
	for _, held := range all {
		if (held.ApprovalID == "" || held.ApprovalID != shownApprovalID) && showHeld(ctx, source, file, held) != nil { // as for a token that may not list approvals
			printLine(file, "\nTask %s needs you: %s", store.ShortID(held.TaskID), oneLine(held.Reason))
		}
		noteHeldCommands(held)
	}
	return errHeld
}

// reportHeldTask is reportHeld for a command that has no client open.
func (a *app) reportHeldTask(ctx context.Context, file *os.File, held tasks.Held) error {
	return reportHeld(ctx, runningDaemon{a}, file, []tasks.Held{held}, "")
}

// runningDaemon calls the daemon, and starts none.
type runningDaemon struct{ app *app }

func (d runningDaemon) Call(ctx context.Context, method string, params, result any) error {
	return d.app.call(ctx, false, method, params, result)
}

// textOutput returns where results for a person go: stdout, unless that has JSON.
func (a *app) textOutput() *os.File {
	if a.json {
		return os.Stderr
	}
	return os.Stdout
}

func noteHeldCommands(held tasks.Held) {
	if held.Question != nil {
		note("\nTo answer: %s", cyan.of(answerCommand(held.TaskID)))
		return
	}
	approval, task := store.ShortID(held.ApprovalID), store.ShortID(held.TaskID)
	note("\nTo accept it: %s", cyan.of("claude-flow approvals allow "+approval))
	note("Or refuse it with `approvals deny %s`, send it back with `tasks retry %s --feedback TEXT`, or check it again with `tasks recheck %s`.", approval, task, task)
}
