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

// acpSession makes the requests of one attempt.
type acpSession struct {
	conn *acpConn
	job  agents.Job
}

func (s acpSession) turn(prompt string) (reply acp.PromptResponse, err error) {
	hello, err := acpCall[acp.InitializeResponse](s.conn, acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	if err != nil {
		return reply, err
	}
	if hello.ProtocolVersion != acp.ProtocolVersionNumber {
		return reply, fmt.Errorf("it speaks version %d of ACP, and the daemon version %d", hello.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	session, spent, err := s.open(hello.AgentCapabilities)
	if err != nil {
		return reply, err
	}
	if err := s.chooseModel(session); err != nil {
		return reply, err
	}
	s.conn.stream.begin(session.SessionId, spent)
	return acpCall[acp.PromptResponse](s.conn, acp.AgentMethodSessionPrompt, acp.PromptRequest{
		SessionId: session.SessionId, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)},
	})
}

// open goes on with the job's conversation if it can, and returns what that has cost so far.
func (s acpSession) open(can acp.AgentCapabilities) (session acp.NewSessionResponse, spent float64, err error) {
	servers := []acp.McpServer{}
	if can.McpCapabilities.Http {
		servers = append(servers, acp.McpServer{Http: &acp.McpServerHttpInline{
			Type: "http", Name: driver.ServerName, Url: s.job.URL + "/mcp",
			Headers: []acp.HttpHeader{{Name: "Authorization", Value: "Bearer " + s.job.Token}},
		}})
	} else {
		fmt.Fprintln(s.job.Log, "! this agent takes no MCP server over HTTP, so it works without the daemon's tools")
	}
	if id, spent := parseACPConversation(s.job.Conversation); id != "" && (can.LoadSession || can.SessionCapabilities.Resume != nil) {
		method := acp.AgentMethodSessionLoad
		if can.SessionCapabilities.Resume != nil {
			method = acp.AgentMethodSessionResume // takes the same parameters, and replays nothing
		}
		loaded, err := acpCall[acp.LoadSessionResponse](s.conn, method, acp.LoadSessionRequest{SessionId: id, Cwd: s.job.Dir, McpServers: servers})
		if err == nil {
			return acp.NewSessionResponse{SessionId: id, ConfigOptions: loaded.ConfigOptions}, spent, nil
		}
		fmt.Fprintf(s.job.Log, "! the earlier conversation cannot be resumed (%s), so this is a new one\n", acpSaid(err))
	}
	session, err = acpCall[acp.NewSessionResponse](s.conn, acp.AgentMethodSessionNew, acp.NewSessionRequest{Cwd: s.job.Dir, McpServers: servers})
	if err == nil && session.SessionId == "" {
		err = errors.New("it gave its session no id")
	}
	return session, 0, err
}

func (s acpSession) chooseModel(session acp.NewSessionResponse) error {
	if s.job.Model == "" {
		return nil
	}
	// The method from before there were options, which is all that Gemini CLI has.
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
	_, err := acpCall[json.RawMessage](s.conn, method, params)
	if err == nil || errors.Is(err, errACPGone) {
		return err
	}
	return fmt.Errorf("it cannot use the model %q (%s); name one that it offers, or none", s.job.Model, acpSaid(err))
}

// acpAnswerer answers the agent's requests. It is offered no files and no terminal, so it uses its own.
func acpAnswerer(attempt context.Context, job agents.Job) acpHandler {
	return func(method string, params json.RawMessage) (any, *acp.RequestError) {
		if method != acp.ClientMethodSessionRequestPermission {
			return nil, acp.NewMethodNotFound(method)
		}
		var request acp.RequestPermissionRequest
		if err := json.Unmarshal(params, &request); err != nil {
			return nil, acp.NewInvalidParams(err.Error())
		}
		// Once if that is offered, since an agent may save "always" in the user's settings.
		kinds := []acp.PermissionOptionKind{acp.PermissionOptionKindAllowOnce, acp.PermissionOptionKindAllowAlways}
		if job.Ask != nil {
			if kinds = kinds[:1]; acpAsk(attempt, job, params) != nil {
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

// acpAsk shows a person all that the agent says of a tool call, but for what differs each time that it is made.
func acpAsk(ctx context.Context, job agents.Job, params json.RawMessage) error {
	var request struct{ ToolCall map[string]json.RawMessage }
	var title string
	_ = json.Unmarshal(params, &request)                  // it has been decoded once
	_ = json.Unmarshal(request.ToolCall["title"], &title) // there may be none
	for _, key := range []string{"toolCallId", "status", "title"} {
		delete(request.ToolCall, key)
	}
	return driver.AskPerson(ctx, job, cmp.Or(title, "a tool"), jsonrpc.Raw(request.ToolCall))
}

// acpConversation is a session's id, and then its cost if it has one. Agents give only
// a session's whole cost, from which the next attempt has to take what came before it.
func acpConversation(session acp.SessionId, spent float64) string {
	if spent == 0 {
		return string(session)
	}
	return string(session) + " $" + strconv.FormatFloat(spent, 'f', -1, 64)
}

func parseACPConversation(conversation string) (session acp.SessionId, spent float64) {
	id, cost, _ := strings.Cut(conversation, " $")
	spent, _ = strconv.ParseFloat(cost, 64)
	return acp.SessionId(id), spent
}
