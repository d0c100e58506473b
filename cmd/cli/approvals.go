package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/tools"
	"github.com/claudeflow/claude-flow/tasks/inbox"
)

func (a *app) approvals() *cobra.Command {
	var all bool
	var filter inbox.Filter
	list := &cobra.Command{
		Use: "list [ID]", Short: "Show what waits for your yes or no, with all that a yes covers", Example: "  claude-flow approvals list", Args: cobra.MaximumNArgs(1), ValidArgsFunction: at(a.approvalIDs()),
		RunE: func(command *cobra.Command, args []string) error {
			if filter.ApprovalID = strings.Join(args, ""); !all && len(args) == 0 {
				filter.Status = cmp.Or(filter.Status, inbox.Pending)
			}
			return a.listApprovals(command.Context(), filter)
		},
	}
	bindFields(list, &filter, "approvalId")
	list.Flags().BoolVar(&all, "all", false, "show those that have been answered or have expired too")
	return group("approvals", "Answer what waits for a person", list, a.decide("allow", true), a.decide("deny", false), a.decideByFlag())
}

func (a *app) listApprovals(ctx context.Context, filter inbox.Filter) error {
	var result tools.Approvals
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
		about := fmt.Sprintf("asked by %s, %s", r.RequestedBy, when(r.CreatedAt))
		if r.TaskID != "" && r.Kind != inbox.Task {
			about += ", for the task " + store.Ending(r.TaskID)
		}
		say("%s  %s  %s %q (%s)", shortID(r.ID), state(r.Status), r.Kind, r.Subject, about)
		var shown bytes.Buffer
		_ = json.Indent(&shown, r.Arguments, "    ", "  ") // it came as JSON
		if say("    %s", visible(shown.String())); bytes.HasPrefix(r.Arguments, []byte(`{"…"`)) {
			say("    To see them: claude-flow approvals list %s", store.Ending(r.ID))
		}
	}
	noteRest(filter.Page, result.Count, result.Total)
	return nil
}

// visible spells out the characters that would hide or reorder what a person is asked to allow.
func visible(s string) string {
	return spelled(s, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) })
}

func (a *app) decideByFlag() *cobra.Command {
	command := verb[tools.Decision, tools.Decided]{
		use: "decide ID --allow=true|false", short: "Say yes or no, as a script would", method: "approvals/decide", args: cobra.ExactArgs(1), complete: at(a.approvalIDs()),
		example: "  claude-flow approvals decide 5TR1GA --allow=false", positional: []string{"approvalId"},
		take: func(in *tools.Decision, args []string) error { in.ApprovalID = args[0]; return nil },
		data: func(out tools.Decided) any { return out.Approval },
		show: func(_ tools.Decision, out tools.Decided) { printDecision(out.Approval) },
	}.command(a)
	command.PreRunE = func(*cobra.Command, []string) error {
		if !command.Flags().Changed("allow") {
			return usagef("say which with --allow=true or --allow=false")
		}
		return nil
	}
	return command
}

func printDecision(r inbox.Approval) {
	say("%s %s: %s %q", shortID(r.ID), state(r.Status), r.Kind, r.Subject)
}

func (a *app) decide(word string, allow bool) *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use: word + " ID...", Short: map[bool]string{true: "Say yes", false: "Say no"}[allow], Example: "  claude-flow approvals " + word + " 5TR1GA", Args: cobra.MinimumNArgs(1), ValidArgsFunction: a.approvalIDs(),
		RunE: func(command *cobra.Command, ids []string) error {
			for _, id := range ids {
				var result tools.Decided
				if err := a.call(command.Context(), true, "approvals/decide", tools.Decision{ApprovalID: id, Allow: allow, Reason: reason}, &result); err != nil {
					return err
				} else if r := result.Approval; !a.json {
					printDecision(r)
				} else if err := printJSON(r); err != nil {
					return err
				}
			}
			return nil
		},
	}
	command.Flags().StringVar(&reason, "reason", "", "why, for the record and for whoever asked")
	return command
}
