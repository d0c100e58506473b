package gateway

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/mcp/gateway/custom"
	"github.com/claudeflow/claude-flow/mcp/gateway/oauth"
)

// serverConfig is an entry of mcp-servers.yaml.
type serverConfig struct {
	ID          string            `json:"id" min:"1" max:"64"`
	Name        string            `json:"name,omitempty"`
	Description string            `json:"description,omitempty"`
	Command     string            `json:"command,omitempty"`
	Args        []string          `json:"args,omitempty"`
	Cwd         string            `json:"cwd,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	URL         string            `json:"url,omitempty"`
	Headers     map[string]string `json:"headers,omitempty"`
	Type        string            `json:"type,omitempty" enum:"stdio,http,streamable-http,sse"`
	Timeout     schema.Duration   `json:"timeout_ms,omitempty"`
	Reconnect   *bool             `json:"auto_reconnect,omitempty"`
	MaxRetries  *int              `json:"max_retries,omitempty" min:"0"`
	Prefix      string            `json:"tool_prefix,omitempty" max:"32"`
	Category    string            `json:"category,omitempty"`
	Enabled     *bool             `json:"enabled,omitempty"`
	Disabled    bool              `json:"disabled,omitempty"`
	OAuth       oauth.Settings    `json:"oauth,omitzero"`
	Sandbox     sandbox.Settings  `json:"sandbox,omitzero"`

	// Unusable, if set, says why the server is not started.
	Unusable string `json:"-"`
	// Secrets are the values to mask in its log and errors. Credentials are masked in its answers too,
	// so they leave out what only has a secret's name, such as the path of a key file.
	Secrets     []string `json:"-"`
	Credentials []string `json:"-"`
}

// sseType is the type of a server on the transport that came before Streamable HTTP.
const sseType = "sse"

type serversFile struct {
	Servers []serverConfig `json:"servers,omitempty" max:"200"`
}

var (
	serversSchema   = sync.OnceValue(func() *schema.Schema { return schema.Must(schema.Input[serversFile]()) })
	validID         = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*$`)
	variablePattern = regexp.MustCompile(`\$?\$\{(?:env:)?(\w+)(:-[^}]*)?\}`)
)

func loadServers(path string, getenv func(string) string) (enabled []serverConfig, warnings []string, err error) {
	read, err := document.Read(path)
	if read == nil || err != nil {
		return nil, nil, err
	}
	remarks := &document.Diagnostics{Path: path, StrictUnder: "sandbox"}
	tree, _ := read.(map[string]any)
	if !normalizeServers(tree, remarks) {
		remarks.Problem("", "the file must have servers, with a list, or mcpServers")
		return nil, nil, remarks.Err()
	}
	var f serversFile
	remarks.Decode(serversSchema(), tree, &f, false)
	seen := map[string]bool{custom.Server: true}
	for i := range f.Servers {
		s, at := &f.Servers[i], fmt.Sprintf("servers[%d]", i)
		s.ID, s.Command, s.URL = strings.TrimSpace(s.ID), strings.TrimSpace(s.Command), strings.TrimSpace(s.URL)
		s.Prefix = strings.TrimRight(strings.TrimSpace(s.Prefix), "-")
		switch {
		case s.ID == "":
		case !validID.MatchString(s.ID) || s.Prefix != "" && !validID.MatchString(s.Prefix):
			remarks.Problem(at, "the id and tool_prefix of %q may hold only letters, digits and _.-", s.ID)
		case seen[s.ID]:
			remarks.Problem(at, "the id %q is taken; give the server another", s.ID)
		case (s.Command == "") == (s.URL == ""):
			remarks.Problem(at, "the server %s needs either a command or a url", s.ID)
		case s.URL != "" && len(s.Sandbox.Read)+len(s.Sandbox.Write)+len(s.Sandbox.Sockets) > 0:
			remarks.Problem(at+".sandbox", "the server %s has a url, so it cannot be put in a sandbox; only sandbox.mode applies to it", s.ID)
		case s.Timeout > 0 && s.Timeout.Std() < time.Second:
			remarks.Warn(at+".timeout_ms", "the time-out of %s is only %s, since timeout_ms is in milliseconds", s.ID, s.Timeout)
		}
		headers := map[string]bool{}
		for _, name := range slices.Sorted(maps.Keys(s.Headers)) {
			if headers[strings.ToLower(name)] { // HTTP takes them for one
				remarks.SpelledTwice(at + ".headers." + name)
			}
			headers[strings.ToLower(name)] = true
		}
		for _, problem := range s.Sandbox.Problems("sandbox") {
			remarks.Problem(at+".sandbox", "%s", problem)
		}
		seen[s.ID] = true
		s.expandVariables(getenv)
	}
	enabled = slices.DeleteFunc(f.Servers, func(s serverConfig) bool { return s.Disabled || s.Enabled != nil && !*s.Enabled })
	return enabled, remarks.Warnings, remarks.Err()
}

