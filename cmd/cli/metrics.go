package cli

import (
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) metrics() *cobra.Command {
	var service, span string
	command := &cobra.Command{
		Use: "metrics", Short: "Show how many calls the daemon and each upstream server have had, and their times", Example: "  claude-flow metrics --service db", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var result tools.Metrics
			if err := a.call(command.Context(), false, "system/metrics", tools.MetricsQuery{TimeRange: span}, &result); err != nil {
				return err
			}
			m := result.Metrics
			if service != "" {
				return a.printServer(m.Servers, service)
			} else if a.json {
				return printJSON(result)
			}
			say("In the last %s: %d calls, %d failed, mean %.1f ms; %d refused by a rate limit", result.TimeRange, m.TotalRequests, m.FailedRequests, m.AverageResponseTime, m.RateLimitedRequests)
			calls := newTable()
			for _, name := range slices.Sorted(maps.Keys(m.ToolInvocations)) {
				calls.add(name, m.ToolInvocations[name])
			}
			calls.section("Calls")
			serverTable(m.Servers).section("Servers")
			return nil
		},
	}
	command.Flags().StringVar(&service, "service", "", "only the upstream server with this id")
	command.Flags().StringVar(&span, "range", "1h", "1h, 6h, 24h or 7d")
	return command
}
