package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// editor is a program that launches MCP servers.
type editor struct {
	name string
	// file is its list in a project, and userFile that in the home folder. key holds the servers in both.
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

// ours tells this program from npm's of the same name, which is launched by npx or as `mcp start`.
func (s Server) ours() bool {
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
	if err = cmp.Or(err, json.Unmarshal(standard, &top)); err == nil && top[e.key] != nil {
		err = json.Unmarshal(top[e.key], &servers)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("%s cannot be read (%w), so it is left as it is; mend it, and run init again", path, err)
	}
	return source, servers, nil
}

// Register lists this program in an editor's file for the project. All else in the file keeps its place and its comments.
func Register(root, editorName string, self Server) (Outcome, error) {
	e := editors[slices.Index(Editors(), editorName)]
	path := filepath.Join(root, e.file)
	source, servers, err := e.read(path)
	if err != nil {
		return Outcome{}, err
	}
	out, name := Outcome{File: e.file, Done: "updated"}, "claude-flow"
	var listed Server
	for ; servers[name] != nil; name += "-go" {
		if _ = json.Unmarshal(servers[name], &listed); listed.ours() || listed.Command == self.Command { // one of another form is not ours
			break
		}
		out.Detail, listed = "; another program has the name claude-flow there", Server{}
	}
	out.Detail = "serves the tools as " + name + out.Detail + e.note
	if e.name == "vscode" {
		self.Type = "stdio"
	}
	var edited []byte
	switch {
	case listed.Command == self.Command:
		return Outcome{File: e.file, Done: "kept"}, nil
	case filepath.Ext(path) == ".toml":
		edited, err = e.addToTOML(source, name, self, listed)
	default:
		edited, err = e.addToJSON(source, servers != nil, name, self, listed)
	}
	if err != nil {
		return Outcome{}, fmt.Errorf("%s is left as it is, since it cannot be added to (%w); list the command %s with the argument mcp in it yourself", path, err, self.Command)
	} else if source == nil {
		out.Done = "created"
	}
	return out, document.Rewrite(path, edited)
}

// addToJSON and addToTOML change only the command of an entry that is there already, from when the program was elsewhere.
func (e editor) addToJSON(source []byte, hasList bool, name string, self, listed Server) ([]byte, error) {
	tree, err := hujson.Parse([]byte(cmp.Or(string(source), "{}\n")))
	if err != nil {
		return nil, err
	}
	parent, key, value := "/"+e.key, name, any(self)
	if listed.Command != "" {
		parent, key, value = parent+"/"+name, "command", self.Command
	} else if !hasList {
		parent, key, value = "", e.key, map[string]Server{name: self}
	}
	step := "  "
	if first := regexp.MustCompile(`(?m)^([ \t]+)"`).FindSubmatch(source); first != nil {
		step = string(first[1])
	}
	newline := "\n"
	if bytes.Contains(source, []byte("\r\n")) {
		newline = "\r\n"
	}
	outer := strings.Repeat(step, strings.Count(parent, "/"))
	encoded, err := json.MarshalIndent(value, outer+step, step)
	added, parseErr := hujson.Parse(bytes.ReplaceAll(encoded, []byte("\n"), []byte(newline)))
	object, isObject := tree.Find(parent).Value.(*hujson.Object)
	if err := cmp.Or(err, parseErr); err != nil || !isObject {
		return nil, cmp.Or(err, errors.New("it holds no object"))
	}
	if there := tree.Find(parent + "/" + key); there != nil {
		there.Value = added.Value
		return tree.Pack(), nil
	}
	// Comments before the closing brace stay with what they follow.
	before := append(bytes.TrimRight(object.AfterExtra, " \t\r\n"), newline+outer+step...)
	added.BeforeExtra, object.AfterExtra = []byte(" "), []byte(newline+outer)
	object.Members = append(object.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: before, Value: hujson.String(key)}, Value: added})
	return tree.Pack(), nil
}

func (e editor) addToTOML(source []byte, name string, self, listed Server) ([]byte, error) {
	quoted := func(value any) string { return string(jsonrpc.Raw(value)) } // JSON's strings and lists are TOML's too
	edited := fmt.Sprintf("%s\n[%s.%s]\ncommand = %s\nargs = %s\n", source, e.key, name, quoted(self.Command), quoted(self.Args))
	if listed.Command != "" {
		if bytes.Count(source, []byte(quoted(listed.Command))) != 1 {
			return nil, errors.New("it lists this program at another path")
		}
		edited = strings.Replace(string(source), quoted(listed.Command), quoted(self.Command), 1)
	}
	return []byte(strings.TrimLeft(edited, "\n")), toml.Unmarshal([]byte(edited), new(map[string]any))
}
