package codex

import "encoding/json"

// This file has the app server's messages, with only the fields used here. `codex app-server generate-json-schema` prints them all.

type initializeParams struct {
	ClientInfo clientInfo `json:"clientInfo"`
}

type clientInfo struct {
	Name    string `json:"name"`
	Version string `json:"version"`
}

type configResponse struct {
	Config effectiveConfig `json:"config"`
}

type effectiveConfig struct {
	CredentialStore string `json:"cli_auth_credentials_store"`
	Provider        string `json:"model_provider"`
	LocalProvider   string `json:"oss_provider"`
}

type loginParams struct {
	Type   string `json:"type"`
	APIKey string `json:"apiKey"`
}

// threadParams are those of thread/start, and with a ThreadID those of thread/resume.
type threadParams struct {
	ThreadID     string  `json:"threadId,omitempty"`
	ExcludeTurns bool    `json:"excludeTurns,omitempty"`
	Dir          string  `json:"cwd"`
	Model        string  `json:"model,omitempty"`
	Provider     string  `json:"modelProvider,omitempty"`
	Sandbox      string  `json:"sandbox"`
	Approval     string  `json:"approvalPolicy"`
	Reviewer     string  `json:"approvalsReviewer"`
	Instructions string  `json:"developerInstructions"`
	Config       profile `json:"config,omitempty"`
}

type threadResponse struct {
	Thread struct {
		ID string `json:"id"`
		// Source is what began the thread: a name, or an object for a subagent.
		Source json.RawMessage `json:"source"`
	} `json:"thread"`
}

// turnParams are those of turn/start, and with an ExpectedTurnID those of turn/steer.
type turnParams struct {
	ThreadID       string      `json:"threadId"`
	ExpectedTurnID string      `json:"expectedTurnId,omitempty"`
	MessageID      string      `json:"clientUserMessageId,omitempty"`
	Input          []userInput `json:"input"`
}

type userInput struct {
	Type string `json:"type"`
	Text string `json:"text"`
	Path string `json:"path,omitempty"`
}

func textInput(text string) userInput { return userInput{Type: "text", Text: text} }

type interruptParams struct {
	ThreadID string `json:"threadId"`
	TurnID   string `json:"turnId"`
}

type injectParams struct {
	ThreadID string        `json:"threadId"`
	Items    []historyItem `json:"items"`
}

// historyItem is a message as the provider takes it.
type historyItem struct {
	Type    string      `json:"type"`
	Role    string      `json:"role"`
	Content []userInput `json:"content"`
}

// notification is the union of the parameters of notifications.
type notification struct {
	ThreadID   string     `json:"threadId"`
	Turn       turn       `json:"turn"`
	Item       threadItem `json:"item"`
	Message    string     `json:"message"`
	Error      turnError  `json:"error"`
	TokenUsage struct {
		Total tokenCounts `json:"total"`
		Last  tokenCounts `json:"last"`
	} `json:"tokenUsage"`
}

type turn struct {
	ID     string    `json:"id"`
	Status string    `json:"status"`
	Error  turnError `json:"error"`
}

type turnError struct {
	Message string `json:"message"`
	Details string `json:"additionalDetails"`
	// Info is a code, or an object whose one key is the code.
	Info json.RawMessage `json:"codexErrorInfo"`
}

type tokenCounts struct {
	Input  int64 `json:"inputTokens"` // cached ones included
	Cached int64 `json:"cachedInputTokens"`
	Output int64 `json:"outputTokens"`
}

// The types of threadItem.
const (
	userMessage  = "userMessage"
	agentMessage = "agentMessage"
	reasoning    = "reasoning"
	shellCommand = "commandExecution"
	fileChange   = "fileChange"
	mcpCall      = "mcpToolCall"
	subagentCall = "collabAgentToolCall"
	webSearch    = "webSearch"
)

// threadItem is the union of the things that a turn is made of.
type threadItem struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	Status string `json:"status"`

	MessageID string `json:"clientId"`
	Text      string `json:"text"`
	Phase     string `json:"phase"`
	// Delivery is set for a message that the model sends with a tool, and does not wait for the answer to.
	Delivery  string `json:"delivery"`
	Questions []struct {
		Title   string   `json:"title"`
		Options []string `json:"options"`
	} `json:"questions"`

	Query   string       `json:"query"`
	Command string       `json:"command"`
	Output  string       `json:"aggregatedOutput"`
	Changes []pathChange `json:"changes"`

	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Prompt    string          `json:"prompt"`
	Arguments json.RawMessage `json:"arguments"`
	Error     turnError       `json:"error"`
	Result    struct {
		Content []struct {
			Text string `json:"text"`
		} `json:"content"`
	} `json:"result"`
}

// isFromModel reports whether the item shows that the provider has begun to answer a request.
func (i *threadItem) isFromModel() bool {
	switch i.Type {
	case agentMessage, reasoning, shellCommand, fileChange, mcpCall, subagentCall, webSearch:
		return true
	}
	return false
}

// mayEndTurn reports whether the item could be the turn's answer.
func (i *threadItem) mayEndTurn() bool {
	return i.Type == agentMessage && i.Phase != "commentary" && i.Delivery == ""
}

type pathChange struct {
	Path string `json:"path"`
	Kind struct {
		Type     string `json:"type"`
		MovePath string `json:"move_path,omitempty"`
	} `json:"kind"`
	Diff string `json:"diff"`
}

// serverRequest is the union of the parameters of the server's requests.
type serverRequest struct {
	ItemID    string `json:"itemId"`
	Questions []struct {
		ID      string `json:"id"`
		Text    string `json:"question"`
		Options []struct {
			Label string `json:"label"`
		} `json:"options"`
	} `json:"questions"`

	commandApproval

	Server  string `json:"serverName"`
	Message string `json:"message"`
	Meta    struct {
		ApprovalKind string          `json:"codex_approval_kind"`
		Arguments    json.RawMessage `json:"tool_params"`
	} `json:"_meta"`
}

type commandApproval struct {
	Command string `json:"command"`
	Dir     string `json:"cwd"`
	Reason  string `json:"reason,omitempty"`
}

type questionResponse struct {
	Answers map[string]questionAnswer `json:"answers"`
}

type questionAnswer struct {
	Answers []string `json:"answers"`
}

type approvalResponse struct {
	Decision string `json:"decision"`
}

type elicitationResponse struct {
	Action string `json:"action"`
}
