package config

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
)

// Masked returns every setting, defaults included, as a tree with the secrets hidden.
func (c *Config) Masked() map[string]any {
	tree, _ := c.toJSON(reflect.ValueOf(*c), "", true).(map[string]any)
	return tree
}

// toJSON returns a setting's JSON form. json.Marshal would omit false and zero values, because of the struct's tags.
func (c *Config) toJSON(v reflect.Value, key string, mask bool) any {
	switch v.Kind() {
	case reflect.Struct:
		tree := map[string]any{}
		for field, value := range v.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			unset := value.IsZero() && (value.Kind() == reflect.String || value.Kind() == reflect.Slice)
			if name != "" && name != "-" && !unset {
				tree[name] = c.toJSON(value, name, mask)
			}
		}
		return tree
	case reflect.Map:
		tree := map[string]any{}
		for name, value := range v.Seq2() {
			tree[name.String()] = c.toJSON(value, key, mask)
		}
		return tree
	case reflect.Slice:
		list := []any{}
		for i := range v.Len() {
			list = append(list, c.toJSON(v.Index(i), key, mask))
		}
		if key == "args" && mask {
			maskArguments(list)
		}
		return list
	case reflect.String:
		if mask && slices.Contains([]string{"token", "password", "passwordHash", "jwtSecret", "env"}, key) {
			return secret.Placeholder
		} else if mask {
			return c.Mask(v.String())
		}
	}
	if d, ok := v.Interface().(schema.Duration); ok {
		return d.String()
	}
	return v.Interface()
}

// ChangedKeys returns the dotted keys whose values differ between two settings, in order.
func ChangedKeys(a, b *Config) []string {
	before, after := map[string]any{}, map[string]any{}
	flatten(a.toJSON(reflect.ValueOf(*a), "", false), "", before)
	flatten(b.toJSON(reflect.ValueOf(*b), "", false), "", after)
	keys := slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after)))
	slices.Sort(keys)
	return slices.DeleteFunc(slices.Compact(keys), func(key string) bool { return reflect.DeepEqual(before[key], after[key]) })
}

func flatten(value any, key string, leaves map[string]any) {
	tree, ok := value.(map[string]any)
	if !ok {
		leaves[key] = value
	}
	for name, item := range tree {
		flatten(item, strings.TrimPrefix(key+"."+name, "."), leaves)
	}
}
