package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/tailscale/hujson"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
)

// Set stores values in tree by their dotted keys, under whatever spelling of a key the tree already has, and returns tree.
func Set(tree, values map[string]any) map[string]any {
	for key, value := range values {
		name, rest, nested := strings.Cut(key, ".")
		for existing := range tree {
			if schema.Fold(existing) == schema.Fold(name) {
				name = existing
			}
		}
		if nested {
			section, ok := tree[name].(map[string]any)
			if !ok {
				section = map[string]any{}
			}
			value = Set(section, map[string]any{rest: value})
		}
		tree[name] = value
	}
	return tree
}

// Edit applies Set to a JSON or YAML file, or makes a JSON one. The file is
// replaced atomically, keeps its mode and its comments, and is left alone if anything else in it would change.
func Edit(path string, values map[string]any) error {
	source, err := ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		source = []byte("{}")
	} else if err != nil {
		return err
	}
	before, err := Parse(source)
	if err != nil {
		return fault.Wrap(err, "cannot parse %s", path)
	}
	if tree, err := hujson.Parse(append(bytes.Clone(source), '\n')); err == nil && !tree.IsStandard() {
		return fmt.Errorf("%s has comments or trailing commas that rewriting it would lose; edit it yourself", path)
	}
	tree, ok := before.(map[string]any)
	if !ok {
		tree = map[string]any{}
	}
	edited, err := encode(Set(tree, values), source, filepath.Ext(path) == ".json")
	if err != nil {
		return fault.Wrap(err, "cannot encode %s", path)
	}
	if after, err := Parse(edited); err != nil || !reflect.DeepEqual(after, any(tree)) {
		return fmt.Errorf("%s cannot be rewritten without changing its other values; edit it yourself", path)
	}
	return Rewrite(path, edited)
}

// Write saves a value atomically as JSON or YAML, by the path's extension.
func Write(path string, tree map[string]any) error {
	data, err := encode(tree, nil, strings.EqualFold(filepath.Ext(path), ".json"))
	if after, _ := Parse(data); err == nil && !reflect.DeepEqual(after, any(tree)) {
		data, err = encode(tree, nil, true) // JSON is valid YAML, and round-trips any value
	}
	if err != nil {
		return err
	}
	return Rewrite(path, data)
}

func encode(tree map[string]any, source []byte, asJSON bool) ([]byte, error) {
	if asJSON || json.Valid(source) {
		return schema.EncodeIndented(tree)
	}
	var layout any
	comments := yaml.CommentMap{}
	if err := yaml.UnmarshalWithOptions(source, &layout, yaml.UseOrderedMap(), yaml.CommentToMap(comments)); err != nil {
		return nil, err
	}
	return yaml.MarshalWithOptions(inOrder(tree, layout), yaml.WithComment(comments), yaml.IndentSequence(true))
}

// inOrder returns value for the YAML encoder, with its keys in the order that layout has them and new ones last.
func inOrder(value, layout any) any {
	switch v := value.(type) {
	case map[string]any:
		items, _ := layout.(yaml.MapSlice)
		var ordered yaml.MapSlice
		rest := maps.Clone(v)
		for _, item := range items {
			key := fmt.Sprint(item.Key)
			ordered = append(ordered, yaml.MapItem{Key: key, Value: inOrder(v[key], item.Value)})
			delete(rest, key)
		}
		for _, key := range slices.Sorted(maps.Keys(rest)) {
			ordered = append(ordered, yaml.MapItem{Key: key, Value: inOrder(v[key], nil)})
		}
		return ordered
	case []any:
		items, _ := layout.([]any)
		items = append(items, make([]any, len(v))...)
		list := make([]any, len(v))
		for i := range v {
			list[i] = inOrder(v[i], items[i])
		}
		return list
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		n, _ := v.Float64()
		return n
	}
	return value
}
