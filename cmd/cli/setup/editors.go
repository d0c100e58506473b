package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/claudeflow/claude-flow/internal/document"
)

// editor is a program that launches MCP servers.
type editor struct {
	name string
	// file is its server list in a project, and userFile the one in the home folder. key holds the servers in both.
	file, userFile, key string
	note                string
}

var editors = []editor{
	{"claude", ".mcp.json", ".claude.json", "mcpServers", ""},
	{"cursor", ".cursor/mcp.json", ".cursor/mcp.json", "mcpServers", ""},
	{"vscode", ".vscode/mcp.json", "", "servers", ""},
	{"codex", ".codex/config.toml", ".codex/config.toml", "mcp_servers", "; Codex reads it once you trust the project"},
	{"gemini", ".gemini/settings.json", ".gemini/settings.json", "mcpServers", ""},
}

// Editors returns the names that Register takes.
func Editors() (names []string) {
	for _, e := range editors {
		names = append(names, e.name)
	}
	return names
}

// Server is an MCP server as editors list it.
type Server struct {
	Type    string            `json:"type,omitempty"`
	Command string            `json:"command,omitempty"`
	Args    []string          `json:"args,omitempty"`
	Cwd     string            `json:"cwd,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	URL     string            `json:"url,omitempty"`
	Headers map[string]string `json:"headers,omitempty"`
}

// isThisProgram tells this program from npm's claude-flow, which is launched by npx or as `mcp start`.
func (s Server) isThisProgram() bool {
	return filepath.Base(s.Command) == "claude-flow" && slices.Contains(s.Args, "mcp") && !slices.Contains(s.Args, "start")
}

// read returns a file as it is written, and its servers by name. A file that is not there has none.
func (e editor) read(path string) (source []byte, servers map[string]json.RawMessage, err error) {
	source, err = document.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(bytes.TrimSpace(source)) == 0 {
		return nil, nil, nil
	} else if err != nil {
		return nil, nil, err
	}
	var standard []byte
	if filepath.Ext(path) == ".toml" {
		var tree map[string]any
		if err = toml.Unmarshal(source, &tree); err == nil {
			standard, err = json.Marshal(map[string]any{e.key: tree[e.key]})
		}
	} else {
		standard, err = hujson.Standardize(bytes.Clone(source)) // editors allow comments and trailing commas
	}
	var top map[string]json.RawMessage
	if err == nil {
		err = json.Unmarshal(standard, &top)
	}
	if err == nil && top[e.key] != nil {
		err = json.Unmarshal(top[e.key], &servers)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s cannot be read (%w), so it is left as it is; mend it, and run init again", path, err)
	}
	return source, servers, nil
}
