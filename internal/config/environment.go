package config

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/trust"
)

const envPrefix = "CLAUDE_FLOW_"

// aliases are the variables that set a key without our prefix.
var aliases = map[string]string{
	"MCP_PORT":              "mcp.port",
	"MCP_LISTENING_ADDRESS": "mcp.host",
	"MCP_COMMUNICATION":     "mcp.transport",
}

// environment holds the variables of the root's .env file, and the process's own, which override them.
type environment struct {
	dotenv, process map[string]string
	// unusable says why some variables of dotenv have no one value. Only a use of one is an error.
	unusable map[string]string
	// harmlessOnly keeps .env from all settings but the harmless ones.
	harmlessOnly bool
	// distrustsDotenv may run git, the first time.
	distrustsDotenv func() bool
}

func readEnvironment(sources Sources) (env environment, warnings []string, err error) {
	env = environment{dotenv: map[string]string{}, process: map[string]string{}, harmlessOnly: sources.distrusted.dotenv}
	env.distrustsDotenv = sync.OnceValue(func() bool { return sources.Trust.Distrusts(sources.dotenv()) })
	for _, variable := range sources.Environ {
		name, value, _ := strings.Cut(variable, "=")
		env.process[name] = value
	}
	data, err := document.ReadText(sources.view.Path(sources.dotenv()))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, document.ErrNotAFile) { // a folder named .env is a Python environment
		return env, nil, nil
	} else if err != nil {
		return env, nil, fault.New(fault.Invalid, "cannot read the settings: %v; make the file readable", err)
	}
	if warnings, err = env.parseDotenv(string(data)); err != nil {
		return env, nil, err
	}
	if _, set := env.dotenv[trust.Variable]; set {
		warnings = append(warnings, trust.Variable+" has no effect in .env; set it in the environment, or run `claude-flow trust`")
	}
	return env, warnings, nil
}

// keyOfVariable returns the dotted key that a variable with our prefix sets, or "".
func keyOfVariable(name string) string {
	if rest, ours := strings.CutPrefix(name, envPrefix); ours {
		return keysByVariable()[schema.Fold(rest)]
	}
	return ""
}

var keysByVariable = sync.OnceValue(func() map[string]string {
	keys := map[string]string{"orchestratordailybudget": "orchestrator.dailyBudget.usd"}
	for key := range keySchemas() {
		keys[schema.Fold(strings.ReplaceAll(key, ".", ""))] = key
	}
	return keys
})

func (e environment) lookup(name string) (string, bool) {
	if value, ok := e.process[name]; ok {
		return value, true
	}
	value, ok := e.dotenv[name]
	return value, ok
}

// Getenv returns a variable of the daemon's environment, or else of the root's .env unless CheckVariables objects.
func (c *Config) Getenv(name string) string {
	if c.CheckVariables(name) != nil {
		return ""
	}
	value, _ := c.env.lookup(name)
	return value
}

// AsksForHTTP reports whether MCP_COMMUNICATION, in the environment or the root's .env, names the HTTP transport.
func AsksForHTTP(sources Sources) bool {
	var env environment
	_ = sources.Trust.View(func(view trust.View) (err error) { // Load reports a file that cannot be read
		sources.view = view
		env, _, err = readEnvironment(sources)
		return err
	})
	value, _ := env.lookup("MCP_COMMUNICATION")
	return normalizeTransport(value) == "http"
}

func normalizeTransport(value string) string {
	if folded := schema.Fold(value); folded == "streamablehttp" || folded == "http" {
		return "http"
	}
	return value
}

// overlay writes the variables, and then the flags, over the file's settings.
func (c *Config) overlay(tree map[string]any, flags map[string]string) (problems messages) {
	keys := keySchemas()
	for source, variables := range []map[string]string{c.env.dotenv, c.env.process} {
		admitted := func(key string) bool { return source > 0 || c.env.admits(key) }
		for name, key := range aliases {
			if value := variables[name]; value != "" && admitted(key) {
				setKey(tree, key, keys[key], value)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			rest, ours := strings.CutPrefix(name, envPrefix)
			if !ours {
				continue
			}
			key := keyOfVariable(name)
			section, _, _ := strings.Cut(rest, "_")
			switch {
			case key != "":
				if variables[name] != "" && admitted(key) && !setKey(tree, key, keys[key], variables[name]) {
					problems = append(problems, name+" begins like JSON, but is not valid JSON")
				}
			case isRestriction(rest):
				problems = append(problems, name+" names no setting, and a rule about access or spending is never passed over")
			case configSchema().Properties[strings.ToLower(section)] != nil:
				c.Warnings = append(c.Warnings, "the variable "+name+" names no setting and has no effect")
			}
		}
	}
	for key, value := range flags {
		if !setKey(tree, key, keys[key], value) {
			problems = append(problems, key+" begins like JSON, but is not valid JSON")
		}
	}
	return problems
}

// Keys returns the dotted key of each setting, in order.
func Keys() []string { return slices.Sorted(maps.Keys(keySchemas())) }

func keySchemas() map[string]*schema.Schema {
	keys := map[string]*schema.Schema{}
	collectKeys(configSchema(), "", keys)
	return keys
}

func collectKeys(s *schema.Schema, key string, keys map[string]*schema.Schema) {
	if s.Properties == nil {
		keys[key] = s
	}
	for name, property := range s.Properties {
		collectKeys(property, strings.TrimPrefix(key+"."+name, "."), keys)
	}
}

// setKey stores text at a dotted key. A list or an object may be written as JSON, and a list with
// commas. It reports false for broken JSON, whose pieces must not be taken for a list of tokens.
func setKey(tree map[string]any, key string, shape *schema.Schema, text string) bool {
	var value any = text
	likeJSON := strings.IndexAny(strings.TrimSpace(text), "[{") == 0
	switch {
	case key == "mcp.transport":
		value = normalizeTransport(text)
	case shape == nil || shape.Type != "array" && shape.Type != "object":
	case likeJSON && json.Valid([]byte(text)):
		value, _ = schema.Parse([]byte(text))
	case key == "orchestrator.verify" || key == "orchestrator.worktreeSetup": // a command may hold commas, or begin with [
	case likeJSON || strings.Contains(text, `"`):
		return false
	case shape.Type == "array":
		var list []any
		for item := range strings.SplitSeq(text, ",") {
			list = append(list, strings.TrimSpace(item))
		}
		value = list
	}
	path := strings.Split(key, ".")
	for _, name := range path[:len(path)-1] {
		section, ok := tree[name].(map[string]any)
		if !ok {
			section = map[string]any{}
			tree[name] = section
		}
		tree = section
	}
	tree[path[len(path)-1]] = value
	return true
}

// CheckFlags says what is wrong with settings given by dotted key.
func CheckFlags(flags map[string]string) []string {
	tree := map[string]any{}
	problems := (&Config{}).overlay(tree, flags)
	return append(problems, schema.Check(configSchema(), schema.Coerce(configSchema(), tree)).Problems...)
}

// ChildEnv returns the variables of environ that the daemon's child processes may see.
func (c *Config) ChildEnv(environ []string) []string {
	return proc.FilterEnv(environ, c.Orchestrator.PassEnv, c.Secrets())
}
