package setup

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
)

const serversFile = ".claude-flow/mcp-servers.yaml"

// HasGateway reports whether a project has a list of upstream servers.
func HasGateway(root string) bool {
	files, _ := os.ReadDir(filepath.Join(root, ".claude-flow"))
	return slices.ContainsFunc(files, func(file os.DirEntry) bool { return strings.HasPrefix(file.Name(), "mcp-servers.") })
}

// Adopt writes the gateway's file. That may be committed, so a value that could be a secret becomes a variable for the user to set.
func (c Candidates) Adopt(root string) (Outcome, error) {
	var wanted []string
	for id, s := range c.Servers {
		hide := func(what, value string) string {
			if reference().MatchString(value) {
				return value
			}
			wanted = append(wanted, strings.ToUpper(notInName().ReplaceAllString(id+"_"+what, "_")))
			return "${" + wanted[len(wanted)-1] + "}"
		}
		for name, value := range s.Env {
			if secretWord().MatchString(name) || !harmless().MatchString(value) || mayHoldSecret(value) {
				s.Env[name] = hide(name, value)
			}
		}
		for name, value := range s.Headers {
			s.Headers[name] = hide(name, value)
		}
		for i, arg := range slices.Backward(s.Args) {
			if mayHoldSecret(arg) || i > 0 && secretFlag().MatchString(s.Args[i-1]) && !strings.HasPrefix(arg, "-") {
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
	reference  = text.Pattern(`^(Bearer )?\$\{(env:)?\w+\}$`)
	secretWord = text.Pattern(secretWords)
	secretFlag = text.Pattern(`^(-[pHk]|--?[\w-]*` + secretWords + `[\w-]*)$`)
	// harmless is a short word or number, or a path.
	harmless = text.Pattern(`^([a-z]{0,12}|[0-9]{1,5}|[./~][\w./ -]*)$`)
	// keyLike is a run too long for a word, a UUID, a secret's name with its value, a URL's query, or what an editor asks a person for.
	keyLike = text.Pattern(`[A-Za-z0-9]{20,}|[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-|(?i:bearer )|` + secretWords + `[\w-]*"?\s*[=:]|://.*\?.*=|\$\{input:|:-`)
)

func mayHoldSecret(value string) bool {
	return secret.InURL(value) || keyLike().MatchString(value) && !filepath.IsAbs(value)
}
