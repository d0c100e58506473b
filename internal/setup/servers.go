package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
)

const serversFile = ".claude-flow/mcp-servers.yaml"

// Candidates are the user's MCP servers that the gateway could serve, by id.
type Candidates map[string]Server

// FindServers reads the editors' lists, the project's before the user's. It finds none if the gateway has its file already.
func FindServers(root, home string) Candidates {
	found := Candidates{}
	if has, _ := filepath.Glob(filepath.Join(root, ".claude-flow", "mcp-servers.*")); len(has) > 0 {
		return found
	}
	for _, userLevel := range []bool{false, true} {
		for _, e := range editors {
			path := filepath.Join(root, e.file)
			if userLevel {
				path = filepath.Join(home, e.userFile)
			}
			_, servers, _ := e.read(path) // a list that cannot be read has nothing to offer
			for name, entry := range servers {
				found.add(name, entry, root)
			}
		}
	}
	return found
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

func (c Candidates) add(name string, entry json.RawMessage, root string) {
	var s struct {
		Server
		HTTPURL     string            `json:"httpUrl"`      // Gemini's
		HTTPHeaders map[string]string `json:"http_headers"` // Codex's
		Disabled    bool
		Enabled     *bool
	}
	entry = bytes.ReplaceAll(entry, []byte("${workspaceFolder}"), bytes.Trim(jsonrpc.Raw(root), `"`))
	id := strings.Trim(notInName.ReplaceAllString(name, "-"), "-")
	if _, taken := c[id]; taken || json.Unmarshal(entry, &s) != nil || s.Disabled || s.Enabled != nil && !*s.Enabled || s.Type == "sse" {
		return
	}
	if s.Type, s.URL = "", cmp.Or(s.HTTPURL, s.URL); s.Headers == nil {
		s.Headers = s.HTTPHeaders
	}
	// Left out are this program and its namesake, and a server for which an editor asks a person for a value.
	if id != "" && (s.Command == "") != (s.URL == "") && !strings.HasPrefix(id, "claude-flow") && !s.ours() && !bytes.Contains(entry, []byte("${input:")) {
		c[id] = s.Server
	}
}

// Adopt writes the gateway's file. That may be committed, so a value that could be a secret becomes a variable for the user to set.
func (c Candidates) Adopt(root string) (Outcome, error) {
	var wanted []string
	for id, s := range c {
		hide := func(what, value string) string {
			if strings.Contains(value, "${") {
				return value
			}
			wanted = append(wanted, strings.ToUpper(notInName.ReplaceAllString(what, "_")))
			return "${" + wanted[len(wanted)-1] + "}"
		}
		for name, value := range s.Env {
			if secret.Name(name) || mayHoldSecret(value) {
				s.Env[name] = hide(id+"_"+name, value)
			}
		}
		for name, value := range s.Headers {
			s.Headers[name] = hide(id+"_"+name, value)
		}
		for i, arg := range slices.Backward(s.Args) {
			name, _, joined := strings.Cut(arg, "=")
			if mayHoldSecret(arg) || joined && secret.Name(name) || i > 0 && strings.HasPrefix(s.Args[i-1], "-") && secret.Name(s.Args[i-1]) {
				s.Args[i] = hide(fmt.Sprintf("%s_ARG_%d", id, i+1), arg)
			}
		}
		if mayHoldSecret(s.URL) {
			s.URL = hide(id+"_URL", s.URL)
		}
		c[id] = s
	}
	out := Outcome{serversFile, "created", "every agent can use " + strings.Join(slices.Sorted(maps.Keys(c)), ", ")}
	if slices.Sort(wanted); len(wanted) > 0 {
		out.Detail += "; secrets were not copied, so set these in .env: " + strings.Join(wanted, ", ")
	}
	var tree map[string]any
	if err := schema.Convert(map[string]Candidates{"mcpServers": c}, &tree); err != nil {
		return out, err
	}
	return out, document.Write(filepath.Join(root, serversFile), tree)
}

// keyLike is a run of letters and digits that is too long for a word, as in most API keys.
var keyLike = regexp.MustCompile(`[A-Za-z0-9]{20,}|(?i:bearer )|://.*\?.*=`)

func mayHoldSecret(value string) bool {
	return secret.InURL(value) || keyLike.MatchString(value) && !filepath.IsAbs(value)
}
