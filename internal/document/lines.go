package document

import (
	"strings"

	"github.com/claudeflow/claude-flow/internal/schema"
)

// Lines maps paths such as tasks[2].depends to their line numbers in a file. A path has one for each of its spellings.
type Lines map[string][]int

// ReadLines returns the Lines of a JSON or YAML file, or as many as it can make out.
func ReadLines(path string) Lines {
	lines := Lines{}
	note := visitor(func(path string, line, _ int) {
		path = schema.Fold(path)
		lines[path] = append(lines[path], line)
	})
	data, _ := ReadText(path)
	if standard, ok := asJSON(data); ok {
		note.walkJSON(standard)
	} else if file, err := parseAST(data); err == nil {
		for _, doc := range file.Docs {
			note.walkYAML(doc.Body, "")
		}
	}
	return lines
}

// Set notes the line of a path.
func (l Lines) Set(path string, line int) { l["."+schema.Fold(path)] = []int{line} }

// Of returns the line of a path, or of its nearest ancestor. It is 0 if there is none.
func (l Lines) Of(path string) int {
	for path = "." + schema.Fold(path); path != ""; path = path[:strings.LastIndexAny(path, ".[")] {
		if lines := l[path]; len(lines) > 0 {
			return lines[len(lines)-1]
		}
	}
	return 0
}

// SpelledTwice is the message about a key that is there in two spellings, such as maxSessions and max_sessions.
func (l Lines) SpelledTwice(path string) string {
	if lines := l["."+schema.Fold(path)]; len(lines) > 1 {
		return GivenTwice(path, lines[0], lines[1])
	}
	return path + " is given twice, in two spellings; make them one"
}
