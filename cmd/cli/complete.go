package cli

import (
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
	"github.com/claudeflow/claude-flow/workflows"
)

// Completion starts no daemon, since that would resume whatever work is queued.

// completeFromState returns a completion that reads the running daemon, or else the saved state.
func (a *app) completeFromState(choices func(ctx context.Context, source caller, typed string) []string) cobra.CompletionFunc {
	return func(command *cobra.Command, _ []string, typed string) (all []string, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(command.Context(), 3*time.Second)
		defer cancel()
		a.warned = true
		_, _ = a.withDaemonOrStore(ctx, func(source caller) error { // with nothing to read, there is nothing to offer
			all = choices(ctx, source, typed)
			return nil
		})
		all = slices.DeleteFunc(all, func(choice string) bool { return !strings.HasPrefix(strings.ToUpper(choice), strings.ToUpper(typed)) })
		return all, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// formatChoice formats a completion and its description. An id is shortened, unless the user has typed its prefix.
func formatChoice(word, typed, about string) string {
	if kind, _, isID := strings.Cut(word, "_"); isID && len(word) == len(store.NewID(kind)) && !strings.Contains(typed, "_") {
		word = store.ShortID(word)
	}
	return text.FirstLine(text.StripControls(word), 200) + "\t" + text.FirstLine(text.StripControls(about), 60)
}

// byPosition uses one completion for each argument, and offers nothing after the last.
func byPosition(positions ...cobra.CompletionFunc) cobra.CompletionFunc {
	return func(command *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) >= len(positions) {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return positions[len(args)](command, args, typed)
	}
}

func completeFlag(command *cobra.Command, name string, complete cobra.CompletionFunc) {
	_ = command.RegisterFlagCompletionFunc(name, complete) // it fails only for a flag that is missing or has one
}

// completeFlags gives every flag that takes an id or a name its completion, in all commands.
func (a *app) completeFlags(command *cobra.Command) {
	for name, complete := range map[string]func() cobra.CompletionFunc{
		"agent": a.agentNames, "agent-id": a.agentNames, "assign-to-agent": a.agentNames, "run-id": a.runIDs,
		"dependencies": func() cobra.CompletionFunc { return a.taskIDs() }, "runtime": a.runtimeNames, "review": a.runtimeNames,
		"service": a.serverIDs, "server": a.serverIDs,
	} {
		if command.Flags().Lookup(name) != nil {
			completeFlag(command, name, complete())
		}
	}
	for _, child := range command.Commands() {
		a.completeFlags(child)
	}
}

// taskIDs offers the newest tasks, of any of the statuses if some are given.
func (a *app) taskIDs(statuses ...tasks.Status) cobra.CompletionFunc {
	if statuses == nil {
		statuses = []tasks.Status{""}
	}
	return a.taskIDsWhere(statuses, func(tasks.Task) bool { return true })
}

// endedOrHeldTaskIDs offers the tasks that can be retried or checked again.
func (a *app) endedOrHeldTaskIDs() cobra.CompletionFunc {
	statuses := append([]tasks.Status{tasks.Pending}, finishedStatuses...)
	return a.taskIDsWhere(statuses, func(t tasks.Task) bool { return t.Status.Ended() || t.Held != nil })
}

func (a *app) taskIDsWhere(statuses []tasks.Status, fits func(tasks.Task) bool) cobra.CompletionFunc {
	return a.completeFromState(func(ctx context.Context, source caller, typed string) (choices []string) {
		for _, status := range statuses {
			list, _ := listTasks(ctx, source, taskdb.Filter{Status: status, Page: store.Page{Limit: 200}})
			for _, t := range list {
				if fits(t) {
					choices = append(choices, formatChoice(t.ID, typed, string(t.Status)+": "+t.Label()))
				}
			}
		}
		return choices
	})
}

func completeFromCall[Result any](a *app, method string, params any, each func(result Result, offer func(word, about string))) cobra.CompletionFunc {
	return a.completeFromState(func(ctx context.Context, source caller, typed string) (choices []string) {
		var result Result
		if source.Call(ctx, method, params, &result) == nil {
			each(result, func(word, about string) { choices = append(choices, formatChoice(word, typed, about)) })
		}
		return choices
	})
}

func (a *app) agentNames() cobra.CompletionFunc {
	return completeFromCall(a, "agents/list", store.Page{Limit: 1000}, func(r tools.AgentList, offer func(word, about string)) {
		for _, agent := range r.Agents {
			offer(agent.Name, agent.Type+" on "+agent.Runtime)
		}
	})
}

func (a *app) runIDs() cobra.CompletionFunc {
	return completeFromCall(a, "workflow/status", nil, func(r struct{ Runs []workflows.Run }, offer func(word, about string)) {
		for _, run := range r.Runs {
			offer(run.ID, string(run.Status)+": "+run.Name)
		}
	})
}

func (a *app) approvalIDs() cobra.CompletionFunc {
	return completeFromCall(a, "approvals/list", inbox.Filter{Status: inbox.Pending}, func(r tools.ApprovalList, offer func(word, about string)) {
		for _, approval := range r.Approvals {
			offer(approval.ID, subjectOf(approval))
		}
	})
}

func (a *app) entryIDs() cobra.CompletionFunc {
	return completeFromCall(a, "memory/query", nil, func(r tools.EntryList, offer func(word, about string)) {
		for _, entry := range r.Entries {
			offer(entry.ID, entry.Content)
		}
	})
}

func (a *app) runtimeNames() cobra.CompletionFunc {
	return completeFromCall(a, "system/info", nil, func(r tools.Info, offer func(word, about string)) {
		for _, name := range r.Runtimes {
			offer(name, "")
		}
	})
}

func (a *app) serverIDs() cobra.CompletionFunc {
	return completeFromCall(a, "system/environment", nil, func(r tools.Environment, offer func(word, about string)) {
		for _, server := range r.Servers {
			offer(server.ID, server.State)
		}
	})
}

func (a *app) toolNames() cobra.CompletionFunc {
	return completeFromCall(a, "tools/search", tools.ToolQuery{Limit: 10_000}, func(r tools.ToolSearchResult, offer func(word, about string)) {
		for _, tool := range r.Tools {
			offer(tool.Name, tool.Description)
		}
	})
}

func methodNames(*cobra.Command, []string, string) (names []string, _ cobra.ShellCompDirective) {
	for _, tool := range new(tools.Toolsets).Catalog().Tools {
		names = append(names, tool.Name+"\t"+tool.Title)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

// workflowNames offers the saved workflows. If none matches, the shell offers files.
func (a *app) workflowNames(command *cobra.Command, _ []string, typed string) (names []string, _ cobra.ShellCompDirective) {
	p, _ := a.project(command.Context())
	files, _ := os.ReadDir(p.WorkflowsDir())
	for _, file := range files {
		if name := project.WorkflowName(file.Name()); document.HasExtension(file.Name()) && strings.HasPrefix(name, typed) {
			names = append(names, name)
		}
	}
	return names, cobra.ShellCompDirectiveDefault
}
