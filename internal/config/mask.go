package config

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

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
	secrets := append(c.Secrets(), c.hidden...)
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

// Hide has Mask hide more values. It changes c, so it is for one that is not in force yet.
func (c *Config) Hide(secrets []string) {
	c.hidden = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.hidden, secrets))))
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

// IsPrivate reports whether a path leads to the settings file, or to a TLS key that it names from root.
func (c *Config) IsPrivate(root, path string) bool {
	asked, err := os.Stat(path)
	return err == nil && !asked.IsDir() && slices.ContainsFunc([]string{c.File, c.MCP.TLSKeyFile, c.Fleet.Temporal.TLSKeyFile}, func(private string) bool {
		if !filepath.IsAbs(private) {
			private = filepath.Join(root, private)
		}
		file, err := os.Stat(private)
		return err == nil && os.SameFile(file, asked)
	})
}
