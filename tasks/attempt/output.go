package attempt

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

const maxOutput = 1 << 20

// readOutputData sets the output's data to the JSON object that the work wrote to its output file, or else gave as its answer.
func (a *Attempt) readOutputData() error {
	output := a.outcome.Output
	data, err := a.readOutputFile()
	switch {
	case errors.Is(err, fs.ErrNotExist), err == nil && len(data) == 0:
		data = AnswerData(output.Text)
	case err != nil:
		return err
	case len(data) > maxOutput || !isObject(string(data)):
		return fmt.Errorf("$CLAUDE_FLOW_OUTPUT must hold one JSON object of at most 1 MiB, but has %d bytes that begin %q",
			len(data), text.FirstLine(string(data), 60))
	}
	output.Data = data
	return nil
}

// readOutputFile follows no symlink, by which the work could have the daemon read what the sandbox hides.
func (a *Attempt) readOutputFile() ([]byte, error) {
	if info, err := os.Lstat(a.outputFile()); err == nil && !info.Mode().IsRegular() && a.policy != nil {
		return nil, errors.New("$CLAUDE_FLOW_OUTPUT must be a plain file, and not a link or a folder")
	}
	return document.ReadText(a.outputFile()) // the work's processes are gone, so nothing can replace it now
}

func (a *Attempt) checkRequiredFields() error {
	if len(a.RequiredFields) == 0 {
		return nil
	}
	var data map[string]json.RawMessage
	_ = json.Unmarshal(a.outcome.Output.Data, &data) // with no data, all are missing
	missing := slices.DeleteFunc(slices.Clone(a.RequiredFields), func(field string) bool { return data[field] != nil })
	if len(missing) == 0 {
		return nil
	}
	return &tasks.Error{Kind: tasks.KindVerify, Message: "its output lacks " + strings.Join(missing, ", ") +
		"; it must write one JSON object with those fields to the file $CLAUDE_FLOW_OUTPUT, or give that as its whole answer"}
}

// AnswerData returns an answer that is a JSON object, and nil for any other.
func AnswerData(answer string) json.RawMessage {
	if !isObject(answer) {
		return nil
	}
	return json.RawMessage(answer)
}

// isObject also bounds the depth, so that the object can travel inside a message.
func isObject(s string) bool {
	return strings.HasPrefix(strings.TrimSpace(s), "{") && json.Valid([]byte(s)) && schema.Depth([]byte(s)) <= schema.MaxDepth
}
