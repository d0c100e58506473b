package setup

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/text"
)

const serversFile = ".claude-flow/mcp-servers.yaml"

// HasGateway reports whether a project has a list of upstream servers.
func HasGateway(root string) bool {
	files, _ := os.ReadDir(filepath.Join(root, ".claude-flow"))
	return slices.ContainsFunc(files, func(file os.DirEntry) bool { return strings.HasPrefix(file.Name(), "mcp-servers.") })
}

// WriteGateway writes the gateway's server list. The file may be committed, so each possible secret is replaced by a variable.
func (c Candidates) WriteGateway(root string) (Outcome, error) {
	var variables []string
	for id, s := range c.Servers {
		redact := func(what, value string) string {
			if reference().MatchString(value) {
				return value
			}
			variables = append(variables, strings.ToUpper(nonAlphanumeric().ReplaceAllString(id+"_"+what, "_")))
			return "${" + variables[len(variables)-1] + "}"
		}
		for name, value := range s.Env {
			if secretWord().MatchString(name) || !harmless().MatchString(value) || mayHoldSecret(value) {
				s.Env[name] = redact(name, value)
			}
		}
		for name, value := range s.Headers {
			s.Headers[name] = redact(name, value)
		}
		for i, arg := range slices.Backward(s.Args) {
			if mayHoldSecret(arg) || i > 0 && secretFlag().MatchString(s.Args[i-1]) && !strings.HasPrefix(arg, "-") {
				s.Args[i] = redact(fmt.Sprint("ARG_", i+1), arg)
			}
		}
		if mayHoldSecret(s.URL) {
			s.URL = redact("URL", s.URL)
		}
		c.Servers[id] = s
	}
	out := Outcome{serversFile, "created", "every agent can use " + strings.Join(slices.Sorted(maps.Keys(c.Servers)), ", ") + "; read it for secrets before you commit it"}
	slices.Sort(variables)
	if len(variables) > 0 {
		out.Detail += ", and set what was left out in .env: " + strings.Join(variables, ", ")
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
	reference  = text.LazyRegexp(`^(Bearer )?\$\{(env:)?\w+\}$`)
	secretWord = text.LazyRegexp(secretWords)
	secretFlag = text.LazyRegexp(`^(-[pHk]|--?[\w-]*` + secretWords + `[\w-]*)$`)
	// harmless is a short word or number, or a path.
	harmless = text.LazyRegexp(`^([a-z]{0,12}|[0-9]{1,5}|[./~][\w./ -]*)$`)
	// keyLike matches a string too long for a word, a UUID, a secret's name and value, a URL's query, or an editor's input prompt.
	keyLike = text.LazyRegexp(`[A-Za-z0-9]{20,}|[0-9a-fA-F]{8}-[0-9a-fA-F]{4}-|(?i:bearer )|` + secretWords + `[\w-]*"?\s*[=:]|://.*\?.*=|\$\{input:|:-`)
)

func mayHoldSecret(value string) bool {
	return secret.URLHasPassword(value) || keyLike().MatchString(value) && !filepath.IsAbs(value)
}
