package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

func (a *app) approvals() *cobra.Command {
	var all bool
	var filter inbox.Filter
	list := &cobra.Command{
		Use: "list [ID]", Short: "Show what waits for your yes or no, with all that a yes covers", Example: "  claude-flow approvals list", Args: cobra.MaximumNArgs(1), ValidArgsFunction: byPosition(a.approvalIDs()),
		RunE: func(command *cobra.Command, args []string) error {
			filter.ApprovalID = strings.Join(args, "")
			if !all && len(args) == 0 {
				filter.Status = cmp.Or(filter.Status, inbox.Pending)
			}
			return a.listApprovals(command.Context(), filter)
		},
	}
	bindFields(list, &filter, "approvalId")
	list.Flags().BoolVar(&all, "all", false, "show those that have been answered or have expired too")
	return group("approvals", "Answer what waits for a person", list, a.decide("allow", "Say yes", true), a.decide("deny", "Say no", false), a.decideByFlag())
}

func (a *app) listApprovals(ctx context.Context, filter inbox.Filter) error {
	var result tools.ApprovalList
	if err := a.call(ctx, true, "approvals/list", filter, &result); err != nil {
		return err
	} else if a.json {
		return printJSON(result.Approvals)
	} else if result.Total == 0 && filter.Status == inbox.Pending {
		note("Nothing waits for you.")
	} else if result.Total == 0 {
		note("No approval fits.")
	}
	for _, r := range result.Approvals {
		if (r.Kind == inbox.Work || r.Kind == inbox.Question) && isCut(r) {
			var err error
			if r, err = getApproval(ctx, runningDaemon{a}, r.ID); err != nil {
				return err
			}
		}
		about := fmt.Sprintf("asked by %s, %s", r.RequestedBy, relativeTime(r.CreatedAt))
		if r.TaskID != "" && (r.Kind == inbox.Work || r.Kind == inbox.Question) {
			about += ", for the task " + store.ShortID(r.TaskID)
		} else if r.TaskID != "" {
			about += ", for the task " + a.named(r.TaskID)
		}
		say("%s  %s  %s %q (%s)", shortID(r.ID), statusCell(r.Status), r.Kind, subjectOf(r), about)
		if r.Kind == inbox.Work {
			if err := printWorkApproval(r); err != nil {
				return err
			}
			continue
		}
		if q := (inbox.AgentQuestion{}); r.Kind == inbox.Question && json.Unmarshal(r.Arguments, &q) == nil {
			indented{os.Stdout, "    "}.question(q.Question)
			if r.Status == inbox.Pending {
				note("    To answer: %s", answerCommand(r.TaskID))
			}
			continue
		}
		var arguments bytes.Buffer
		_ = json.Indent(&arguments, r.Arguments, "    ", "  ") // it came as JSON
		say("    %s", escapeUnprintable(arguments.String()))
		if isCut(r) {
			say("    To see them: claude-flow approvals list %s", store.ShortID(r.ID))
		}
	}
	noteRemaining(filter.Page, result.Count, result.Total)
	return nil
}

// getApproval returns an approval with all of its arguments.
func getApproval(ctx context.Context, source caller, id string) (inbox.Approval, error) {
	var list tools.ApprovalList
	if err := source.Call(ctx, "approvals/list", inbox.Filter{ApprovalID: id}, &list); err != nil {
		return inbox.Approval{}, err
	} else if len(list.Approvals) == 0 {
		return inbox.Approval{}, fmt.Errorf("there is no approval %s", id)
	}
	return list.Approvals[0], nil
}

// isCut reports whether a list left out the approval's arguments, as too long.
func isCut(r inbox.Approval) bool { return bytes.HasPrefix(r.Arguments, []byte(`{"…"`)) }

// subjectOf names held work, or a question, by its task's label.
func subjectOf(r inbox.Approval) string {
	var work inbox.HeldWork
	if (r.Kind == inbox.Work || r.Kind == inbox.Question) && json.Unmarshal(r.Arguments, &work) == nil {
		return cmp.Or(work.Name, r.Subject)
	}
	return r.Subject
}

func printWorkApproval(r inbox.Approval) error {
	var work inbox.HeldWork
	if err := json.Unmarshal(r.Arguments, &work); err != nil {
		return fmt.Errorf("cannot read the approval %s: %w", r.ID, err)
	}
	out := indented{os.Stdout, "    "}
	out.heldWork(work)
	if r.Status == inbox.Pending {
		out.effectOfAccepting(work)
		noteHeldCommands(tasks.Held{TaskID: r.TaskID, ApprovalID: r.ID})
	}
	return nil
}

// escapeUnprintable escapes the characters that could hide or reorder the text that a person is asked to approve.
func escapeUnprintable(s string) string {
	return escapeRunes(s, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
}

func (a *app) decideByFlag() *cobra.Command {
	command := methodCommand[tools.DecideInput, tools.DecideResult]{
		use: "decide ID --allow=true|false", short: "Say yes or no, as a script would", method: "approvals/decide", complete: byPosition(a.approvalIDs()),
		example: "  claude-flow approvals decide 5TR1GA --allow=false", positional: []string{"approvalId"},
		jsonValue: func(out tools.DecideResult) any { return out.Approval },
		print:     func(out tools.DecideResult) { printDecision(out.Approval) },
	}.build(a)
	command.PreRunE = func(*cobra.Command, []string) error {
		if !command.Flags().Changed("allow") {
			return usagef("say which with --allow=true or --allow=false")
		}
		return nil
	}
	return command
}

func printDecision(r inbox.Approval) {
	say("%s %s: %s %q", shortID(r.ID), statusCell(r.Status), r.Kind, subjectOf(r))
}

func (a *app) decide(word, short string, allow bool) *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use: word + " ID...", Short: short, Example: "  claude-flow approvals " + word + " 5TR1GA", Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.approvalIDs(),
		RunE: func(command *cobra.Command, ids []string) error {
			for _, id := range ids {
				var result tools.DecideResult
				if err := a.call(command.Context(), true, "approvals/decide", tools.DecideInput{ApprovalID: id, Allow: allow, Reason: reason}, &result); err != nil {
					return err
				}
				if !a.json {
					printDecision(result.Approval)
				} else if err := printJSON(result.Approval); err != nil {
					return err
				}
			}
			return nil
		},
	}
	command.Flags().StringVar(&reason, "reason", "", "why, for the record and for whoever asked")
	return command
}
