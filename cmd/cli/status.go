package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/kballard/go-shellquote"
	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/cmd/cli/service"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/orchestrator/cluster"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/deliver"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// shownPerStatus keeps the status to about a screen.
const shownPerStatus = 8

func (a *app) status() *cobra.Command {
	var service string
	command := &cobra.Command{
		Use:   "status",
		Short: "Show what needs you, what runs, what waits and why, and today's spending",
		Long: `Show what needs you, what runs, what waits and why, and today's spending.
It starts no daemon. If none is running, it shows what the last one saved, and exits with 1.

It lists the first 20 things that need you, each with the command that deals with it.
A failed task, or work that is not merged, stays listed until you retry it, merge it,
or dismiss it with tasks cancel.

Spending is what the runtimes have reported. An attempt counts on the day that it ends.`,
		Example: `  claude-flow status
  claude-flow status --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			noDaemon, err := a.withDaemonOrStore(command.Context(), func(source caller) error {
				ctx, cancel := context.WithTimeout(command.Context(), answerTimeout)
				defer cancel()
				err := a.printStatus(ctx, source, service)
				if _, live := source.(*mcp.Client); live && errors.Is(err, context.DeadlineExceeded) {
					return a.timeoutError(command.Context())
				}
				return err
			})
			if err != nil {
				return err
			}
			return noDaemon
		},
	}
	command.Flags().StringVar(&service, "service", "", "only the upstream server with this id")
	return command
}

func (a *app) timeoutError(ctx context.Context) error {
	problem := fmt.Sprintf("the daemon has not answered in %s", answerTimeout)
	if _, d := a.localDaemon(ctx); d != nil {
		return fmt.Errorf("%s, and may be suspended or overloaded; `kill -CONT %d` resumes one that is suspended, and `claude-flow logs` shows its log", problem, d.PID)
	}
	return errors.New(problem)
}

func (a *app) printStatus(ctx context.Context, source caller, service string) error {
	_, live := source.(*mcp.Client)
	var status tools.Status
	if err := source.Call(ctx, "system/status", nil, &status); err != nil {
		return err
	}
	switch {
	case service != "" && !live:
		return nil
	case service != "":
		return a.printServer(status.Servers, service)
	case a.json:
		return printJSON(status)
	}
	warn(status.Warnings...)
	printAttention(ctx, source, status)
	if err := printUnfinished(ctx, source, status, live); err != nil {
		return err
	}
	serverTable(status.Servers).section("Servers")
	say("")
	printField("Today", formatSpent(status.Today))
	if status.Usage != status.Today {
		printField("In all", formatSpent(status.Usage))
	}
	printField("Tasks", formatCounts(status.Tasks, allStatuses...))
	printField("Agents", formatCounts(status.Agents, agents.Active, agents.Idle, agents.Paused))
	if live {
		printField("Daemon", fmt.Sprintf("%s, up %s, %s connected", status.Version, formatDuration(time.Duration(status.Uptime)*time.Millisecond), plural(len(status.Sessions), "client")))
		a.printLocalDaemon(ctx)
		printNodes(status.Nodes)
	}
	return nil
}

func printNodes(list []*cluster.Node) {
	for _, n := range list {
		about := []string{n.Name}
		if n.Kind == cluster.Worker {
			about = append(about, plural(n.Places, "place"))
		}
		about = append(about, cmp.Or(strings.Join(n.Runtimes, ", "), "commands only"))
		if n.Draining {
			about = append(about, cmp.Or(n.Problem, "stopping"))
		}
		printField("Node", fmt.Sprintf("%s %s: %s", n.Kind, store.ShortID(n.ID), text.FirstLine(strings.Join(about, "; "), 300)))
	}
}

func printAttention(ctx context.Context, source caller, status tools.Status) {
	if status.AttentionTotal == 0 {
		say("%s", green.of("Nothing needs you."))
		return
	}
	say("%s", bold.of(fmt.Sprintf("Needs you (%d)", status.AttentionTotal)))
	for _, item := range status.Attention {
		printAttentionItem(item, evidenceSummary(ctx, source, item))
	}
	noteMoreAttention(status.AttentionTotal - len(status.Attention))
}

// wordFor spells a kind or an outcome for a person.
func wordFor(kind string) string {
	return strings.NewReplacer("pullRequest", "request", "gaveUp", "gave up").Replace(kind)
}

func printAttentionItem(item tools.Attention, evidence string) {
	command, hint := remedy(item)
	say("  %-8s  %s", statusCell(wordFor(item.Kind)), bold.of(text.FirstLine(item.Name, 120)))
	say("            %s", text.FirstLine(strings.Join(strings.Fields(asCommands(item.Reason)), " "), 400))
	for _, option := range item.Options {
		say("              - %s", text.FirstLine(oneLine(option), 200))
	}
	if !strings.Contains(item.Reason, evidence) {
		say("            %s", text.FirstLine(oneLine(evidence), 400))
	}
	say("            %s  %s", cyan.of(command), faint.of("# "+hint))
}

func noteMoreAttention(rest int) {
	if rest > 0 {
		say("  and %d more, once these are dealt with", rest)
	}
}

// evidenceSummary returns what the daemon found in an item's work, if that is finished and waits for a decision.
func evidenceSummary(ctx context.Context, source caller, item tools.Attention) string {
	if item.TaskID == "" || item.Kind != "approval" && item.Kind != "unmerged" {
		return ""
	}
	t, err := getTask(ctx, source, item.TaskID)
	if err != nil || t.Evidence == nil || t.Held == nil && t.Status != tasks.Completed { // the item is complete without it
		return ""
	}
	return t.Evidence.Summary
}

// remedy returns the command that resolves an item, and a hint to print after it.
func remedy(item tools.Attention) (command, hint string) {
	id := store.ShortID(cmp.Or(item.ApprovalID, item.TaskID))
	switch item.Kind {
	case "approval":
		return "claude-flow approvals allow " + id, "or deny; `approvals list` shows what a yes covers"
	case "question":
		return answerCommand(item.TaskID), "its agent goes on with that; show has the whole question"
	case "gaveUp":
		return "claude-flow tasks retry " + id + ` --feedback "TEXT"`, "says what to do instead; cancel dismisses it"
	case "failed":
		if strings.Contains(item.Reason, "a larger budget") {
			return "claude-flow tasks retry " + id + " --budget DOLLARS", "or show, for the evidence; cancel dismisses it"
		}
		return "claude-flow tasks retry " + id, "or show, for the evidence; cancel dismisses it"
	case "unmerged":
		return "claude-flow tasks merge " + id, "diff shows it first; cancel dismisses it"
	case "pullRequest":
		return "claude-flow tasks show " + id, "it completes when you merge that on the forge; cancel closes it"
	case "blocked":
		if strings.Contains(item.Reason, deliver.UsePullRequest) {
			return "claude-flow tasks merge --pr " + id, "opens a pull request for it"
		} else if strings.Contains(item.Reason, "pull request") {
			return "claude-flow tasks show " + id, "it goes on by itself once that is mended; a new token needs `claude-flow restart`"
		}
		return "git status", "task " + id + " lands by itself once that is mended; if its work is the cause, cancel it, and retry it with --feedback"
	case "waiting":
		return "claude-flow tasks status " + id, "it starts by itself once that is mended"
	case "stuck":
		return "claude-flow tasks assign " + id + " AGENT", "or mend what `claude-flow doctor` finds"
	case "budget":
		return "claude-flow tasks show " + id, "it starts once the budget is raised"
	case "paused":
		if !item.EndsAt.IsZero() {
			return "claude-flow tasks list --status queued", fmt.Sprintf("they go on %s; `tasks assign` moves one to another runtime", relativeTime(item.EndsAt))
		}
		return "claude-flow restart", "once that is mended"
	case "trust":
		return "claude-flow trust", "--dry-run shows what that allows"
	case "store":
		return "claude-flow doctor", "no work is saved until this is mended"
	case "sandbox":
		return "claude-flow doctor", "says what the sandbox needs"
	case "server":
		return "claude-flow logs --service " + shellquote.Join(item.Name), "`config reload` tries it again"
	case "login":
		return "claude-flow tools login " + item.Name, "signs in, in a browser"
	case "watch":
		return "claude-flow tasks unwatch " + shellquote.Join(item.Name), "or import it again with --watch, to make it yours"
	case "schedule":
		return "claude-flow run --dry-run " + shellquote.Join(item.Name), "checks the workflow"
	}
	return "claude-flow doctor", "checks the file again"
}

func printUnfinished(ctx context.Context, source caller, status tools.Status, live bool) error {
	running, waiting := newTable(), newTable()
	for _, s := range unfinishedStatuses {
		if status.Tasks[s] == 0 {
			continue
		}
		list, err := listTasks(ctx, source, taskdb.Filter{Status: s, Page: store.Page{Limit: shownPerStatus}})
		if err != nil {
			return err
		}
		into := waiting
		if s == tasks.Running && live {
			into = running
		}
		for _, t := range list {
			label, detail := t.Label(), t.WaitingOn
			if t.RunID != "" {
				label += " (run " + store.ShortID(t.RunID) + ")"
			}
			if n := len(t.Attempts); !live && !isBlocked(t) {
				detail = "it waits for a daemon"
			} else if s == tasks.Running && n > 0 && detail == "" {
				detail = fmt.Sprintf("attempt %d, for %s", n, formatDuration(time.Since(t.Attempts[n-1].StartedAt)))
				if totalUsage(t).USD > 0 {
					detail += ", " + formatCost(totalUsage(t))
				}
			}
			into.add(shortID(t.ID), label, asCommands(detail))
		}
		if rest := status.Tasks[s] - int64(len(list)); rest > 0 {
			into.add("", fmt.Sprintf("and %d more", rest), faint.of("claude-flow tasks list --status "+string(s)))
		}
	}
	running.section("Running")
	waiting.section("Waiting")
	return nil
}

// printLocalDaemon shows the daemon's project, pid and port, which are known only on its own machine.
func (a *app) printLocalDaemon(ctx context.Context) {
	if p, d := a.localDaemon(ctx); d != nil {
		how := cmp.Or(d.Public, "no public port")
		if d.Service {
			how += ", as the service " + service.For(p).Name
		}
		printField("Serves", fmt.Sprintf("%s (pid %d, %s)", p.Root, d.PID, how))
		warn(d.Warnings...)
	}
}

// localDaemon returns the daemon that was called, or nil if it is remote or has exited.
func (a *app) localDaemon(ctx context.Context) (p project.Project, d *project.Daemon) {
	p, err := a.localProject(ctx, "status")
	if err == nil {
		d, _ = p.Daemon(ctx)
	}
	return p, d
}
