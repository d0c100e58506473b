package definition

import (
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"
)

// A document is a table of JSON, TOML or YAML. A nil one reads as empty.
type document map[string]any

// parseJSON also takes comments and trailing commas, as tsconfig.json may have.
func parseJSON(content string) (document, error) {
	doc := document{}
	if content == "" {
		return doc, nil
	}
	standard, err := hujson.Standardize([]byte(strings.TrimPrefix(content, "\ufeff") + "\n"))
	if err == nil {
		err = json.Unmarshal(standard, &doc)
	}
	if err == nil && doc == nil {
		err = errors.New("not an object")
	}
	return doc, err
}

func parseTOML(content string) (document, error) {
	doc := map[string]any{}
	err := toml.Unmarshal([]byte(content), &doc)
	return doc, err
}

func parseYAML(content string) (document, error) {
	var doc map[string]any
	err := yaml.Unmarshal([]byte(content), &doc)
	if doc == nil {
		doc = map[string]any{}
	}
	return doc, err
}

func compactJSON(value any) string {
	var content strings.Builder
	encoder := json.NewEncoder(&content)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it was decoded from JSON
	return strings.TrimSpace(content.String())
}

func (d document) keys() []string { return slices.Sorted(maps.Keys(d)) }

func (d document) get(key ...string) any {
	return d.table(key[:len(key)-1]...)[key[len(key)-1]]
}

func (d document) table(key ...string) document {
	for _, part := range key {
		d, _ = d[part].(map[string]any)
	}
	return d
}

// set stores a value, or with nil deletes it and the tables that this leaves empty.
func (d document) set(value any, key ...string) {
	if len(key) > 1 {
		inner := d.table(key[0])
		if inner == nil {
			inner = document{}
		}
		inner.set(value, key[1:]...)
		if value = map[string]any(inner); len(inner) == 0 {
			value = nil
		}
	}
	if d[key[0]] = value; value == nil {
		delete(d, key[0])
	}
}

// stringsOf returns the strings in a value, which may be one, or a list or table of them.
func stringsOf(value any) []string {
	var all []string
	switch value := value.(type) {
	case string:
		return []string{value}
	case []any:
		for _, item := range value {
			all = append(all, stringsOf(item)...)
		}
	case map[string]any:
		for _, key := range document(value).keys() {
			all = append(all, stringsOf(value[key])...)
		}
	}
	return all
}

// An edit puts some of the base's keys back into the work's document.
type edit struct {
	base, work document
	changed    bool
}

func (e *edit) set(value any, key ...string) {
	if !reflect.DeepEqual(value, e.work.get(key...)) {
		e.work.set(value, key...)
		e.changed = true
	}
}

func (e *edit) putBack(key ...string) { e.set(e.base.get(key...), key...) }

// putBackAll puts back the keys of a table that are oneOf some patterns.
func (e *edit) putBackAll(patterns string, table ...string) {
	e.putBackIf(func(key string) bool { return oneOf(key, patterns) }, table...)
}

func (e *edit) putBackIf(wanted func(key string) bool, table ...string) {
	for _, key := range append(e.base.table(table...).keys(), e.work.table(table...).keys()...) {
		if wanted(key) {
			e.putBack(append(slices.Clip(table), key)...)
		}
	}
}

// mergeList gives a list back the items that the work dropped and that are still needed, and drops the new ones that are not allowed.
func (e *edit) mergeList(needed, allowed func(item string) bool, key ...string) {
	before, after := stringsOf(e.base.get(key...)), stringsOf(e.work.get(key...))
	merged := slices.DeleteFunc(slices.Clone(after), func(item string) bool { return !slices.Contains(before, item) && !allowed(item) })
	for _, item := range before {
		if !slices.Contains(merged, item) && needed(item) {
			merged = append(merged, item)
		}
	}
	if !slices.Equal(merged, after) {
		e.set(append([]string{}, merged...), key...)
	}
}

func always(string) bool { return true }

// A format reads and writes documents. Its write is given the text that the document was read from.
type format struct {
	parse func(content string) (document, error)
	write func(doc document, original string) ([]byte, error)
}

func jsonFormat() format { return format{parseJSON, writeJSON} }

func tomlFormat() format {
	return format{parseTOML, func(doc document, _ string) ([]byte, error) { return toml.Marshal(doc) }}
}

func yamlFormat() format {
	return format{parseYAML, func(doc document, _ string) ([]byte, error) { return yaml.Marshal(doc) }}
}

// byKeys makes a partial of a function that puts back keys.
func byKeys(f format, putBack func(name string, e *edit)) partial {
	return func(name, before, after string) (string, error) {
		base, baseErr := f.parse(before)
		work, workErr := f.parse(after)
		if err := errors.Join(baseErr, workErr); err != nil {
			return "", err
		}
		e := &edit{base: base, work: work}
		putBack(name, e)
		switch {
		case !e.changed:
			return after, nil
		case after == "" || reflect.DeepEqual(base, work):
			return before, nil
		}
		content, err := f.write(work, after)
		return string(content), err
	}
}

// writeJSON keeps the order and layout of what did not change: the order of "exports" has meaning, and a check may lint the file.
func writeJSON(doc document, original string) ([]byte, error) {
	root, err := hujson.Parse([]byte(strings.TrimPrefix(original, "\ufeff")))
	if err != nil {
		return nil, err
	}
	updateJSON(&root, map[string]any(doc))
	return root.Pack(), nil
}

func updateJSON(node *hujson.Value, want any) {
	object, isObject := node.Value.(*hujson.Object)
	table, wantsObject := want.(map[string]any)
	if !isObject || !wantsObject {
		plain := node.Clone()
		plain.Standardize()
		var have any
		if json.Unmarshal(plain.Pack(), &have) != nil || !reflect.DeepEqual(have, want) {
			node.Value = hujson.Literal(compactJSON(want))
		}
		return
	}
	var members []hujson.ObjectMember
	var indent hujson.Extra
	missing := maps.Clone(table)
	for _, member := range object.Members {
		key := member.Name.Value.(hujson.Literal).String()
		indent = member.Name.BeforeExtra
		if value, ok := table[key]; ok {
			updateJSON(&member.Value, value)
			members = append(members, member)
			delete(missing, key)
		}
	}
	for _, key := range document(missing).keys() {
		members = append(members, hujson.ObjectMember{
			Name:  hujson.Value{BeforeExtra: indent, Value: hujson.String(key)},
			Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: hujson.Literal(compactJSON(missing[key]))},
		})
	}
	if len(members) > 0 && len(members) != len(object.Members) {
		members[len(members)-1].Value.AfterExtra = nil // or there would be a trailing comma
	}
	object.Members = members
}
