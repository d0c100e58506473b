package codex

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/text"
)

type tokenCounts struct {
	Input  int64 `json:"input_tokens"` // cached ones included
	Output int64 `json:"output_tokens"`
}

// threadState is a conversation and its tokens so far, which Codex adds up across resumes.
type threadState struct {
	id    string
	total tokenCounts
}

var threadIDPattern = text.LazyRegexp(`^\w[\w-]*$`)

// parseThread is the inverse of String. It returns the zero value for any other text.
func parseThread(conversation string) (t threadState) {
	_, _ = fmt.Sscan(conversation, &t.id, &t.total.Input, &t.total.Output) // the totals are optional
	if !threadIDPattern().MatchString(t.id) {
		return threadState{}
	}
	return t
}

func (t threadState) String() string {
	return fmt.Sprintf("%s %d %d", t.id, t.total.Input, t.total.Output)
}

// updateTotals ignores lower figures, which are out of date.
func (t *threadState) updateTotals(total tokenCounts) {
	t.total = tokenCounts{max(t.total.Input, total.Input), max(t.total.Output, total.Output)}
}

// rolloutFile tails the file in which Codex records a thread. The stream gives tokens only at the end of a successful run,
// so a failed or unfinished run is counted from this file. If the file is missing, those tokens count towards the next attempt.
type rolloutFile struct {
	home   fs.FS
	path   string
	offset int64
}

func rolloutPattern(id string) string { return "sessions/*/*/*/rollout-*" + id + ".jsonl" }

// update raises a thread's totals to the newest in its file.
func (r *rolloutFile) update(thread *threadState) {
	if r.path == "" && thread.id != "" {
		if found, _ := fs.Glob(r.home, rolloutPattern(thread.id)); found != nil {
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
		var entry struct {
			Payload struct {
				Info struct {
					Total tokenCounts `json:"total_token_usage"`
				} `json:"info"`
			} `json:"payload"`
		}
		if bytes.Contains(line, []byte(`"token_count"`)) && json.Unmarshal(line, &entry) == nil {
			thread.updateTotals(entry.Payload.Info.Total)
		}
	}
}
