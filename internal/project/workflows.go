package project

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/fault"
)

// WorkflowsDir returns the folder of saved workflows.
func (p Project) WorkflowsDir() string { return filepath.Join(p.Root, ".claude-flow", "workflows") }

// InWorkflows reports whether a resolved path is among the saved workflows.
func (p Project) InWorkflows(path string) bool { return Within(p.WorkflowsDir(), path) }

// WorkflowName returns the name that a file's workflow is saved under.
func WorkflowName(file string) string {
	if file = filepath.Base(file); document.HasExtension(file) {
		return strings.TrimSuffix(file, filepath.Ext(file))
	}
	return file
}

// Slug turns a name into a file name: "Nightly Build" is nightly-build.
func Slug(name string) string {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r) || strings.ContainsRune(`/\:*?"<>|`, r)
	})
	return cmp.Or(strings.TrimLeft(strings.Join(words, "-"), ".-"), "workflow")
}

// Workflow returns the file of the saved workflow with a name.
func (p Project) Workflow(name string) (string, error) {
	files, _ := os.ReadDir(p.WorkflowsDir()) // the folder need not exist
	var names, matches []string
	for _, file := range files {
		if !document.HasExtension(file.Name()) {
			continue
		}
		names = append(names, WorkflowName(file.Name()))
		if Slug(WorkflowName(file.Name())) == Slug(name) || file.Name() == name {
			matches = append(matches, file.Name())
		}
	}
	exact := slices.DeleteFunc(slices.Clone(matches), func(file string) bool { return file != name && WorkflowName(file) != name })
	if len(exact) > 0 {
		matches = exact
	}
	switch len(matches) {
	case 0:
		return "", fault.New(fault.NotFound, "there is no workflow %q in .claude-flow/workflows, which has %s", name, cmp.Or(strings.Join(names, ", "), "none"))
	case 1:
		return filepath.Join(p.WorkflowsDir(), matches[0]), nil
	}
	return "", fault.New(fault.Conflict, "%q could mean %s; give the file's whole name", name, strings.Join(matches, " or "))
}
