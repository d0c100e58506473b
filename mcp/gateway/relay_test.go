package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/gateway/oauth"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// sendTo calls a server whose one tool is handle, and returns the result as JSON, or the server's error.
func sendTo(ctx context.Context, t *testing.T, handle sdk.ToolHandler) string {
	t.Helper()
	remote := sdk.NewServer(&sdk.Implementation{Name: "remote", Version: "1"}, nil)
	remote.AddTool(&sdk.Tool{Name: "tool", InputSchema: json.RawMessage(`{"type":"object"}`)}, handle)
	theirs, ours := sdk.NewInMemoryTransports()
	_, err := remote.Connect(ctx, theirs, nil)
	testkit.OK(t, err)
	u := &upstream{serverConfig: serverConfig{ID: "remote"}, account: &oauth.Account{}}
	session, err := u.client().Connect(ctx, ours, &sdk.ClientSessionOptions{ProtocolVersion: sessionVersion})
	testkit.OK(t, err)
	defer session.Close()
	result, err := u.send(ctx, connState{session: session}, callTool("tool", json.RawMessage(`{}`)))
	if said, ok := errors.AsType[*serverError](err); ok {
		return said.message
	}
	testkit.OK(t, err)
	return string(jsonrpc.Raw(result))
}

func TestAnAnswerInTimeCountsHoweverSlowTheCaller(t *testing.T) {
	for want, refusal := range map[string]error{"done": nil, "no such row": &sdkrpc.Error{Code: 1, Message: "no such row"}} {
		for range 20 { // since a select among ready cases is random
			synctest.Test(t, func(t *testing.T) {
				told := make(chan struct{})
				ctx := pipeline.WithHooks(t.Context(), pipeline.Hooks{Progress: func(pipeline.ProgressUpdate) {
					close(told)
					time.Sleep(time.Hour) // of the test's own clock
				}})
				testkit.Has(t, sendTo(ctx, t, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
					if err := r.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: r.Params.GetProgressToken()}); err != nil {
						return nil, err
					}
					<-told
					return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "done"}}}, refusal
				}), want)
			})
		}
	}
}

func TestAnErrorWithTheSDKsCodeForClosingIsStillTheServers(t *testing.T) {
	testkit.Has(t, sendTo(t.Context(), t, func(context.Context, *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
		return nil, &sdkrpc.Error{Code: -32004, Message: "no such row"}
	}), "the server remote says: error -32004")
}
