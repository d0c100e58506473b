package cli

import (
	"context"
	"net/url"
	"os"

	"github.com/gorilla/websocket"
	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/endpoint"
	"github.com/claudeflow/claude-flow/mcp/bridge"
)

func (a *app) mcp() *cobra.Command {
	var toolsets []string
	command := &cobra.Command{
		Use:   "mcp",
		Short: "Serve MCP on stdin and stdout, for an editor or an agent",
		Long: `Serve MCP on stdin and stdout, for an editor or an agent.

Any number can run at once. They share the project's daemon, and work outlives them.
Running claude-flow with no command and piped input does the same, unless
MCP_COMMUNICATION=Streamable_HTTP is set, which makes it act as claude-flow start.`,
		Example: `  claude mcp add claude-flow -- claude-flow mcp
  claude-flow mcp --toolsets tasks,memory`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return a.bridge(command.Context(), toolsets) },
	}
	command.Flags().StringSliceVar(&toolsets, "toolsets", nil, "list only these toolsets, in place of mcp.toolsets")
	return command
}

func (a *app) bridge(ctx context.Context, toolsets []string) error {
	a.asked = true // stdin is the client's
	return bridge.Run(ctx, os.Stdin, os.Stdout, func(ctx context.Context, start bool) (socket *websocket.Conn, err error) {
		err = a.withEndpoint(ctx, start, func(address, token string) error {
			e, err := endpoint.Parse(address, token)
			if err == nil {
				socket, err = e.Dial(ctx, url.Values{"stdio": {"1"}, "toolsets": toolsets})
			}
			return err
		})
		return socket, err
	})
}
