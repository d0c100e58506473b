package setup

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

func lineEnding(source []byte) string {
	if bytes.Contains(source, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// setInJSON sets a member of the object at the JSON pointer parent, with the indentation of the file.
func setInJSON(source []byte, parent, key string, value any) ([]byte, error) {
	tree, err := hujson.Parse([]byte(cmp.Or(string(source), "{}\n")))
	if err != nil {
		return nil, err
	}
	indent, newline := "  ", lineEnding(source)
	if first := regexp.MustCompile(`(?m)^([ \t]+)"`).FindSubmatch(source); first != nil {
		indent = string(first[1])
	}
	outer := strings.Repeat(indent, strings.Count(parent, "/"))
	encoded, err := json.MarshalIndent(value, outer+indent, indent)
	if err != nil {
		return nil, err
	}
	added, err := hujson.Parse(bytes.ReplaceAll(encoded, []byte("\n"), []byte(newline)))
	if err != nil {
		return nil, err
	}
	object, isObject := tree.Find(parent).Value.(*hujson.Object)
	if !isObject {
		return nil, errors.New("it holds no object")
	}
	if existing := tree.Find(parent + "/" + key); existing != nil {
		existing.Value = added.Value
		return tree.Pack(), nil
	}
	// Comments before the closing brace stay with what they follow.
	before := slices.Concat(bytes.TrimRight(object.AfterExtra, " \t\r\n"), []byte(newline+outer+indent))
	added.BeforeExtra, object.AfterExtra = []byte(" "), []byte(newline+outer)
	object.Members = append(object.Members, hujson.ObjectMember{Name: hujson.Value{BeforeExtra: before, Value: hujson.String(key)}, Value: added})
	return tree.Pack(), nil
}

// setInTOML appends a table, or replaces the command and args lines that an earlier init wrote.
func (e editor) setInTOML(source []byte, name string, self, listed Server) ([]byte, error) {
	newline := lineEnding(source)
	lines := func(s Server) string { // JSON's strings and lists are TOML's too
		return fmt.Sprintf("command = %s%sargs = %s", jsonrpc.Raw(s.Command), newline, jsonrpc.Raw(s.Args))
	}
	edited := strings.TrimRight(string(source), "\r\n") + strings.Join([]string{"", "", "[" + e.key + "." + name + "]", lines(self), ""}, newline)
	if listed.Command != "" {
		if strings.Count(string(source), lines(listed)) != 1 {
			return nil, errors.New("it lists this program in another way")
		}
		edited = strings.Replace(string(source), lines(listed), lines(self), 1)
	}
	return []byte(strings.TrimLeft(edited, "\r\n")), toml.Unmarshal([]byte(edited), new(map[string]any))
}
