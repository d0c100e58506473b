package definition

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// A reach is the part of a makefile or justfile, with those that it includes, that the checks use.
type reach struct {
	dir             string
	isJust          bool
	targets         map[string]bool
	variables       map[string]bool
	usesDefaultGoal bool
	// values are the base's variables, unexpanded.
	values map[string]string
}

// A makeRun follows one run of make or just.
type makeRun struct {
	*reach
	usage *usage
	call  call
	rules []makeEntry
	// file is the makefile that the run starts from.
	file string
	// references counts those expanded, since variables that refer to one another can multiply them.
	references int
}

var justReference = text.LazyRegexp(`\{\{\s*(.*?)\s*\}\}`)

func (u *usage) followMake(c call) {
	var args []string
	for _, arg := range c.args[1:] {
		if len(arg) > 2 && oneOf(arg[:2], "-C -f") {
			args, arg = append(args, arg[:2]), arg[2:]
		}
		args = append(args, arg)
	}
	c.scope = c.child()
	for _, dir := range flagValues(args, "-C --directory") {
		c.dir = cmp.Or(c.path(dir), c.dir)
	}
	names := flagValues(args, "-f --file --makefile")
	if len(names) == 0 {
		names = []string{"GNUmakefile", "makefile", "Makefile"}
	}
	goals := slices.DeleteFunc(operands(args, "-C --directory -f --file --makefile -I -o -W"), isNumber)
	u.followRecipes(c, names, goals, false)
}

func (u *usage) followJust(c call) {
	c.scope = c.child()
	names := flagValues(c.args, "-f --justfile")
	for dir := c.dir; !hasFlag(c.args, "-f --justfile"); dir = path.Dir(dir) {
		for _, name := range []string{"justfile", "Justfile", ".justfile", "JUSTFILE"} {
			names = append(names, path.Join(top, dir, name))
		}
		if dir == "." {
			break
		}
	}
	u.followRecipes(c, names, operands(c.args[1:], "-f --justfile -d --working-directory"), true)
}

// followRecipes follows some goals through the first of some files that the base has.
func (u *usage) followRecipes(c call, names, goals []string, isJust bool) {
	at := slices.IndexFunc(names, func(name string) bool { return u.tree.has(c.path(name)) })
	if at < 0 {
		return
	}
	for _, name := range names[:at] {
		u.shadows[c.path(name)] = true
	}
	file := c.path(names[at])
	if !u.first(append([]string{"make", file, c.dir}, goals...)...) {
		return
	}
	if c.inScript = false; isJust {
		c.dir = path.Dir(file)
	}
	if u.recipes[file] == nil {
		u.recipes[file] = &reach{dir: c.dir, isJust: isJust, targets: map[string]bool{}, variables: map[string]bool{}}
	}
	m := &makeRun{reach: u.recipes[file], usage: u, call: c, file: file}
	m.values = map[string]string{}
	m.load(file)
	goals = slices.DeleteFunc(goals, func(goal string) bool {
		name, value, ok := strings.Cut(goal, "=")
		if ok {
			m.values[name] = value
		}
		return ok
	})
	if len(goals) == 0 {
		m.usesDefaultGoal = true
		goals = strings.Fields(m.expand(cmp.Or(m.values[".DEFAULT_GOAL"], firstTarget(m.rules)), nil, 0))
	}
	// A recursive make replaces the values, so this run keeps its own.
	own := *m.reach
	m.reach = &own
	for _, goal := range goals {
		m.build(goal, 0)
	}
}

func firstTarget(entries []makeEntry) string {
	for _, entry := range flatten(entries) {
		if entry.kind == ruleEntry && !strings.HasPrefix(entry.name, ".") && !strings.Contains(entry.name, "%") {
			return strings.Fields(entry.name + " " + unknown)[0]
		}
	}
	return ""
}

func (r *reach) parse(content string) []makeEntry {
	if r.isJust {
		return parseJustfile(content)
	}
	return parseMakefile(content)
}

