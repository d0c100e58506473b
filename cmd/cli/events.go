package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) events() *cobra.Command {
	var in tools.EventQuery
	var follow bool
	var service string
	command := &cobra.Command{
		Use: "events", Short: "Show what has happened, in order",
		Long: `Show what has happened, in order: the latest events, or with --since all that followed one.
With --json, each is a line of JSON.`,
		Example: `  claude-flow events --follow --types 'task:*'
  claude-flow events --since 41 --json`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := fault.Problems(in.Types.Problems()); err != nil || in.Since < 0 || in.Limit < 1 {
				return usageError{cmp.Or(err, errors.New("--since must be 0 or more, and --limit 1 or more"))}
			}
			ctx := command.Context()
			r := eventReader{app: a, query: in, service: service, latest: !command.Flags().Changed("since")}
			if !follow {
				return a.withClient(ctx, true, func(client *mcp.Client) error { return r.read(ctx, client) })
			}
			return ignoreInterrupt(a.watch(ctx, in.Types, 0, func(client *mcp.Client) (bool, error) { return false, r.read(ctx, client) }))
		},
	}
	flags := command.Flags()
	flags.BoolVarP(&follow, "follow", "f", false, "go on with new events until Ctrl-C, across restarts of the daemon")
	flags.Int64Var(&in.Since, "since", 0, "all events after the one with this number")
	flags.IntVar(&in.Limit, "limit", 50, "how many of the latest to show, without --since")
	flags.StringSliceVar((*[]string)(&in.Types), "types", nil, "only these types, or patterns such as task:*")
	flags.StringVar(&service, "service", "", "only approvals of calls to the upstream server with this id")
	return command
}

// eventReader prints each event once.
type eventReader struct {
	*app
	query   tools.EventQuery
	service string
	// latest makes the first read print only the last query.Limit events.
	latest  bool
	started bool
}

func (r *eventReader) read(ctx context.Context, client *mcp.Client) error {
	if !r.started {
		r.started = true
		noteUnknownServer(ctx, client, r.service)
	}
	var pending []events.Event
	page, wanted := tools.EventList{More: true}, r.query.Limit
	if r.latest && len(r.query.Types) == 0 && r.service == "" { // with no filter, the earlier events can be skipped unread
		if err := client.Call(ctx, "events/list", tools.EventQuery{Limit: 1}, &page); err != nil {
			return err
		}
		page.More = true
		if page.Last-int64(wanted) >= page.Next {
			r.query.Since = page.Last - int64(wanted)
		}
	}
	for page.More {
		page = tools.EventList{}
		if err := client.Call(ctx, "events/list", tools.EventQuery{Since: r.query.Since, Types: r.query.Types, Limit: 1000}, &page); err != nil {
			return err
		}
		r.query.Since = page.Next
		pending = append(pending, slices.DeleteFunc(page.Events, r.filteredOut)...)
		if r.latest {
			pending = pending[max(0, len(pending)-wanted):]
		}
		if !r.latest || !page.More {
			for _, e := range pending {
				r.print(e)
			}
			pending = nil
		}
	}
	r.latest = false
	return nil
}

// eventSummary has the fields of an event's data that say what the event is about.
type eventSummary struct {
	Name, Subject, Key, Reason, Message, Server string
}

func summaryOf(e events.Event) (summary eventSummary) {
	_ = json.Unmarshal(e.Data, &summary) // each type has some of them
	return summary
}

func (r *eventReader) filteredOut(e events.Event) bool {
	return r.service != "" && summaryOf(e).Server != r.service
}

func (r *eventReader) print(e events.Event) {
	if r.json {
		fmt.Fprintf(os.Stdout, "%s\n", escapeJSON(jsonrpc.Raw(e)))
		return
	}
	summary := summaryOf(e)
	about, detail := cmp.Or(summary.Name, summary.Subject, summary.Key), cmp.Or(summary.Reason, summary.Message)
	if e.Family() == "task:" {
		detail = eventDetail(mcp.Event(e), decodeChange(mcp.Event(e)))
	}
	about = strings.Join(strings.Fields(strings.Trim(about+": "+text.FirstLine(detail, 200), ": ")), " ")
	if !isTerminal(os.Stdout) {
		say("%d\t%s\t%s\t%s\t%s", e.Seq, e.At.Format(time.RFC3339), e.Type, e.Subject, about)
		return
	}
	what := statusStyles[strings.TrimPrefix(e.Type, e.Family())].of(e.Type)
	say("%6d  %s  %-18s  %s  %s", e.Seq, faint.of(e.At.Local().Format("Jan _2 15:04:05")), what, shortID(e.Subject), about)
}
