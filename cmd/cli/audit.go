package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/audit"
	"github.com/claudeflow/claude-flow/mcp"
)

func (a *app) audit() *cobra.Command {
	var query audit.Query
	command := &cobra.Command{
		Use:   "audit",
		Short: "Show who changed what, and who was refused",
		Long: `Show who changed what, and who was refused.

A record has the caller, the method and the id of what changed. It has no arguments, except the
first word of a terminal command. A token with no name appears as token- and the start of its SHA-256.
Refusals are counted and written once a second, so a crash can lose the last second of them.`,
		Example: `  claude-flow audit
  claude-flow audit --refused --limit 200`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var page struct {
				Records []audit.Record `json:"records"`
				Total   int            `json:"total"`
			}
			err := a.withClient(command.Context(), true, func(client *mcp.Client) error {
				noteUnknownServer(command.Context(), client, query.Service)
				return client.Call(command.Context(), "audit/list", query, &page)
			})
			if err != nil {
				return err
			} else if a.json {
				return printJSON(page)
			}
			t := newTable("TIME", "CALLER", "ACTION", "OUTCOME", "COUNT", "SUBJECT")
			for _, r := range slices.Backward(page.Records) {
				t.add(relativeTime(r.At), r.Caller, r.Action, statusCell(r.Outcome), r.Count, r.Subject)
			}
			t.list("There is no such record.")
			noteRemaining(query.Page, len(page.Records), page.Total)
			return nil
		},
	}
	bindFields(command, &query)
	return command
}
