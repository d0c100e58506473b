package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/tasks"
)

// answerRequests answers the agent's requests, and calls onQuestion once a question is recorded.
// The agent is offered no file system or terminal, so it uses its own.
func answerRequests(attempt context.Context, job agents.Job, onQuestion func()) requestHandler {
	return func(method string, params json.RawMessage) (any, *acp.RequestError) {
		switch method {
		case acp.ClientMethodSessionRequestPermission:
			return answerPermission(attempt, job, params)
		case acp.ClientMethodElicitationCreate:
			return answerElicitation(attempt, job, params, onQuestion)
		}
		return nil, acp.NewMethodNotFound(method)
	}
}

func answerPermission(attempt context.Context, job agents.Job, params json.RawMessage) (any, *acp.RequestError) {
	var request acp.RequestPermissionRequest
	if err := json.Unmarshal(params, &request); err != nil {
		return nil, acp.NewInvalidParams(err.Error())
	}
	// Prefer "once", since an agent may save "always" in the user's settings.
	kinds := []acp.PermissionOptionKind{acp.PermissionOptionKindAllowOnce, acp.PermissionOptionKindAllowAlways}
	if job.Ask != nil {
		kinds = kinds[:1]
		if askApproval(attempt, job, params) != nil {
			kinds[0] = acp.PermissionOptionKindRejectOnce
		}
	}
	for _, kind := range kinds {
		for _, option := range request.Options {
			if option.Kind == kind {
				return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(option.OptionId)}, nil
			}
		}
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}, nil
}

// askApproval shows a person the tool call, without the fields that differ between repeats of the same call.
func askApproval(ctx context.Context, job agents.Job, params json.RawMessage) error {
	var request struct{ ToolCall map[string]json.RawMessage }
	var title string
	_ = json.Unmarshal(params, &request)                  // it has been decoded once
	_ = json.Unmarshal(request.ToolCall["title"], &title) // there may be none
	for _, key := range []string{"toolCallId", "status", "title"} {
		delete(request.ToolCall, key)
	}
	return driver.AskApproval(ctx, job, cmp.Or(title, "a tool"), jsonrpc.Raw(request.ToolCall))
}

// elicitation is a request for the user's input, with only the fields used here.
type elicitation struct {
	Mode, Message   string
	RequestedSchema struct{ Properties map[string]formField }
}

type formField struct {
	Title, Description string
	choices
	Items choices // of a field that takes several
}

type choices struct {
	Enum         []string
	OneOf, AnyOf []struct{ Const, Title string }
}

func (c choices) options() []string {
	options := slices.Clone(c.Enum)
	for _, option := range slices.Concat(c.OneOf, c.AnyOf) {
		options = append(options, cmp.Or(option.Title, option.Const))
	}
	return options
}

// questions returns one question for a form with at most one field, and otherwise the message and one for each field.
func (e elicitation) questions() []tasks.Question {
	fields := e.RequestedSchema.Properties
	questions := []tasks.Question{{Text: e.Message}}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		field := fields[name]
		question := tasks.Question{Text: cmp.Or(field.Description, field.Title, name), Options: append(field.options(), field.Items.options()...)}
		if len(fields) == 1 {
			return []tasks.Question{{Text: cmp.Or(e.Message, question.Text), Options: question.Options}}
		}
		questions = append(questions, question)
	}
	return questions
}

// answerElicitation records a form as a question. A response cannot tell the agent to wait for the answer, so onQuestion must end its turn.
func answerElicitation(attempt context.Context, job agents.Job, params json.RawMessage, onQuestion func()) (any, *acp.RequestError) {
	var request elicitation
	_ = json.Unmarshal(params, &request) // options that are not text are left out
	declined := acp.CreateElicitationDecline{Action: "decline"}
	if cmp.Or(request.Mode, "form") != "form" {
		return declined, nil
	}
	if outcome := driver.PassOnQuestions(attempt, job, request.questions()...); outcome != driver.QuestionRecorded {
		fmt.Fprintln(job.Log, "! "+outcome)
		return declined, nil
	}
	onQuestion()
	return acp.CreateElicitationCancel{Action: "cancel"}, nil
}
