package config

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/trust"
)

// harmlessKeys take effect from a file that is not trusted: they name no command or address, and let no one in. Any other key waits.
var harmlessKeys = strings.Fields(`
	mcp.transport mcp.port mcp.enableMetrics mcp.toolNaming mcp.toolsets mcp.sessionTimeout mcp.maxSessions
	mcp.loadBalancer.enabled mcp.loadBalancer.maxRequestsPerSecond mcp.loadBalancer.globalRequestsPerSecond mcp.loadBalancer.maxQueuedRequests
	mcp.loadBalancer.circuitBreakerThreshold mcp.loadBalancer.healthCheckInterval mcp.loadBalancer.strategy
	orchestrator.maxConcurrentAgents orchestrator.taskQueueSize orchestrator.taskTimeout orchestrator.shutdownTimeout orchestrator.idleExit
	orchestrator.retention orchestrator.defaultRuntime orchestrator.approvalTimeout orchestrator.stallTimeout
	orchestrator.maxTaskDepth orchestrator.maxChildTasks orchestrator.mergeStyle
	coordination.maxRetries coordination.retryDelay coordination.leaseTime
	memory.retentionDays terminal.commandTimeout terminal.poolSize logging.level logging.format logging.destination`)

// limitingKeys can only tighten their defaults. So they are harmless in the settings file, but not in .env, which overrides that.
var limitingKeys = []string{"mcp.corsEnabled", "orchestrator.dailyBudget", "terminal.allowedCommands"}

// Held describes the settings that are left out because the project is not trusted. No work may start without them.
type Held struct {
	trust.Refusal
	Keys []string
	// Values has each key's value as JSON, with secrets masked.
	Values map[string]string
}

// Err returns the refusal, or nil if h is nil.
func (h *Held) Err() error {
	if h == nil {
		return nil
	}
	return &h.Refusal
}

// ErrFor is Err if a key with one of the prefixes is held, and otherwise nil.
func (h *Held) ErrFor(prefixes ...string) error {
	for _, prefix := range prefixes {
		if h != nil && slices.ContainsFunc(h.Keys, func(key string) bool { return strings.HasPrefix(key, prefix) }) {
			return h.Err()
		}
	}
	return nil
}

// ErrForPublicPort is Err if the public port would be open without settings that protect it, and otherwise nil.
func (h *Held) ErrForPublicPort() error { return h.ErrFor("mcp.auth.", "mcp.tls") }

// distrusted says from which files only the harmless settings are taken.
type distrusted struct{ file, dotenv bool }

// holdBack returns the settings without those that need a trust which the project lacks. It merges them again with only
// the harmless keys, and holds whatever differs from full. So no spelling of a key or use of a variable can be missed.
func holdBack(sources Sources, tree map[string]any, full *Config) (*Config, error) {
	guard, file, dotenv := sources.Trust, sources.file(), sources.dotenv()
	if !guard.MayDistrust(file, dotenv) {
		return full, nil
	}
	without := func(d distrusted) (c *Config, keys []string, valid bool) {
		sources.distrusted = d
		c, problems, err := merge(sources, tree)
		if err != nil || len(problems) > 0 {
			return nil, nil, false
		}
		return c, ChangedKeys(c, full), true
	}
	if _, keys, valid := without(distrusted{true, true}); valid && len(keys) == 0 { // so git is not asked
		return full, nil
	}
	d := distrusted{guard.Distrusts(file), guard.Distrusts(dotenv)}
	c, keys, valid := without(d)
	if valid && len(keys) == 0 {
		return full, nil
	}
	var files []string
	if _, others, _ := without(distrusted{dotenv: d.dotenv}); d.file && (!d.dotenv || !valid || !slices.Equal(others, keys)) {
		files = append(files, guard.Name(file))
	}
	if _, others, _ := without(distrusted{file: d.file}); d.dotenv && (len(files) == 0 || !slices.Equal(others, keys)) {
		files = append(files, guard.Name(dotenv))
	}
	if !valid {
		return nil, &trust.Refusal{Files: files, What: "settings that the others need"}
	}
	c.Held = newHeld(files, keys, full)
	if c.Held.ErrFor("runtimes.") != nil {
		c.Orchestrator.DefaultRuntime = "" // which may be one of those
	}
	c.Warnings = full.Warnings
	return c, nil
}

