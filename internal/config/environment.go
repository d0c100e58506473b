package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/joho/godotenv"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/schema"
)

const prefix = "CLAUDE_FLOW_"

// aliases are the variables that set a key without our prefix.
var aliases = map[string]string{
	"MCP_PORT":              "mcp.port",
	"MCP_LISTENING_ADDRESS": "mcp.host",
	"MCP_COMMUNICATION":     "mcp.transport",
}

// environment is the root's .env file and the process's own variables, weakest first.
type environment [2]map[string]string

func readEnvironment(root string, environ []string) (env environment, warnings []string, err error) {
	env = environment{{}, {}}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		env[1][name] = value
	}
	data, err := document.ReadText(filepath.Join(root, ".env"))
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, document.ErrNotAFile) { // a folder named .env is a Python environment
		return env, nil, nil
	} else if err != nil {
		return env, nil, fault.New(fault.Invalid, "cannot read the settings: %v; make the file readable", err)
	}
	// The file may be an application's, in a dialect of its own, so each entry is read alone and only ours must make sense.
	lines := slices.Collect(strings.Lines(string(data)))
	for number := 0; number < len(lines); {
		length := readEntry(lines[number:], env[0])
		problem := fmt.Sprintf("line %d of .env is not NAME=value with its quotes closed", number+1)
		if length == 0 && (strings.Contains(lines[number], prefix) || strings.Contains(lines[number], "MCP_")) {
			return env, nil, fault.New(fault.Invalid, "%s; correct it", problem)
		} else if length == 0 {
			warnings = append(warnings, problem+", and is passed over")
		}
		number += max(1, length)
	}
	return env, warnings, nil
}

// readEntry reads the entry that lines begin with, and returns how many it takes, or 0 if it cannot be read.
func readEntry(lines []string, into map[string]string) int {
	// The parser would expand $NAME, which cuts a password such as ab$CD down to ab.
	const dollar, longest = "\uE000", 200
	for n := 1; n <= min(len(lines), longest); n++ {
		entry, err := godotenv.Unmarshal(strings.ReplaceAll(strings.Join(lines[:n], ""), "$", dollar))
		if err == nil {
			for name, value := range entry {
				into[name] = strings.ReplaceAll(value, dollar, "$")
			}
			return n
		}
	}
	return 0
}

func (e environment) lookup(name string) (string, bool) {
	if value, ok := e[1][name]; ok {
		return value, true
	}
	value, ok := e[0][name]
	return value, ok
}

// Getenv returns a variable of the daemon's environment, or else of the root's .env.
func (c *Config) Getenv(name string) string {
	value, _ := c.env.lookup(name)
	return value
}

// AsksForHTTP reports whether MCP_COMMUNICATION, in the environment or the root's .env, names the HTTP transport.
func AsksForHTTP(root string, environ []string) bool {
	env, _, _ := readEnvironment(root, environ) // Load reports a file that cannot be read
	value, _ := env.lookup("MCP_COMMUNICATION")
	return transport(value) == "http"
}

func transport(value string) string {
	if folded := schema.Fold(value); folded == "streamablehttp" || folded == "http" {
		return "http"
	}
	return value
}

// overlay writes the variables, and then the flags, over the file's settings.
func (c *Config) overlay(tree map[string]any, flags map[string]string) (problems checklist) {
	keys := map[string]*schema.Schema{}
	collectKeys(shape(), "", keys)
	byVariable := map[string]string{}
	for key := range keys {
		byVariable[schema.Fold(strings.ReplaceAll(key, ".", ""))] = key
	}
	byVariable["orchestratordailybudget"] = "orchestrator.dailyBudget.usd"
	for _, variables := range c.env {
		for name, key := range aliases {
			if value := variables[name]; value != "" {
				set(tree, key, keys[key], value)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			rest, ours := strings.CutPrefix(name, prefix)
			if key := byVariable[schema.Fold(rest)]; ours && key != "" && variables[name] != "" {
				problems.add(!set(tree, key, keys[key], variables[name]), "%s begins like JSON, but is not valid JSON", name)
			} else if ours && key == "" && guardsAccess(rest) {
				problems.add(true, "%s names no setting, and a rule about access or spending is never passed over", name)
			} else if section, _, _ := strings.Cut(rest, "_"); ours && key == "" && shape().Properties[strings.ToLower(section)] != nil {
				c.Warnings = append(c.Warnings, "the variable "+name+" names no setting and has no effect")
			}
		}
	}
	for key, value := range flags {
		problems.add(!set(tree, key, keys[key], value), "%s begins like JSON, but is not valid JSON", key)
	}
	return problems
}

// Keys returns the dotted key of each setting, in order.
func Keys() []string {
	keys := map[string]*schema.Schema{}
	collectKeys(shape(), "", keys)
	return slices.Sorted(maps.Keys(keys))
}

func collectKeys(s *schema.Schema, key string, keys map[string]*schema.Schema) {
	if s.Properties == nil {
		keys[key] = s
	}
	for name, property := range s.Properties {
		collectKeys(property, strings.TrimPrefix(key+"."+name, "."), keys)
	}
}

// set stores text at a dotted key. A list or an object may be written as JSON, and a list with
// commas. It reports false for broken JSON, whose pieces must not be taken for a list of tokens.
func set(tree map[string]any, key string, shape *schema.Schema, text string) bool {
	var value any = text
	likeJSON := strings.IndexAny(strings.TrimSpace(text), "[{") == 0
	switch {
	case key == "mcp.transport":
		value = transport(text)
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
	return append(problems, schema.Check(shape(), schema.Loosen(shape(), tree)).Problems...)
}

// Inherited returns what a process that the daemon starts gets of the daemon's environment.
func (c *Config) Inherited(environ []string) []string {
	return proc.Inherited(environ, c.Orchestrator.PassEnv, c.Secrets())
}
