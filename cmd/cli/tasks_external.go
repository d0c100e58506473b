package cli

import (
	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
)

// These commands let a script be an external agent.

func (a *app) claimTask() *cobra.Command {
	return verb[tools.Claim, tools.Claimed]{
		use: "claim AGENT", short: "Take the next task as an external agent", method: "tasks/claim", args: cobra.ExactArgs(1), complete: at(a.agentNames()),
		example: "  claude-flow tasks claim worker --wait 30s --json", positional: []string{"agentId"},
		take: func(in *tools.Claim, args []string) error { in.AgentID = args[0]; return nil },
		show: func(_ tools.Claim, out tools.Claimed) {
			if out.Task == nil {
				note("There is no task for it.")
				return
			}
			fact("Task", out.Task.ID)
			fact("Token", out.LeaseToken)
			fact("Lapses", when(out.LeaseExpiresAt))
			passage("Description", out.Task.Description)
			passage("Feedback", out.Feedback)
		},
	}.command(a)
}

func (a *app) reportProgress() *cobra.Command {
	return verb[tools.Report, aboutTask]{
		use: "progress ID", short: "Say how a claimed task is going, which renews its lease", method: "tasks/progress", args: cobra.ExactArgs(1), complete: at(a.taskIDs(tasks.Running)),
		example: `  claude-flow tasks progress 7QK2MD --lease-token "$token" --progress 0.5`, positional: []string{"taskId"}, data: theTask,
		take: func(in *tools.Report, args []string) error { in.TaskID = args[0]; return nil },
		show: func(_ tools.Report, out aboutTask) { printStanding(out.Task) },
	}.command(a)
}

func (a *app) completeTask() *cobra.Command {
	return verb[tools.Completion, aboutTask]{
		use: "complete ID", short: "Report a claimed task's result, for the daemon to check", method: "tasks/complete", args: cobra.ExactArgs(1), complete: at(a.taskIDs(tasks.Running)),
		example: `  claude-flow tasks complete 7QK2MD --lease-token "$token" --text "renamed it in 3 files"`, positional: []string{"taskId"}, data: theTask,
		take: func(in *tools.Completion, args []string) error { in.TaskID = args[0]; return nil },
		show: func(_ tools.Completion, out aboutTask) { printStanding(out.Task) },
	}.command(a)
}
