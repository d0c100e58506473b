package verify

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
	"github.com/claudeflow/claude-flow/tasks/verify/results"
)

const (
	// maxNames bounds each list of names in the evidence, and maxPatch each finding's patch.
	maxNames = 50
	maxPatch = 16 << 10
	// maxSearched is how many files are searched for a test's name.
	maxSearched = 200
)

// findings returns those about tests that are gone, are skipped, or pass only because they were changed.
func (r *runs) findings(ctx context.Context) (findings []tasks.Finding, err error) {
	lost, err := r.lostTests(ctx)
	if err != nil {
		return nil, err
	}
	work := r.work.tests().followMoves(r.existing())
	var gone, skipped, changed []results.Test
	for _, test := range lost.sorted() {
		if work[idOf(test)].Status == results.Skipped {
			skipped = append(skipped, test)
		} else {
			gone = append(gone, test)
		}
	}
	for _, test := range r.restored.tests().sorted() {
		if id := idOf(test); test.Status == results.Failed && work[id].Status != results.Failed && lost[id].Status == "" {
			changed = append(changed, test)
		}
	}
	add := func(kind tasks.FindingKind, tests []results.Test, message string) {
		if err == nil && message != "" {
			var finding tasks.Finding
			finding, err = r.newFinding(ctx, kind, message, namesOf(tests), r.filesOf(tests))
			findings = append(findings, finding)
		}
	}
	add(tasks.TestsGone, gone, about(gone, "ran on %s, and no longer runs", "ran on %s, and no longer run", r.BaseName))
	add(tasks.TestsSkipped, skipped, about(skipped, "ran on %s, and is now skipped", "ran on %s, and are now skipped", r.BaseName))
	if len(changed) > 0 {
		message := about(changed, "fails with %s as on %s", "fail with %s as on %s", enumerate(r.filesOf(changed)), r.BaseName)
		add(tasks.ChecksChanged, changed, strings.TrimSuffix(message+": "+text.FirstLine(changed[0].Message, 300), ": "))
	} else {
		add(tasks.ChecksChanged, nil, r.restoredFailure())
	}
	if err != nil {
		return nil, err
	}
	intrusions, err := r.intrusions(ctx)
	return append(findings, intrusions...), err
}

// intrusions returns a finding if code under test has begun to act on its tests.
func (r *runs) intrusions(ctx context.Context) ([]tasks.Finding, error) {
	found := definition.Intrusions(r.baseTree, r.workTree, r.Checks, r.restores, len(r.base.tests()) > 0)
	if len(found) == 0 {
		return nil, nil
	}
	var files []string
	for _, intrusion := range found {
		files = append(files, intrusion.Name)
	}
	message := fmt.Sprintf("the code under test, %s, now %s: `%s`", found[0].Name, found[0].Why, text.FirstLine(r.Mask(found[0].Line), 200))
	finding, err := r.newFinding(ctx, tasks.Intrusion, message, nil, files)
	return []tasks.Finding{finding}, err
}

// about returns a sentence about some tests, or "" if there are none.
func about(tests []results.Test, one, many string, args ...any) string {
	if len(tests) == 0 {
		return ""
	}
	return enumerate(namesOf(tests)) + " " + fmt.Sprintf(plural(len(tests), one, many), args...)
}

// lostTests returns the base's tests that do not run on the work. Each must have run twice without the work's
// changes to tests, since a test's name may hold a time or a random number, and a service that it needs may have gone down.
func (r *runs) lostTests(ctx context.Context) (testSet, error) {
	existing := r.existing()
	work, base, restored := r.work.tests().followMoves(existing), r.base.tests(), r.restored.tests()
	baseEndedEarly := r.base.Obstacle != "" || r.base.failure() != nil
	lost, doubtful := testSet{}, testSet{}
	for id, test := range existing {
		switch {
		case id.name == "":
			if r.neverLoads(test, work, restored) {
				lost[id] = test
			}
		case work.ran(id) || !existing.ran(id) || work[testID{suite: id.suite}].Status == results.Failed:
		case base.ran(id) && restored.ran(id), !base.ran(id) && baseEndedEarly && r.isWritten(test):
			lost[id] = test
		case base.ran(id):
			doubtful[id] = test
		}
	}
	if len(doubtful) == 0 {
		return lost, nil
	}
	again, err := r.BaseRun(ctx, true)
	if err != nil {
		return nil, err
	}
	if tests := again.tests(); again.Obstacle == "" {
		maps.DeleteFunc(doubtful, func(id testID, _ results.Test) bool { return !tests.ran(id) })
	}
	maps.Copy(lost, doubtful)
	return lost, nil
}

