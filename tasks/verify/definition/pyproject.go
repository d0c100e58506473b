package definition

import (
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

var requirementName = text.LazyRegexp(`^\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?\s*(?:@\s*([^\s;]+))?`)

// parseRequirement returns a requirement's normalized name, and where it comes from if not from the index.
func parseRequirement(line string) (name, source string) {
	match := requirementName().FindStringSubmatch(line)
	if match == nil {
		return "", ""
	}
	source = match[2]
	if at := strings.LastIndex(source, "@"); at > strings.LastIndex(source, "/") {
		source = source[:at] // a revision
	}
	return strings.Join(words(match[1]), "-"), source
}

// requirements are the lines that require packages, by name.
type requirements map[string]string

func newRequirements(lines []string) requirements {
	r := requirements{}
	for _, line := range lines {
		if name, _ := parseRequirement(line); name != "" {
			r[name] = line
		}
	}
	return r
}

// original returns the base's line for one that takes the same package from somewhere else, and otherwise the line itself.
func (r requirements) original(line string) string {
	name, source := parseRequirement(line)
	if _, was := parseRequirement(r[name]); r[name] != "" && source != "" && source != was {
		return r[name]
	}
	return line
}

// pythonToolSections returns the names under which the tools of the checks keep their settings.
func (c *comparison) pythonToolSections() string {
	sections := "pytest coverage"
	for tool := range strings.FieldsSeq(linters + " tox nosetests pycodestyle ty") {
		if c.usage.tools[tool] {
			sections += " " + tool
		}
	}
	return sections
}

func (c *comparison) putBackPyproject(name string, e *edit) {
	e.putBack("project", "entry-points", "pytest11")
	e.putBack("tool", "poetry", "plugins", "pytest11")
	for _, table := range [][]string{{"project", "scripts"}, {"tool", "poetry", "scripts"}} {
		e.putBackIf(func(program string) bool {
			return e.base.table(table...)[program] == nil && oneOf(program, pythonTools+" "+linters)
		}, table...)
	}
	if !c.hadFilesBeside(name) {
		return
	}
	e.putBackAll(c.pythonToolSections(), "tool")
	taskTables := [][]string{{"tool", "pdm", "scripts"}, {"tool", "poe", "tasks"}, {"tool", "taskipy", "tasks"}, {"tool", "rye", "scripts"}, {"tool", "pixi", "tasks"}}
	for _, env := range e.base.table("tool", "hatch", "envs").keys() {
		taskTables = append(taskTables, []string{"tool", "hatch", "envs", env, "scripts"})
	}
	for _, table := range taskTables {
		e.putBackIf(func(task string) bool {
			return c.usage.runs("pdm poe task rye pixi hatch") && (e.base.table(table...)[task] != nil || oneOf(task, "pre_* post_* "+testRunners))
		}, table...)
	}
	c.putBackPythonDependencies(name, e)
}

func (c *comparison) putBackPythonDependencies(name string, e *edit) {
	lists := func(doc document) [][]string {
		keys := [][]string{{"project", "dependencies"}, {"tool", "uv", "dev-dependencies"}, {"tool", "uv", "override-dependencies"}}
		for _, group := range doc.table("project", "optional-dependencies").keys() {
			keys = append(keys, []string{"project", "optional-dependencies", group})
		}
		for _, group := range doc.table("dependency-groups").keys() {
			keys = append(keys, []string{"dependency-groups", group})
		}
		return keys
	}
	var lines []string
	for _, key := range lists(e.base) {
		lines = append(lines, stringsOf(e.base.get(key...))...)
	}
	existing := newRequirements(lines)
	for _, key := range lists(e.work) {
		if list, ok := e.work.get(key...).([]any); ok {
			list = slices.Clone(list)
			for i, item := range list {
				if line, ok := item.(string); ok {
					list[i] = existing.original(line)
				}
			}
			e.set(list, key...)
		}
	}
	e.putBackIf(func(dependency string) bool {
		normal, _ := parseRequirement(dependency)
		key := []string{"tool", "uv", "sources", dependency}
		return isRedirected(e.base.get(key...), e.work.get(key...)) && (existing[normal] != "" || c.isLocked(name, "uv.lock", `name = "`+normal+`"`))
	}, "tool", "uv", "sources")
	tables := [][]string{{"tool", "poetry", "dependencies"}, {"tool", "poetry", "dev-dependencies"}}
	for _, group := range e.base.table("tool", "poetry", "group").keys() {
		tables = append(tables, []string{"tool", "poetry", "group", group, "dependencies"})
	}
	for _, table := range tables {
		e.putBackIf(func(dependency string) bool {
			old := e.base.table(table...)[dependency]
			return old != nil && isRedirected(old, e.work.table(table...)[dependency])
		}, table...)
	}
}

// isRedirected reports whether a dependency, as Cargo, Poetry and uv write it, now comes from another place.
func isRedirected(before, after any) bool {
	old, _ := before.(map[string]any)
	if list, ok := after.([]any); ok {
		return slices.ContainsFunc(list, func(item any) bool { return isRedirected(before, item) })
	}
	now, _ := after.(map[string]any)
	return slices.ContainsFunc([]string{"path", "git", "url", "package", "registry", "index", "source"}, func(key string) bool {
		return now[key] != nil && !slices.Equal(stringsOf(now[key]), stringsOf(old[key]))
	})
}

func restoreRequirements(_, before, after string) (string, error) {
	existing, lines := newRequirements(strings.Split(before, "\n")), strings.Split(after, "\n")
	for i, line := range lines {
		lines[i] = existing.original(line)
	}
	return strings.Join(lines, "\n"), nil
}

// restoreSetupPy restores the whole file if it newly registers a pytest plugin. Its keys are code, and cannot be told apart.
func restoreSetupPy(_, before, after string) (string, error) {
	if strings.Contains(after, "pytest11") && !strings.Contains(before, "pytest11") {
		return before, nil
	}
	return after, nil
}
