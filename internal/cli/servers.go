package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/gateway"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/internal/tools"
)

// printServers shows upstream servers, or only the one with an id.
func (a *app) printServers(all []gateway.State, only string) error {
	if only != "" {
		if all = slices.DeleteFunc(all, func(s gateway.State) bool { return s.ID != only }); len(all) == 0 {
			return fmt.Errorf("there is no server %q in mcp-servers.yaml", only)
		} else if a.json {
			return printJSON(all[0])
		}
	}
	var rows [][]string
	for _, s := range all {
		calls := fmt.Sprintf("%d calls, %d failed, mean %.1f ms, longest %.1f ms", s.Calls, s.Failures, s.MeanMs, s.MaxMs)
		rows = append(rows, []string{s.ID, s.State, fmt.Sprint(s.Tools, " tools"), map[bool]string{true: calls, false: "no calls"}[s.Calls > 0], s.Error})
	}
	if only != "" {
		return printTable(rows)
	}
	return printSection("Servers:", rows)
}

func (a *app) metrics() *cobra.Command {
	var service, span string
	command := &cobra.Command{
		Use: "metrics", Short: "Show how many calls the daemon and each upstream server have had, and their times", Example: "  claude-flow metrics --service db", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			var result tools.Metrics
			if err := a.call(command.Context(), false, "system/metrics", map[string]string{"timeRange": span}, &result); err != nil {
				return err
			}
			m := result.Metrics
			if service != "" {
				return a.printServers(m.Servers, service)
			} else if a.json {
				return printJSON(result)
			}
			say("In the last %s: %d calls, %d failed, mean %.1f ms; %d refused by a rate limit", span, m.TotalRequests, m.FailedRequests, m.AverageResponseTime, m.RateLimitedRequests)
			var rows [][]string
			for _, name := range slices.Sorted(maps.Keys(m.ToolInvocations)) {
				rows = append(rows, []string{name, fmt.Sprint(m.ToolInvocations[name])})
			}
			return cmp.Or(printSection("Calls:", rows), a.printServers(m.Servers, ""))
		},
	}
	command.Flags().StringVar(&service, "service", "", "only the upstream server with this id")
	command.Flags().StringVar(&span, "range", "1h", "1h, 6h, 24h or 7d")
	return command
}

func (a *app) logs() *cobra.Command {
	var q tools.LogQuery
	command := &cobra.Command{
		Use: "logs", Short: "Show the end of a background daemon's log, or of an upstream server's", Example: "  claude-flow logs --service db", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			var log tools.Logged
			switch url, _ := a.remote(); {
			case q.Tail < 1 || url != "" && q.Service == "":
				return usagef("--tail must be 1 or more, and --url needs --service")
			case q.Service != "":
				err = a.call(command.Context(), true, "system/logs", q, &log)
			default:
				log.Text, err = a.daemonLog(command.Context(), q.Tail)
			}
			fmt.Fprint(os.Stdout, text.Plain(log.Text))
			return err
		},
	}
	command.Flags().StringVar(&q.Service, "service", "", "what the upstream server with this id has printed")
	command.Flags().IntVar(&q.Tail, "tail", 200, "how many lines")
	return command
}

func (a *app) daemonLog(ctx context.Context, lines int) (string, error) {
	p, err := a.project(ctx)
	if err != nil {
		return "", err
	}
	data, err := os.ReadFile(p.File("daemon.log"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("no daemon has logged to a file here; one in the foreground logs to its terminal, unless logging.destination says otherwise")
	}
	all := slices.Collect(strings.Lines(string(data)))
	return strings.Join(all[max(0, len(all)-lines):], ""), err
}
