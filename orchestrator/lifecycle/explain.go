package lifecycle

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/roster"
	"github.com/claudeflow/claude-flow/agents/runtimes"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Texts of waitingOn that the command line recognises.
const (
	// InTurn is the text for a task that nothing holds up.
	InTurn = "it starts as soon as the tasks ahead of it have started"
	// KeepsTrying ends the text for a merge that is blocked.
	KeepsTrying = "; the daemon keeps trying, and uses no attempt"
	// AwaitsForge begins the text for a task whose pull request is open.
	AwaitsForge = "its pull request is open: "
)

// Describe returns a task as callers see it. WaitingOn is worked out here, since it changes without the task changing.
func (l *Rules) Describe(tx *store.Tx, row *taskdb.Row) (task tasks.Task, err error) {
	task = row.Task
	task.Revision = row.CurrentRevision()
	task.Title, task.Held = row.MaskedLabel(), row.WaitsFor()
	if task.Duration, _, err = taskdb.TimeWorked(tx, row); err != nil {
		return task, err
	}
	if c := row.Changes; c != nil && len(c.Files) > 0 && !c.Merged && row.ParentID == "" {
		task.CommitMessage = l.commitMessage(row)
	}
	switch held := l.settings.Get().Held; {
	case held != nil && !row.Status.Ended() && (row.Status != tasks.Running || !l.topology.Distributed()):
		task.WaitingOn = held.Error()
	case row.Status == tasks.Pending:
		if task.WaitingOn, err = explainPending(tx, row); err == nil && task.Held == nil && row.ReadyAt.IsZero() {
			task.Held, err = heldAhead(tx, row)
		}
	case row.Status == tasks.Queued:
		task.WaitingOn, err = l.explainQueued(tx, row)
	case row.Status == tasks.Running && l.topology.Distributed() && row.Git.Blocked == "" && !row.Git.Pull.Awaited:
		if task.WaitingOn, err = l.explainRemote(tx, row); task.WaitingOn == "" && err == nil {
			task.WaitingOn, err = explainDelivery(tx, row)
		}
	default:
		task.WaitingOn, err = explainDelivery(tx, row)
	}
	return task, err
}

func explainDelivery(tx *store.Tx, row *taskdb.Row) (string, error) {
	switch g := row.Git; {
	case g.Blocked != "":
		return g.Blocked + KeepsTrying, nil
	case g.Pull.Awaited && row.PullRequest.URL != "":
		return DescribeAwaited(row), nil
	case g.Pull.Awaited:
		return "its pull request is being opened", nil
	case g.MergeAt.IsZero():
		return "", nil
	case g.PR:
		return "its work is being checked with " + g.Base + " and pushed for a pull request, in its turn", nil
	case !g.Merge:
		return "its branch is being pushed to " + g.Remote, nil
	}
	resolving, err := taskdb.ResolvingRows(tx)
	if ahead := row.WaitsBehind(resolving); ahead != nil {
		return fmt.Sprintf("it lands after %s, which changes the same files and is being brought up to date with %s", ahead.Named(), row.Git.Base), nil
	}
	return "its work is being merged into " + row.Git.Base + " and checked there, in its turn", err
}

// explainRemote says what holds up a running task whose work is, or will be, another machine's.
func (l *Rules) explainRemote(tx *store.Tx, row *taskdb.Row) (string, error) {
	load, err := l.ReadLoad(tx)
	if err != nil {
		return "", err
	}
	lease := load.Leases[row.ID]
	if lease != nil && lease.Leader != "" {
		lease = load.Leases[taskdb.TaskOfLease(lease.Leader)]
	}
	switch {
	case lease == nil:
		return load.RouteMerge(row).Hold.Reason, nil
	case !lease.HeldByDaemon():
	case lease.Queue != "" && load.FleetHold.Reason != "":
		return load.FleetHold.Reason, nil
	case lease.Queue != "" && lease.Worker == "":
		return "it has been sent to the workers, and none has taken it yet", nil
	case cluster.Find(load.Nodes, cmp.Or(lease.Worker, lease.Node)) == nil:
		return "the machine that has it has not been heard from; it runs again unless that is back soon", nil
	}
	return "", nil
}

