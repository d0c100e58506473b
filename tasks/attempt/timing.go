package attempt

import (
	"context"
	"reflect"
	"runtime"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/tasks"
)

// StageTime is when a stage did its own part: up to its call of the next stage. The times are by the clock of the machine that ran it.
type StageTime struct {
	Name       string
	Start, End time.Time
	Usage      tasks.Usage `json:",omitzero"`
	Failed     bool        `json:",omitempty"`
}

// cleanupStage is the name for all that the stages do once the last of them has returned.
const cleanupStage = "cleanup"

// stageName returns "checkout" for checkoutStage.
func stageName(stage Stage) string {
	name := runtime.FuncForPC(reflect.ValueOf(stage).Pointer()).Name()
	return strings.TrimSuffix(name[strings.LastIndexByte(name, '.')+1:], "Stage")
}

// runTimed is run that also fills in the outcome's Stages.
func (a *Attempt) runTimed(ctx context.Context, stages []Stage) {
	times, start := make([]StageTime, 0, len(stages)+1), time.Now()
	var used tasks.Usage
	end := func(name string, failed bool) {
		now, total := time.Now(), a.outcome.Usage
		times = append(times, StageTime{Name: name, Start: start, End: now, Usage: usageSince(used, total), Failed: failed})
		start, used = now, total
	}
	timed := make([]Stage, len(stages))
	for i, stage := range stages {
		timed[i] = func(ctx context.Context, a *Attempt, next func(context.Context) error) error {
			workErr := a.workErr
			err := stage(ctx, a, func(ctx context.Context) error {
				end(stageName(stage), workErr == nil && a.workErr != nil)
				return next(ctx)
			})
			if len(times) == i { // it did not call the next
				end(stageName(stage), err != nil)
			}
			return err
		}
	}
	a.run(ctx, timed)
	end(cleanupStage, false)
	a.outcome.Stages = times
}

func usageSince(before, now tasks.Usage) tasks.Usage {
	return tasks.Usage{
		InputTokens: now.InputTokens - before.InputTokens, CachedTokens: now.CachedTokens - before.CachedTokens,
		OutputTokens: now.OutputTokens - before.OutputTokens, USD: now.USD - before.USD, Unknown: now.Unknown && !before.Unknown,
	}
}

// timeDelivery runs a merge or a push, and gives its time to each task of the batch.
func (a *Attempt) timeDelivery(ctx context.Context, deliver func(context.Context) Outcome) Outcome {
	start := time.Now()
	outcome := deliver(ctx)
	outcome.Stages = []StageTime{{Name: string(a.Phase), Start: start, End: time.Now()}}
	for id, other := range outcome.Batch {
		other.Stages = outcome.Stages
		outcome.Batch[id] = other
	}
	return outcome
}
