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

func readEnvironment(root string, environ []string) (environment, error) {
	env := environment{{}, {}}
	for _, variable := range environ {
		name, value, _ := strings.Cut(variable, "=")
		env[1][name] = value
	}
	path := filepath.Join(root, ".env")
	data, err := document.ReadText(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, document.ErrNotAFile) { // a folder named .env is a Python environment
		return env, nil
	} else if err != nil {
		return env, fmt.Errorf("cannot read the settings: %w; make the file readable", err)
	}
	if env[0], err = godotenv.UnmarshalBytes(data); err != nil {
		// The parser's own message quotes the file, which holds secrets.
		return env, fmt.Errorf("cannot read %s; each line must be NAME=value, with its quotes closed", path)
	}
	return env, nil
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
	env, _ := readEnvironment(root, environ) // Load reports a file that cannot be read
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
func (c *Config) overlay(tree map[string]any, flags map[string]string) {
	keys := map[string]*schema.Schema{}
	collectKeys(shape(), "", keys)
	byVariable := map[string]string{}
	for key := range keys {
		byVariable[schema.Fold(strings.ReplaceAll(key, ".", ""))] = key
	}
	for _, variables := range c.env {
		for name, key := range aliases {
			if value := variables[name]; value != "" {
				set(tree, key, keys[key], value)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(variables)) {
			rest, ours := strings.CutPrefix(name, prefix)
			if key := byVariable[schema.Fold(rest)]; ours && key != "" && variables[name] != "" {
				set(tree, key, keys[key], variables[name])
			} else if section, _, _ := strings.Cut(rest, "_"); ours && key == "" && shape().Properties[strings.ToLower(section)] != nil {
				c.Warnings = append(c.Warnings, "the variable "+name+" names no setting and has no effect")
			}
		}
	}
	for key, value := range flags {
		set(tree, key, keys[key], value)
	}
}

func collectKeys(s *schema.Schema, key string, keys map[string]*schema.Schema) {
	if s.Properties == nil {
		keys[key] = s
	}
	for name, property := range s.Properties {
		collectKeys(property, strings.TrimPrefix(key+"."+name, "."), keys)
	}
}

// set stores text at a dotted key. A list or an object may be written as JSON, and a list with commas.
func set(tree map[string]any, key string, shape *schema.Schema, text string) {
	var value any = text
	switch {
	case key == "mcp.transport":
		value = transport(text)
	case shape == nil || shape.Type != "array" && shape.Type != "object":
	case json.Valid([]byte(text)) && strings.ContainsAny(strings.TrimSpace(text)[:1], "[{"):
		value, _ = schema.Parse([]byte(text))
	case key == "orchestrator.verify": // a command may hold commas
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
}

// CheckFlags says what is wrong with settings given by dotted key.
func CheckFlags(flags map[string]string) []string {
	tree := map[string]any{}
	(&Config{}).overlay(tree, flags)
	return schema.Check(shape(), schema.Loosen(shape(), tree)).Problems
}
