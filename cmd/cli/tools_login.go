package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/gateway/oauth"
	"github.com/claudeflow/claude-flow/mcp/tools"
)

func (a *app) loginToServer() *cobra.Command {
	var printOnly bool
	command := &cobra.Command{
		Use: "login SERVER", Short: "Sign in to an upstream server that uses OAuth",
		Long: `Sign in to an upstream server that uses OAuth.

It prints a link, opens it in a browser if it can, and waits for up to ten minutes. If your browser is on another machine,
it ends at a page that does not load: paste that page's address here. The daemon keeps the tokens, and renews them.`,
		Example: "  claude-flow tools login tracker",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.serverIDs()),
		RunE: func(command *cobra.Command, args []string) error {
			return a.login(command.Context(), args[0], printOnly)
		},
	}
	command.Flags().BoolVar(&printOnly, "no-open", false, "only print the link")
	return command
}

func (a *app) login(ctx context.Context, server string, printOnly bool) error {
	login, listener, err := a.beginLogin(ctx, server)
	if err != nil {
		return err
	}
	defer listener.Close()
	note("Open this link in a browser to sign in to %s:", server)
	if a.json {
		note("%s", login.URL)
	} else {
		say("%s", login.URL)
	}
	if !printOnly && isTerminal(os.Stdout) {
		_ = openBrowser(ctx, login.URL) // the link has been printed
	}
	address, err := awaitRedirect(ctx, listener, queryValue(login.URL, "state"))
	if err != nil {
		return err
	}
	var state gateway.State
	if err := a.call(ctx, true, "tools/finishLogin", tools.FinishLoginInput{Server: server, Address: address}, &state); err != nil {
		return err
	}
	switch {
	case a.json:
		return printJSON(state)
	case state.Error != "":
		return fmt.Errorf("signed in to %s, but it is %s: %s", server, state.State, state.Error)
	}
	say("Signed in to %s, which has %s.", server, plural(state.Tools, "tool"))
	return nil
}

// beginLogin starts a sign-in, and listens for its redirect: on a free port, unless the server's entry names one.
func (a *app) beginLogin(ctx context.Context, server string) (login tools.Login, listener net.Listener, err error) {
	if listener, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return login, nil, fmt.Errorf("cannot listen for the browser: %w", err)
	}
	port := listener.Addr().(*net.TCPAddr).Port
	var redirect *url.URL
	if err = a.call(ctx, true, "tools/login", tools.LoginInput{Server: server, Port: port}, &login); err == nil {
		redirect, err = url.Parse(login.RedirectURL)
	}
	if err == nil && redirect.Port() == fmt.Sprint(port) {
		return login, listener, nil
	}
	listener.Close()
	if err != nil {
		return login, nil, err
	}
	if listener, err = net.Listen("tcp", "127.0.0.1:"+redirect.Port()); err != nil {
		return login, nil, fmt.Errorf("cannot listen on the oauth.callback_port of %s: %w", server, err)
	}
	return login, listener, nil
}

func queryValue(address, name string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return parsed.Query().Get(name)
}

// awaitRedirect returns the first address with the sign-in's state that a browser asks for, or that is pasted at the terminal.
func awaitRedirect(ctx context.Context, listener net.Listener, state string) (string, error) {
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithTimeoutCause(ctx, oauth.FlowTimeout, errors.New("nobody signed in within ten minutes; run the command again"))
	defer cancel()
	addresses := make(chan string, 1)
	accept := func(address string) bool {
		if queryValue(address, "state") != state {
			return false
		}
		select {
		case addresses <- address:
		default: // the page was loaded twice
		}
		return true
	}
	web := &http.Server{ReadHeaderTimeout: 10 * time.Second, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !accept(r.URL.String()) {
			http.Error(w, "This is not the sign-in that claude-flow is waiting for.", http.StatusBadRequest)
			return
		}
		fmt.Fprintln(w, "You can close this page. The terminal says whether claude-flow is signed in.")
	})}
	go web.Serve(listener) //nolint:errcheck // it ends with ErrServerClosed
	defer func() {
		closing, cancel := context.WithTimeout(ctx, 200*time.Millisecond) // a browser may hold a spare connection open
		defer cancel()
		_ = web.Shutdown(closing)
	}()
	if canAsk() {
		asking.Go(func() {
			for {
				pasted, ok := ask(ctx, "Waiting. If the browser ends at a page that does not load, paste its address: ")
				if !ok || accept(pasted) {
					return
				}
				note("That is not the address that this sign-in ends at.")
			}
		})
	}
	select {
	case address := <-addresses:
		return address, nil
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

func (a *app) logoutOfServer() *cobra.Command {
	return &cobra.Command{
		Use: "logout SERVER", Short: "Delete the daemon's tokens for an upstream server",
		Example: "  claude-flow tools logout tracker",
		Args:    cobra.ExactArgs(1), ValidArgsFunction: byPosition(a.serverIDs()),
		RunE: func(command *cobra.Command, args []string) error {
			var result tools.Logout
			if err := a.call(command.Context(), true, "tools/logout", tools.LogoutInput{Server: args[0]}, &result); err != nil {
				return err
			}
			switch {
			case a.json:
				return printJSON(result)
			case result.Deleted:
				say("Signed out of %s. To revoke the grant too, use that service's own settings.", args[0])
			default:
				say("The daemon was not signed in to %s.", args[0])
			}
			return nil
		},
	}
}
