package config

import (
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/pathpattern"
	"github.com/claudeflow/claude-flow/internal/schema"
)

// isRestriction reports whether an unknown key looks meant to limit access or spending, so that ignoring it would be unsafe.
func isRestriction(key string) bool {
	key = strings.ReplaceAll(schema.Fold(key), ".", "")
	prefixes := []string{"auth", "mcpauth", "mcptls", "terminalallow", "allowedcommands", "fleettemporaltls", "sandbox"}
	return strings.Contains(key, "budget") ||
		key != "author" && slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(key, prefix) })
}

type messages []string

func (l *messages) addIf(wrong bool, format string, args ...any) {
	if wrong {
		*l = append(*l, fmt.Sprintf(format, args...))
	}
}

func (c *Config) warnIf(wrong bool, format string, args ...any) {
	(*messages)(&c.Warnings).addIf(wrong, format, args...)
}

// check returns the problems that the schema cannot express.
func (c *Config) check() []string {
	var problems messages
	problems.addIf(c.MCP.TLSEnabled && (c.MCP.TLSCertFile == "" || c.MCP.TLSKeyFile == ""), "mcp.tlsEnabled needs mcp.tlsCertFile and mcp.tlsKeyFile")
	for key, d := range map[string]schema.Duration{
		"mcp.sessionTimeout":                   c.MCP.SessionTimeout,
		"mcp.loadBalancer.healthCheckInterval": c.MCP.LoadBalancer.HealthCheckInterval,
		"orchestrator.taskTimeout":             c.Orchestrator.TaskTimeout,
		"orchestrator.approvalTimeout":         c.Orchestrator.ApprovalTimeout,
		"orchestrator.stallTimeout":            c.Orchestrator.StallTimeout,
		"terminal.commandTimeout":              c.Terminal.CommandTimeout,
	} {
		problems.addIf(d == 0, "%s must be more than zero", key)
	}
	problems.addIf(c.Orchestrator.Retention.Std() < time.Hour, `orchestrator.retention must be an hour or more; a bare number is milliseconds, so write days as "30d"`)
	unitless := c.MissingUnits["orchestrator.retention"] // a warning would come too late for the records
	problems.addIf(unitless != "" && c.Orchestrator.Retention.Std() >= time.Hour, "%s", unitless)
	problems.addIf(c.Orchestrator.IdleExit.Std() < 100*time.Millisecond, `orchestrator.idleExit is too short for a client to connect; a bare number is milliseconds, so write minutes as "5m"`)
	for _, origin := range c.MCP.CORSOrigins {
		u, err := url.Parse(origin)
		problems.addIf(origin != "*" && (err != nil || u.Host == "" || strings.Trim(u.Path, "/") != "" || strings.Contains(origin, "*")),
			`mcp.corsOrigins takes "*" or origins such as "https://app.example.com", not %q`, origin)
	}
	problems.addIf(slices.ContainsFunc(c.Orchestrator.Verify, func(s string) bool { return strings.TrimSpace(s) == "" }), "orchestrator.verify holds a blank command")
	for _, pattern := range c.Orchestrator.Protect {
		_, err := pathpattern.Parse(pattern)
		problems.addIf(err != nil, "orchestrator.protect: %v", err)
	}
	c.warnIf(!c.MCP.TLSEnabled && c.MCP.TLSCertFile+c.MCP.TLSKeyFile != "", "there is no TLS until mcp.tlsEnabled is true")
	problems.addIf(strings.ContainsAny(c.Orchestrator.Remote, ": "), "orchestrator.remote must be the name of a git remote, such as origin")
	problems = append(problems, c.Sandbox.Problems("sandbox")...)
	c.checkScale(&problems)
	c.checkAuth(&problems)
	c.checkCredentials(&problems)
	slices.Sort(problems)
	return problems
}

func (c *Config) checkScale(problems *messages) {
	u, err := url.Parse(c.Store.URL)
	problems.addIf(c.Store.URL != "" && (err != nil || u.Scheme != "postgres" && u.Scheme != "postgresql"),
		"store.url must be like postgres://USER:PASSWORD@HOST/DATABASE, with any @, / or # in the password written as %%40, %%2F or %%23")
	problems.addIf(c.Coordination.LeaseTime.Std() < time.Second, `coordination.leaseTime must be a second or more; a bare number is milliseconds, so write seconds as "30s"`)
	t := c.Fleet.Temporal
	_, port, _ := net.SplitHostPort(t.Address)
	_, err = strconv.ParseUint(port, 10, 16)
	problems.addIf(t.Address != "" && err != nil, "fleet.temporal.address must be HOST:PORT, such as localhost:7233")
	problems.addIf((t.TLSCertFile == "") != (t.TLSKeyFile == ""), "fleet.temporal.tlsCertFile and tlsKeyFile go together")
	problems.addIf(!t.TLSEnabled && t.TLSCAFile+t.TLSCertFile != "", "fleet.temporal names files for TLS, so set its tlsEnabled to true")
	c.warnIf(t.Address == "" && t != Default().Fleet.Temporal, "fleet.temporal has no effect without its address")
}

