package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/internal/endpoint"
	"github.com/claudeflow/claude-flow/mcp"
	"github.com/claudeflow/claude-flow/orchestrator/dashboard"
)

func (a *app) ui() *cobra.Command {
	var printOnly bool
	command := &cobra.Command{
		Use:   "ui",
		Short: "Open the dashboard in a browser",
		Long: `Open the dashboard in a browser, and print its link.
The link signs one browser in for a day. It works once, within five minutes.`,
		Example: `  claude-flow ui
  claude-flow ui --no-open --url https://flow.example.com --token "$TOKEN"`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			ctx := command.Context()
			var link struct {
				URL       string    `json:"url"`
				ExpiresAt time.Time `json:"expiresAt"`
			}
			err := a.withEndpoint(ctx, true, func(address, token string) error {
				client, err := mcp.NewClient(address, token)
				if err != nil {
					return usageError{err}
				}
				defer client.Close()
				var pass dashboard.Pass
				e, _ := endpoint.Parse(address, token) // as NewClient has done
				err = client.Call(ctx, "dashboard/link", nil, &pass)
				link.URL, link.ExpiresAt = e.Base+"/#link="+pass.Secret, pass.ExpiresAt
				return err
			})
			if err != nil {
				return err
			} else if a.json {
				return printJSON(link)
			}
			say("%s", link.URL)
			if printOnly || !isTerminal(os.Stdout) || openBrowser(ctx, link.URL) != nil {
				note("Open this link in a browser. It works once, within five minutes.")
			}
			return nil
		},
	}
	command.Flags().BoolVar(&printOnly, "no-open", false, "only print the link")
	return command
}

// openBrowser does not wait, since the opener may become the browser itself.
func openBrowser(ctx context.Context, url string) error {
	opener := "open"
	if runtime.GOOS != "darwin" {
		opener = "xdg-open"
		if os.Getenv("DISPLAY")+os.Getenv("WAYLAND_DISPLAY")+os.Getenv("BROWSER") == "" { // it would hand the link to a text browser, which uses it up
			return errors.New("there is no display")
		}
	}
	browser := exec.CommandContext(context.WithoutCancel(ctx), cmp.Or(os.Getenv("BROWSER"), opener), url)
	browser.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return browser.Start()
}
