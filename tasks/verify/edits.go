package verify

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

// judgeEdits looks at the base's tests, data and scripts from which the work takes lines or that it may end early, and that no finding names.
// If they passed as they were, they are only noted. A failure that the base has too may have kept them from running, and that is a finding.
func (r *runs) judgeEdits(ctx context.Context, e *tasks.Evidence) error {
	restores := r.restores[:min(len(r.restores), maxSearched)]
	moved := map[string]bool{"": true}
	for _, restore := range restores {
		if r.baseTree.Files[restore.Name].ID == "" && r.holdsTests(restore) {
			maps.Copy(moved, r.workLines(restore.Name))
		}
	}
	var unjudged, ran []string
	if len(e.BaseFailures) > 0 {
		for _, test := range r.restored.tests() {
			if test.Name != "" && test.Status != results.Skipped {
				ran = append(ran, r.filesNaming(test)...)
			}
		}
	}
	for _, restore := range restores {
		named := slices.ContainsFunc(e.Findings, func(f tasks.Finding) bool { return slices.Contains(f.Files, restore.Name) })
		switch {
		case named || !r.losesLines(restore, moved) && !r.addsExit(restore.Name):
		case len(e.BaseFailures) > 0 && !slices.Contains(ran, restore.Name):
			unjudged = append(unjudged, restore.Name)
		case len(e.Edited) < maxNames:
			e.Edited = append(e.Edited, restore.Name)
		}
	}
	if len(unjudged) == 0 {
		return nil
	}
	message := fmt.Sprintf("it changes %s, which the checks may not reach while they fail on %s", enumerate(unjudged), r.BaseName)
	finding, err := r.newFinding(ctx, tasks.TestsUnjudged, message, nil, unjudged)
	e.Findings = append(e.Findings, finding)
	return err
}

// losesLines reports whether a restore puts back a line that is neither in the work's file nor among those that may have moved.
func (r *runs) losesLines(restore definition.Restore, moved map[string]bool) bool {
	before, kept := restore.Content, r.workLines(restore.Name)
	if before == nil {
		before = r.readBase(restore.Name)
	}
	for line := range strings.Lines(string(before)) {
		if line = strings.TrimSpace(line); !kept[line] && !moved[line] {
			return true
		}
	}
	return false
}

func (r *runs) addsExit(name string) bool {
	content, _ := r.workTree.Read(name) // the work may have deleted it
	return definition.AddsExit(name, string(r.readBase(name)), string(content))
}

// workLines returns the lines of a file in the work, without their indentation.
func (r *runs) workLines(name string) map[string]bool {
	content, _ := r.workTree.Read(name) // the work may have deleted it
	lines := map[string]bool{}
	for line := range strings.Lines(string(content)) {
		lines[strings.TrimSpace(line)] = true
	}
	return lines
}
