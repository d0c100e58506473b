package cli

import (
	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
)

// These commands let a script be an external agent.

func (a *app) claimTask() *cobra.Command {
	return methodCommand[tools.ClaimInput, tools.ClaimResult]{
		use: "claim AGENT", short: "Take the next task as an external agent", method: "tasks/claim", complete: byPosition(a.agentNames()),
		example: "  claude-flow tasks claim worker --wait 30s --json", positional: []string{"agentId"},
		print: func(out tools.ClaimResult) {
			if out.Task == nil {
				note("There is no task for it.")
				return
			}
			printField("Task", out.Task.ID)
			printField("Token", out.LeaseToken)
			printField("Lapses", relativeTime(out.LeaseExpiresAt))
			printBlock("Description", out.Task.Description)
			printBlock("Feedback", out.Feedback)
			printMessages(out.Task.Messages)
		},
	}.build(a)
}

func (a *app) reportProgress() *cobra.Command {
	return methodCommand[tools.ProgressInput, taskResult]{
		use: "progress ID", short: "Say how a claimed task is going, which renews its lease", method: "tasks/progress", complete: byPosition(a.taskIDs(tasks.Running)),
		example: `  claude-flow tasks progress 7QK2MD --lease-token "$token" --progress 0.5`, positional: []string{"taskId"}, jsonValue: taskOf,
		print: printTaskLine,
	}.build(a)
}

func (a *app) completeTask() *cobra.Command {
	return methodCommand[tools.CompleteInput, taskResult]{
		use: "complete ID", short: "Report a claimed task's result, for the daemon to check", method: "tasks/complete", complete: byPosition(a.taskIDs(tasks.Running)),
		example: `  claude-flow tasks complete 7QK2MD --lease-token "$token" --text "renamed it in 3 files"`, positional: []string{"taskId"}, jsonValue: taskOf,
		print: printTaskLine,
	}.build(a)
}
