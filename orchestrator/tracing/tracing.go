// Package tracing turns each task into an OpenTelemetry trace:
//
//	task
//	├── attempt            one for each
//	│   └── limits, sandbox, … work, commit, … gates, cleanup
//	├── merge, push        one for each time that delivery is tried
//	└── task reopened      if it goes on after it had ended, with the attempts that follow
//
// The ids of the trace and of its task spans are derived from the task's id, so that every daemon, before and after
// a restart, adds to the same trace. The daemon that stores the end of some work sends its spans; workers send none.
//
// Spans hold ids, counts and fixed words. No title, prompt, command, output or error message goes into one.
package tracing

import (
	"crypto/rand"
	"crypto/sha256"
	"slices"
	"strconv"
	"time"

	"github.com/claudeflow/claude-flow/internal/otlp"
	"github.com/claudeflow/claude-flow/orchestrator/lifecycle"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/attempt"
	"github.com/claudeflow/claude-flow/tasks/taskdb"
)

// Spans returns the spans for a value that the store's observer was given.
func Spans(observed any) []otlp.Span {
	switch v := observed.(type) {
	case taskdb.Ended:
		return []otlp.Span{taskSpan(v.Row)}
	case lifecycle.Settled:
		if v.Lease.Holder == taskdb.MergeQueue {
			return deliverySpans(v)
		}
		return attemptSpans(v)
	}
	return nil
}

func traceID(taskID string) [16]byte {
	sum := sha256.Sum256([]byte(taskID))
	return [16]byte(sum[:])
}

func taskSpanID(taskID string, reopened int) [8]byte {
	sum := sha256.Sum256([]byte(taskID + "/" + strconv.Itoa(reopened)))
	return [8]byte(sum[:])
}

func newSpanID() (id [8]byte) {
	rand.Read(id[:])
	return id
}

func taskSpan(task taskdb.Row) otlp.Span {
	span := otlp.Span{
		TraceID: traceID(task.ID), ID: taskSpanID(task.ID, task.Reopened), Name: "task",
		Start: task.CreatedAt, End: task.CompletedAt, Failed: task.Status == tasks.Failed,
	}
	if task.Reopened > 0 {
		span.Name, span.ParentID, span.Start = "task reopened", taskSpanID(task.ID, 0), task.ReopenedAt
	}
	span.Attributes = append(
		texts("claude_flow.task.id", task.ID, "claude_flow.task.status", string(task.Status),
			"claude_flow.task.parent_id", task.ParentID, "claude_flow.task.try_of", task.TryOf, "claude_flow.run.id", task.RunID),
		otlp.Bool("claude_flow.task.verified", task.Verified), otlp.Int("claude_flow.task.attempts", int64(len(task.Attempts))))
	if span.Failed {
		span.Attributes = append(span.Attributes, errorType(task.Error)...)
	}
	// A task can be cancelled while an attempt runs, whose cost is not known yet. Only that attempt's span will have it.
	if !slices.ContainsFunc(task.Attempts, func(a tasks.Attempt) bool { return a.EndedAt.IsZero() }) {
		span.Attributes = append(span.Attributes, usage(task.Usage)...)
	}
	return span
}

// workSpan has what an attempt and a delivery have in common.
func workSpan(s lifecycle.Settled, name string, start, end time.Time) otlp.Span {
	return otlp.Span{
		TraceID: traceID(s.Task.ID), ID: newSpanID(), ParentID: taskSpanID(s.Task.ID, s.Task.Reopened), Name: name, Start: start, End: end,
		Failed: s.Outcome.Error != nil && s.Outcome.Kind != attempt.Held && s.Outcome.Kind != attempt.Asked,
		Attributes: slices.Concat(
			texts("claude_flow.task.id", s.Task.ID, "claude_flow.outcome", string(s.Outcome.Kind), "claude_flow.worker.id", s.Lease.Worker),
			errorType(s.Outcome.Error)),
	}
}

func attemptSpans(s lifecycle.Settled) []otlp.Span {
	if s.Outcome.Kind == attempt.NotStarted { // the task keeps no record of it either
		return nil
	}
	parent := workSpan(s, "attempt", s.Task.Attempts[s.Lease.Attempt-1].StartedAt, s.At)
	parent.Attributes = slices.Concat(parent.Attributes, usage(s.Outcome.Usage),
		texts("claude_flow.runtime", s.Lease.Runtime), []otlp.Attribute{otlp.Int("claude_flow.attempt", int64(s.Lease.Attempt))})
	spans := []otlp.Span{parent}
	for _, stage := range fit(s.Outcome.Stages, parent.Start, parent.End) {
		spans = append(spans, otlp.Span{
			TraceID: parent.TraceID, ID: newSpanID(), ParentID: parent.ID, Name: stage.Name,
			Start: stage.Start, End: stage.End, Failed: stage.Failed && parent.Failed, Attributes: usage(stage.Usage),
		})
	}
	return spans
}

// deliverySpans returns none for a merge that was lost with its machine, which has reported no times.
func deliverySpans(s lifecycle.Settled) (spans []otlp.Span) {
	for _, stage := range fit(s.Outcome.Stages, s.Task.CreatedAt, s.At) {
		spans = append(spans, workSpan(s, stage.Name, stage.Start, stage.End))
	}
	return spans
}

// fit moves stages that a worker's clock has put outside the time in which the store saw them run.
func fit(stages []attempt.StageTime, from, to time.Time) []attempt.StageTime {
	if len(stages) == 0 {
		return nil
	}
	latest := to.Add(time.Millisecond) // the store's times are cut to milliseconds
	shift := max(from.Sub(stages[0].Start), min(0, latest.Sub(stages[len(stages)-1].End)))
	moved := func(t time.Time) time.Time {
		if t = t.Add(shift); t.After(to) {
			return to
		}
		return t
	}
	stages = slices.Clone(stages)
	for i := range stages {
		stages[i].Start, stages[i].End = moved(stages[i].Start), moved(stages[i].End)
	}
	return stages
}

// texts takes keys and values in turn, and leaves out the empty values.
func texts(pairs ...string) (attributes []otlp.Attribute) {
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			attributes = append(attributes, otlp.String(pair[0], pair[1]))
		}
	}
	return attributes
}

func errorType(err *tasks.Error) []otlp.Attribute {
	if err == nil {
		return nil
	}
	return texts("error.type", string(err.Kind))
}

// usage leaves out a figure that the runtime did not report, rather than show it as zero.
func usage(u tasks.Usage) (attributes []otlp.Attribute) {
	if u.InputTokens+u.OutputTokens > 0 {
		attributes = append(attributes,
			otlp.Int("claude_flow.tokens.input", u.InputTokens), otlp.Int("claude_flow.tokens.cached", u.CachedTokens), otlp.Int("claude_flow.tokens.output", u.OutputTokens))
	}
	if u.USD > 0 {
		attributes = append(attributes, otlp.Float("claude_flow.cost.usd", u.USD))
	}
	if u.Unknown {
		attributes = append(attributes, otlp.Bool("claude_flow.cost.incomplete", true))
	}
	return attributes
}
