package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

func (a *app) mergeTask() *cobra.Command {
	var message string
	var detach bool
	command := &cobra.Command{
		Use: "merge ID", Short: "Land a task's work on the branch that it started from",
		Long: `Land a task's work on the branch that it started from, if its checks pass on the two together.
The exit status is 0 once it has landed. If your own edits block the merge, it is 1, and the daemon keeps trying.
It is 3 if the work needs you first, if its agent had to change it, and once a pull request is open.`,
		Example: "  claude-flow tasks merge 7QK2MD\n  claude-flow tasks merge 7QK2MD --pr", Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.taskIDs(tasks.Completed)),
		RunE: func(command *cobra.Command, args []string) error {
			var out taskResult
			ctx := command.Context()
			if err := a.call(ctx, true, "tasks/merge", tools.MergeInput{TaskRef: tools.TaskRef{TaskID: args[0]}, PR: givenPR(command), Message: message}, &out); err != nil {
				return err
			}
			t, err := a.followDelivery(ctx, out, detach)
			if err == nil && !detach && (t.Changes == nil || !t.Changes.Merged) { // it has come back for another review
				return errHeld
			}
			return err
		},
	}
	addPRFlag(command)
	command.Flags().StringVarP(&message, "message", "m", "", "the commit's message, in place of the one that tasks show has")
	command.Flags().BoolVar(&detach, "detach", false, "queue the merge, and do not wait for it")
	return command
}

func (a *app) recheckTask() *cobra.Command {
	var detach bool
	command := &cobra.Command{
		Use: "recheck ID", Short: "Run the checks on a task's work again, with no agent",
		Long: `Run the checks on a task's work again, with no agent, and sum the task up.
It is for work that needs you, has failed or is not merged, as after you have mended the base or the checks.
The exit status is 0 if the task completes, 1 if it fails, and 3 if it needs you.`,
		Example: "  claude-flow tasks recheck 7QK2MD", Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.endedOrHeldTaskIDs()),
		RunE: func(command *cobra.Command, args []string) error {
			var out taskResult
			err := a.call(command.Context(), true, "tasks/recheck", tools.TaskRef{TaskID: args[0]}, &out)
			if err == nil {
				_, err = a.followDelivery(command.Context(), out, detach)
			}
			return err
		},
	}
	command.Flags().BoolVar(&detach, "detach", false, "queue the checks, and do not wait for them")
	return command
}

func (a *app) revertTask() *cobra.Command {
	var in tools.RevertInput
	var detach, noVerify bool
	command := &cobra.Command{
		Use: "revert ID", Short: "Undo a task's landed work with a new commit, which is checked like any other",
		Long: `Undo a task's landed work with a new commit. That is a task too, with no agent, and it lands as the other did.
Later tasks that built on the work are named, and left as they are. The exit status is as for tasks merge.`,
		Example: "  claude-flow tasks revert 7QK2MD", Args: cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.taskIDs(tasks.Completed)),
		RunE: func(command *cobra.Command, args []string) error {
			in.TaskID = args[0]
			if err := applyNoVerify(&in.Verify, noVerify); err != nil {
				return usageError{err}
			}
			var out tools.RevertResult
			if err := a.call(command.Context(), true, "tasks/revert", in, &out); err != nil {
				return err
			}
			warn(out.Warnings...)
			for _, later := range out.BuiltOn {
				state := string(later.Status)
				if later.Merged {
					state = "landed"
				}
				warn(oneLine(later.Name) + " (" + store.ShortID(later.TaskID) + ", " + state + ") built on that work, and is left as it is")
			}
			_, err := a.followDelivery(command.Context(), taskResult{out.Task}, detach)
			return err
		},
	}
	command.Flags().StringArrayVar(&in.Verify, "verify", nil, "a command that must pass without the work (repeatable; default: the project's checks, or else the task's)")
	command.Flags().StringVarP(&in.Message, "message", "m", "", "the commit's message, in place of git's usual one")
	command.Flags().BoolVar(&noVerify, "no-verify", false, "run no checks, as when the work mended a test that will fail again")
	command.Flags().BoolVar(&detach, "detach", false, "queue the revert, and do not wait for it")
	return command
}

// followDelivery waits, unless detached, until a task whose work is finished has ended or cannot go on by itself. It returns the task as it last saw it.
func (a *app) followDelivery(ctx context.Context, out taskResult, detach bool) (last tasks.Task, err error) {
	switch {
	case detach && a.json:
		return out.Task, printJSON(out.Task)
	case detach:
		printTaskLine(out)
		return out.Task, nil
	}
	err = a.waitAndSummarize(ctx, out.Task.ID, func(t tasks.Task) bool {
		last = t
		return t.Status.Ended() || strings.HasSuffix(t.WaitingOn, lifecycle.KeepsTrying) || needsForge(t)
	})
	return last, err
}

// needsForge reports whether a task waits for its pull request to be merged, or for the user to ask for one.
func needsForge(t tasks.Task) bool {
	return strings.HasPrefix(t.WaitingOn, lifecycle.AwaitsForge) || strings.Contains(t.WaitingOn, deliver.UsePullRequest)
}
