package verify

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
)

// Folder is what folderGate needs to judge an agent's work that has no branch.
type Folder struct {
	Originals *Originals
	// Checks has an absolute Dir.
	Checks definition.Checks
	// Mask hides secrets.
	Mask func(string) string
}

// folderGate compares the text of the tests, and of what defines the checks, with the originals. It runs nothing, since a check in
// the user's own folder may have side effects. The work is in place already, so a finding only keeps it from being verified.
type folderGate struct{}

func (folderGate) Judge(_ context.Context, c Candidate) (Verdict, error) {
	if c.Folder == nil {
		return Verdict{}, nil
	}
	e := &c.found.evidence
	findings, err := c.Folder.findings()
	if err != nil && (e.Tests != nil || c.Folder.hasTests()) {
		findings = []tasks.Finding{c.Folder.newFinding(tasks.TestsUnjudged, "its tests cannot be compared with the originals: "+err.Error(), nil, nil)}
	}
	for _, finding := range findings {
		if c.Task.AllowTestChanges && finding.Kind != tasks.Intrusion && (e.Tests == nil || e.Tests.Passed > 0) {
			finding.Standing = tasks.Allowed
		}
		e.Findings = append(e.Findings, finding)
	}
	return Verdict{}, nil
}

func (f *Folder) hasTests() bool {
	names, _ := f.Originals.list() // what it has seen of a large folder is enough
	return slices.ContainsFunc(names, definition.MayHoldTests)
}

func (f *Folder) findings() (findings []tasks.Finding, err error) {
	before, now, err := f.Originals.load()
	if err != nil || len(before) == 0 {
		return nil, err
	}
	base, work, checks := treeOf(before), treeOf(now), f.Checks
	if checks.Dir, err = filepath.Rel(f.Originals.Dir, checks.Dir); err != nil {
		return nil, err
	}
	named := map[string]bool{}
	removed, marked := definition.DroppedTests(base, work, checks, nil)
	for _, group := range describeDropped(removed, marked, f.Mask) {
		findings = append(findings, f.newFinding(group.kind, group.message, group.names, group.files))
		for _, name := range group.files {
			named[name] = true
		}
	}
	restores, err := definition.Restores(base, work, checks)
	if changed := slices.DeleteFunc(changedDefinitions(restores, before, now), func(name string) bool { return named[name] }); len(changed) > 0 {
		message := "it changes " + enumerate(changed) + ", and with no branch the checks cannot be run as they were"
		findings = append(findings, f.newFinding(tasks.ChecksChanged, message, nil, changed))
	}
	if found := definition.Intrusions(base, work, checks, restores, true); len(found) > 0 {
		findings = append(findings, f.newFinding(tasks.Intrusion, describeIntrusion(found[0], f.Mask), nil, []string{found[0].Name}))
	}
	return findings, err
}

func (f *Folder) newFinding(kind tasks.FindingKind, message string, tests, files []string) tasks.Finding {
	return tasks.Finding{
		ID: digest(string(kind), message), Kind: kind, Message: f.Mask(message), Tests: tests[:min(len(tests), maxNames)], Files: files[:min(len(files), maxNames)],
	}
}

// harmlessLine matches a line whose loss weakens no test: an import, a comment, or a mark to skip one.
var harmlessLine = text.LazyRegexp(`^(import|from|use|using|//|#)\s|=\s*require\(|^(@|#\[)?([\w.]+\.)?(?i:skip(f|if|now)?|ignore|disabled)\b`)

// changedDefinitions returns the settings and scripts that have changed, and the tests and data that have lost a line. To add tests is no change.
func changedDefinitions(restores []definition.Restore, before, now map[string][]byte) (names []string) {
	kept := map[string]bool{"": true} // a line may have moved to another file
	for _, restore := range restores {
		for line := range strings.Lines(string(now[restore.Name])) {
			kept[strings.TrimSpace(line)] = true
		}
	}
	isLost := func(line string) bool {
		line = strings.TrimSpace(line)
		return !kept[line] && !harmlessLine().MatchString(line)
	}
	for _, restore := range restores {
		original, existed := before[restore.Name]
		if restore.Content != nil {
			original = restore.Content
		}
		isSetting := restore.Kind == definition.Settings || filepath.Base(restore.Name) == "conftest.py" // which can deselect any test
		isScript := restore.Kind == definition.Script && (existed || !definition.MayHoldTests(restore.Name))
		if isSetting || isScript || disablesTests(string(before[restore.Name]), string(now[restore.Name])) || existed && slices.ContainsFunc(strings.Split(string(original), "\n"), isLost) {
			names = append(names, restore.Name)
		}
	}
	return names
}

// disablesTests reports whether a file gains a line that keeps existing tests from counting: Go's TestMain or build tag, or a second Python test of one name.
func disablesTests(before, now string) bool {
	before, now = "\n"+before, "\n"+now
	gains := func(start string) bool { return strings.Count(now, "\n"+start) > strings.Count(before, "\n"+start) }
	for line := range strings.Lines(before) {
		if name, _, _ := strings.Cut(line, "("); strings.HasPrefix(name, "def test") && gains(name+"(") {
			return true
		}
	}
	return gains("func TestMain(") || before != "\n" && gains("//go:build")
}

func treeOf(contents map[string][]byte) definition.Tree {
	files := make(map[string]definition.File, len(contents))
	for name, content := range contents {
		files[name] = definition.File{Mode: "100644", ID: digest(string(content))}
	}
	return definition.Tree{Files: files, Read: func(name string) ([]byte, error) { return contents[name], nil }}
}
