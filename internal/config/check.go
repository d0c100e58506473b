package config

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"

	"github.com/claudeflow/claude-flow/internal/schema"
)

// guardsAccess reports whether an unknown key looks meant to restrict callers, so that ignoring it could leave the daemon open.
func guardsAccess(key string) bool {
	return slices.ContainsFunc([]string{"auth", "mcp.auth", "mcp.tls", "terminal.allow", "allowedcommands"}, func(prefix string) bool {
		return strings.HasPrefix(schema.Fold(key), prefix) && key != "author"
	})
}

type checklist []string

func (l *checklist) add(wrong bool, format string, args ...any) {
	if wrong {
		*l = append(*l, fmt.Sprintf(format, args...))
	}
}

// check finds what the schema cannot.
func (c *Config) check() []string {
	var problems checklist
	problems.add(c.MCP.TLSEnabled && (c.MCP.TLSCertFile == "" || c.MCP.TLSKeyFile == ""), "mcp.tlsEnabled needs mcp.tlsCertFile and mcp.tlsKeyFile")
	for key, d := range map[string]schema.Duration{
		"mcp.sessionTimeout":                   c.MCP.SessionTimeout,
		"mcp.loadBalancer.healthCheckInterval": c.MCP.LoadBalancer.HealthCheckInterval,
		"orchestrator.taskTimeout":             c.Orchestrator.TaskTimeout,
		"orchestrator.idleExit":                c.Orchestrator.IdleExit,
		"terminal.commandTimeout":              c.Terminal.CommandTimeout,
	} {
		problems.add(d == 0, "%s must be more than zero", key)
	}
	for _, origin := range c.MCP.CORSOrigins {
		u, err := url.Parse(origin)
		problems.add(origin != "*" && (err != nil || u.Host == "" || strings.Trim(u.Path, "/") != "" || strings.Contains(origin, "*")),
			`mcp.corsOrigins takes "*" or origins such as "https://app.example.com", not %q`, origin)
	}
	problems.add(slices.ContainsFunc(c.Orchestrator.Verify, func(s string) bool { return strings.TrimSpace(s) == "" }), "orchestrator.verify holds a blank command")
	c.checkAuth(&problems)
	slices.Sort(problems)
	return problems
}

func (c *Config) checkAuth(problems *checklist) {
	auth, warnings := c.MCP.Auth, (*checklist)(&c.Warnings)
	for i, u := range auth.Users {
		_, err := bcrypt.Cost([]byte(u.PasswordHash))
		problems.add((u.Password == "") == (u.PasswordHash == ""), "mcp.auth.users[%d] needs either password or passwordHash", i)
		problems.add(u.PasswordHash != "" && err != nil, "mcp.auth.users[%d].passwordHash is not a bcrypt hash", i)
		problems.add(slices.ContainsFunc(auth.Users[:i], func(o User) bool { return o.Username == u.Username }), "mcp.auth.users[%d] repeats a username", i)
	}
	for i, t := range auth.Tokens {
		problems.add(slices.ContainsFunc(auth.Tokens[:i], func(o Token) bool { return o.Token == t.Token }), "mcp.auth.tokens[%d] repeats a token", i)
	}
	if !auth.Enabled {
		warnings.add(len(auth.Tokens)+len(auth.Users) > 0 || auth.JWTSecret+auth.Issuer != "",
			"mcp.auth has credentials, but they are not asked for until mcp.auth.enabled is true")
		warnings.add(slices.Contains(c.MCP.CORSOrigins, "*"), `"*" in mcp.corsOrigins counts only while mcp.auth.enabled is true`)
		return
	}
	warnings.add(auth.Method != "token" && len(auth.Tokens) > 0, "mcp.auth.tokens has no effect while mcp.auth.method is %s", auth.Method)
	warnings.add(auth.Method != "basic" && len(auth.Users) > 0, "mcp.auth.users has no effect while mcp.auth.method is %s", auth.Method)
	switch auth.Method {
	case "token":
		problems.add(len(auth.Tokens) == 0, "mcp.auth.tokens is empty, so nobody could sign in")
	case "basic":
		problems.add(len(auth.Users) == 0, "mcp.auth.users is empty, so nobody could sign in")
	case "oauth":
		byIssuer := auth.JWTSecret == ""
		problems.add(byIssuer && !trustworthy(auth.Issuer), "mcp.auth.issuer must be an https URL, unless mcp.auth.jwtSecret is set")
		problems.add(byIssuer && auth.Audience == "", "mcp.auth.audience is needed, or tokens meant for the issuer's other services would be taken")
		warnings.add(!byIssuer && len(auth.JWTSecret) < 32, "mcp.auth.jwtSecret is shorter than 32 bytes, and could be guessed from any token")
	}
}

// trustworthy reports whether keys fetched from an address cannot be swapped on the way.
func trustworthy(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Hostname()))
}

// IsLoopback reports whether a host name or address can mean only this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}
