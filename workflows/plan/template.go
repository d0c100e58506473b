package plan

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
)

// referencePattern matches ${name}. $${name} is the escape for that literal text.
var referencePattern = text.LazyRegexp(`(\$?)\$\{([\pL\pN_.-]+)\}`)

// MaxFilledSize bounds a step once it is filled in, since a few references to a large result could otherwise exhaust memory.
const MaxFilledSize = 16 << 20

// Template is the part of a step that references are filled into. Commands are not in it, so a value is never parsed as shell.
type Template struct {
	Description string            `json:"description"`
	Input       json.RawMessage   `json:"input,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
}

// filler fills references in one pass, so a value that looks like a reference stays as it is.
type filler struct {
	lookup func(name string) (json.RawMessage, error)
	size   int
	err    error
}

// Fill returns the template with each reference replaced by the value that lookup gives.
func (t Template) Fill(lookup func(name string) (json.RawMessage, error)) (Template, error) {
	f := &filler{lookup: lookup}
	filled := Template{Description: f.fillText(t.Description), Env: maps.Clone(t.Env), Input: t.Input}
	for _, name := range slices.Sorted(maps.Keys(t.Env)) {
		filled.Env[name] = f.fillText(t.Env[name])
	}
	if referencePattern().Match(t.Input) {
		input, err := schema.Parse(t.Input)
		if err == nil {
			filled.Input, err = schema.Encode(mapLeaves(input, f.fillLeaf))
		}
		f.err = cmp.Or(f.err, err)
	}
	return filled, f.err
}

func (f *filler) value(name string) json.RawMessage {
	if f.err != nil {
		return nil
	}
	value, err := f.lookup(name)
	f.size += len(value)
	if err == nil && f.size > MaxFilledSize {
		err = StepError("with ${%s} filled in, the step is larger than the limit of 16 MiB", name)
	}
	f.err = err
	return value
}

func (f *filler) fillText(s string) string {
	return referencePattern().ReplaceAllStringFunc(s, func(match string) string {
		if strings.HasPrefix(match, "$$") {
			return match[1:]
		}
		return AsText(f.value(match[2 : len(match)-1]))
	})
}

// fillLeaf fills a string in a JSON value. A string that is exactly one reference takes the referenced value's type.
func (f *filler) fillLeaf(leaf any) any {
	s, ok := leaf.(string)
	if !ok {
		return leaf
	}
	if match := referencePattern().FindStringSubmatch(s); match != nil && match[0] == s && match[1] == "" {
		return f.value(match[2])
	}
	return f.fillText(s)
}

// mapLeaves replaces, in place and in key order, each scalar in a decoded JSON value.
func mapLeaves(value any, replace func(any) any) any {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(v)) {
			v[key] = mapLeaves(v[key], replace)
		}
	case []any:
		for i := range v {
			v[i] = mapLeaves(v[i], replace)
		}
	default:
		return replace(value)
	}
	return value
}

// AsText returns a JSON string's content, nothing for null, and any other value as JSON.
func AsText(value json.RawMessage) string {
	var s string
	if json.Unmarshal(value, &s) != nil {
		return string(value)
	}
	return s
}

// ValueAt returns the part of a value at a path of keys and indexes, or nil. Lists and strings also have the key "length".
func ValueAt(value json.RawMessage, path []string) json.RawMessage {
	for _, key := range path {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		var s string
		i, err := strconv.Atoi(key)
		switch {
		case json.Unmarshal(value, &object) == nil:
			value = object[key]
		case json.Unmarshal(value, &list) == nil && err == nil && i >= 0 && i < len(list):
			value = list[i]
		case key == "length" && (list != nil || json.Unmarshal(value, &s) == nil):
			value = json.RawMessage(strconv.Itoa(len(list) + utf8.RuneCountInString(s)))
		default:
			return nil
		}
	}
	return value
}
