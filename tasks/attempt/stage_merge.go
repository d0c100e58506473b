package attempt

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/checkout"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

// member is one task of a batch. Its own Attempt runs no stage: it has the task's secrets and log, and gathers its outcome.
type member struct {
	*Attempt
	change *deliver.Change
}

// merge runs the phase Merge, for the task and for the others of its batch.
func (a *Attempt) merge(ctx context.Context) Outcome {
	members, closeLogs := a.members(ctx)
	defer closeLogs()
	queue := a.fork(a.log)
	queue.Folder, queue.Task.Verify = a.Folder+".queue", nil
	queue.folder = a.runner.Folder(queue.Folder)
	queue.tempDir = queue.folder
	failure := queue.run(ctx, []Stage{limitsStage, sandboxStage, trustStage, mergeStage(members)}).Error

	outcome := members[0].finish(ctx, failure)
	outcome.Batch = map[string]Outcome{}
	for _, m := range members[1:] {
		outcome.Batch[m.Task.ID] = m.finish(ctx, failure)
	}
	return outcome
}

// members returns the batch, this task first. Between machines only that has a log, which then takes what the others print too.
func (a *Attempt) members(ctx context.Context) (members []*member, closeLogs func()) {
	var logs []io.Closer
	attempts := []*Attempt{a}
	for _, request := range a.Batch {
		log := a.log
		if !a.Distributed {
			own := a.runner.Logs.Writer(request.Task.ID, request.Number)
			log, logs = own, append(logs, own)
		}
		other := a.runner.newAttempt(&request, a.host, log)
		a.runner.findSecrets(ctx, other)
		attempts = append(attempts, other)
	}
	for _, one := range attempts {
		m := &member{Attempt: one}
		task := deliver.Masked(one.Task, one.secrets)
		m.change = &deliver.Change{
			Branch: one.Branch, Changes: *task.Changes, Message: deliver.Message(one.Message, task, one.Author),
			Offered: one.Offered, Passed: one.Passed, Unlanded: one.Unlanded, Twin: one.Twin, Boxes: one.Boxes, Reverts: task.Reverts != "",
			RunHook: m.runHook, Log: warningLog{one},
		}
		one.maskedLog = one.secrets.Writer(one.log)
		one.transcript, one.log = one.log, one.maskedLog
		members = append(members, m)
	}
	return members, func() {
		for _, m := range members {
			_ = m.maskedLog.Flush() // a log that is cut short fails no merge
		}
		for _, log := range logs {
			_ = log.Close()
		}
	}
}

// fork returns a new Attempt at the same request, which has run no stage yet.
func (a *Attempt) fork(log io.Writer) *Attempt {
	forked := a.runner.newAttempt(&a.Request, a.host, log)
	forked.secrets = a.secrets
	return forked
}

// mergeStage lands the members' branches on their base, if all together pass the gates.
func mergeStage(members []*member) Stage {
	return func(ctx context.Context, queue *Attempt, _ func(context.Context) error) error {
		defer queue.waitedForTurn.start()() // checks and hooks run under the time limit of their own task, and git has its own
		batch := deliver.Batch{Style: queue.Style, Pull: queue.Pull}
		for _, m := range members {
			batch.Changes = append(batch.Changes, m.change)
		}
		of := func(changes []*deliver.Change) []*member {
			return slices.DeleteFunc(slices.Clone(members), func(m *member) bool { return !slices.Contains(changes, m.change) })
		}
		batch.Judge = func(ctx context.Context, tree *checkout.Tree, changes []*deliver.Change) error {
			chain := of(changes)
			if len(chain) > 1 {
				return judgeTogether(ctx, tree, chain)
			}
			return chain[0].judgeAlone(ctx, tree)
		}
		batch.Offer = func(ctx context.Context, changes []*deliver.Change) error {
			offers := map[string]checkout.MergeCandidate{}
			for _, m := range of(changes) {
				offers[m.Task.ID] = m.change.Candidate
			}
			return retry(ctx, func(ctx context.Context) error { return queue.host.Offer(ctx, offers) })
		}
		batch.Run(ctx)
		return nil
	}
}

