package definition

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// A makeMerge puts back the rules and variables of one makefile that the checks use.
//
// It starts from the base's entries, in the base's order, and takes from the work what is not in use or only lists sources.
type makeMerge struct {
	*comparison
	*reach
	// added are the variables that only the work has.
	added map[string]string
	// phony are the work's phony targets.
	phony   []string
	putBack bool
}

func (c *comparison) restoreMakefile(name, before, after string) (string, error) {
	r := *c.usage.recipes[name]
	m := &makeMerge{comparison: c, reach: &r, added: map[string]string{}}
	base, work := m.parse(before), m.parse(after)
	r.values = maps.Clone(r.values)
	for _, entry := range flatten(work) {
		if _, known := r.values[entry.name]; entry.kind == variableEntry && !known {
			m.added[entry.name] += " " + entry.value
		} else if entry.name == ".PHONY" {
			m.phony = append(m.phony, strings.Fields(entry.value)...)
		}
	}
	maps.Copy(r.values, m.added)
	merged := m.merge(base, work)
	if !m.putBack && (!m.usesDefaultGoal || firstTarget(base) == firstTarget(work) || r.values[".DEFAULT_GOAL"] != "") {
		return after, nil
	}
	return render(merged), nil
}

func (m *makeMerge) merge(base, work []makeEntry) []makeEntry {
	partner := pair(base, work,
		func(a, b makeEntry) bool { return a.text == b.text },
		func(a, b makeEntry) bool {
			return a.kind == b.kind && a.name == b.name && (len(a.recipe) == 0) == (len(b.recipe) == 0)
		})
	// New entries follow the entry that they follow in the work. New rules come last, so as not to become the default goal.
	following, at, lastUsed := map[int][]makeEntry{}, -1, map[entryKind]int{}
	var newRules []makeEntry
	for j, entry := range work {
		i := slices.Index(partner, j)
		switch {
		case i >= 0:
			at = i
			if entry.kind != ruleEntry && m.isUsed(base[i]) { // the order of assignments decides their effect
				m.putBack = m.putBack || i < lastUsed[entry.kind]
				lastUsed[entry.kind] = i
			}
		case !m.isFreeEntry(entry):
			m.putBack = true
		case entry.kind == ruleEntry && (len(base) == 0 || base[len(base)-1].name != "endif"):
			newRules = append(newRules, entry)
		default:
			following[at] = append(following[at], entry)
		}
	}
	merged := following[-1]
	for i, entry := range base {
		switch {
		case partner[i] >= 0:
			merged = append(merged, m.mergeEntry(entry, work[partner[i]]))
		case m.isUsed(entry) && !m.isObsolete(entry):
			merged, m.putBack = append(merged, entry), true
		}
		merged = append(merged, following[i]...)
	}
	return append(merged, newRules...)
}

func (m *makeMerge) isUsed(entry makeEntry) bool {
	switch entry.kind {
	case variableEntry:
		return m.variables[entry.name] || affectsEveryRecipe(entry)
	case conditionalEntry:
		return slices.ContainsFunc(entry.children, func(child makeEntry) bool { return !oneOf(child.name, "else endif") && m.isUsed(child) })
	case ruleEntry:
		if entry.name == ".PHONY" {
			return slices.ContainsFunc(strings.Fields(entry.value), func(name string) bool { return m.targets[name] && !slices.Contains(m.phony, name) })
		}
		return slices.ContainsFunc(strings.Fields(m.peek(entry.name)), func(name string) bool {
			return m.targets[name] || name == "%" || strings.Contains(name, unknown) || oneOf(name, ".IGNORE .ONESHELL .POSIX .DEFAULT .EXPORT_ALL_VARIABLES .SECONDEXPANSION .c.o")
		})
	}
	return entry.kind == directiveEntry
}

// isFreeEntry reports whether an entry that only the work has leaves the checks as they are.
func (m *makeMerge) isFreeEntry(entry makeEntry) bool {
	switch {
	case entry.kind == conditionalEntry:
		return !slices.ContainsFunc(entry.children, func(child makeEntry) bool { return !oneOf(child.name, "else endif") && !m.isFreeEntry(child) })
	case entry.name == ".PHONY" || !m.isUsed(entry):
		return true
	case entry.kind == directiveEntry:
		return strings.HasSuffix(entry.name, "include") && strings.HasSuffix(strings.TrimRight(entry.value, ") "), ".d") // the compiler's lists of headers
	case len(entry.recipe) > 0, entry.kind == variableEntry && m.added[entry.name] == "" && !strings.HasSuffix(entry.head, "+="):
		return false
	}
	_, same := m.mergeList(entry, "", entry.value)
	return same && entry.value != ""
}

// isObsolete reports whether an entry is only about sources that the work has deleted.
func (m *makeMerge) isObsolete(entry makeEntry) bool {
	if entry.kind == ruleEntry {
		return m.isDeletedSource(entry.name)
	}
	items := listItems(entry.value)
	return strings.HasSuffix(entry.head, "+=") && len(items) > 0 && !slices.ContainsFunc(items, func(item string) bool { return !m.isDeletedSource(item) })
}