// unexpanded matches a secret that is only a variable's name, such as $TOKEN, which anyone could guess.
var unexpanded = regexp.MustCompile(`^(\$\{?\w+\}?|%\w+%)$`)

func (c *Config) checkCredentials(problems *messages) {
	const shortest = 12
	secrets := map[string]string{"mcp.auth.jwtSecret": c.MCP.Auth.JWTSecret}
	names := []string{"cli", "stdio", "anonymous", "dashboard"}
	claimName := func(key, name string) {
		problems.addIf(name != "" && slices.Contains(names, name), "%s has a name that another caller has", key)
		names = append(names, name)
	}
	for i, u := range c.MCP.Auth.Users {
		key := fmt.Sprintf("mcp.auth.users[%d]", i)
		_, err := bcrypt.Cost([]byte(u.PasswordHash))
		problems.addIf((u.Password == "") == (u.PasswordHash == ""), "%s needs either password or passwordHash", key)
		problems.addIf(u.PasswordHash != "" && err != nil, "%s.passwordHash is not a bcrypt hash", key)
		claimName(key, u.Username)
		secrets[key] = u.Password
	}
	for i, t := range c.MCP.Auth.Tokens {
		key := fmt.Sprintf("mcp.auth.tokens[%d]", i)
		problems.addIf(slices.ContainsFunc(c.MCP.Auth.Tokens[:i], func(o Token) bool { return o.Token == t.Token }), "%s repeats a token", key)
		c.warnIf(len(t.Token) < shortest, "%s is shorter than %d characters, and could be guessed", key, shortest)
		claimName(key, t.Name)
		secrets[key] = t.Token
	}
	for key, secret := range secrets {
		problems.addIf(unexpanded.MatchString(secret), "%s is the name of a variable; to read one, write ${NAME} in the settings file", key)
	}
}

func (c *Config) checkAuth(problems *messages) {
	auth := c.MCP.Auth
	if !auth.Enabled {
		c.warnIf(len(auth.Tokens)+len(auth.Users) > 0 || auth.JWTSecret+auth.Issuer != "",
			"mcp.auth has credentials, but they are not asked for until mcp.auth.enabled is true")
		c.warnIf(slices.Contains(c.MCP.CORSOrigins, "*"), `"*" in mcp.corsOrigins counts only while mcp.auth.enabled is true`)
		return
	}
	c.warnIf(auth.Method != "token" && len(auth.Tokens) > 0, "mcp.auth.tokens has no effect while mcp.auth.method is %s", auth.Method)
	c.warnIf(auth.Method != "basic" && len(auth.Users) > 0, "mcp.auth.users has no effect while mcp.auth.method is %s", auth.Method)
	switch auth.Method {
	case "token":
		problems.addIf(len(auth.Tokens) == 0, "mcp.auth.tokens is empty, so nobody could sign in")
	case "basic":
		problems.addIf(len(auth.Users) == 0, "mcp.auth.users is empty, so nobody could sign in")
	case "oauth":
		byIssuer := auth.JWTSecret == ""
		problems.addIf(byIssuer && !IsSecureURL(auth.Issuer), "mcp.auth.issuer must be an https URL, unless mcp.auth.jwtSecret is set")
		problems.addIf(byIssuer && auth.Audience == "", "mcp.auth.audience is needed, or tokens meant for the issuer's other services would be taken")
		c.warnIf(!byIssuer && len(auth.JWTSecret) < 32, "mcp.auth.jwtSecret is shorter than 32 bytes, and could be guessed from any token")
	}
}

// IsSecureURL reports whether an address is https or loopback, so that keys fetched from it cannot be swapped in transit.
func IsSecureURL(address string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && IsLoopback(u.Hostname()))
}

// IsLoopback reports whether a host name or address can mean only this machine.
func IsLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}

// PortInUse is the error for a port that another program has.
func (m MCP) PortInUse() error {
	return fault.New(fault.Unavailable, "port %d is in use; stop the program that has it, or choose another with --port", m.Port)
}
