package runtimes

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

const maxLine = 64 << 20

// claudeLine is the union of the lines that Claude Code prints, with only the fields used here.
type claudeLine struct {
	Type    string `json:"type"`
	Subtype string `json:"subtype"`
	Error   string `json:"error"`
	Message struct {
		ID      string        `json:"id"`
		Content []claudeBlock `json:"content"`
		Usage   claudeUsage   `json:"usage"`
	} `json:"message"`
	Servers []struct {
		Name   string `json:"name"`
		Status string `json:"status"`
	} `json:"mcp_servers"`

	IsError bool              `json:"is_error"`
	Result  string            `json:"result"`
	Errors  []string          `json:"errors"`
	Cost    float64           `json:"total_cost_usd"`
	Usage   claudeUsage       `json:"usage"`
	Denials []json.RawMessage `json:"permission_denials"`
}

type claudeBlock struct {
	Type    string          `json:"type"`
	Text    string          `json:"text"`
	Name    string          `json:"name"`
	Input   json.RawMessage `json:"input"`
	Content json.RawMessage `json:"content"` // text, or more blocks
	IsError bool            `json:"is_error"`
}

type claudeUsage struct {
	Input      int64 `json:"input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	Output     int64 `json:"output_tokens"`
}

func (u claudeUsage) tokens() tasks.Usage {
	return tasks.Usage{InputTokens: u.Input + u.CacheRead + u.CacheWrite, OutputTokens: u.Output}
}

// claudeStream writes a run's transcript to the log, and gathers what decides its outcome.
type claudeStream struct {
	log   io.Writer
	abort func()

	result      *claudeLine
	failure     error
	apiError    string
	toolCalls   int
	lastMessage string
	seen        tasks.Usage // stands in for the totals, which a killed run never prints
}

func (s *claudeStream) read(stdout *io.PipeReader) {
	defer stdout.Close()
	lines := bufio.NewScanner(stdout)
	lines.Buffer(nil, maxLine)
	for lines.Scan() {
		var line claudeLine
		// A field of another type, in a kind of line not used here, leaves the other fields decoded.
		if _ = json.Unmarshal(lines.Bytes(), &line); line.Type == "" {
			fmt.Fprintln(s.log, lines.Text())
		}
		s.take(&line)
	}
	if err := lines.Err(); err != nil {
		s.fail(fmt.Errorf("cannot read Claude Code's output: %w", err))
	}
}

func (s *claudeStream) fail(err error) {
	s.failure = err
	s.abort()
}

func (s *claudeStream) take(line *claudeLine) {
	switch line.Type {
	case "system":
		for _, server := range line.Servers {
			// Claude Code itself would carry on without them, and report success.
			if server.Name == serverName && server.Status == "failed" {
				s.fail(errors.New("the agent could not connect to the daemon's tools; if a proxy is set, add 127.0.0.1 to NO_PROXY"))
			}
		}
		if line.Subtype == "api_retry" {
			fmt.Fprintf(s.log, "! the model's API failed (%s); Claude Code is trying again\n", line.Error)
		}
	case "assistant":
		s.apiError = line.Error
		if line.Message.ID != s.lastMessage {
			s.lastMessage, s.seen = line.Message.ID, s.seen.Plus(line.Message.Usage.tokens())
		}
		fallthrough
	case "user":
		for _, block := range line.Message.Content {
			s.transcribe(block)
		}
	case "result":
		s.result = line
	}
}

func (s *claudeStream) transcribe(block claudeBlock) {
	switch block.Type {
	case "text":
		fmt.Fprintln(s.log, block.Text)
	case "tool_use":
		s.toolCalls++
		fmt.Fprintf(s.log, "> %s %s\n", block.Name, text.Head(string(block.Input), 2000))
	case "tool_result":
		var said string
		var blocks []claudeBlock
		if json.Unmarshal(block.Content, &said) != nil && json.Unmarshal(block.Content, &blocks) == nil {
			for _, b := range blocks {
				said += b.Text
			}
		}
		mark := "< "
		if block.IsError {
			mark = "! "
		}
		fmt.Fprintln(s.log, mark+strings.ReplaceAll(text.Head(strings.TrimSpace(said), 2000), "\n", "\n  "))
	}
}

// outcome judges the run. Neither status 0 nor the subtype "success" means that it worked.
func (s *claudeStream) outcome(exit proc.Result) (agents.Result, error) {
	answer := agents.Result{StatusCode: exit.StatusCode, Usage: s.seen}
	if s.result == nil {
		return answer, cmp.Or(s.failure, errors.New("the claude program gave no result, and "+exit.Ending()))
	}
	answer.Text, answer.Usage = s.result.Result, s.result.Usage.tokens()
	answer.Usage.USD = s.result.Cost
	said := text.Line(cmp.Or(s.result.Result, strings.Join(s.result.Errors, "; "), s.result.Subtype), 500)
	switch {
	case s.failure != nil:
		return answer, s.failure
	case s.result.IsError && s.apiError == "authentication_failed":
		return answer, &tasks.Error{Kind: tasks.KindAuth, Message: "Claude Code is not signed in (" + said +
			"); run `claude` to sign in, or start the daemon with ANTHROPIC_API_KEY set, and then retry the task"}
	case s.result.IsError:
		return answer, &tasks.Error{Kind: tasks.KindRuntime, Message: "Claude Code failed: " + said}
	case s.toolCalls > 0 && len(s.result.Denials) >= s.toolCalls:
		return answer, &tasks.Error{Kind: tasks.KindDenied, Message: "every tool call that Claude Code made was refused, so it did no work; tasks/logs shows them"}
	}
	return answer, nil
}