func (m *makeMerge) mergeEntry(base, work makeEntry) makeEntry {
	switch {
	case base.kind == conditionalEntry:
		base.children = m.merge(base.children, work.children)
		return base
	case base.text == work.text, !m.isUsed(base) && !m.isUsed(work):
		return work
	case base.kind == variableEntry && hasWord(base.name, "version ver release major minor patch") && isVersion(work.value):
		return work
	}
	value, same := m.mergeList(base, base.value, work.value)
	same = same && slices.Equal(strings.Fields(base.head), strings.Fields(work.head)) && len(base.recipe) == len(work.recipe)
	lines := []string{base.head + " " + value}
	for i, line := range base.recipe {
		if len(base.recipe) == len(work.recipe) {
			merged, sameLine := m.mergeList(makeEntry{}, joinContinued(line), joinContinued(work.recipe[i]))
			line, same = line[:len(line)-len(strings.TrimLeft(line, " \t"))]+merged, same && sameLine
		}
		lines = append(lines, line)
	}
	if same {
		return work
	}
	m.putBack = true
	isUnchanged := func(a, b string) bool { return slices.Equal(listItems(joinContinued(a)), listItems(b)) }
	if base.head != "define" && base.kind != directiveEntry && (!isUnchanged(base.value, value) || !slices.EqualFunc(base.recipe, lines[1:], isUnchanged)) {
		base.text = strings.Join(lines, "\n")
	}
	return base
}

func isVersion(value string) bool {
	return isNumber(strings.Split(strings.Trim(value, ` v"'`), "-")[0])
}

// listItems splits at the spaces that are outside references.
func listItems(list string) []string {
	var items []string
	open := false
	for field := range strings.FieldsSeq(list) {
		if open {
			items[len(items)-1] += " " + field
		} else {
			items = append(items, field)
		}
		last := items[len(items)-1]
		open = strings.Count(last, "(") > strings.Count(last, ")")
	}
	return items
}

// mergeList returns the base's list with the work's changes to its sources and libraries, and whether the work changed no more.
// The list is an entry's value, or a line of a recipe if the entry is zero.
func (m *makeMerge) mergeList(entry makeEntry, base, work string) (string, bool) {
	before, after := listItems(base), listItems(work)
	compiles := hasWord(entry.name, "ld* *libs cflags cxxflags cppflags inc*") || len(before) > 0 && hasWord(before[0], "cc cxx gcc clang g c ld ar link")
	kept := slices.DeleteFunc(slices.Clone(before), func(item string) bool { return !slices.Contains(after, item) && m.isDeletedSource(item) })
	merged := slices.Clone(kept)
	var rest []string
	for i, item := range after {
		isSibling := func(other string) bool { return path.Ext(other) == path.Ext(item) }
		// Elsewhere in a command, a new file could be what runs.
		inList := compiles || entry.kind == ruleEntry || len(before) == 0 || slices.ContainsFunc(after[:i], isSibling) ||
			len(kept) < len(before) || entry.kind == variableEntry && isSibling(before[0])
		if slices.Contains(before, item) || !m.isFreeItem(item, inList, compiles, 0) {
			rest = append(rest, item)
			continue
		}
		at := len(merged)
		if i > 0 && slices.Contains(merged, after[i-1]) {
			at = slices.Index(merged, after[i-1]) + 1
		}
		merged = slices.Insert(merged, at, item)
	}
	if slices.Equal(merged, before) {
		return strings.TrimSpace(base), slices.Equal(rest, kept)
	}
	return strings.Join(merged, " "), slices.Equal(rest, kept)
}

// isFreeItem reports whether a new item of a list is a source file or a library.
func (m *makeMerge) isFreeItem(item string, inList, compiles bool, depth int) bool {
	if value, ok := m.added[strings.Trim(item, "$(){}")]; ok && item[0] == '$' && depth < 4 {
		return !slices.ContainsFunc(listItems(value), func(inner string) bool { return !m.isFreeItem(inner, inList, compiles, depth+1) })
	}
	if compiles && (oneOf(item[:min(2, len(item))], "-l -L -I") || item == "-pthread" || strings.HasPrefix(item, "$(shell pkg-config ")) {
		return true
	}
	return inList && m.isSourceItem(item)
}

func (m *makeMerge) isSourceItem(item string) bool {
	name := m.sourcePath(item)
	return isSource(name) && !strings.HasPrefix(item, "-") && !strings.ContainsAny(item, "=;|&<>`") && m.tests.kindOf(name) == "" && m.usage.named[name] == ""
}

// sourcePath returns the file that an item stands for, taking an object file for its C source.
func (m *makeMerge) sourcePath(item string) string {
	name := path.Join(m.dir, strings.TrimSpace(m.peek(item)))
	if path.Ext(name) == ".o" {
		return strings.TrimSuffix(name, ".o") + ".c"
	}
	return name
}

func (m *makeMerge) isDeletedSource(item string) bool {
	name := m.sourcePath(item)
	if path.Ext(item) != ".o" {
		return m.base.has(name) && !m.work.has(name) && m.isSourceItem(item)
	}
	sources := "**/" + stem(name) + ".c*"
	return len(m.base.glob(sources)) > 0 && len(m.work.glob(sources)) == 0 && m.isSourceItem(item)
}
