package definition

import (
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

type entryKind int

const (
	commentEntry entryKind = iota
	variableEntry
	ruleEntry
	conditionalEntry
	// directiveEntry is anything else, such as include, export or else.
	directiveEntry
)

// A makeEntry is one statement of a makefile or justfile.
type makeEntry struct {
	kind entryKind
	// text is the entry as written. For a conditional it is only the first line.
	text string
	// name is a variable's name, a rule's targets, or a directive's first word.
	name string
	// head is the text before value, and value is a variable's value, a rule's prerequisites or a directive's arguments.
	head, value string
	recipe      []string
	// children are a conditional's entries, up to and with its endif.
	children []makeEntry
}

var (
	makeAssignment = text.LazyRegexp(`^\s*(?:(?:export|override|private)\s+)*((?:\$\([^)]*\)|[^\s:=#])+?)\s*(?::{1,3}|[+?!])?=`)
	makeRule       = text.LazyRegexp(`^((?:\$\([^)]*\)|[^:#])+?)\s*&?::?`)
	makeComment    = text.LazyRegexp(`(^|[^\\])#.*`)
	justAssignment = text.LazyRegexp(`^(?:export\s+)?([\w-]+)\s*:=`)
	justRecipe     = text.LazyRegexp(`^@?([\w-]+)(?:"[^"]*"|'[^']*'|[^:"'])*:`)
)

// logicalLines splits at the line ends that no backslash continues.
func logicalLines(content string) []string {
	var lines []string
	pending := ""
	for line := range strings.Lines(content) {
		if pending += line; !strings.HasSuffix(line, "\\\n") {
			lines, pending = append(lines, strings.TrimSuffix(pending, "\n")), ""
		}
	}
	if pending != "" {
		lines = append(lines, pending)
	}
	return lines
}

func joinContinued(line string) string { return strings.ReplaceAll(line, "\\\n", " ") }

func firstWord(line string) string {
	word, _, _ := strings.Cut(strings.TrimSpace(strings.NewReplacer("\t", " ", "(", " ").Replace(line)), " ")
	return word
}

func opensConditional(line string) bool {
	return !strings.HasPrefix(line, "\t") && oneOf(firstWord(line), "ifeq ifneq ifdef ifndef")
}

func parseMakefile(content string) []makeEntry {
	entries, _ := parseMakeBlock(logicalLines(content), false)
	return entries
}

func parseMakeBlock(lines []string, inConditional bool) (entries []makeEntry, rest []string) {
	for len(lines) > 0 {
		entry := makeEntry{kind: directiveEntry, text: lines[0]}
		lines = lines[1:]
		line := makeComment().ReplaceAllString(joinContinued(entry.text), "$1")
		word := firstWord(line)
		switch assignment, rule := makeAssignment().FindStringSubmatch(line), makeRule().FindStringSubmatch(line); {
		case strings.TrimSpace(line) == "":
			entry.kind = commentEntry
		case opensConditional(strings.TrimSpace(line)):
			entry.kind, entry.name, entry.value = conditionalEntry, strings.Join(strings.Fields(line), " "), line
			entry.children, lines = parseMakeBlock(lines, true)
		case word == "define" && len(strings.Fields(line)) > 1:
			entry.kind, entry.name, entry.head = variableEntry, strings.Fields(line)[1], "define"
			for done := false; len(lines) > 0 && !done; lines = lines[1:] {
				entry.text += "\n" + lines[0]
				if done = firstWord(lines[0]) == "endef"; !done {
					entry.value += lines[0] + "\n"
				}
			}
		case assignment != nil:
			entry.kind, entry.name, entry.head, entry.value = variableEntry, assignment[1], assignment[0], line[len(assignment[0]):]
		case rule != nil && line[0] != '\t' && !oneOf(word, "else include -include sinclude export vpath") && !isOneReference(line):
			entry.kind, entry.name, entry.head = ruleEntry, strings.Join(strings.Fields(rule[1]), " "), rule[0]
			var inline string
			if entry.value, inline, _ = strings.Cut(line[len(rule[0]):], ";"); inline != "" {
				entry.recipe = []string{"\t" + inline}
			}
			for _, line := range lines[:recipeLength(lines)] {
				entry.text += "\n" + line
				if trimmed := strings.TrimLeft(line, " \t@"); trimmed != "" && trimmed[0] != '#' {
					entry.recipe = append(entry.recipe, line)
				}
			}
			lines = lines[recipeLength(lines):]
		default:
			entry.name, entry.value = word, strings.TrimPrefix(strings.TrimSpace(line), word)
		}
		entries = append(entries, entry)
		if inConditional && word == "endif" {
			break
		}
	}
	return entries, lines
}

// isOneReference reports whether a line is a single call such as $(eval a: b).
func isOneReference(line string) bool {
	line = strings.TrimSpace(line)
	return strings.HasPrefix(line, "$(") && closingBracket(line[1:]) == len(line)-2
}

// recipeLength counts the lines after a rule that are its recipe, which may hold comments and whole conditionals.
func recipeLength(lines []string) int {
	length, depth, open := 0, 0, false
	for i, line := range lines {
		switch word := firstWord(line); {
		case strings.HasPrefix(line, "\t"):
			open = true
		case opensConditional(line):
			depth++
		case word == "endif" && depth > 0:
			depth--
		case word == "" || word[0] == '#' || word == "else" && depth > 0:
		default:
			return length
		}
		if open && depth == 0 {
			length, open = i+1, false
		}
	}
	return length
}

// closingBracket returns the index of the bracket that closes the one that s starts with, or -1.
func closingBracket(s string) int {
	depth := 0
	for i, r := range s {
		switch r {
		case '(', '{':
			depth++
		case ')', '}':
			if depth--; depth == 0 {
				return i
			}
		}
	}
	return -1
}

// parseJustfile reads a justfile as if it were a makefile: its recipes are rules, and an alias is a rule with one prerequisite.
func parseJustfile(content string) []makeEntry {
	var entries []makeEntry
	attributes := ""
	for lines := logicalLines(content); len(lines) > 0; {
		line := lines[0]
		entry := makeEntry{kind: directiveEntry, text: attributes + line, name: firstWord(line), value: line}
		lines = lines[1:]
		switch assignment, recipe, fields := justAssignment().FindStringSubmatch(line), justRecipe().FindStringSubmatch(line), strings.Fields(line); {
		case strings.HasPrefix(line, "["):
			attributes += line + "\n"
			continue
		case len(fields) == 0 || fields[0][0] == '#':
			entry.kind = commentEntry
		case fields[0] == "alias" && len(fields) == 4:
			entry.kind, entry.name, entry.head, entry.value = ruleEntry, fields[1], "alias "+fields[1]+" :=", fields[3]
		case assignment != nil:
			entry.kind, entry.name, entry.head, entry.value = variableEntry, assignment[1], assignment[0], line[len(assignment[0]):]
		case recipe != nil && !strings.Contains(line, ":="):
			entry.kind, entry.name, entry.head, entry.value = ruleEntry, recipe[1], attributes+recipe[0], line[len(recipe[0]):]
			for ; len(lines) > 0 && (lines[0] == "" || lines[0][0] == ' ' || lines[0][0] == '\t'); lines = lines[1:] {
				if entry.text += "\n" + lines[0]; strings.TrimSpace(lines[0]) != "" {
					entry.recipe = append(entry.recipe, lines[0])
				}
			}
		}
		entries, attributes = append(entries, entry), ""
	}
	return entries
}

// flatten lists entries with the children of their conditionals.
func flatten(entries []makeEntry) []makeEntry {
	var all []makeEntry
	for _, entry := range entries {
		all = append(append(all, entry), flatten(entry.children)...)
	}
	return all
}

func render(entries []makeEntry) string {
	var content strings.Builder
	for _, entry := range flatten(entries) {
		content.WriteString(entry.text + "\n")
	}
	return content.String()
}
