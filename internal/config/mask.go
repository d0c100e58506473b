package config

import (
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/secret"
)

// Secrets returns the daemon's own credentials.
func (c *Config) Secrets() []string {
	dbPassword, _ := c.env.lookup("DB_PASSWORD")
	secrets := []string{c.MCP.Auth.JWTSecret, dbPassword, c.Store.URL}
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
func (c *Config) Mask(s string) string { return c.SecretSet().Mask(s) }

// SecretSet has the secrets of the settings, and those of the environment and the .env that they were read with.
func (c *Config) SecretSet() *secret.Set { return c.envSecrets.With(c.MaskedValues()) }

func (e environment) secrets() *secret.Set {
	return secret.NewSet(append(secret.FromEnv(proc.AppendEnv(nil, e.process)), secret.FromDotenv(proc.AppendEnv(nil, e.dotenv))...))
}

// KnownSecrets returns the secrets of the settings, of environ, and of the root's .env files as they are now. A nil environ stands
// for the one that the settings were read with. The likely ones are no secrets if the repository holds them.
func (c *Config) KnownSecrets(root string, environ []string) (certain, likely []string) {
	certain, likely = c.MaskedValues(), rootDotenvSecrets(root)
	if environ == nil {
		environ = proc.AppendEnv(nil, c.env.process)
	}
	for _, variable := range environ {
		if name, _, _ := strings.Cut(variable, "="); secret.IsWithheldName(name) {
			certain = append(certain, secret.FromEnv([]string{variable})...)
		} else {
			likely = append(likely, secret.FromEnv([]string{variable})...)
		}
	}
	return certain, likely
}

// MaskedValues returns the secrets in the settings themselves.
func (c *Config) MaskedValues() []string {
	secrets := append(c.Secrets(), c.extraSecrets...)
	for _, r := range c.Runtimes {
		secrets = append(secrets, secret.FromEnv(proc.AppendEnv(nil, r.Env))...)
	}
	return secrets
}

// RuntimeSecrets returns the masked values that appear in the runtimes' settings. A worker is given those, and must mask them too.
func (c *Config) RuntimeSecrets() []string {
	var values []string
	for _, r := range c.Runtimes {
		values = append(values, r.Command)
		values = append(values, r.Args...)
		values = slices.AppendSeq(values, maps.Values(r.Env))
	}
	return slices.DeleteFunc(c.MaskedValues(), func(hidden string) bool {
		return !slices.ContainsFunc(values, func(value string) bool { return strings.Contains(value, hidden) })
	})
}

// AddSecrets adds values for Mask to hide. It modifies c, so call it before c is in force.
func (c *Config) AddSecrets(secrets []string) {
	c.extraSecrets = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.extraSecrets, secrets))))
}

// MaskProblem is Mask that also hides any value that came from ${NAME}, or config/validate could be used to read any variable.
func (c *Config) MaskProblem(problem string) string {
	for _, key := range c.expandedKeys {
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
		if strings.HasPrefix(key, "mcp.auth") && key != "mcp.auth.method" || key == "mcp" || strings.HasPrefix(key, "store") ||
			strings.HasPrefix(key, "runtimes") && !strings.HasSuffix(key, ".kind") {
			problems[i], _, _ = strings.Cut(problem, ", not ")
		}
	}
	return problems
}

// maskArguments hides the value of a flag such as --api-key.
func maskArguments(args []any) {
	for i := len(args) - 1; i >= 0; i-- {
		arg, _ := args[i].(string)
		flag, _, joined := strings.Cut(arg, "=")
		switch {
		case !secret.IsSecretName(flag):
		case joined:
			args[i] = flag + "=" + secret.Placeholder
		case strings.HasPrefix(flag, "-") && i+1 < len(args):
			args[i+1] = secret.Placeholder
		}
	}
}

// IsPrivate reports whether path is the settings file or a TLS key. Relative key paths are taken from root.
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
