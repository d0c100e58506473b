package codex

import (
	"bufio"
	"encoding/json"
	"io"
	"io/fs"
	"time"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/tasks"
)

// rolloutFile tails the file in which Codex records a thread, and adds up the requests that were answered since some time.
type rolloutFile struct {
	home   fs.FS
	thread string
	since  time.Time

	// continued is the total up to the last request that called a tool, and so was not the last of its turn.
	total, continued tasks.Usage

	path       string
	offset     int64
	calledTool bool
}

type rolloutEntry struct {
	Time    time.Time `json:"timestamp"`
	Type    string    `json:"type"`
	Payload struct {
		Type   string `json:"type"`
		Thread string `json:"thread_id"`
		Usage  struct {
			Input  int64 `json:"input_tokens"`
			Cached int64 `json:"cached_input_tokens"`
			Output int64 `json:"output_tokens"`
		} `json:"usage"`
	} `json:"payload"`
}

func rolloutPattern(id string) string { return "sessions/*/*/*/rollout-*" + id + ".jsonl" }

// update reads what has been added to the file.
func (r *rolloutFile) update() {
	if r.path == "" && threadIDPattern().MatchString(r.thread) {
		if found, _ := fs.Glob(r.home, rolloutPattern(r.thread)); found != nil {
			r.path = found[0]
		}
	}
	file, err := r.home.Open(r.path)
	if err != nil {
		return
	}
	defer file.Close()
	content, ok := file.(io.ReaderAt)
	if !ok {
		return
	}
	// The limit is for a file that an agent has made huge. What lies beyond it is read next time.
	for lines := bufio.NewReader(io.NewSectionReader(content, r.offset, 2*driver.MaxLine)); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return // half a line is read again next time
		}
		r.offset += int64(len(line))
		var entry rolloutEntry
		if json.Unmarshal(line, &entry) == nil && entry.Time.After(r.since) {
			r.add(&entry)
		}
	}
}

func (r *rolloutFile) add(entry *rolloutEntry) {
	switch payload := entry.Payload; {
	case entry.Type == "response_item" && (payload.Type == "function_call" || payload.Type == "custom_tool_call"):
		r.calledTool = true
	case entry.Type == "token_usage_record" && payload.Thread == r.thread: // a subagent's file may begin with a copy of its parent's
		r.total = r.total.Plus(tokenCounts(payload.Usage).usage())
		if r.calledTool {
			r.continued, r.calledTool = r.total, false
		}
	}
}
