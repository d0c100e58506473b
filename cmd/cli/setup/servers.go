package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
)

// Candidates are the user's MCP servers, as the gateway could serve them.
type Candidates struct {
	Servers map[string]Server
	// Skipped names each of the others, and says why.
	Skipped []string
}

// FindServers reads the editors' lists, the project's before the user's.
func FindServers(root, home string) Candidates {
	found := Candidates{Servers: map[string]Server{}}
	var local struct {
		Projects map[string]struct{ MCPServers map[string]json.RawMessage }
	}
	content, _ := document.ReadText(filepath.Join(home, ".claude.json"))
	_ = json.Unmarshal(content, &local) // where a plain `claude mcp add` saves them
	lists := []map[string]json.RawMessage{local.Projects[root].MCPServers}
	for _, e := range editors {
		_, servers, _ := e.read(filepath.Join(root, e.file)) // a list that cannot be read has nothing to offer
		lists = append(lists, servers)
	}
	for _, e := range editors {
		_, servers, _ := e.read(filepath.Join(home, e.userFile))
		lists = append(lists, servers)
	}
	for _, servers := range lists {
		for _, name := range slices.Sorted(maps.Keys(servers)) {
			if why := found.add(name, servers[name], root); why != "" {
				found.Skipped = append(found.Skipped, name+" ("+why+")")
			}
		}
	}
	return found
}

var nonAlphanumeric = text.LazyRegexp(`[^A-Za-z0-9]+`)

// add adds a server, or returns why it cannot. Duplicates, this program and npm's claude-flow are skipped with no reason.
func (c Candidates) add(name string, entry json.RawMessage, root string) (why string) {
	var s struct {
		Server
		Env         map[string]any    `json:"env"`
		HTTPURL     string            `json:"httpUrl"`      // Gemini's
		HTTPHeaders map[string]string `json:"http_headers"` // Codex's
		Disabled    bool
		Enabled     *bool
	}
	id := strings.Trim(nonAlphanumeric().ReplaceAllString(name, "-"), "-")
	err := schema.Decode(bytes.ReplaceAll(entry, []byte("${workspaceFolder}"), bytes.Trim(jsonrpc.Raw(root), `"`)), &s)
	s.URL = cmp.Or(s.HTTPURL, s.URL)
	_, taken := c.Servers[id]
	switch {
	case taken || strings.HasPrefix(id, "claude-flow") || s.isThisProgram():
		return ""
	case s.Disabled || s.Enabled != nil && !*s.Enabled:
		return "it is disabled"
	case err != nil || id == "" || (s.Command == "") == (s.URL == ""):
		return "its entry is of a form that is not known"
	}
	if s.Type != "sse" { // the gateway tells the other types by the entry
		s.Type = ""
	}
	s.Server.Env = map[string]string{}
	for name, value := range s.Env {
		s.Server.Env[name] = fmt.Sprint(value)
	}
	if s.Headers == nil {
		s.Headers = s.HTTPHeaders
	}
	c.Servers[id] = s.Server
	return ""
}
