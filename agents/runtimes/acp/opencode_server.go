package acp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/agents/runtimes/driver"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// openCodeServer is the HTTP server in an OpenCode process.
type openCodeServer struct{ address, user, password string }

// directClient uses no proxy.
var directClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// openCodeEvent is an event of any session in the process, with only the fields used here.
type openCodeEvent struct {
	Directory string
	Payload   struct {
		Type       string
		Properties struct {
			SessionID acp.SessionId
			Part      openCodePart                   // of message.part.updated
			Status    struct{ Type, Message string } // of session.status
			Error     struct{ Data openCodeError }   // of session.error
			openCodePermission
		}
	}
}

// openCodePart is part of a message. The parts step-start and step-finish enclose a reply of the model and its tool calls.
type openCodePart struct {
	ID, Type, Reason string
	SessionID        acp.SessionId
	Cost             float64
	Tokens           struct {
		Input, Output, Reasoning int64
		Cache                    struct{ Read, Write int64 }
	}
}

type openCodeError struct {
	StatusCode      int
	ResponseBody    string
	ResponseHeaders struct {
		RetryAfter string `json:"retry-after"`
	}
}

// openCodePermission is the content of permission.asked.
type openCodePermission struct {
	ID, Permission string
	Patterns       []string
	Metadata       json.RawMessage
}

func (s openCodeServer) request(ctx context.Context, method, path string, body []byte) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.address+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.SetBasicAuth(s.user, s.password)
	request.Header.Set("Content-Type", "application/json")
	response, err := directClient.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, errors.New("its server answered " + response.Status)
	}
	return response.Body, nil
}

// readEvents passes each event to handle, until ctx or the process ends. The first is server.connected.
func (s openCodeServer) readEvents(ctx context.Context, handle func(openCodeEvent)) error {
	body, err := s.request(ctx, http.MethodGet, "/global/event", nil)
	if err != nil {
		return err
	}
	defer body.Close()
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, driver.MaxLine)
	for lines.Scan() {
		if data, ok := bytes.CutPrefix(lines.Bytes(), []byte("data:")); ok {
			var event openCodeEvent
			_ = json.Unmarshal(data, &event) // other kinds have fields of other types, and the rest is still decoded
			handle(event)
		}
	}
	return lines.Err()
}

// answerPermission allows an action once, or rejects it.
func (s openCodeServer) answerPermission(ctx context.Context, dir, id string, allowed bool) error {
	answer := struct {
		Reply string `json:"reply"`
	}{"reject"}
	if allowed {
		answer.Reply = "once"
	}
	body, err := s.request(ctx, http.MethodPost, "/permission/"+url.PathEscape(id)+"/reply?directory="+url.QueryEscape(dir), jsonrpc.Raw(answer))
	if err != nil {
		return err
	}
	return body.Close()
}
