package tools

import (
	"context"
	"time"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks/report"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// ReportInput is the input of system/report.
type ReportInput struct {
	Since time.Time `json:"since,omitzero" jsonschema:"When the period begins (default: with the latest stretch of work)"`
}

// Report is its result.
type Report struct {
	NeedsYou      []Attention `json:"needsYou" jsonschema:"The first 200 things that need a person, of any period"`
	NeedsYouTotal int         `json:"needsYouTotal" jsonschema:"How many there are in all"`
	report.Work
}

const maxReportedAttention = 200

func (ts *SystemTools) systemReport() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/report", Title: "Report on a stretch of work", Permission: "tasks.list", Effect: pipeline.Reads, Unlisted: true,
		Description: "Say what needs a person, and what came of each task of a period: its outcome, evidence, commit, time and cost.",
		Errors:      "none.",
		Example:     `{"since":"2026-01-31T18:00:00Z"}`,
	}, func(ctx context.Context, in ReportInput) (Report, error) {
		ts.NoticeLandings.run(ctx)
		return store.View(ctx, ts.DB, func(tx *store.Tx) (out Report, err error) {
			if out.NeedsYou, out.NeedsYouTotal, err = ts.attention(tx, maxReportedAttention); err != nil {
				return out, err
			}
			out.NeedsYou = visibleAttention(ctx, out.NeedsYou)
			if in.Since.IsZero() {
				if in.Since, err = report.LatestPeriod(tx); err != nil {
					return out, err
				}
			}
			out.Work, err = report.Build(tx, in.Since, func(row *taskdb.Row) (string, error) {
				task, err := ts.Rules.Describe(tx, row)
				return task.WaitingOn, err
			})
			return out, err
		})
	})
}