// inStages runs do in a new attempt at the member's request, with its time limit and sandbox, and keeps that attempt's warnings.
func (m *member) inStages(ctx context.Context, do func(context.Context, *Attempt) error) Outcome {
	a := m.fork(m.transcript)
	outcome := a.run(ctx, []Stage{limitsStage, sandboxStage, trustStage, func(ctx context.Context, a *Attempt, _ func(context.Context) error) error { return do(ctx, a) }})
	for _, warning := range outcome.Warnings {
		warningLog{m.Attempt}.Warn(warning)
	}
	return *outcome
}

// runHook is a checkout.HookRunner. Whatever goes wrong in it, the work waits.
func (m *member) runHook(ctx context.Context, tree *checkout.Tree, base string, run checkout.RunHook) error {
	outcome := m.inStages(ctx, func(ctx context.Context, a *Attempt) error { return a.runHook(ctx, tree, base, run) })
	if outcome.Error != nil && outcome.Error.Kind == tasks.KindTimeout {
		return fmt.Errorf("a git hook ran past the task's time limit of %s", m.Timeout)
	} else if outcome.Error != nil {
		return errors.New(outcome.Error.Message)
	}
	return nil
}

func (a *Attempt) runHook(ctx context.Context, tree *checkout.Tree, base string, run checkout.RunHook) error {
	ctx = a.enter(ctx, &worktree{Tree: tree, base: base})
	err := a.setUp(ctx)
	var env []string
	if err == nil {
		env, err = a.hookEnv()
	}
	if err == nil { // alone, since a hook's tests may listen on any port
		_, err = a.takingPlaces(ctx, allPlaces, func() (proc.Result, error) { return proc.Result{}, run(ctx, env, a.log) })
	}
	return a.explainRefusal(err)
}

// finish returns the member's outcome. failure is why the batch as a whole ended early, or nil.
func (m *member) finish(ctx context.Context, failure *tasks.Error) Outcome {
	c, outcome := m.change, m.outcome
	outcome.Passed = c.Passed
	if c.Result == deliver.Landed || c.Result == deliver.Pushed { // even if ctx ended straight afterwards
		outcome.Kind, outcome.Error, outcome.Passed = Succeeded, nil, c.Candidate
		if c.Result == deliver.Landed {
			outcome.Changes, outcome.Included = &c.Changes, c.Included
		}
		return outcome
	}
	outcome.Error = cmp.Or(classify(ctx, c.Err), failure)
	outcome.Error = &tasks.Error{Kind: outcome.Error.Kind, Message: text.Head(m.secrets.Mask(outcome.Error.Message), maxErrorLength)}
	if c.Result != deliver.Rejected && c.Result != deliver.LostRace && c.Result != deliver.Blocked { // what the gates found is of a commit that does not count
		outcome.Checks, outcome.Evidence, outcome.Kind = nil, nil, ""
	}
	switch kind := outcome.Error.Kind; {
	case ctx.Err() != nil, c.Result == deliver.Again:
		outcome.Kind = Interrupted
	case c.Result == deliver.Split:
		outcome.Kind = Split
	case c.Result == deliver.Alone:
		outcome.Kind = Alone
	case c.Result == deliver.Overtaken:
		outcome.Kind, outcome.PullHead = Unjudged, m.Pull.Head
	case c.Result != deliver.Blocked && (outcome.Kind == Held || outcome.Kind == Unjudged):
	case c.Result == deliver.Blocked, c.Result == deliver.Pending, kind == tasks.KindRuntime:
		doing := "merge into " + m.Branch.Base.Name
		if m.Pull != nil {
			doing = "push it for a pull request"
		}
		outcome.Kind, outcome.Error.Message = Blocked, "cannot "+doing+": "+outcome.Error.Message
	case c.Result == deliver.LostRace:
		outcome.Kind = LostRace
	default:
		outcome.Kind = Failed
	}
	return outcome
}
