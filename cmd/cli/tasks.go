package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

var (
	unfinishedStatuses = []tasks.Status{tasks.Running, tasks.Queued, tasks.Pending}
	finishedStatuses   = []tasks.Status{tasks.Failed, tasks.Cancelled, tasks.Completed}
)

func (a *app) tasks() *cobra.Command {
	return group("tasks", "Create, follow, review and merge tasks",
		a.listTasks(), a.createTask(), a.importTasks(), a.listWatches(), a.unwatchLabel(), a.showTask(), a.taskLogs(), a.taskDiff(), a.waitForTask(), a.answerTask(), a.tellTask(),
		a.mergeTask(), a.revertTask(), a.retryTask(), a.recheckTask(), a.allowTask(), a.cancelTask(),
		a.assignTask(), a.openTask(), a.claimTask(), a.reportProgress(), a.completeTask(), a.askQuestion(), a.giveUp())
}

type taskResult struct {
	Task tasks.Task `json:"task"`
}

func taskOf(out taskResult) any { return out.Task }

func printTaskLine(out taskResult) {
	t := out.Task
	say("%s %s: %s", shortID(t.ID), statusCell(statusText(t)), t.Label())
	noteIfBlocked(t)
}

func noteIfBlocked(t tasks.Task) {
	if isBlocked(t) {
		note("Waiting: %s", t.WaitingOn)
	}
}

func (a *app) listTasks() *cobra.Command {
	var in taskdb.Filter
	return methodCommand[taskdb.Filter, tools.TaskList]{
		use: "list", aliases: []string{"ls"}, short: "List tasks, the newest first", method: "tasks/list", args: cobra.NoArgs,
		example: "  claude-flow tasks list --status failed", input: &in,
		jsonValue: func(out tools.TaskList) any { return out.Tasks },
		print: func(out tools.TaskList) {
			t := taskTable(out.Tasks)
			if in == (taskdb.Filter{}) {
				t.list("There is no task yet. Try: claude-flow run \"fix the failing test\"")
			} else {
				t.list("No task fits.")
			}
			noteRemaining(in.Page, out.Count, out.Total)
		},
	}.build(a)
}

// taskTable has a last column for the evidence, if any task has some.
func taskTable(list []tasks.Task) *table {
	t := newTable("ID", "STATUS", "NAME", "RESULT", "TIME", "COST", "CREATED")
	hasEvidence := slices.ContainsFunc(list, func(task tasks.Task) bool { return task.Evidence != nil })
	if hasEvidence {
		t.header = append(t.header, "EVIDENCE")
	}
	for _, task := range list {
		_, result, _ := strings.Cut(statusText(task), ", ")
		switch c := task.Changes; {
		case c != nil && c.Landed != nil && c.Landed.RevertedBy != "":
			result += ", reverted"
		case c != nil && c.Merged:
			result += ", merged"
		case task.PullRequest != nil && task.PullRequest.Number != 0:
			result += fmt.Sprintf(", pull request %d %s", task.PullRequest.Number, task.PullRequest.State)
		}
		result = strings.TrimPrefix(result, ", ")
		row := []any{shortID(task.ID), statusCell(task.Status), task.Label(), cmp.Or(result, "-"), runTime(task), formatCost(totalUsage(task)), relativeTime(task.CreatedAt)}
		if hasEvidence {
			row = append(row, cmp.Or(cmp.Or(task.Evidence, &tasks.Evidence{}).Summary, "-"))
		}
		t.add(row...)
	}
	return t
}

