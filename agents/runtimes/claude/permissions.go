package claude

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/tasks"
)

// questionTool is Claude Code's own tool for asking the user. It does not give it to subagents.
const questionTool = "AskUserQuestion"

// decision answers a toolRequest. The model gets a refusal's Message as the tool's result.
type decision struct {
	Behavior string          `json:"behavior"`
	Input    json.RawMessage `json:"updatedInput,omitempty"`
	Message  string          `json:"message,omitempty"`
}

func allow(request toolRequest) decision { return decision{Behavior: "allow", Input: request.Input} }
func deny(message string) decision       { return decision{Behavior: "deny", Message: message} }

// decide answers a request for a tool that is not allowed outright. It may wait for a person.
func decide(ctx context.Context, job agents.Job, request toolRequest) decision {
	switch {
	case request.Tool == questionTool: // if it were allowed, the model would be told that the user has answered
		return deny(driver.PassOnQuestions(ctx, job, parseQuestions(request.Input)...))
	case job.Ask == nil:
		return decideUnattended(job.Dir, request)
	}
	if err := driver.AskApproval(ctx, job, request.Tool, request.Input); err != nil {
		return deny(err.Error())
	}
	return allow(request)
}

// decideUnattended allows only a change to a file in dir that Claude Code protects, such as .npmrc. The daemon's gates judge that.
// What the user's own rules reserve for a person stays refused.
func decideUnattended(dir string, request toolRequest) decision {
	var input struct {
		Path string `json:"file_path"`
	}
	_ = json.Unmarshal(request.Input, &input) // most tools have no path
	path := cmp.Or(request.BlockedPath, input.Path)
	switch {
	case request.Routine && request.ReasonType == "safetyCheck" && isInside(dir, path):
		return allow(request)
	case request.Routine && request.ReasonType == "subcommandResults": // it gives one part's reason, which may hide another's
		return deny("Refused, since this line has several commands and one changes a protected file. " +
			"You may change such files in the working directory: use Write or Edit, or run that command by itself. " + request.Reason)
	}
	return deny("Refused, since no person is here to allow " + request.Tool + " on " + cmp.Or(path, "this input") + ". " + request.Reason)
}

// isInside reports whether an absolute path, which need not exist, is in dir once symlinks are followed.
func isInside(dir, path string) bool {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil || !filepath.IsAbs(path) || path != filepath.Clean(path) {
		return false
	}
	for _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist); _, err = os.Lstat(path) {
		path = filepath.Dir(path)
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return false
	}
	return project.Within(dir, path)
}

func parseQuestions(input json.RawMessage) (questions []tasks.Question) {
	var asked struct {
		Questions []struct {
			Question string
			Options  []struct{ Label string }
		}
	}
	_ = json.Unmarshal(input, &asked) // Claude Code has validated it
	for _, q := range asked.Questions {
		question := tasks.Question{Text: q.Question}
		for _, option := range q.Options {
			question.Options = append(question.Options, option.Label)
		}
		questions = append(questions, question)
	}
	return questions
}
