package document

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
)

// Diagnostics collects the problems and warnings about a file, each with its line.
type Diagnostics struct {
	Path               string
	Problems, Warnings []string
	// Lines are read from the file when they are first needed, unless they are set.
	Lines Lines
	// StrictUnder, if set, is a key below which Decode is always strict.
	StrictUnder string

	aliases map[string]string
}

// Alias records that the value checked under path is written under inFile.
func (r *Diagnostics) Alias(path, inFile string) {
	if r.aliases == nil {
		r.aliases = map[string]string{}
	}
	r.aliases[path] = inFile
}

// At returns the file and line of a path in it, such as permissions.yaml:3.
func (r *Diagnostics) At(path string) string {
	if line := r.lines().Of(r.inFile(path)); line > 0 {
		return fmt.Sprintf("%s:%d", filepath.Base(r.Path), line)
	}
	return filepath.Base(r.Path)
}

func (r *Diagnostics) lines() Lines {
	if r.Lines == nil {
		r.Lines = ReadLines(r.Path)
	}
	return r.Lines
}

func (r *Diagnostics) inFile(path string) string {
	if head, _, _ := strings.Cut(path, "."); r.aliases[head] != "" {
		return r.aliases[head] + path[len(head):]
	}
	return path
}

// SpelledTwice records the problem that a key is there in two spellings.
func (r *Diagnostics) SpelledTwice(path string) {
	r.Problem(path, "%s", r.lines().SpelledTwice(r.inFile(path)))
}

// Problem records an error that makes the file unusable.
func (r *Diagnostics) Problem(path, format string, args ...any) {
	r.Problems = append(r.Problems, r.At(path)+": "+fmt.Sprintf(format, args...))
}

// Warn records a warning.
func (r *Diagnostics) Warn(path, format string, args ...any) {
	r.Warnings = append(r.Warnings, r.At(path)+": "+fmt.Sprintf(format, args...))
}

// Decode fills into with the parts of value that fit shape. An unknown key is a warning, unless strict
// is set or the key looks like a typo. Values that may be secrets are never quoted.
func (r *Diagnostics) Decode(shape *schema.Schema, value, into any, strict bool) {
	value = schema.Coerce(shape, value)
	report := schema.Check(shape, value)
	for i, problem := range report.Problems {
		if at := report.Paths[i]; strings.Contains(at, ".env") || strings.Contains(at, ".headers") {
			problem, _, _ = strings.Cut(problem, ", not ")
		}
		r.Problem(report.Paths[i], "%s", problem)
	}
	for i, path := range report.Unknown {
		meant := text.Nearest(path[strings.LastIndexByte(path, '.')+1:], slices.Values(report.ValidFields[i]))
		switch {
		case report.IsSecondSpelling(i):
			r.SpelledTwice(path)
		case meant != "":
			r.Problem(path, "%s is not a key; did you mean %s?", path, meant)
		case strict || r.StrictUnder != "" && strings.Contains(path, "."+r.StrictUnder+"."):
			r.Problem(path, "%s is not a key; the keys there are %s", path, strings.Join(report.ValidFields[i], ", "))
		default:
			r.Warn(path, "%s has no effect here", path)
		}
	}
	if err := schema.Convert(value, into); err != nil && len(r.Problems) == 0 {
		r.Problem("", "%v", err)
	}
}

// Err returns the problems as one error, or nil.
func (r *Diagnostics) Err() error { return fault.Problems(r.Problems) }
