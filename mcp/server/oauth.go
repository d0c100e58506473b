package server

import (
	"net/http"
	"net/url"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// metadataPath is where RFC 9728 has a client find out how to get a token.
const metadataPath = "/.well-known/oauth-protected-resource"

// audienceURL returns mcp.auth.audience if it is a URL. It is then the daemon's public address, which a proxied request does not show.
func (f frontend) audienceURL() *url.URL {
	u, err := url.Parse(f.Pipeline.Settings.Get().MCP.Auth.Audience)
	if err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https" {
		return nil
	}
	return u
}

func (f frontend) origin(r *http.Request) string {
	if u := f.audienceURL(); u != nil {
		return u.Scheme + "://" + u.Host
	}
	return scheme(r) + "://" + r.Host
}

func (f frontend) serveMetadata(w http.ResponseWriter, r *http.Request) {
	settings := f.Pipeline.Settings.Get().MCP.Auth
	if f.listener == auth.Private || !settings.Enabled || settings.Method != "oauth" {
		http.NotFound(w, r)
		return
	}
	metadata := struct {
		Resource string   `json:"resource"`
		Name     string   `json:"resource_name"`
		Servers  []string `json:"authorization_servers,omitempty"`
		Scopes   []string `json:"scopes_supported"`
		Methods  []string `json:"bearer_methods_supported"`
	}{Resource: f.origin(r) + "/mcp", Name: "claude-flow", Scopes: auth.Scopes(), Methods: []string{"header"}}
	if f.audienceURL() != nil {
		metadata.Resource = settings.Audience
	}
	if settings.Issuer != "" {
		metadata.Servers = []string{settings.Issuer}
	}
	writeJSON(w, http.StatusOK, jsonrpc.Raw(metadata))
}
