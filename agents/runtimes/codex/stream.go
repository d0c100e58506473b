package codex

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/tasks"
)

// codexLine is the union of the lines that Codex prints, with only the fields used here.
type codexLine struct {
	Type    string       `json:"type"`
	Thread  string       `json:"thread_id"`
	Message string       `json:"message"`
	Error   codexMessage `json:"error"`
	Item    codexItem    `json:"item"`
	Usage   codexTokens  `json:"usage"`
}

type codexMessage struct {
	Message string `json:"message"`
}

type codexItem struct {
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
	Error     codexMessage    `json:"error"`
	Result    struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
	} `json:"result"`
}

// codexStream writes a run's transcript to the log, and gathers what decides its outcome.
type codexStream struct {
	job    agents.Job
	thread codexThread
	record codexRecord
	before codexTokens // the thread's, when this run began

	started bool
	answer  string
	ending  *codexLine
}

func newCodexStream(job agents.Job, thread codexThread, home string) *codexStream {
	s := &codexStream{job: job, thread: thread, record: codexRecord{home: home}}
	s.record.update(&s.thread) // a person may have gone on with it since
	s.before = s.thread.total
	return s
}

func (s *codexStream) take(line *codexLine) error {
	switch line.Type {
	case "thread.started":
		if s.started = true; line.Thread != s.thread.id {
			s.thread, s.before, s.record = codexThread{id: line.Thread}, codexTokens{}, codexRecord{home: s.record.home}
		}
	case "item.started":
		s.began(&line.Item)
	case "item.completed":
		s.ended(&line.Item)
	case "error":
		driver.ShowReturn(s.job.Log, line.Message, true)
	case "turn.completed", "turn.failed":
		s.ending = line
		s.thread.raise(line.Usage)
	}
	s.report()
	return nil
}

// report tells the daemon of the thread, and returns this run's usage.
func (s *codexStream) report() tasks.Usage {
	if !s.started {
		return tasks.Usage{}
	}
	s.record.update(&s.thread)
	usage := tasks.Usage{InputTokens: s.thread.total.Input - s.before.Input, OutputTokens: s.thread.total.Output - s.before.Output}
	s.job.Report(agents.Progress{Conversation: s.thread.String()})
	return driver.Credible(usage)
}

func (s *codexStream) began(item *codexItem) {
	switch item.Type {
	case "command_execution":
		driver.ShowCall(s.job.Log, "shell", item.Command)
	case "mcp_tool_call":
		driver.ShowCall(s.job.Log, "mcp__"+item.Server+"__"+item.Tool, string(item.Arguments))
	}
}

func (s *codexStream) ended(item *codexItem) {
	failed := item.Status != "completed"
	switch item.Type {
	case "agent_message":
		s.answer = item.Text
		fmt.Fprintln(s.job.Log, item.Text)
	case "command_execution":
		driver.ShowReturn(s.job.Log, item.Output, failed)
	case "mcp_tool_call":
		said := item.Error.Message
		for _, block := range item.Result.Content {
			said += block.Text
		}
		driver.ShowReturn(s.job.Log, said, failed)
	case "file_change":
		for _, change := range item.Changes {
			driver.ShowCall(s.job.Log, change.Kind, change.Path)
		}
		if failed {
			driver.ShowReturn(s.job.Log, "the change was not made", true)
		}
	case "web_search":
		driver.ShowCall(s.job.Log, "search", item.Query)
	case "error":
		driver.ShowReturn(s.job.Log, item.Message, true)
	}
}

// outcome judges the run. zone is the one that Codex tells the time in.
func (s *codexStream) outcome(exit proc.Result, failure error, zone *time.Location) (agents.Result, error) {
	answer := agents.Result{Text: s.answer, StatusCode: exit.StatusCode, Usage: s.report()}
	switch {
	case failure != nil || s.ending == nil:
		return answer, cmp.Or(failure, errors.New("the codex program gave no result, and "+exit.Ending()))
	case s.ending.Type == "turn.failed":
		return answer, codexFailure(s.ending.Error.Message, time.Now().In(zone))
	}
	return answer, nil
}