func (a *app) createTask() *cobra.Command {
	var noVerify bool
	var tries string
	command := methodCommand[tasks.Spec, taskResult]{
		use: `create ["DESCRIPTION" | @FILE | -]`, short: "Queue a task for an agent, or a command, and print its id", method: "tasks/create", args: cobra.MaximumNArgs(1),
		example: `  claude-flow tasks create "log each request" --verify "go test ./..." --priority 8
  claude-flow tasks create --command "make release" --dependencies 7QK2MD --approval`,
		input: &tasks.Spec{Type: "implement"}, positional: []string{"description", "tries"}, jsonValue: taskOf,
		parseArgs: func(in *tasks.Spec, args []string) (err error) {
			if in.Description, err = readText(args); err == nil && strings.TrimSpace(in.Description+in.Command) == "" {
				return errors.New("say what to do, in quotes, or give a --command")
			}
			in.Description = cmp.Or(in.Description, in.Command)
			if err != nil {
				return err
			}
			if in.Tries, err = parseTries(tries); err != nil {
				return err
			}
			return applyNoVerify(&in.Verify, noVerify)
		},
		fill: func(ctx context.Context, in *tasks.Spec) (err error) {
			if in.Directory == "" {
				in.Directory, err = a.typedIn(ctx)
			}
			return err
		},
		print: func(out taskResult) {
			say("%s", out.Task.ID)
			noteIfBlocked(out.Task)
			note("To follow %q: %s", out.Task.Title, followCommand(out.Task.ID))
		},
	}.build(a)
	addNoVerifyFlag(command, &noVerify)
	command.Flags().StringVar(&tries, "tries", "", triesHelp)
	return command
}

func followCommand(taskID string) string { return "claude-flow tasks logs -f " + store.ShortID(taskID) }

func (a *app) retryTask() *cobra.Command {
	return methodCommand[tools.TaskRetry, taskResult]{
		use: "retry ID", short: "Run a task again, or send its unmerged work back with feedback", method: "tasks/retry", complete: byPosition(a.endedOrHeldTaskIDs()),
		example: `  claude-flow tasks retry 7QK2MD --feedback "leave the tests as they are"`, positional: []string{"taskId"}, jsonValue: taskOf,
		print: func(out taskResult) {
			printTaskLine(out)
			note("To follow it: %s", followCommand(out.Task.ID))
		},
	}.build(a)
}

func (a *app) allowTask() *cobra.Command {
	return methodCommand[tools.TaskRef, taskResult]{
		use: "allow ID", short: "Say that what a task's work was rejected for is no secret, and retry it", method: "tasks/allow", complete: byPosition(a.taskIDs()),
		example: "  claude-flow tasks allow 7QK2MD", positional: []string{"taskId"}, jsonValue: taskOf, print: printTaskLine,
	}.build(a)
}

func (a *app) cancelTask() *cobra.Command {
	return methodCommand[tools.CancelInput, tools.CancelResult]{
		use: "cancel ID", aliases: []string{"dismiss"}, short: "Stop a task, or dismiss one that has ended from what needs you", method: "tasks/cancel",
		example: "  claude-flow tasks cancel 7QK2MD", positional: []string{"taskId"}, complete: byPosition(a.taskIDs()),
		print: func(out tools.CancelResult) {
			say("%s %s: %s (%s)", shortID(out.TaskID), statusCell(out.Status), out.Reason, oneLine(out.Title))
		},
	}.build(a)
}

func (a *app) assignTask() *cobra.Command {
	var in tools.AssignInput
	return methodCommand[tools.AssignInput, tools.AssignResult]{
		use: "assign ID AGENT", short: "Give a task that is not running to one agent", method: "tasks/assign",
		example: "  claude-flow tasks assign 7QK2MD reviewer", positional: []string{"taskId", "agentId"}, input: &in,
		complete: byPosition(a.taskIDs(tasks.Queued, tasks.Pending, tasks.Failed), a.agentNames()),
		print: func(out tools.AssignResult) {
			say("%s %s: assigned to %s (%s)", shortID(out.TaskID), statusCell(out.Status), in.AgentID, oneLine(out.Title))
			if out.Status.Ended() {
				note("To run it: claude-flow tasks retry %s", store.ShortID(out.TaskID))
			}
		},
	}.build(a)
}

func listTasks(ctx context.Context, source caller, filter taskdb.Filter) ([]tasks.Task, error) {
	var list tools.TaskList
	err := source.Call(ctx, "tasks/list", filter, &list)
	return list.Tasks, err
}

func getTask(ctx context.Context, source caller, id string) (tasks.Task, error) {
	var out taskResult
	err := source.Call(ctx, "tasks/status", tools.TaskRef{TaskID: id}, &out)
	return out.Task, err
}