func (m *makeRun) load(file string) {
	for _, entry := range flatten(m.parse(m.usage.buildFile(file))) {
		switch {
		case entry.kind == ruleEntry:
			m.rules = append(m.rules, entry)
		case entry.kind == variableEntry && strings.HasSuffix(entry.head, "+="):
			m.values[entry.name] += " " + entry.value
		case entry.kind == variableEntry && m.isJust:
			m.values[entry.name] = strings.Trim(entry.value, ` "'`)
		case entry.kind == variableEntry && (m.values[entry.name] == "" || !strings.HasSuffix(entry.head, "?=")):
			m.values[entry.name] = strings.TrimSpace(entry.value)
		case entry.kind == directiveEntry && oneOf(entry.name, "include -include sinclude import import?"):
			m.include(strings.Fields(m.expand(entry.value, nil, 0)))
		case entry.kind == conditionalEntry && strings.Contains(entry.name, "def "):
			m.variables[strings.Fields(entry.name)[1]] = true
		case entry.kind != commentEntry:
			m.expand(entry.value, nil, 0)
		}
		if entry.kind == variableEntry && affectsEveryRecipe(entry) {
			m.call.env[entry.name] = m.expand(entry.value, nil, 0)
		}
	}
}

func (m *makeRun) include(words []string) {
	for _, word := range words {
		word = strings.Trim(word, `"'`)
		if name := m.call.path(word); !m.usage.tree.has(name) && word != "import" {
			m.usage.globs[name] = Script // an optional file could override any variable
		}
		for _, name := range m.usage.files(m.call, word) {
			if m.usage.recipes[name] == nil {
				m.usage.recipes[name] = m.reach
			}
			if _, loaded := m.values[unknown+name]; !loaded {
				m.values[unknown+name] = ""
				m.load(name)
			}
		}
	}
}

// affectsEveryRecipe reports whether a variable counts without being referred to.
func affectsEveryRecipe(variable makeEntry) bool {
	return slices.Contains(strings.Fields(variable.head), "export") || strings.Contains(variable.name, "$") || strings.Contains(variable.value, "$(eval") ||
		oneOf(variable.name, "SHELL .[A-Z]* MAKE MAKEFLAGS GNUMAKEFLAGS MAKEFILES VPATH PATH HOME CC CXX CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LDLIBS GOFLAGS PYTHONPATH PYTEST_* NODE_OPTIONS RUSTFLAGS")
}

// matchTarget reports whether a rule's target, which may hold %, matches a name, and what % stood for.
func matchTarget(pattern, name string) (string, bool) {
	prefix, suffix, isPattern := strings.Cut(pattern, "%")
	if !isPattern {
		return "", pattern == name
	}
	rest, hasPrefix := strings.CutPrefix(name, prefix)
	stem, hasSuffix := strings.CutSuffix(rest, suffix)
	return stem, hasPrefix && hasSuffix
}

// build follows the rules for a target, and those of its prerequisites.
func (m *makeRun) build(target string, depth int) {
	const deepest = 20
	if depth > deepest || !m.usage.first("target", m.file, target, m.call.dir) {
		return
	}
	if m.usage.tree.has(m.call.path(target)) {
		m.targets[target] = true
	}
	for _, rule := range m.rules {
		names := m.peek(rule.name)
		for _, name := range strings.Fields(names) {
			stem, ok := matchTarget(name, target)
			// A computed prerequisite could be anything that a pattern or computed rule makes.
			if !ok && (!strings.Contains(target, unknown) || !strings.Contains(name, "%")) {
				continue
			}
			if strings.HasPrefix(name, "%") && depth > deepest/4 {
				continue // patterns can match their own prerequisites without end
			}
			m.targets[name], m.targets[target] = true, true
			m.expand(rule.name, nil, 0)
			m.run(rule, target, stem, depth)
		}
	}
}

func (m *makeRun) run(rule makeEntry, target, stem string, depth int) {
	prerequisites := strings.Fields(strings.NewReplacer("%", stem, "|", " ", "(", " ", ")", " ").Replace(m.expand(rule.value, nil, 0)))
	if len(rule.recipe) > 0 && !m.isJust && !m.usage.tree.has(m.call.path(target)) {
		m.usage.shadows[m.call.path(target)] = true // make skips a rule whose target is there
		if hasWord(target, checkWords) && !m.isPhony(target) && !m.usage.tree.hasFolder(m.call.path(target)) {
			m.usage.globs[m.call.path(target)+"/**"] = Script // even as a folder
		}
	}
	for _, prerequisite := range prerequisites {
		m.build(prerequisite, depth+1)
	}
	automatic := map[string]string{"@": target, "*": stem, "^": strings.Join(prerequisites, " "), "<": ""}
	if len(prerequisites) > 0 {
		automatic["<"] = prerequisites[0]
	}
	for _, line := range rule.recipe {
		if m.isJust {
			line = justReference().ReplaceAllString(strings.ReplaceAll(line, "$", "$$"), "$$($1)")
		}
		for command := range strings.Lines(m.expand(joinContinued(line), automatic, 0)) {
			m.usage.shell.read(strings.TrimLeft(command, " \t@-+"), m.call.child())
		}
	}
}

