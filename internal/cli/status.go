package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/tools"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/tasks"
)

// shownPerStatus keeps the status to one screen.
const shownPerStatus = 8

func (a *app) status() *cobra.Command {
	var service string
	command := &cobra.Command{
		Use:   "status",
		Short: "Show what runs, what waits and why, and what needs you",
		Long: `Show what runs, what waits and why, and what needs you.

It starts no daemon, and exits with 1 if none is running.`,
		Example: `  claude-flow status
  claude-flow status --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			return a.withClient(command.Context(), false, func(client *mcp.Client) error { return a.printStatus(command.Context(), client, service) })
		},
	}
	command.Flags().StringVar(&service, "service", "", "only the upstream server with this id")
	return command
}

func (a *app) printStatus(ctx context.Context, client *mcp.Client, service string) error {
	var status tools.Status
	if err := client.Call(ctx, "system/status", nil, &status); err != nil {
		return err
	}
	if service != "" {
		return a.printServers(status.Servers, service)
	} else if a.json {
		return printJSON(status)
	}
	say("claude-flow %s, up %s, %d clients connected", status.Version, formatSpan(time.Duration(status.Uptime)*time.Millisecond), len(status.Sessions))
	a.printWhere(ctx)
	warn(status.Warnings...)
	say("Tasks:  %s", tally(status.Tasks, allStatuses...))
	say("Agents: %s", tally(status.Agents, agents.Active, agents.Idle, agents.Paused))
	if status.Usage != (tasks.Usage{}) {
		say("Usage:  %s", formatUsage(status.Usage))
	}
	if status.Approvals > 0 {
		say("Approvals: %d pending", status.Approvals)
	}
	if err := a.printServers(status.Servers, ""); err != nil {
		return err
	}
	var rows [][]string
	for _, s := range []tasks.Status{tasks.Running, tasks.Queued, tasks.Pending} {
		if status.Tasks[s] == 0 {
			continue
		}
		list, err := listTasks(ctx, client, tasks.Filter{Status: s, Page: store.Page{Limit: shownPerStatus}})
		if err != nil {
			return err
		}
		for _, t := range list {
			if slices.ContainsFunc(status.Attention, func(item tools.Attention) bool { return item.TaskID == t.ID }) {
				continue
			}
			label, detail := t.Label(), t.WaitingOn
			if t.RunID != "" {
				label += " (run " + store.Ending(t.RunID) + ")"
			}
			if n := len(t.Attempts); s == tasks.Running && n > 0 && detail == "" {
				detail = fmt.Sprintf("attempt %d, for %s", t.Attempts[n-1].Number, formatSpan(time.Since(t.Attempts[n-1].StartedAt)))
			}
			rows = append(rows, []string{store.Ending(t.ID), string(s), label, detail})
		}
	}
	if err := printSection("In progress:", rows); err != nil {
		return err
	}
	rows = nil
	for _, item := range status.Attention {
		rows = append(rows, []string{store.Ending(cmp.Or(item.ApprovalID, item.TaskID, "-")), item.Kind, item.Name, item.Reason})
	}
	hint := ""
	if slices.ContainsFunc(status.Attention, func(a tools.Attention) bool { return a.Kind == "failed" }) {
		hint = "; tasks/retry runs a failed task again, and tasks/cancel dismisses it"
	}
	return printSection(fmt.Sprintf("Needs you (%d%s):", status.AttentionTotal, hint), rows)
}

// printWhere shows what is known only of a local daemon.
func (a *app) printWhere(ctx context.Context) {
	p, err := a.project(ctx)
	if url, _ := a.remote(); url != "" || err != nil {
		return
	}
	if d, _ := p.Daemon(ctx); d != nil {
		warn(d.Warnings...)
		say("Serves: %s (pid %d, %s)", p.Root, d.PID, cmp.Or(d.Public, "no public port"))
	}
}

func printSection(title string, rows [][]string) error {
	if len(rows) > 0 {
		say("\n%s", title)
	}
	return printTable(rows)
}

func tally[Status ~string](counts map[Status]int64, order ...Status) string {
	var parts []string
	for _, status := range order {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "none")
}

func listTasks(ctx context.Context, client *mcp.Client, filter tasks.Filter) ([]tasks.Task, error) {
	var list struct {
		Tasks []tasks.Task `json:"tasks"`
	}
	err := client.Call(ctx, "tasks/list", filter, &list)
	return list.Tasks, err
}
