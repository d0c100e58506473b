package cli

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

var (
	unended = []tasks.Status{tasks.Running, tasks.Queued, tasks.Pending}
	ended   = []tasks.Status{tasks.Failed, tasks.Cancelled, tasks.Completed}
)

func (a *app) tasks() *cobra.Command {
	return group("tasks", "Create, follow, review and merge tasks",
		a.listTasks(), a.createTask(), a.showTask(), a.taskLogs(), a.taskDiff(), a.waitForTask(), a.mergeTask(), a.retryTask(), a.cancelTask(),
		a.assignTask(), a.openTask(), a.claimTask(), a.reportProgress(), a.completeTask())
}

// aboutTask is the result of the methods that return a task.
type aboutTask struct {
	Task tasks.Task `json:"task"`
}

func theTask(out aboutTask) any { return out.Task }

// printStanding says in a line where a task is.
func printStanding(t tasks.Task) {
	say("%s %s: %s", shortID(t.ID), state(verdict(t)), t.Label())
	if heldUp(t) {
		note("Waiting: %s", t.WaitingOn)
	}
}

func (a *app) listTasks() *cobra.Command {
	return verb[taskdb.Filter, tools.TaskList]{
		use: "list", aliases: []string{"ls"}, short: "List tasks, the newest first", method: "tasks/list", args: cobra.NoArgs,
		example: "  claude-flow tasks list --status failed",
		data:    func(out tools.TaskList) any { return out.Tasks },
		show: func(in taskdb.Filter, out tools.TaskList) {
			t := newTable("ID", "STATUS", "NAME", "RESULT", "TIME", "COST", "CREATED")
			for _, task := range out.Tasks {
				_, evidence, _ := strings.Cut(verdict(task), ", ")
				if task.Changes != nil && task.Changes.Merged {
					evidence += ", merged"
				}
				t.add(shortID(task.ID), state(task.Status), task.Label(), cmp.Or(evidence, "-"), took(task), formatCost(spentOn(task)), when(task.CreatedAt))
			}
			if in == (taskdb.Filter{}) {
				t.list("There is no task yet. Try: claude-flow run \"fix the failing test\"")
			} else {
				t.list("No task fits.")
			}
			noteRest(in.Page, out.Count, out.Total)
		},
	}.command(a)
}

func (a *app) createTask() *cobra.Command {
	return verb[tasks.Spec, aboutTask]{
		use: `create ["DESCRIPTION" | @FILE | -]`, short: "Queue a task for an agent, or a command, and print its id", method: "tasks/create", args: cobra.MaximumNArgs(1),
		example: `  claude-flow tasks create "log each request" --verify "go test ./..." --priority 8
  claude-flow tasks create --command "make release" --dependencies 7QK2MD --approval`,
		input: tasks.Spec{Type: "implement"}, positional: []string{"description"}, data: theTask,
		take: func(in *tasks.Spec, args []string) (err error) {
			if in.Description, err = readText(args); err == nil && strings.TrimSpace(in.Description+in.Command) == "" {
				return errors.New("say what to do, in quotes, or give a --command")
			}
			in.Description = cmp.Or(in.Description, in.Command)
			return err
		},
		show: func(_ tasks.Spec, out aboutTask) {
			if say("%s", out.Task.ID); heldUp(out.Task) {
				note("Waiting: %s", out.Task.WaitingOn)
			}
			note("To follow it: %s", following(out.Task.ID))
		},
	}.command(a)
}

func following(taskID string) string { return "claude-flow tasks logs -f " + store.Ending(taskID) }

func (a *app) retryTask() *cobra.Command {
	return verb[tools.TaskRetry, aboutTask]{
		use: "retry ID", short: "Run a task again, or send its unmerged work back with feedback", method: "tasks/retry", args: cobra.ExactArgs(1), complete: at(a.taskIDs(ended...)),
		example: `  claude-flow tasks retry 7QK2MD --feedback "leave the tests as they are"`, positional: []string{"taskId"}, data: theTask,
		take: func(in *tools.TaskRetry, args []string) error { in.TaskID = args[0]; return nil },
		show: func(_ tools.TaskRetry, out aboutTask) {
			printStanding(out.Task)
			note("To follow it: %s", following(out.Task.ID))
		},
	}.command(a)
}

func (a *app) cancelTask() *cobra.Command {
	return verb[tools.Cancellation, tools.Cancelled]{
		use: "cancel ID", aliases: []string{"dismiss"}, short: "Stop a task, or dismiss one that has ended from what needs you", method: "tasks/cancel", args: cobra.ExactArgs(1),
		example: "  claude-flow tasks cancel 7QK2MD", positional: []string{"taskId"}, complete: at(a.taskIDs()),
		take: func(in *tools.Cancellation, args []string) error { in.TaskID = args[0]; return nil },
		show: func(_ tools.Cancellation, out tools.Cancelled) {
			say("%s %s: %s", shortID(out.TaskID), state(out.Status), out.Reason)
		},
	}.command(a)
}

func (a *app) assignTask() *cobra.Command {
	return verb[tools.Assignment, tools.Assigned]{
		use: "assign ID AGENT", short: "Give a task that is not running to one agent", method: "tasks/assign", args: cobra.ExactArgs(2),
		example: "  claude-flow tasks assign 7QK2MD reviewer", positional: []string{"taskId", "agentId"},
		complete: at(a.taskIDs(tasks.Queued, tasks.Pending, tasks.Failed), a.agentNames()),
		take:     func(in *tools.Assignment, args []string) error { in.TaskID, in.AgentID = args[0], args[1]; return nil },
		show: func(in tools.Assignment, out tools.Assigned) {
			if say("%s %s: assigned to %s", shortID(out.TaskID), state(out.Status), in.AgentID); out.Status.Ended() {
				note("To run it: claude-flow tasks retry %s", store.Ending(out.TaskID))
			}
		},
	}.command(a)
}

func listTasks(ctx context.Context, source caller, filter taskdb.Filter) ([]tasks.Task, error) {
	var list tools.TaskList
	err := source.Call(ctx, "tasks/list", filter, &list)
	return list.Tasks, err
}

func getTask(ctx context.Context, source caller, id string) (tasks.Task, error) {
	var out aboutTask
	err := source.Call(ctx, "tasks/status", tools.TaskRef{TaskID: id}, &out)
	return out.Task, err
}
