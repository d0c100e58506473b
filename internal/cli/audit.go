package cli

import (
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/audit"
)

func (a *app) audit() *cobra.Command {
	var query audit.Query
	command := &cobra.Command{
		Use:   "audit",
		Short: "Show who changed what, and who was refused",
		Example: `  claude-flow audit
  claude-flow audit --refused --limit 200`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var page struct {
				Records []audit.Record `json:"records"`
				Total   int            `json:"total"`
			}
			if err := a.call(command.Context(), true, "audit/list", query, &page); err != nil {
				return err
			}
			if a.json {
				return printJSON(page)
			}
			rows := [][]string{{"TIME", "CALLER", "ACTION", "OUTCOME", "COUNT", "SUBJECT"}}
			for _, r := range slices.Backward(page.Records) {
				rows = append(rows, []string{r.At.Format(time.RFC3339), r.Caller, r.Action, r.Outcome, strconv.Itoa(r.Count), r.Subject})
			}
			if earlier := page.Total - query.Offset - len(page.Records); earlier > 0 {
				note("There are %d earlier records; --limit and --offset reach them.", earlier)
			}
			return printTable(rows)
		},
	}
	flags := command.Flags()
	flags.StringVar(&query.Caller, "caller", "", "only this caller's records")
	flags.StringVar(&query.Action, "action", "", "only this method's records, such as tasks/create")
	flags.BoolVar(&query.Refused, "refused", false, "only refusals")
	flags.IntVar(&query.Limit, "limit", 50, "how many of the newest to show, at most 1000")
	flags.IntVar(&query.Offset, "offset", 0, "how many of the newest to skip")
	return command
}