func (m *makeRun) isPhony(target string) bool {
	return slices.ContainsFunc(m.rules, func(rule makeEntry) bool {
		return rule.name == ".PHONY" && slices.Contains(strings.Fields(m.peek(rule.value)), target)
	})
}

// peek expands text without counting its variables as used.
func (r *reach) peek(source string) string {
	if !strings.Contains(source, "$") {
		return source
	}
	quiet := makeRun{reach: &reach{dir: r.dir, values: r.values, variables: map[string]bool{}}}
	return quiet.expand(source, nil, 0)
}

// expand replaces the references in some text as far as that can be done without running anything.
func (m *makeRun) expand(source string, automatic map[string]string, depth int) string {
	const deepest, longest = 12, 1 << 16
	var result strings.Builder
	for {
		before, rest, found := strings.Cut(source, "$")
		result.WriteString(before)
		if !found || rest == "" || depth > deepest || result.Len() > longest {
			return result.String()
		}
		reference, end := rest[:1], 0
		if reference == "(" || reference == "{" {
			if end = closingBracket(rest); end < 0 {
				return result.String()
			}
			reference = rest[1:end]
		}
		result.WriteString(m.reference(reference, automatic, depth+1))
		source = rest[end+1:]
	}
}

func (m *makeRun) reference(reference string, automatic map[string]string, depth int) string {
	const most = 200_000
	if reference == "$" {
		return reference
	}
	if m.references++; m.references > most {
		return unknown
	}
	if function, arguments, isCall := strings.Cut(reference, " "); isCall && !strings.Contains(function, ":") {
		return m.function(function, arguments, automatic, depth)
	}
	name, substitution, _ := strings.Cut(m.expand(reference, automatic, depth), ":")
	value, isSet := automatic[name]
	if !isSet {
		m.variables[name] = true
		if value, isSet = m.values[name]; !isSet {
			value = cmp.Or(map[string]string{"MAKE": "make", "CC": "cc", "CXX": "c++", "RM": "rm", "SHELL": "sh", "CURDIR": path.Join(top, m.dir), "PWD": path.Join(top, m.dir)}[name], m.environment(name))
		}
		// While a variable is being expanded, a reference to itself is to the environment.
		inner := map[string]string{name: unknown}
		maps.Copy(inner, automatic)
		value = m.expand(value, inner, depth)
	}
	if from, to, ok := strings.Cut(substitution, "="); ok {
		if !strings.Contains(from, "%") {
			from, to = "%"+from, "%"+to
		}
		return substitute(from, to, value)
	}
	return value
}

func (m *makeRun) environment(name string) string {
	if m.call.scope == nil {
		return ""
	}
	return m.call.env[name]
}

func (m *makeRun) function(name, arguments string, automatic map[string]string, depth int) string {
	expanded := m.expand(arguments, automatic, depth)
	args := strings.Split(expanded, ",")
	switch {
	case name == "shell" && m.usage != nil && m.usage.first("shell", m.file, expanded):
		inner := m.call.child()
		inner.compared = true
		m.usage.shell.read(expanded, inner)
	case oneOf(name, "wildcard strip sort abspath realpath filter filter-out"):
		return args[len(args)-1]
	case name == "patsubst" && len(args) == 3:
		return substitute(args[0], args[1], args[2])
	case name == "addprefix" && len(args) == 2:
		return substitute("%", args[0]+"%", args[1])
	case name == "call":
		parameters := map[string]string{}
		for i, arg := range args[:min(len(args), 10)] {
			parameters[string(rune('0'+i))] = arg
		}
		return m.reference(strings.TrimSpace(args[0]), parameters, depth)
	case name == "foreach":
		if parts := strings.SplitN(arguments, ",", 3); len(parts) == 3 {
			var results []string
			for item := range strings.FieldsSeq(m.expand(parts[1], automatic, depth)) {
				results = append(results, m.expand(parts[2], map[string]string{strings.TrimSpace(parts[0]): item}, depth))
			}
			return strings.Join(results, " ")
		}
	}
	return unknown
}

func substitute(from, to, list string) string {
	items := strings.Fields(list)
	for i, item := range items {
		if stem, ok := matchTarget(strings.TrimSpace(from), item); ok {
			items[i] = strings.Replace(strings.TrimSpace(to), "%", stem, 1)
		}
	}
	return strings.Join(items, " ")
}