func newHeld(files, keys []string, full *Config) *Held {
	h := &Held{Keys: keys, Values: map[string]string{}}
	values := map[string]any{}
	flatten(full.Masked(), "", values)
	var names []string
	for _, key := range keys {
		if value := string(jsonrpc.Raw(values[key])); value != "0" && value != "null" {
			h.Values[key] = value
		}
		if strings.HasPrefix(key, "runtimes.") {
			key = "runtimes"
		}
		names = append(names, key)
	}
	h.Refusal = trust.Refusal{Files: files, What: strings.Join(slices.Compact(names), ", ") + ", and with that all tasks"}
	return h
}

// dropDistrusted takes out of a section of the file what only a trusted file, or a trusted .env, may set.
func (c *Config) dropDistrusted(section map[string]any, prefix string, d distrusted) {
	for name, value := range section {
		key := prefix + name
		inner, isSection := value.(map[string]any)
		list, isList := value.([]any)
		switch {
		case slices.Contains(harmlessKeys, key), slices.Contains(limitingKeys, key), isList && len(list) == 0:
		case isSection && schemaAt(key) != nil && schemaAt(key).Properties != nil:
			c.dropDistrusted(inner, key+".", d)
		case d.file, c.usesDotenv(value) && !isRestriction(key): // a restriction stays, and is an error without its variable
			delete(section, name)
		}
	}
}

// usesDotenv reports whether a value has a ${NAME} that only .env sets.
func (c *Config) usesDotenv(value any) bool {
	return slices.ContainsFunc(variableRef.FindAllStringSubmatch(string(jsonrpc.Raw(value)), -1), func(match []string) bool {
		return c.env.onlyInDotenv(match[1])
	})
}

func (e environment) onlyInDotenv(name string) bool {
	_, inProcess := e.process[name]
	_, inDotenv := e.dotenv[name]
	return inDotenv && !inProcess
}

// admits reports whether a variable of .env may set a key, or be part of its value.
func (e environment) admits(key string) bool {
	return !e.harmlessOnly || slices.Contains(harmlessKeys, key)
}

// CheckVariables says why Getenv holds back one of some variables: .env gives it no one value, or has it alone and is distrusted.
func (c *Config) CheckVariables(names ...string) error {
	for _, name := range names {
		if problem := c.env.unusable[name]; problem != "" && c.env.onlyInDotenv(name) {
			return fault.New(fault.Invalid, "%s", problem)
		}
	}
	i := slices.IndexFunc(names, c.env.onlyInDotenv)
	if i < 0 || !c.env.distrustsDotenv() {
		return nil
	}
	return &trust.Refusal{Files: []string{".env"}, What: "its variable " + names[i]}
}

func (s Sources) dotenv() string { return filepath.Join(s.Root, ".env") }

// GuardedFiles returns the absolute paths of the files that settings are read from, and of the scripts that their alerts run.
// getenv reads the variables that those settings have.
func (s Sources) GuardedFiles(view trust.View) (paths []string, getenv func(string) string) {
	file, _ := filepath.Abs(s.file()) // the project was found, so there is a working directory
	paths = []string{file, Sources{Root: s.Root}.file(), s.dotenv()}
	s.view, s.Trust, s.Only = view, nil, []string{"orchestrator"}
	c, err := load(s)
	if err != nil { // settings that are wrong run nothing
		c = Default()
	}
	for _, hook := range c.Orchestrator.OnEvent {
		paths = append(paths, hook.Scripts(s.Root)...)
	}
	return paths, c.Getenv
}

// Scripts returns the scripts in the root that a hook's command names.
func (h Hook) Scripts(root string) []string {
	return trust.Scripts(root, "", strings.Fields(h.Command))
}

// cloneTree copies a value in the generic form of package schema.
func cloneTree(value any) any {
	switch v := value.(type) {
	case map[string]any:
		copied := make(map[string]any, len(v))
		for name, item := range v {
			copied[name] = cloneTree(item)
		}
		return copied
	case []any:
		copied := make([]any, len(v))
		for i, item := range v {
			copied[i] = cloneTree(item)
		}
		return copied
	}
	return value
}
