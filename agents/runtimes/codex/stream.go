package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// outputLine is the union of the lines that Codex prints, with only the fields used here.
type outputLine struct {
	Type    string      `json:"type"`
	Thread  string      `json:"thread_id"`
	Message string      `json:"message"`
	Error   errorBody   `json:"error"`
	Item    threadItem  `json:"item"`
	Usage   tokenCounts `json:"usage"`
}

type errorBody struct {
	Message string `json:"message"`
}

type threadItem struct {
	Type    string `json:"type"`
	Status  string `json:"status"`
	Text    string `json:"text"`
	Message string `json:"message"`
	Query   string `json:"query"`
	Command string `json:"command"`
	Output  string `json:"aggregated_output"`
	Changes []struct {
		Path string `json:"path"`
		Kind string `json:"kind"`
	} `json:"changes"`

	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Error     errorBody       `json:"error"`
	Result    struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
	} `json:"result"`
}

// stream writes a run's transcript to the log, and gathers what decides its outcome.
type stream struct {
	job        agents.Job
	thread     threadState
	rollout    rolloutFile
	startTotal tokenCounts // the thread's totals when this run began

	started bool
	answer  string
	turnEnd *outputLine
}

func newStream(job agents.Job, thread threadState, home fs.FS) *stream {
	s := &stream{job: job, thread: thread, rollout: rolloutFile{home: home}}
	s.rollout.update(&s.thread) // a person may have continued the thread since the last attempt
	s.startTotal = s.thread.total
	return s
}

func (s *stream) handleLine(line *outputLine) error {
	switch line.Type {
	case "thread.started":
		s.started = true
		if line.Thread != s.thread.id {
			s.thread = threadState{id: line.Thread}
			s.startTotal = tokenCounts{}
			s.rollout = rolloutFile{home: s.rollout.home}
		}
	case "item.started":
		s.itemStarted(&line.Item)
	case "item.completed":
		s.itemCompleted(&line.Item)
	case "error":
		driver.LogToolResult(s.job.Log, line.Message, true)
	case "turn.completed", "turn.failed":
		s.turnEnd = line
		s.thread.updateTotals(line.Usage)
	}
	s.report()
	return nil
}

// report sends the thread's state to the daemon, and returns this run's usage.
func (s *stream) report() tasks.Usage {
	if !s.started {
		return tasks.Usage{}
	}
	s.rollout.update(&s.thread)
	usage := tasks.Usage{InputTokens: s.thread.total.Input - s.startTotal.Input, OutputTokens: s.thread.total.Output - s.startTotal.Output}
	s.job.Report(agents.Progress{Conversation: s.thread.String()})
	return driver.SanitizeUsage(usage)
}

func (s *stream) itemStarted(item *threadItem) {
	switch item.Type {
	case "command_execution":
		driver.LogToolCall(s.job.Log, "shell", item.Command)
	case "mcp_tool_call":
		driver.LogToolCall(s.job.Log, "mcp__"+item.Server+"__"+item.Tool, string(item.Arguments))
	}
}

func (s *stream) itemCompleted(item *threadItem) {
	failed := item.Status != "completed"
	switch item.Type {
	case "agent_message":
		s.answer = item.Text
		fmt.Fprintln(s.job.Log, item.Text)
	case "command_execution":
		driver.LogToolResult(s.job.Log, item.Output, failed)
	case "mcp_tool_call":
		output := item.Error.Message
		for _, block := range item.Result.Content {
			output += block.Text
		}
		driver.LogToolResult(s.job.Log, output, failed)
	case "file_change":
		for _, change := range item.Changes {
			driver.LogToolCall(s.job.Log, change.Kind, change.Path)
		}
		if failed {
			driver.LogToolResult(s.job.Log, "the change was not made", true)
		}
	case "web_search":
		driver.LogToolCall(s.job.Log, "search", item.Query)
	case "error":
		driver.LogToolResult(s.job.Log, item.Message, true)
	}
}

// outcome classifies the run. zone is the time zone of the times in Codex's messages.
func (s *stream) outcome(exit proc.Result, runErr error, zone *time.Location) (agents.Result, error) {
	answer := agents.Result{Text: s.answer, StatusCode: exit.StatusCode, Usage: s.report()}
	switch {
	case runErr != nil || s.turnEnd == nil:
		return answer, cmp.Or(runErr, errors.New("the codex program gave no result, and "+exit.ExitSummary()))
	case s.turnEnd.Type == "turn.failed":
		return answer, turnError(s.turnEnd.Error.Message, time.Now().In(zone))
	}
	return answer, nil
}

// A failed turn has no error code, so it is classified by its message.
var (
	limitPattern = text.LazyRegexp(`(?i)hit your usage limit|status:? 429|quota exceeded|rate limit (reached|exceeded)|out of credits`)
	authPattern  = text.LazyRegexp(`(?i)status:? 401|missing environment variable|token could not be refreshed|sign in again`)
	resetPattern = text.LazyRegexp(`(?i)try again at (?:(\w+ \d+)\w\w(, \d{4}) )?(\d+:\d\d [AP]M)`)
)

// turnError needs now in Codex's time zone.
func turnError(message string, now time.Time) error {
	summary := text.FirstLine(message, 500)
	switch {
	case limitPattern().MatchString(message):
		return &agents.LimitError{Message: "Codex has reached a limit: " + summary, Until: parseResetTime(message, now)}
	case authPattern().MatchString(message):
		return &tasks.Error{Kind: tasks.KindAuth, Message: "Codex is not signed in (" + summary +
			"); run `codex login`, or start the daemon with OPENAI_API_KEY set, and then retry the task"}
	}
	return &tasks.Error{Kind: tasks.KindRuntime, Message: "Codex failed: " + summary}
}

// parseResetTime returns the end of the minute that a message names, since Codex omits the seconds. It omits the date if that is today.
func parseResetTime(message string, now time.Time) time.Time {
	const day = "Jan 2, 2006"
	match := resetPattern().FindStringSubmatch(message)
	if match == nil {
		return time.Time{}
	}
	date := match[1] + match[2]
	if date == "" {
		date = now.Format(day)
	}
	at, err := time.ParseInLocation(day+" 3:04 PM", date+" "+match[3], now.Location())
	if err != nil || driver.SanitizeReset(at, now).IsZero() {
		return time.Time{}
	}
	return at.Add(time.Minute)
}
