package config

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/trust"
)

// Update is a checked change to the settings file.
type Update struct {
	// Config is the settings as they will be.
	Config *Config
	// Keys are the keys that the change sets. Overridden are those that a variable or a flag overrides.
	Keys, Overridden []string

	file   string
	leaves map[string]any
	guard  *trust.Guard
}

// NewUpdate checks new values for a section. It accepts only settings that cannot make the
// daemon run or admit anything new, so admin.config does not amount to exec.
func NewUpdate(sources Sources, current *Config, section string, values map[string]any) (*Update, error) {
	var change any = values
	for _, name := range slices.Backward(strings.Split(section, ".")) {
		change = map[string]any{name: change}
	}
	u := &Update{file: sources.file(), leaves: map[string]any{}, guard: sources.Trust}
	flatten(schema.Coerce(configSchema(), change), "", u.leaves)
	u.Keys = slices.Sorted(maps.Keys(u.leaves))
	var problems messages
	problems.addIf(len(u.Keys) == 0, "config must not be empty")
	for _, key := range u.Keys {
		s := schemaAt(key)
		problems.addIf(s == nil, "Unknown field: %s", key)
		problems.addIf(s != nil && !isTunable(key, s), "%s cannot be changed by a call; edit the settings file", key)
		problems.addIf(strings.Contains(fmt.Sprint(u.leaves[key]), "${"), "%s cannot be given a ${…} by a call", key)
	}
	if len(problems) > 0 {
		return nil, fault.Problems(problems)
	}

	var file string
	var edited *Config
	err := sources.Trust.View(func(view trust.View) (err error) {
		sources.view = view
		var tree map[string]any
		if file, tree, err = readFile(sources); err != nil {
			return err
		}
		u.keepBareBudget(tree)
		edited, problems, err = build(sources, document.Set(tree, u.leaves))
		return err
	})
	if err != nil {
		return nil, err
	}
	if len(problems) > 0 {
		return nil, fault.Problems(problems)
	}
	// Take only the updated keys. Other edits to the file wait for an explicit reload.
	next := *current
	next.Runtimes = maps.Clone(current.Runtimes)
	next.Warnings, next.MissingUnits = edited.Warnings, edited.MissingUnits
	next.File = cmp.Or(file, u.file)
	asked := *edited
	asked.Runtimes = maps.Clone(edited.Runtimes)
	for _, key := range u.Keys {
		copyKey(&next, edited, key)
		if err := schema.Convert(document.Set(map[string]any{}, map[string]any{key: u.leaves[key]}), &asked); err != nil {
			return nil, err
		}
		if slices.Contains(ChangedKeys(&asked, edited), key) {
			u.Overridden = append(u.Overridden, key)
		}
	}
	u.Config = &next
	return u, nil
}

// keepBareBudget keeps the dollars of a file's `dailyBudget: 5`, when the update turns that into an object.
func (u *Update) keepBareBudget(tree map[string]any) {
	const budget = "orchestrator.dailyBudget"
	saved := map[string]any{}
	flatten(schema.Coerce(configSchema(), cloneTree(tree)), "", saved)
	_, setsDollars := u.leaves[budget+".usd"]
	if saved[budget] != nil && !setsDollars && slices.ContainsFunc(u.Keys, func(key string) bool { return strings.HasPrefix(key, budget+".") }) {
		u.leaves[budget+".usd"] = saved[budget]
	}
}

// copyKey copies one tunable setting.
func copyKey(to, from *Config, key string) {
	path := strings.Split(key, ".")
	if path[0] == "runtimes" { // whose only tunable setting is maxConcurrent
		if to.Runtimes == nil {
			to.Runtimes = map[string]Runtime{}
		}
		runtime := to.Runtimes[path[1]]
		runtime.MaxConcurrent = from.Runtimes[path[1]].MaxConcurrent
		to.Runtimes[path[1]] = runtime
		return
	}
	target, source := reflect.ValueOf(to).Elem(), reflect.ValueOf(from).Elem()
	for _, name := range path {
		named := func(field string) bool { return strings.EqualFold(field, name) }
		target, source = target.FieldByNameFunc(named), source.FieldByNameFunc(named)
	}
	target.Set(source)
}

// Save writes the change to the settings file.
func (u *Update) Save() error {
	return u.guard.Write(u.file, func(path string) error { return document.Edit(path, u.leaves) })
}

func schemaAt(key string) *schema.Schema {
	s := configSchema()
	for name := range strings.SplitSeq(key, ".") {
		s = cmp.Or(s.Properties[name], s.AdditionalProperties)
		if s == nil || s.Not != nil {
			return nil
		}
	}
	return s
}

func isTunable(key string, s *schema.Schema) bool {
	return !strings.HasPrefix(key, "mcp.auth") &&
		(s.Type == "integer" || s.Type == "number" && strings.HasPrefix(key, "orchestrator.") || schema.IsDuration(s) ||
			key == "logging.level" || key == "mcp.loadBalancer.strategy")
}