func explainPending(tx *store.Tx, row *taskdb.Row) (string, error) {
	switch delayed := !row.ReadyAt.IsZero(); {
	case row.WaitsFor() != nil:
		return describeHeld(row.WaitsFor()), nil
	case row.AwaitsTries() && row.Tries[0].TaskID != "":
		return explainTries(tx, row)
	case delayed && row.Error == nil:
		return cmp.Or(row.Message, InTurn), nil
	case delayed && row.Error.Kind == tasks.KindInterrupted:
		return fmt.Sprintf("attempt %d was interrupted; it goes on when a daemon can start the next", len(row.Attempts)), nil
	case delayed:
		return fmt.Sprintf("attempt %d did not succeed; the next can start at %s", len(row.Attempts), row.ReadyAt.Format(time.RFC3339)), nil
	case row.NeedsApproval && row.Message != "":
		return row.Message, nil
	}
	dependency, err := taskdb.UnsettledDependency(tx, row.ID)
	switch {
	case dependency == nil:
		return "", err
	case row.Judging.Behind:
		return fmt.Sprintf("its work is done, and builds on that of %s, which must be accepted first", dependency.Named()), nil
	case dependency.WaitsFor() != nil:
		return fmt.Sprintf("it depends on %s, and %s", dependency.Named(), strings.Replace(describeHeld(dependency.WaitsFor()), "it", "that", 1)), nil
	}
	return fmt.Sprintf("it depends on %s, which is %s; it is queued once its dependencies complete", dependency.Named(), dependency.Status), nil
}

func (l *Rules) explainQueued(tx *store.Tx, row *taskdb.Row) (string, error) {
	lane := row.QueueLane()
	if reason, err := l.WhyStuck(tx, lane); reason != "" || err != nil {
		return reason, err
	}
	load, err := l.ReadLoad(tx)
	if err != nil {
		return "", err
	}
	if load.RunIsFull(lane) {
		return fmt.Sprintf("its run may have %d steps running (maxConcurrency); it starts when one of them ends", lane.MaxConcurrency), nil
	}
	if hold := load.Route(row.ParentID, "").Hold; hold.Reason != "" {
		return hold.Reason, nil
	}
	if !lane.Command {
		found, err := load.Agents(tx, row.ID, lane)
		if err != nil {
			return "", err
		}
		if found.AnyEligible && len(found.Free) == 0 && (found.Hold.Reason != "" || !load.Full()) {
			return cmp.Or(found.Hold.Reason, "every agent that could take it is at its own or its runtime's limit; it starts when one of their tasks ends"), nil
		}
	}
	if load.Full() {
		return fmt.Sprintf("all %d places for attempts are in use; it starts when one is free, or orchestrator.maxConcurrentAgents is raised", load.Total), nil
	}
	return InTurn, nil
}

// WhyStuck says why the tasks in a lane cannot run until someone outside the daemon acts, or returns "".
func (l *Rules) WhyStuck(tx *store.Tx, lane taskdb.Lane) (string, error) {
	if lane.Command {
		return "", nil
	}
	eligible, err := roster.Eligible(tx, lane, l.DefaultRuntime)
	switch {
	case err != nil || slices.ContainsFunc(eligible, runByDaemon):
		return "", err
	case len(eligible) == 0 && lane.AgentID != "":
		return "its agent " + lane.AgentID + " is terminated; give it to another with tasks/assign", nil
	case len(eligible) > 0 || lane.Runtime == agents.External:
		return "only an external agent could take it, and none has claimed it yet; call tasks/claim, or give it to another with tasks/assign", nil
	}
	runtime := cmp.Or(lane.Runtime, l.DefaultRuntime(tx))
	if runtime == agents.External && l.topology.Fleet != nil {
		return "no worker has an agent CLI; start `claude-flow worker` on a machine that has one, or set orchestrator.defaultRuntime", nil
	} else if runtime == agents.External {
		return runtimes.NoCLIMessage(l.runtimes.Names()), nil
	}
	if missing := l.checkInstalled(tx, runtime); missing != nil {
		return missing.Error(), nil
	}
	return "", nil // the dispatcher will make an agent for it
}
