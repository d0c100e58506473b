package definition

import (
	"slices"
	"strings"
)

// An iniEntry is a key with its continuation lines, or with no key a section's header.
type iniEntry struct{ section, key, text string }

func (e iniEntry) value() string { return e.text[strings.IndexAny(e.text, "=:")+1:] }

// parseINI reads a file as Python's configparser does. It drops comments and blank lines.
func parseINI(content string) []iniEntry {
	var entries []iniEntry
	section := ""
	for line := range strings.Lines(strings.TrimPrefix(content, "\ufeff")) {
		line = strings.TrimRight(line, " \t\r\n") + "\n"
		trimmed := strings.TrimSpace(line)
		indent := func(s string) int { return len(s) - len(strings.TrimLeft(s, " \t")) }
		switch last := len(entries) - 1; {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case last >= 0 && entries[last].key != "" && indent(line) > indent(entries[last].text):
			entries[last].text += line
		case trimmed[0] == '[':
			section, _, _ = strings.Cut(trimmed[1:], "]")
			entries = append(entries, iniEntry{section: section, text: line})
		default:
			key, _, _ := strings.Cut(strings.ReplaceAll(trimmed, ":", "="), "=")
			entries = append(entries, iniEntry{section, strings.TrimSpace(key), line})
		}
	}
	return entries
}

// restorePythonINI puts back the settings of runners and linters in setup.cfg or tox.ini, but not the dependencies.
func (c *comparison) restorePythonINI(name, before, after string) (string, error) {
	if !c.hadFilesBeside(name) {
		return after, nil
	}
	base, work, tools := parseINI(before), parseINI(after), c.pythonToolSections()
	matters := func(e iniEntry) bool {
		switch section := strings.TrimPrefix(e.section, "tool:"); {
		case section == "options.entry_points":
			return e.key == "pytest11"
		case strings.HasPrefix(section, "testenv"):
			isOld := slices.ContainsFunc(base, func(old iniEntry) bool { return old.section == e.section })
			return c.usage.tools["tox"] && !oneOf(e.key, "deps extras dependency_groups description") && (isOld || section == "testenv" || strings.HasPrefix(section, "testenv:py"))
		default:
			return section == "DEFAULT" || len(words(section)) > 0 && oneOf(words(section)[0], tools)
		}
	}
	mattering := func(entries []iniEntry) []iniEntry {
		return slices.DeleteFunc(slices.Clone(entries), func(e iniEntry) bool { return !matters(e) })
	}
	wanted := mattering(base)
	if slices.Equal(wanted, mattering(work)) {
		return after, nil
	}
	merged := append(slices.DeleteFunc(work, matters), wanted...)
	if len(merged) == len(base) && !slices.ContainsFunc(merged, func(e iniEntry) bool { return !slices.Contains(base, e) }) {
		return before, nil
	}
	return renderINI(merged), nil
}

func renderINI(entries []iniEntry) string {
	var content strings.Builder
	done := map[string]bool{}
	for _, first := range entries {
		if done[first.section] {
			continue
		}
		done[first.section] = true
		content.WriteString("[" + first.section + "]\n")
		for _, entry := range entries {
			if entry.section == first.section && entry.key != "" {
				content.WriteString(entry.text)
			}
		}
		content.WriteString("\n")
	}
	return content.String()
}
