package codex

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/text"
)

type codexTokens struct {
	Input  int64 `json:"input_tokens"` // cached ones included
	Output int64 `json:"output_tokens"`
}

// codexThread is a conversation and its tokens so far, which Codex adds up across resumes.
type codexThread struct {
	id    string
	total codexTokens
}

var codexThreadID = text.Pattern(`^\w[\w-]*$`)

// parseCodexThread undoes String. Any other text is no thread.
func parseCodexThread(conversation string) (t codexThread) {
	if _, _ = fmt.Sscan(conversation, &t.id, &t.total.Input, &t.total.Output); !codexThreadID().MatchString(t.id) {
		return codexThread{}
	}
	return t
}

func (t codexThread) String() string {
	return fmt.Sprintf("%s %d %d", t.id, t.total.Input, t.total.Output)
}

// raise takes in totals, unless they are older than those it has.
func (t *codexThread) raise(total codexTokens) {
	t.total = codexTokens{max(t.total.Input, total.Input), max(t.total.Output, total.Output)}
}

// codexRecord follows the file in which Codex keeps a thread. The stream gives tokens only at the end of a run that
// succeeds, so this is what counts a run that fails or is still going. Without the file they count in the next attempt.
type codexRecord struct {
	home, path string
	offset     int64
}

// update raises a thread's totals to the newest in its file.
func (r *codexRecord) update(thread *codexThread) {
	if r.path == "" && thread.id != "" {
		if found, _ := fs.Glob(os.DirFS(r.home), "sessions/*/*/*/rollout-*"+thread.id+".jsonl"); found != nil {
			r.path = filepath.Join(r.home, found[0])
		}
	}
	file, err := os.Open(r.path)
	if err != nil {
		return
	}
	defer file.Close()
	if _, err := file.Seek(r.offset, io.SeekStart); err != nil {
		return
	}
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return // half a line is read again next time
		}
		r.offset += int64(len(line))
		var entry struct {
			Payload struct {
				Info struct {
					Total codexTokens `json:"total_token_usage"`
				} `json:"info"`
			} `json:"payload"`
		}
		if bytes.Contains(line, []byte(`"token_count"`)) && json.Unmarshal(line, &entry) == nil {
			thread.raise(entry.Payload.Info.Total)
		}
	}
}
