package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/events"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// EventQuery is the input of events/list.
type EventQuery struct {
	Since int64         `json:"since,omitempty" min:"0" jsonschema:"Only events after the one with this seq (default: all that are kept)"`
	Types events.Filter `json:"types,omitempty" max:"100" jsonschema:"Only these types, or patterns such as task:*"`
	Limit int           `json:"limit,omitempty" min:"1" max:"1000" jsonschema:"How many (default 50)"`
}

// EventList is its result.
type EventList struct {
	Events []events.Event `json:"events" jsonschema:"The events, oldest first"`
	Count  int            `json:"count" jsonschema:"How many are here"`
	Next   int64          `json:"next" jsonschema:"The since for the next call"`
	Last   int64          `json:"last" jsonschema:"The seq of the newest event of all"`
	More   bool           `json:"more" jsonschema:"There are later events already"`
}

// maxScanned bounds the work of a call whose filter matches little.
const maxScanned = 5000

func (ts *SystemTools) eventsList() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "events/list", Title: "Read the event log", Permission: auth.Anyone, Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "Return the events that the caller may see, in order.",
		Example:     `{"since":0,"types":["task:*"]}`,
	}, func(ctx context.Context, in EventQuery) (EventList, error) {
		out := EventList{Events: []events.Event{}, Next: in.Since}
		if err := fault.Problems(in.Types.Problems()); err != nil {
			return out, err
		}
		batch, err := store.View(ctx, ts.DB, func(tx *store.Tx) (_ []events.Event, err error) {
			if out.Last, err = events.LastSeq(tx); err == nil && in.Since > 0 {
				err = events.CheckRetained(tx, in.Since)
			}
			if err != nil {
				return nil, err
			}
			return events.Since(tx, in.Since, maxScanned+1)
		})
		for i, e := range batch {
			if i == maxScanned || out.Count == (store.Page{Limit: in.Limit}).Size() {
				out.More = true
				break
			}
			out.Next = e.Seq
			if in.Types.Match(e) && auth.From(ctx).Can(e.Permission()) {
				out.Events = append(out.Events, e)
				out.Count++
			}
		}
		return out, err
	})
}
