package tools

import (
	"cmp"
	"context"

	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/budget"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

type spendingInput struct {
	Days int `json:"days,omitempty" min:"1" max:"366" jsonschema:"How many, up to today (default 14)"`
}

type daySpent struct {
	Day   string      `json:"day" jsonschema:"The date, on the daemon's clock"`
	Usage tasks.Usage `json:"usage" jsonschema:"That of the attempts that ended on it, and for today of those running too"`
}

type spendingResult struct {
	Days []daySpent `json:"days" jsonschema:"Oldest first"`
}

func (ts *SystemTools) systemSpending() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "system/spending", Title: "Show spending by day", Permission: "system.info", Effect: pipeline.Reads, Unlisted: true, Exempt: true,
		Description: "Return the tokens and cost that runtimes have reported, for each recent day.",
		Example:     `{"days":7}`,
	}, func(ctx context.Context, in spendingInput) (spendingResult, error) {
		return store.View(ctx, ts.DB, func(tx *store.Tx) (out spendingResult, err error) {
			for back := cmp.Or(in.Days, 14) - 1; back >= 0; back-- {
				day := daySpent{Day: budget.Day(tx.Now.Local().AddDate(0, 0, -back))}
				if day.Usage, err = taskdb.UsageOn(tx, day.Day); err != nil {
					return out, err
				}
				out.Days = append(out.Days, day)
			}
			return out, nil
		})
	})
}
