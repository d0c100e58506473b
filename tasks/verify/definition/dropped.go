package definition

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// Where no runner reports single tests, only the text of the test files shows that one has been removed or turned off.

// Dropped is a change to a file that keeps a test from running.
type Dropped struct {
	File string
	// Text is a removed test's name, or the line with a new marker. It is empty for a removed file that declares no test.
	Text string
}

// A testFile is a changed file of tests. Its outline is empty for a tree in which it is none.
type testFile struct {
	name          string
	before, after outline
}

type dropSearch struct {
	base, work *snapshot
	tests      *testFinder
	files      []testFile
}

// DroppedTests returns the tests that work removes and adds nowhere else, and the markers to skip or focus tests that it adds.
// It leaves out the files that a runner reports on: those in checks.TestFiles, and those that declare one of the reported names.
// An early return is a marker that no runner reports, so it counts in those too.
func DroppedTests(base, work Tree, checks Checks, reported map[string]bool) (removed, marked []Dropped) {
	changed := slices.DeleteFunc(changedFiles(base, work), func(name string) bool { return !isSource(name) })
	if len(changed) == 0 {
		return nil, nil
	}
	s := &dropSearch{base: newSnapshot(base), work: newSnapshot(work)}
	s.tests = newTestFinder(s.base, s.work, checks.TestFiles)
	known := map[string]bool{}
	for _, name := range changed {
		if s.mayHoldTests(name) {
			file := testFile{name, outlineOf(name, s.base.text(name)), outlineOf(name, s.work.text(name))}
			s.files = append(s.files, file)
			known[name] = slices.Contains(checks.TestFiles, name) ||
				slices.ContainsFunc(slices.Concat(file.before.tests, file.after.tests), func(test string) bool { return reported[test] })
		}
	}
	isKnown := func(d Dropped) bool { return known[d.File] }
	marked = slices.DeleteFunc(s.newMarkers(), isKnown)
	for _, file := range s.files {
		for _, e := range newExits(file.name, s.base.text(file.name), s.work.text(file.name)) {
			if e.always {
				marked = append(marked, Dropped{file.name, e.line})
			}
		}
	}
	return slices.DeleteFunc(s.removedTests(), isKnown), marked
}

func (s *dropSearch) mayHoldTests(name string) bool {
	kind := s.tests.kindOf(name)
	return !inFolder(name, "vendor node_modules third_party") && (kind == TestCode || kind == Script || kind == "" && languageOf(name) == rust)
}

// without returns what is left of a list once each of others has taken away one item with the same key.
func without[Item any, Key comparable](list, others []Item, key func(Item) Key) (left []Item) {
	counts := map[Key]int{}
	for _, item := range others {
		counts[key(item)]++
	}
	for _, item := range list {
		if counts[key(item)]--; counts[key(item)] < 0 {
			left = append(left, item)
		}
	}
	return left
}

func itself(name string) string { return name }

func (s *dropSearch) removedTests() (removed []Dropped) {
	var left, arrived []Dropped
	for _, file := range s.files {
		for _, test := range without(file.before.tests, file.after.tests, itself) {
			left = append(left, Dropped{file.name, test})
		}
		for _, test := range without(file.after.tests, file.before.tests, itself) {
			arrived = append(arrived, Dropped{file.name, test})
		}
		if !s.work.has(file.name) && len(file.before.tests) == 0 && s.isWholeTest(file.name) && !s.hasMoved(file.name) {
			removed = append(removed, Dropped{File: file.name})
		}
	}
	return append(removed, without(left, arrived, func(d Dropped) string { return d.Text })...)
}

// isWholeTest reports whether one of the base's files that declares no test is itself one, as a script is, and no helper.
func (s *dropSearch) isWholeTest(name string) bool {
	if language := languageOf(name); language == golang || language == rust || language == jvm || oneOf(path.Ext(name), ".h .hh .hpp .cs") ||
		hasWord(name, "*helper *helpers *util *utils conftest init setup* bootstrap common support fixture* mock* stub* config") {
		return false
	}
	if testName(name) != notTest {
		return true
	}
	loads := regexp.MustCompile(`(?m)(\b(import|from|require\w*|include\w*|source|load|use)\b|^\s*\. ).*\b` + regexp.QuoteMeta(stem(name)) + `\b`)
	return !slices.ContainsFunc(s.base.names(), func(other string) bool {
		return other != name && isSource(other) && s.tests.kindOf(other) != "" && loads.MatchString(s.base.text(other))
	})
}

// hasMoved reports whether the work adds at least half of a removed file's lines to other files of tests.
func (s *dropSearch) hasMoved(name string) bool {
	linesOf := func(content string) []string {
		return slices.DeleteFunc(strings.Split(content, "\n"), func(line string) bool { return len(words(line)) == 0 || strings.HasPrefix(line, "#!") })
	}
	var added []string
	for _, file := range s.files {
		added = append(added, without(linesOf(s.work.text(file.name)), linesOf(s.base.text(file.name)), strings.TrimSpace)...)
	}
	lines := linesOf(s.base.text(name))
	return 2*len(without(lines, added, strings.TrimSpace)) <= len(lines)
}

// newMarkers leaves out a marker that has moved with its test, and one that skips only the tests of a new file.
func (s *dropSearch) newMarkers() (marked []Dropped) {
	type placed struct {
		marker
		file testFile
	}
	key := func(m marker) [2]string { return [2]string{m.text, m.test} }
	var left, arrived []placed
	existed, moved, growth := map[string]bool{}, map[string]bool{}, map[string]int{}
	for _, file := range s.files {
		for _, m := range without(file.before.markers, file.after.markers, key) {
			left = append(left, placed{m, file})
			growth[m.text]--
		}
		for _, m := range without(file.after.markers, file.before.markers, key) {
			arrived = append(arrived, placed{m, file})
			growth[m.text]++
		}
		for _, test := range file.before.tests {
			existed[test] = true
		}
		for _, test := range without(file.before.tests, file.after.tests, itself) {
			moved[test] = true
		}
	}
	for _, m := range without(arrived, left, func(m placed) [2]string { return key(m.marker) }) {
		hasOldTests := s.base.has(m.file.name) || slices.ContainsFunc(m.file.after.tests, func(test string) bool { return moved[test] })
		// An old marker of a group, or in a helper, only seems to be for another test once a new one is written beside it.
		if (hasOldTests || m.focus) && (growth[m.text] > 0 || existed[m.test]) {
			marked = append(marked, Dropped{m.file.name, m.line})
		}
	}
	return marked
}
