package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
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

// HasGateway reports whether a project has a list of upstream servers.
func HasGateway(root string) bool {
	files, _ := os.ReadDir(filepath.Join(root, ".claude-flow"))
	return slices.ContainsFunc(files, func(file os.DirEntry) bool { return strings.HasPrefix(file.Name(), "mcp-servers.") })
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9]+`)

// add returns why a server is left out, unless it is this program, its namesake, or one that has been added.
func (c Candidates) add(name string, entry json.RawMessage, root string) (why string) {
	var s struct {
		Server
		Env         map[string]any    `json:"env"`
		HTTPURL     string            `json:"httpUrl"`      // Gemini's
		HTTPHeaders map[string]string `json:"http_headers"` // Codex's
		Disabled    bool
		Enabled     *bool
	}
	id := strings.Trim(notInName.ReplaceAllString(name, "-"), "-")
	err := schema.Decode(bytes.ReplaceAll(entry, []byte("${workspaceFolder}"), bytes.Trim(jsonrpc.Raw(root), `"`)), &s)
	s.URL = cmp.Or(s.HTTPURL, s.URL)
	switch _, taken := c.Servers[id]; {
	case taken || strings.HasPrefix(id, "claude-flow") || s.ours():
		return ""
	case s.Disabled || s.Enabled != nil && !*s.Enabled:
		return "it is disabled"
	case s.Type == "sse":
		return "the gateway does not speak sse"
	case err != nil || id == "" || (s.Command == "") == (s.URL == ""):
		return "its entry is of a form that is not known"
	}
	s.Type, s.Server.Env = "", map[string]string{}
	for name, value := range s.Env {
		s.Server.Env[name] = fmt.Sprint(value)
	}
	if s.Headers == nil {
		s.Headers = s.HTTPHeaders
	}
	c.Servers[id] = s.Server
	return ""
}

// Adopt writes the gateway's file. That may be committed, so a value that could be a secret becomes a variable for the user to set.
func (c Candidates) Adopt(root string) (Outcome, error) {
	var wanted []string
	for id, s := range c.Servers {
		hide := func(what, value string) string {
			if reference.MatchString(value) {
				return value
			}
			wanted = append(wanted, strings.ToUpper(notInName.ReplaceAllString(id+"_"+what, "_")))
			return "${" + wanted[len(wanted)-1] + "}"
		}
		for name, value := range s.Env {
			if secretWord.MatchString(name) || !harmless.MatchString(value) || mayHoldSecret(value) {
				s.Env[name] = hide(name, value)
			}
		}
		for name, value := range s.Headers {
			s.Headers[name] = hide(name, value)
		}
		for i, arg := range slices.Backward(s.Args) {
			if mayHoldSecret(arg) || i > 0 && secretFlag.MatchString(s.Args[i-1]) && !strings.HasPrefix(arg, "-") {
				s.Args[i] = hide(fmt.Sprint("ARG_", i+1), arg)
			}
		}
		if mayHoldSecret(s.URL) {
			s.URL = hide("URL", s.URL)
		}
		c.Servers[id] = s
	}
	out := Outcome{serversFile, "created", "every agent can use " + strings.Join(slices.Sorted(maps.Keys(c.Servers)), ", ") + "; read it for secrets before you commit it"}
	if slices.Sort(wanted); len(wanted) > 0 {
		out.Detail += ", and set what was left out in .env: " + strings.Join(wanted, ", ")
	}
	var tree map[string]any
	if err := schema.Convert(map[string]map[string]Server{"mcpServers": c.Servers}, &tree); err != nil {
		return out, err
	}
	return out, document.Write(filepath.Join(root, serversFile), tree)
}

const secretWords = `(?i:token|secret|pass|pwd|key|auth|credential|cookie|header)`

var (
	// reference is a value that only names a variable.
	reference  = regexp.MustCompile(`^(Bearer )?\$\{(env:)?\w+\}$`)
	secretWord = regexp.MustCompile(secretWords)
	secretFlag = regexp.MustCompile(`^(-[pHk]|--?[\w-]*` + secretWords + `[\w-]*)$`)
	// harmless is a short word or number, or a path.
	harmless = regexp.MustCompile(`^([a-z]{0,12}|[0-9]{1,5}|[./~][\w./ -]*)$`)
	// keyLike is a run too long for a word, a UUID, a secret's name with its value, a URL's query, or what an editor asks a person for.
	keyLike = regexp.MustCompile(`[A-Za-z0-9]{20,}|[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-|(?i:bearer )|` + secretWords + `[\w-]*"?\s*[=:]|://.*\?.*=|\$\{input:|:-`)
)

func mayHoldSecret(value string) bool {
	return secret.InURL(value) || keyLike.MatchString(value) && !filepath.IsAbs(value)
}
