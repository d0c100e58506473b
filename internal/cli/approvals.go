package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/approvals"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/tools"
)

func (a *app) approvals() *cobra.Command {
	var all bool
	list := &cobra.Command{
		Use: "list [ID]", Short: "Show what waits for your yes or no, with all that a yes covers", Example: "  claude-flow approvals list", Args: cobra.MaximumNArgs(1),
		RunE: func(command *cobra.Command, args []string) error {
			filter := approvals.Filter{ApprovalID: strings.Join(args, "")}
			if !all && len(args) == 0 {
				filter.Status = approvals.Pending
			}
			return a.listApprovals(command.Context(), filter)
		},
	}
	list.Flags().BoolVar(&all, "all", false, "show those that have been answered or have expired too")
	return group("approvals", "Answer what waits for a person", list, a.decide("allow", true), a.decide("deny", false))
}

func (a *app) listApprovals(ctx context.Context, filter approvals.Filter) error {
	var result tools.Approvals
	if err := a.call(ctx, true, "approvals/list", filter, &result); err != nil {
		return err
	} else if a.json {
		return printJSON(result.Approvals)
	} else if result.Total == 0 {
		note("Nothing waits for you.")
	}
	for _, r := range result.Approvals {
		about := fmt.Sprintf("asked by %s, %s ago", r.RequestedBy, formatSpan(time.Since(r.CreatedAt)))
		if r.TaskID != "" && r.Kind != approvals.Task {
			about += ", for the task " + store.Ending(r.TaskID)
		}
		say("%s  %s  %s %q (%s)", store.Ending(r.ID), r.Status, r.Kind, r.Subject, about)
		var shown bytes.Buffer
		_ = json.Indent(&shown, r.Arguments, "    ", "  ") // it came as JSON
		if say("    %s", visible(shown.String())); bytes.HasPrefix(r.Arguments, []byte(`{"…"`)) {
			say("    To see them: claude-flow approvals list %s", store.Ending(r.ID))
		}
	}
	if result.Total > result.Count {
		note("There are %d older ones.", result.Total-result.Count)
	}
	return nil
}

// visible spells out the characters that would hide or reorder what a person is asked to allow.
func visible(s string) string {
	var out strings.Builder
	for _, r := range s {
		if r == '\n' || unicode.IsPrint(r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, `\u%04x`, r)
		}
	}
	return out.String()
}

func (a *app) decide(verb string, allow bool) *cobra.Command {
	var reason string
	command := &cobra.Command{
		Use: verb + " ID...", Short: map[bool]string{true: "Say yes", false: "Say no"}[allow], Example: "  claude-flow approvals " + verb + " 5TR1GA", Args: cobra.MinimumNArgs(1),
		RunE: func(command *cobra.Command, ids []string) error {
			for _, id := range ids {
				var result tools.Decided
				if err := a.call(command.Context(), true, "approvals/decide", tools.Decision{ApprovalID: id, Allow: allow, Reason: reason}, &result); err != nil {
					return err
				} else if r := result.Approval; !a.json {
					say("%s %s: %s %q", store.Ending(r.ID), r.Status, r.Kind, r.Subject)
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
