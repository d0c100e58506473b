package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
)

// maxNames bounds each list of names in the evidence, and maxPatch each finding's patch.
const (
	maxNames = 50
	maxPatch = 16 << 10
)

// newFinding completes a finding with the change to its files. With no files, that is all of the work.
func (c *Comparison) newFinding(ctx context.Context, kind tasks.FindingKind, message string, tests, files []string) (tasks.Finding, error) {
	const maxArguments = 1000
	named := files
	if len(files) > maxArguments {
		named = nil
	}
	patch, err := c.Repo.Patch(ctx, c.Base, c.Commit, named)
	if err != nil {
		return tasks.Finding{}, fmt.Errorf("cannot read what the work changes: %w", err)
	}
	return tasks.Finding{
		ID: digest(slices.Concat([]string{string(kind)}, tests, changedLines(identifying(kind, patch)))...), Kind: kind, Message: c.Mask(message),
		Tests: tests[:min(len(tests), maxNames)], Files: files[:min(len(files), maxNames)], Patch: text.Head(c.Mask(patch), maxPatch),
	}, nil
}

// identifying returns the part of a finding's patch that makes it that finding. Work that builds on it may add files of tests.
func identifying(kind tasks.FindingKind, patch string) string {
	if kind == tasks.Protected || kind == tasks.Intrusion {
		return patch
	}
	files := strings.Split("\n"+patch, "\ndiff --git ")
	existing := slices.DeleteFunc(files, func(file string) bool { return file == "" || strings.Contains(file, "\nnew file mode ") })
	if len(existing) == 0 {
		return patch
	}
	return strings.Join(existing, "\n")
}

// changedLines returns what a patch changes, without the lines' places, which move when other work lands.
func changedLines(patch string) (lines []string) {
	index := ""
	for line := range strings.Lines(patch) {
		switch {
		case strings.HasPrefix(line, "index "):
			index = line
		case strings.HasPrefix(line, "Binary files "):
			lines = append(lines, index)
		case !strings.HasPrefix(line, " ") && !strings.HasPrefix(line, "@@"):
			lines = append(lines, strings.TrimSuffix(line, "\n"))
		}
	}
	return lines
}
