package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) logs() *cobra.Command {
	var q tools.ServerLogQuery
	command := &cobra.Command{
		Use: "logs", Short: "Show the end of a background daemon's log, or of an upstream server's", Example: "  claude-flow logs --service db", Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) (err error) {
			var log tools.ServerLog
			url, _ := a.remote()
			switch {
			case q.Tail < 1 || url != "" && q.Service == "":
				return usagef("--tail must be 1 or more, and --url needs --service")
			case q.Service != "":
				err = a.call(command.Context(), true, "system/logs", q, &log)
			default:
				log.Text, err = a.daemonLog(command.Context(), q.Tail)
			}
			if err == nil && a.json {
				return printJSON(log)
			}
			fmt.Fprint(os.Stdout, text.StripControls(log.Text))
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
	data, err := os.ReadFile(p.File(project.LogFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", errors.New("no daemon has logged to a file here; one in the foreground logs to its terminal, unless logging.destination says otherwise")
	}
	all := slices.Collect(strings.Lines(string(data)))
	return strings.Join(all[max(0, len(all)-lines):], ""), err
}
