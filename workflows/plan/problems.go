package plan

import (
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/text"
)

// maxDiagnostics bounds the problems and the warnings of a file that is wrong throughout.
const maxDiagnostics = 100

type diagnostic struct{ path, text string }

func (p *planner) problem(path, format string, args ...any) {
	if len(p.problems) < maxDiagnostics {
		p.problems = append(p.problems, diagnostic{path, fmt.Sprintf(format, args...)})
	}
}

func (p *planner) warn(path, format string, args ...any) {
	if len(p.warnings) < maxDiagnostics {
		p.warnings = append(p.warnings, diagnostic{path, fmt.Sprintf(format, args...)})
	}
}

// lines reads those of the workflow's file, if it has one, when they are first needed.
func (p *planner) lines() document.Lines {
	if p.fileLines == nil && p.File != "" {
		p.fileLines = document.ReadLines(p.File)
	}
	return p.fileLines
}

// withLines returns the diagnostics in file order, each prefixed with the file and line.
func (p *planner) withLines(list []diagnostic) (texts []string) {
	if len(list) == 0 {
		return nil
	}
	lines := p.lines()
	slices.SortStableFunc(list, func(a, b diagnostic) int { return lines.Of(a.path) - lines.Of(b.path) })
	for _, r := range list {
		if line := lines.Of(r.path); line > 0 {
			r.text = fmt.Sprintf("%s:%d: %s", p.Source, line, r.text)
		} else if p.File != "" {
			r.text = p.Source + ": " + r.text
		}
		texts = append(texts, r.text)
	}
	return slices.Compact(texts)
}

// suggest offers the nearest known name, or returns otherwise.
func (p *planner) suggest(name string, known iter.Seq[string], otherwise string) string {
	if len(p.problems) < maxDiagnostics {
		if meant := text.Nearest(name, known); meant != "" {
			return "did you mean " + meant + "?"
		}
	}
	return otherwise
}

// findStep reports a problem if there is no such step.
func (p *planner) findStep(path, who, id string) *step {
	if p.steps[id] == nil {
		p.problem(path, "%s names %q, which is not a step; %s", who, id, p.suggest(id, maps.Keys(p.steps), "add it under tasks, or leave it out"))
	}
	return p.steps[id]
}
