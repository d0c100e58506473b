// Package endpoint is the address of a daemon, with the credentials for it.
//
// Parse moves any credentials out of a URL and into a header, so the address that is left is safe to print.
package endpoint

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/gorilla/websocket"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/project"
)

// Endpoint is where a daemon listens.
type Endpoint struct {
	// Base has no credentials in it, and no route.
	Base   string
	Header http.Header
}

// Parse takes a URL, which may end in one of the daemon's routes or hold a user and password.
func Parse(address, token string) (Endpoint, error) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return Endpoint{}, errors.New("the daemon's URL must look like http://localhost:3000, with any password in it percent-encoded")
	}
	if strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") { // so part of a password was taken for the host
		return Endpoint{}, errors.New("a password in the daemon's URL must be percent-encoded")
	}
	request := http.Request{Header: http.Header{}}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	} else if password, ok := u.User.Password(); ok {
		request.SetBasicAuth(u.User.Username(), password)
	}
	if tree := u.Query().Get(treeKey); tree != "" {
		request.Header.Set(project.TreeHeader, url.QueryEscape(tree))
	}
	path := strings.TrimSuffix(u.Path, "/")
	for _, route := range []string{"/rpc", "/mcp", "/ws"} {
		path = strings.TrimSuffix(path, route)
	}
	return Endpoint{Base: u.Scheme + "://" + u.Host + path, Header: request.Header}, nil
}

const treeKey = "tree"

// WithWorktree adds to a daemon's address the linked git work tree that a local client calls from, if there is one.
func WithWorktree(address, tree string) string {
	if tree == "" {
		return address
	}
	return address + "?" + url.Values{treeKey: {tree}}.Encode()
}

// Dial opens the daemon's WebSocket.
func (e Endpoint) Dial(ctx context.Context, query url.Values) (*websocket.Conn, error) {
	dialer := websocket.Dialer{Proxy: http.ProxyFromEnvironment, HandshakeTimeout: 30 * time.Second}
	socket, response, err := dialer.DialContext(ctx, "ws"+strings.TrimPrefix(e.Base, "http")+"/ws?"+query.Encode(), e.Header)
	if response != nil {
		defer response.Body.Close()
	}
	if err == nil {
		return socket, nil
	}
	var refusal jsonrpc.Message
	if response != nil && json.NewDecoder(response.Body).Decode(&refusal) == nil && refusal.Error != nil {
		return nil, fault.New(fault.OfCode(refusal.Error.Code), "%s", refusal.Error.Message)
	}
	return nil, fmt.Errorf("cannot reach a daemon at %s: %w", e.Base, err)
}