// normalizeServers puts all servers in one list under "servers", whether the file lists them or, as editors do, maps them by id.
func normalizeServers(tree map[string]any, remarks *document.Diagnostics) (found bool) {
	list := []any{}
	for _, key := range slices.Sorted(maps.Keys(tree)) {
		if name := schema.Fold(key); name != "servers" && name != "mcpservers" {
			continue
		}
		byID, isMap := tree[key].(map[string]any)
		items, isList := tree[key].([]any)
		if !isMap && !isList && tree[key] != nil {
			continue
		}
		for _, id := range slices.Sorted(maps.Keys(byID)) {
			if fields, ok := byID[id].(map[string]any); ok {
				fields["id"] = id
			}
			remarks.Alias(fmt.Sprintf("servers[%d]", len(list)+len(items)), key+"."+id)
			items = append(items, byID[id])
		}
		list, found = append(list, items...), true
		delete(tree, key)
	}
	if found {
		tree["servers"] = list
	}
	return found
}

// expandVariables substitutes ${NAME} and collects the secrets. A problem here makes only this server unusable.
func (s *serverConfig) expandVariables(getenv func(string) string) {
	var missing, variables []string
	expand := func(value string) string {
		return variablePattern.ReplaceAllStringFunc(value, func(match string) string {
			if match[1] == '$' {
				return match[1:]
			}
			parts := variablePattern.FindStringSubmatch(match)
			value := getenv(parts[1])
			variables = append(variables, parts[1]+"="+value)
			if secret.IsSecretName(parts[1]) || secret.URLHasPassword(value) {
				s.Secrets = append(s.Secrets, value)
			}
			if value == "" && parts[2] == "" {
				missing = append(missing, parts[1])
			}
			return cmp.Or(value, strings.TrimPrefix(parts[2], ":-"))
		})
	}
	s.Command, s.Cwd, s.URL = expand(s.Command), expand(s.Cwd), expand(s.URL)
	s.OAuth.ClientID, s.OAuth.ClientSecret = expand(s.OAuth.ClientID), expand(s.OAuth.ClientSecret)
	if s.OAuth.ClientSecret != "" {
		s.Secrets = append(s.Secrets, s.OAuth.ClientSecret)
	}
	for i := range s.Args {
		s.Args[i] = expand(s.Args[i])
	}
	for _, values := range []map[string]string{s.Env, s.Headers} {
		for name := range values {
			values[name] = expand(values[name])
			if secret.IsSecretName(name) || strings.EqualFold(name, "Authorization") || secret.URLHasPassword(values[name]) {
				s.Secrets = append(s.Secrets, strings.TrimPrefix(values[name], "Bearer "))
			}
		}
	}
	if address, err := url.Parse(s.URL); err == nil {
		for name, values := range address.Query() {
			if secret.IsSecretName("_" + name) {
				s.Secrets = append(s.Secrets, values[0], url.QueryEscape(values[0]))
			}
		}
	}
	slices.Sort(s.Secrets)
	s.Credentials = s.findCredentials(variables)
	slices.Sort(missing)
	namesAnotherDaemon := func(arg string) bool { return strings.HasPrefix(arg, "--dir") || strings.HasPrefix(arg, "--url") }
	switch {
	case len(missing) > 0:
		s.Unusable = "it needs " + strings.Join(slices.Compact(missing), " and ") + ", which neither the daemon's environment nor .env has"
	case s.Type == sseType && s.URL == "":
		s.Unusable = "the type sse needs a url"
	case s.OAuth.ClientSecret != "" && s.OAuth.ClientID == "":
		s.Unusable = "oauth.client_secret needs oauth.client_id"
	case filepath.Base(s.Command) == "claude-flow" && !slices.ContainsFunc(s.Args, namesAnotherDaemon):
		s.Unusable = "it is this daemon itself; take it out of the file"
	}
}

// signsIn reports whether the server's requests carry the token of `claude-flow tools login`, if there is one.
func (s serverConfig) signsIn() bool {
	for name := range s.Headers {
		if strings.EqualFold(name, "Authorization") {
			return false
		}
	}
	address, err := url.Parse(s.URL)
	return s.URL != "" && err == nil && address.User == nil
}

func (s serverConfig) reconnects() bool { return s.Reconnect == nil || *s.Reconnect }

func (s serverConfig) timeout() time.Duration { return cmp.Or(s.Timeout.Std(), time.Minute) }
