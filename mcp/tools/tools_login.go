package tools

import (
	"context"

	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// LoginInput is the input of tools/login.
type LoginInput struct {
	Server string `json:"server" min:"1" jsonschema:"The server's id"`
	Port   int    `json:"port" min:"1" max:"65535" jsonschema:"A free port on the browser's machine, for the redirect. oauth.callback_port overrides it"`
}

// Login is the result of tools/login.
type Login struct {
	URL         string `json:"url" jsonschema:"For a person to open, within ten minutes"`
	RedirectURL string `json:"redirectUrl" jsonschema:"Where their browser is then sent"`
}

// FinishLoginInput is the input of tools/finishLogin.
type FinishLoginInput struct {
	Server  string `json:"server" min:"1" jsonschema:"The server's id"`
	Address string `json:"address" min:"1" jsonschema:"The address that the browser was sent back to, with its query"`
}

// LogoutInput is the input of tools/logout.
type LogoutInput struct {
	Server string `json:"server" min:"1" jsonschema:"The server's id"`
}

// Logout is the result of tools/logout.
type Logout struct {
	Deleted bool `json:"deleted" jsonschema:"Whether it had tokens"`
}

// loginMethod describes a method that changes whose account the daemon uses.
// Its toolset is not the gateway's, in which an attempt needs no permission.
func loginMethod(name, title, description, example string) pipeline.Tool {
	return pipeline.Tool{
		Name: name, Title: title, Description: description, Example: example,
		Permission: "admin.config", Toolset: "config", Effect: pipeline.Removes, Unlisted: true, Exempt: true,
	}
}

func (ts *GatewayTools) toolsLogin() *pipeline.Tool {
	return pipeline.Define(loginMethod("tools/login", "Start a sign-in to a server",
		"Start an OAuth sign-in to an upstream server. tools/finishLogin completes it.", `{"server":"tracker","port":8765}`,
	), func(ctx context.Context, in LoginInput) (Login, error) {
		pipeline.Yield(ctx)
		flow, err := ts.Gateway.BeginLogin(in.Server, in.Port)
		if err != nil {
			return Login{}, err
		}
		return Login{flow.URL, flow.RedirectURL}, nil
	})
}

func (ts *GatewayTools) toolsFinishLogin() *pipeline.Tool {
	return pipeline.Define(loginMethod("tools/finishLogin", "Finish a sign-in to a server",
		"Complete the sign-in that tools/login started, and connect to the server. No method returns its tokens.",
		`{"server":"tracker","address":"http://localhost:8765/callback?code=CODE&state=STATE"}`,
	), func(ctx context.Context, in FinishLoginInput) (gateway.State, error) {
		pipeline.Yield(ctx)
		if err := ts.Pipeline.Audit.RecordChange(ctx, in.Server); err != nil {
			return gateway.State{}, err
		}
		return ts.Gateway.FinishLogin(ctx, in.Server, in.Address)
	})
}

func (ts *GatewayTools) toolsLogout() *pipeline.Tool {
	return pipeline.Define(loginMethod("tools/logout", "Sign out of a server",
		"Delete the daemon's tokens for an upstream server. It does not revoke them there.", `{"server":"tracker"}`,
	), func(ctx context.Context, in LogoutInput) (Logout, error) {
		pipeline.Yield(ctx)
		if err := ts.Pipeline.Audit.RecordChange(ctx, in.Server); err != nil {
			return Logout{}, err
		}
		deleted, err := ts.Gateway.Logout(in.Server)
		return Logout{deleted}, err
	})
}