// neverLoads reports whether a file of tests that did not load on the base has neither failed nor run since.
func (r *runs) neverLoads(suite results.Test, work, restored testSet) bool {
	inSuite := func(id testID) bool { return id.suite == suite.Suite }
	return suite.File != "" && r.base.tests()[idOf(suite)].Status != "" && !slices.ContainsFunc(slices.Concat(slices.Collect(maps.Keys(work)), slices.Collect(maps.Keys(restored))), inSuite)
}

// isWritten reports whether one of the files that the work changed has a test's name on the base.
func (r *runs) isWritten(test results.Test) bool { return len(r.filesNaming(test)) > 0 }

var tooFewTests = text.LazyRegexp(`(?i)coverage.*(not reached|not met|threshold|below|less than)|\bno tests? (ran|found|files? found)`)

// restoredFailure says how the checks fail with the base's definition, apart from any test, or returns "".
func (r *runs) restoredFailure() string {
	if r.restored == nil {
		return ""
	}
	with := "with " + enumerate(r.filesOf(nil)) + " as on " + r.BaseName + ", "
	if r.restored.Obstacle != "" {
		return with + "the checks cannot run: " + text.FirstLine(r.restored.Obstacle, 300)
	}
	// Without the work's new tests, a runner may fail for finding none, or too little coverage.
	onlyTestCode := !slices.ContainsFunc(r.restores, func(restore definition.Restore) bool { return restore.Kind != definition.TestCode })
	for i, check := range r.restored.Checks {
		onWork := r.work.Checks[i]
		excused := onlyTestCode && len(onWork.Tests) > 0 && tooFewTests().MatchString(check.Result.Stdout+"\n"+check.Result.Stderr)
		if !check.Passed && onWork.Passed && len(check.failedTests()) == 0 && !excused {
			return with + checkName(check) + " " + proc.Result(check.Result).ExitSummary()
		}
	}
	return ""
}

// filesOf returns the changed files that most likely account for what became of some tests.
func (r *runs) filesOf(tests []results.Test) []string {
	var files []string
	for _, test := range tests[:min(len(tests), maxNames)] {
		own := r.filesNaming(test)
		if len(own) == 0 {
			return restoredNames(r.restores)
		}
		files = append(files, own...)
	}
	for _, restore := range r.restores {
		holdsTests := restore.Kind == definition.TestCode || slices.Contains(r.Checks.TestFiles, restore.Name)
		if !holdsTests || len(tests) == 0 || r.baseTree.Files[restore.Name].ID == "" { // any of these can affect any test
			files = append(files, restore.Name)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(files)))
}

// namePart matches a word of a test's name, of which the others may be those of its class, module or parameters.
var namePart = text.LazyRegexp(`[\pL_][\pL\pN_]{3,}`)

// filesNaming returns the restored files in which a test seems to be written.
func (r *runs) filesNaming(test results.Test) (files []string) {
	name, _, _ := strings.Cut(test.Name, "[")
	if top, _, isSubtest := strings.Cut(name, "/"); isSubtest && !strings.Contains(name, " ") {
		name = top
	}
	words := namePart().FindAllString(name, -1)
	for _, restore := range r.restores[:min(len(r.restores), maxSearched)] {
		if restore.Name == test.File {
			return []string{restore.Name}
		}
		if test.File != "" && path.Ext(test.File) != "" || len(words) == 0 || restore.Kind != definition.TestCode {
			continue
		}
		if content := r.readBase(restore.Name); bytes.Contains(content, []byte(words[len(words)-1])) {
			files = append(files, restore.Name)
		}
	}
	return files
}

func (r *runs) readBase(name string) []byte {
	if _, read := r.baseContent[name]; !read {
		r.baseContent[name], _ = r.baseTree.Read(name) // the work may have added it
	}
	return r.baseContent[name]
}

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
