package codex

import (
	"context"
	"encoding/json"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/tasks"
)

const methodNotFound = -32601

// serve answers a request of the server's. It does not block, since the answer may wait for a person.
func (s *session) serve(ctx context.Context, message *jsonrpc.Message) {
	if s.stopped {
		return
	}
	var request serverRequest
	_ = json.Unmarshal(message.Params, &request) // each method has only some of the fields
	changes := s.changes[request.ItemID]
	s.serving.Go(func() {
		reply := &jsonrpc.Message{ID: message.ID}
		switch message.Method {
		case "item/tool/requestUserInput":
			reply.Result = jsonrpc.Raw(s.passOn(ctx, &request))
		case "item/commandExecution/requestApproval":
			reply.Result = jsonrpc.Raw(approvalResponse{s.decide(ctx, "shell", request.commandApproval)})
		case "item/fileChange/requestApproval":
			reply.Result = jsonrpc.Raw(approvalResponse{s.decide(ctx, "edit", editApproval{changes})})
		case "mcpServer/elicitation/request":
			action := "decline" // nobody fills in a server's own form
			if request.Meta.ApprovalKind == "mcp_tool_call" {
				action = s.decide(ctx, "mcp__"+request.Server, toolApproval{request.Message, request.Meta.Arguments})
			}
			reply.Result = jsonrpc.Raw(elicitationResponse{action})
		default:
			reply.Error = &jsonrpc.Error{Code: methodNotFound, Message: "claude-flow does not serve " + message.Method}
		}
		if ctx.Err() == nil { // a refusal that is due to the end of the run would start another request
			s.server.send(reply)
		}
	})
}

// editApproval and toolApproval are what a person is shown.
type (
	editApproval struct {
		Changes []pathChange `json:"changes"`
	}
	toolApproval struct {
		Question  string          `json:"question"`
		Arguments json.RawMessage `json:"arguments,omitempty"`
	}
)

// decide asks a person to allow an action. If the job has nobody to ask, Codex asks only for what the user's own rules hold back.
func (s *session) decide(ctx context.Context, tool string, input any) string {
	if s.job.Ask == nil || driver.AskApproval(ctx, s.job, tool, jsonrpc.Raw(input)) != nil {
		return "decline"
	}
	return "accept"
}

// passOn records the questions of request_user_input, and answers each with what the model should do now.
func (s *session) passOn(ctx context.Context, request *serverRequest) questionResponse {
	var questions []tasks.Question
	for _, asked := range request.Questions {
		question := tasks.Question{Text: asked.Text}
		for _, option := range asked.Options {
			question.Options = append(question.Options, option.Label)
		}
		questions = append(questions, question)
	}
	answer := questionAnswer{[]string{driver.PassOnQuestions(ctx, s.job, questions...)}}
	response := questionResponse{map[string]questionAnswer{}}
	for _, asked := range request.Questions {
		response.Answers[asked.ID] = answer
	}
	return response
}

// passOnAsync records the questions of request_user_input_async, which newer models have, and returns what the model should do now.
func (s *session) passOnAsync(ctx context.Context, item *threadItem) string {
	var questions []tasks.Question
	for _, asked := range item.Questions {
		questions = append(questions, tasks.Question{Text: asked.Title, Options: asked.Options})
	}
	return driver.PassOnQuestions(ctx, s.job, questions...)
}
