package acp

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
)

type sessionClient struct {
	conn          *connection
	job           agents.Job
	createSession func() (acp.SessionId, error) // as in launch
}

// start returns a session that is ready for a prompt, and what it has cost so far.
func (s sessionClient) start() (id acp.SessionId, cost float64, err error) {
	request := acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber}
	if s.job.Question != nil {
		request.ClientCapabilities.Elicitation = &acp.ElicitationCapabilities{Form: &acp.ElicitationFormCapabilities{}}
	}
	initialized, err := call[acp.InitializeResponse](s.conn, acp.AgentMethodInitialize, request)
	if err != nil {
		return "", 0, err
	}
	if initialized.ProtocolVersion != acp.ProtocolVersionNumber {
		return "", 0, fmt.Errorf("it speaks version %d of ACP, and the daemon version %d", initialized.ProtocolVersion, acp.ProtocolVersionNumber)
	}
	session, cost, err := s.open(initialized.AgentCapabilities)
	if err != nil {
		return "", 0, err
	}
	return session.SessionId, cost, s.chooseModel(session)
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
	load := func(id acp.SessionId) error {
		method := acp.AgentMethodSessionLoad
		if capabilities.SessionCapabilities.Resume != nil {
			method = acp.AgentMethodSessionResume // takes the same parameters, and replays nothing
		}
		loaded, err := call[acp.LoadSessionResponse](s.conn, method, acp.LoadSessionRequest{SessionId: id, Cwd: s.job.Dir, McpServers: servers})
		session = acp.NewSessionResponse{SessionId: id, ConfigOptions: loaded.ConfigOptions}
		return err
	}
	if id, cost := parseConversation(s.job.Conversation); id != "" && (capabilities.LoadSession || capabilities.SessionCapabilities.Resume != nil) {
		err := load(id)
		if err == nil {
			return session, cost, nil
		}
		fmt.Fprintf(s.job.Log, "! the earlier conversation cannot be resumed (%s), so this is a new one\n", summarize(err))
	}
	if s.createSession != nil {
		id, err := s.createSession()
		if err == nil {
			err = load(id)
		}
		return session, 0, err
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
