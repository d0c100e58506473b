package config

import (
	"maps"
	"net/url"
	"reflect"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
)

// Secrets returns the daemon's own credentials.
func (c *Config) Secrets() []string {
	secrets := []string{c.MCP.Auth.JWTSecret, c.Getenv("DB_PASSWORD"), c.Store.URL}
	if u, err := url.Parse(c.Store.URL); err == nil {
		password, _ := u.User.Password()
		secrets = append(secrets, password, u.Query().Get("password"))
	}
	for _, t := range c.MCP.Auth.Tokens {
		secrets = append(secrets, t.Token)
	}
	for _, u := range c.MCP.Auth.Users {
		secrets = append(secrets, u.Password, u.PasswordHash)
	}
	return slices.DeleteFunc(secrets, func(s string) bool { return s == "" })
}

// Mask hides in s every secret that the settings know of.
func (c *Config) Mask(s string) string { return secret.Mask(s, c.Hidden()) }

// Hidden returns what Mask hides.
func (c *Config) Hidden() []string {
	secrets := append(c.Secrets(), c.expanded...)
	for _, r := range c.Runtimes {
		for name, value := range r.Env {
			if secret.Name(name) {
				secrets = append(secrets, value)
			}
		}
	}
	return secrets
}

// RuntimeSecrets returns those of Hidden that the runtimes' settings hold, which a worker is given and must hide too.
func (c *Config) RuntimeSecrets() []string {
	var values []string
	for _, r := range c.Runtimes {
		values = slices.AppendSeq(append(append(values, r.Command), r.Args...), maps.Values(r.Env))
	}
	return slices.DeleteFunc(c.Hidden(), func(hidden string) bool {
		return !slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, hidden) })
	})
}

// Hide has Mask hide more values.
func (c *Config) Hide(secrets []string) {
	c.expanded = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.expanded, secrets))))
}

// MaskProblem also keeps a problem from quoting a value that came from ${NAME}, or config/validate would read out any variable.
func (c *Config) MaskProblem(problem string) string {
	for _, key := range c.referring {
		if strings.Contains(problem, key) && (strings.Contains(problem, `"`) || strings.Contains(problem, ", not ")) {
			return key + " is wrong once its ${…} is filled in"
		}
	}
	return c.Mask(problem)
}

// hideCredentials cuts the offending value from problems with mcp.auth or a runtime's env, as it may be a secret.
func hideCredentials(problems []string) []string {
	for i, problem := range problems {
		key, _, _ := strings.Cut(problem, " ")
		if strings.HasPrefix(key, "mcp.auth") && key != "mcp.auth.method" || strings.HasPrefix(key, "runtimes") && !strings.HasSuffix(key, ".kind") || key == "mcp" || strings.HasPrefix(key, "store") {
			problems[i], _, _ = strings.Cut(problem, ", not ")
		}
	}
	return problems
}

// Masked returns every setting, defaults included, as a tree with the secrets hidden.
func (c *Config) Masked() map[string]any {
	tree, _ := c.walk(reflect.ValueOf(*c), "", true).(map[string]any)
	return tree
}

// walk turns a setting into its JSON form. It is needed because the struct's tags would leave out a false or a zero.
func (c *Config) walk(v reflect.Value, key string, mask bool) any {
	switch v.Kind() {
	case reflect.Struct:
		tree := map[string]any{}
		for field, value := range v.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if unset := value.IsZero() && (value.Kind() == reflect.String || value.Kind() == reflect.Slice); name != "" && name != "-" && !unset {
				tree[name] = c.walk(value, name, mask)
			}
		}
		return tree
	case reflect.Map:
		tree := map[string]any{}
		for name, value := range v.Seq2() {
			tree[name.String()] = c.walk(value, key, mask)
		}
		return tree
	case reflect.Slice:
		list := []any{}
		for i := range v.Len() {
			list = append(list, c.walk(v.Index(i), key, mask))
		}
		if key == "args" && mask {
			maskArguments(list)
		}
		return list
	case reflect.String:
		if mask && slices.Contains([]string{"token", "password", "passwordHash", "jwtSecret", "env"}, key) {
			return secret.Mark
		} else if mask {
			return c.Mask(v.String())
		}
	}
	if d, ok := v.Interface().(schema.Duration); ok {
		return d.String()
	}
	return v.Interface()
}

// maskArguments hides the value of a flag such as --api-key.
func maskArguments(args []any) {
	for i := len(args) - 1; i >= 0; i-- {
		arg, _ := args[i].(string)
		switch flag, _, joined := strings.Cut(arg, "="); {
		case !secret.Name(flag):
		case joined:
			args[i] = flag + "=" + secret.Mark
		case strings.HasPrefix(flag, "-") && i+1 < len(args):
			args[i+1] = secret.Mark
		}
	}
}

// Differences returns the dotted keys whose values differ between two settings, in order.
func Differences(a, b *Config) []string {
	before, after := map[string]any{}, map[string]any{}
	flatten(a.walk(reflect.ValueOf(*a), "", false), "", before)
	flatten(b.walk(reflect.ValueOf(*b), "", false), "", after)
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
