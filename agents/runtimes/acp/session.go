package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

type sessionClient struct {
	conn *connection
	job  agents.Job
}

func (s sessionClient) turn(prompt string) (reply acp.PromptResponse, err error) {
	initialized, err := call[acp.InitializeResponse](s.conn, acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err != nil {
		return reply, err
	}
	if initialized.ProtocolVersion != acp.ProtocolVersionNumber {
		return reply, fmt.Errorf("it speaks version %d of ACP, and the daemon version %d", initialized.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	session, cost, err := s.open(initialized.AgentCapabilities)
	if err != nil {
		return reply, err
	}
	if err := s.chooseModel(session); err != nil {
		return reply, err
	}
	s.conn.stream.begin(session.SessionId, cost)
	return call[acp.PromptResponse](s.conn, acp.AgentMethodSessionPrompt, acp.PromptRequest{
		SessionId: session.SessionId, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)},
	})
}

// open resumes the job's conversation if it can, or starts a new one. cost is what it has cost so far.
func (s sessionClient) open(capabilities acp.AgentCapabilities) (session acp.NewSessionResponse, cost float64, err error) {
	servers := []acp.McpServer{}
	if capabilities.McpCapabilities.Http {
		servers = append(servers, acp.McpServer{Http: &acp.McpServerHttpInline{
			Type: "http", Name: driver.ServerName, Url: s.job.URL + "/mcp",
			Headers: []acp.HttpHeader{{Name: "Authorization", Value: "Bearer " + s.job.Token}},
		}})
	} else {
		fmt.Fprintln(s.job.Log, "! this agent takes no MCP server over HTTP, so it works without the daemon's tools")
	}
	if id, cost := parseConversation(s.job.Conversation); id != "" && (capabilities.LoadSession || capabilities.SessionCapabilities.Resume != nil) {
		method := acp.AgentMethodSessionLoad
		if capabilities.SessionCapabilities.Resume != nil {
			method = acp.AgentMethodSessionResume // takes the same parameters, and replays nothing
		}
		loaded, err := call[acp.LoadSessionResponse](s.conn, method, acp.LoadSessionRequest{SessionId: id, Cwd: s.job.Dir, McpServers: servers})
		if err == nil {
			return acp.NewSessionResponse{SessionId: id, ConfigOptions: loaded.ConfigOptions}, cost, nil
		}
		fmt.Fprintf(s.job.Log, "! the earlier conversation cannot be resumed (%s), so this is a new one\n", summarize(err))
	}
	session, err = call[acp.NewSessionResponse](s.conn, acp.AgentMethodSessionNew, acp.NewSessionRequest{Cwd: s.job.Dir, McpServers: servers})
	if err == nil && session.SessionId == "" {
		err = errors.New("it gave its session no id")
	}
	return session, 0, err
}

func (s sessionClient) chooseModel(session acp.NewSessionResponse) error {
	if s.job.Model == "" {
		return nil
	}
	// Gemini CLI has only this method, which predates config options.
	method, params := "session/set_model", any(struct {
		SessionID acp.SessionId `json:"sessionId"`
		ModelID   string        `json:"modelId"`
	}{session.SessionId, s.job.Model})
	for _, option := range session.ConfigOptions {
		if o := option.Select; o != nil && (o.Id == "model" || o.Category != nil && *o.Category == acp.SessionConfigOptionCategoryModel) {
			method, params = acp.AgentMethodSessionSetConfigOption, acp.SetSessionConfigOptionValueId{
				SessionId: session.SessionId, ConfigId: o.Id, Value: acp.SessionConfigValueId(s.job.Model),
			}
			break
		}
	}
	_, err := call[json.RawMessage](s.conn, method, params)
	if err == nil || errors.Is(err, errAgentExited) {
		return err
	}
	return fmt.Errorf("it cannot use the model %q (%s); name one that it offers, or none", s.job.Model, summarize(err))
}

// permissionHandler answers the agent's requests. The agent is offered no file system or terminal, so it uses its own.
func permissionHandler(attempt context.Context, job agents.Job) requestHandler {
	return func(method string, params json.RawMessage) (any, *acp.RequestError) {
		if method != acp.ClientMethodSessionRequestPermission {
			return nil, acp.NewMethodNotFound(method)
		}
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

// formatConversation encodes a session's id and its cost, if any. Agents report only
// a session's total cost, so the next attempt must subtract what was spent before it.
func formatConversation(session acp.SessionId, cost float64) string {
	if cost == 0 {
		return string(session)
	}
	return string(session) + " $" + strconv.FormatFloat(cost, 'f', -1, 64)
}

func parseConversation(conversation string) (session acp.SessionId, cost float64) {
	id, amount, _ := strings.Cut(conversation, " $")
	cost, _ = strconv.ParseFloat(amount, 64)
	return acp.SessionId(id), cost
}
