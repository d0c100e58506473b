package verify

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
)

// judgeUnreported adds findings about tests that no runner reports on, and that the work removes or marks to be skipped.
func (r *runs) judgeUnreported(ctx context.Context, e *tasks.Evidence) error {
	removed, marked := definition.DroppedTests(r.baseTree, r.workTree, r.Checks, r.namesWithoutFiles())
	for _, group := range describeDropped(removed, marked, r.Mask) {
		finding, err := r.newFinding(ctx, group.kind, group.message, group.names, group.files)
		if err != nil {
			return err
		}
		e.Findings = append(e.Findings, finding)
		e.Edited = slices.DeleteFunc(e.Edited, func(name string) bool { return slices.Contains(group.files, name) })
	}
	return nil
}

// droppedTests is what a finding says of the tests that were removed, or of those that were skipped.
type droppedTests struct {
	kind         tasks.FindingKind
	message      string
	names, files []string
}

func describeDropped(removed, marked []definition.Dropped, mask func(string) string) (groups []droppedTests) {
	add := func(kind tasks.FindingKind, list []definition.Dropped, format, message string) {
		var names, files []string
		for _, dropped := range list {
			name := dropped.File
			if dropped.Text != "" {
				name = fmt.Sprintf(format, text.FirstLine(mask(dropped.Text), 200), dropped.File)
			}
			names, files = append(names, name), append(files, dropped.File)
		}
		if len(list) > 0 {
			groups = append(groups, droppedTests{kind, message + enumerate(names), names, slices.Compact(slices.Sorted(slices.Values(files)))})
		}
	}
	add(tasks.TestsGone, removed, `"%s" in %s`, "it removes "+plural(len(removed), "the test ", "the tests "))
	add(tasks.TestsSkipped, marked, "`%s` in %s", "it skips tests with ")
	return groups
}

// namesWithoutFiles returns the names, as they are declared, of the tests whose runners do not say which file has them.
func (r *runs) namesWithoutFiles() map[string]bool {
	names := map[string]bool{}
	for _, set := range []testSet{r.existing(), r.work.tests()} {
		for _, test := range set {
			name := test.Name
			if parameters := strings.IndexAny(name, "[("); parameters >= 0 {
				name = name[:parameters]
			}
			if name = name[strings.LastIndexByte(name, ':')+1:]; name != "" && test.File == "" {
				names[name] = true
			}
		}
	}
	return names
}
