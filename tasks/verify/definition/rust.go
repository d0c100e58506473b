package definition

import (
	"path"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

var (
	rustTestAttribute = text.LazyRegexp(`^(\w+::)*(test|rstest|test_case|quickcheck|proptest|wasm_bindgen_test|bench)(\(|$)`)
	rustTestOnly      = text.LazyRegexp(`^cfg\((test|doctest|all\((.*,)?test(,.*)?\))\)$`)
	// rustOverride matches what changes the meaning of a file's tests from outside them.
	rustOverride = text.LazyRegexp(`^(macro |use .* as )((debug_)?assert(_eq|_ne)?|panic|test)( ;)?$|^#!\[(cfg\(|doc\(test|test_runner)`)
)

func (item rustItem) isTestFunction() bool {
	return slices.ContainsFunc(item.attributes, rustTestAttribute().MatchString)
}

// isTest reports whether an item exists only for tests.
func (item rustItem) isTest() bool {
	return item.isTestFunction() || slices.ContainsFunc(item.attributes, rustTestOnly().MatchString) ||
		strings.HasSuffix(item.key, "!") && len(item.children) > 0 && !slices.ContainsFunc(item.children, func(child rustItem) bool { return !child.isTestFunction() })
}

func (item rustItem) spelling() string { return spell(item.tokens, " ") }

// testFunctions lists the tests at or below an item.
func (item rustItem) testFunctions() []rustItem {
	if item.isTestFunction() {
		return []rustItem{item}
	}
	var tests []rustItem
	for _, child := range item.children {
		tests = append(tests, child.testFunctions()...)
	}
	return tests
}

// isRustTestModule reports whether a file is compiled only for tests, by the attribute of a `mod` above it.
func isRustTestModule(s *snapshot, name string) bool {
	for module := strings.TrimSuffix(strings.TrimSuffix(name, ".rs"), "/mod"); module != "." && path.Base(module) != "src"; module = path.Dir(module) {
		dir := path.Dir(module)
		for _, parent := range append(s.glob(path.Join(dir, "*.rs")), dir+".rs") {
			content := s.text(parent)
			if !strings.Contains(content, "cfg(") || !strings.Contains(content, path.Base(module)) {
				continue
			}
			isParent := parent == dir+".rs" || oneOf(stem(parent), "mod lib main")
			file, _ := parseRust(content)
			if slices.ContainsFunc(file.children, func(item rustItem) bool {
				declares := isParent && item.key == "mod "+path.Base(module) || parent != dir+".rs" && slices.Contains(item.attributes, `path="`+path.Base(module)+`.rs"`)
				return declares && item.body == span{} && item.isTest()
			}) {
				return true
			}
		}
	}
	return false
}

// A rustMerge puts one file's tests back.
type rustMerge struct {
	before, after string
	// moved are the spellings of the tests that are now in another file, unchanged.
	moved   map[string]bool
	splices []splice
}

func (c *comparison) restoreRust(name, before, after string) (string, error) {
	const testOnly = "#![cfg(test)]\n"
	switch {
	case strings.Contains("\n"+before, "\n"+testOnly):
		return before, nil
	case !c.base.has(name) && strings.Contains("\n"+after, "\n"+testOnly):
		return testOnly, nil // the `mod` that declares it stays
	case !c.work.has(name):
		return after, nil // the code is gone too, or is judged under its new name
	}
	if !c.base.has(name) {
		before = c.base.text(c.formerRustFile(name))
	}
	base, baseErr := parseRust(before)
	work, err := parseRust(after)
	switch {
	case baseErr != nil || err != nil && !hasInlineTests(before):
		return after, nil
	case err != nil:
		return "", err
	}
	m := &rustMerge{before: before, after: after, moved: c.movedRustTests()}
	if before != "" {
		m.mergeDocs(base.innerDocs, work.innerDocs, 0)
	}
	m.merge(base, work)
	return applySplices(after, m.splices), nil
}

// formerRustFile returns the deleted file with which a new one shares most of its items, or "".
func (c *comparison) formerRustFile(name string) string {
	work, _ := parseRust(c.work.text(name))
	best, most := "", 0
	for _, old := range c.changed {
		if languageOf(old) != rust || c.work.has(old) || c.tests.kindOf(old) != "" {
			continue
		}
		base, _ := parseRust(c.base.text(old))
		shared, all := 0, 0
		for _, item := range base.children {
			if !item.isTest() && !strings.HasPrefix(item.key, "use ") {
				if all++; slices.ContainsFunc(work.children, func(other rustItem) bool { return other.key == item.key }) {
					shared++
				}
			}
		}
		if shared > most && 2*shared > all {
			best, most = old, shared
		}
	}
	return best
}

// movedRustTests finds the inline tests that left one file of production code for another, to follow what they test.
func (c *comparison) movedRustTests() map[string]bool {
	if c.rustMoves != nil {
		return c.rustMoves
	}
	left, arrived := map[string]bool{}, map[string]bool{}
	for _, name := range c.changed {
		if languageOf(name) != rust || c.tests.kindOf(name) != "" {
			continue
		}
		balance := map[string]int{}
		for sign, s := range map[int]*snapshot{-1: c.base, 1: c.work} {
			file, _ := parseRust(s.text(name))
			for _, test := range file.testFunctions() {
				balance[test.spelling()] += sign
			}
		}
		for test, count := range balance {
			left[test], arrived[test] = left[test] || count < 0, arrived[test] || count > 0
		}
	}
	c.rustMoves = map[string]bool{}
	for test := range left {
		c.rustMoves[test] = left[test] && arrived[test]
	}
	return c.rustMoves
}

// merge restores the tests among an item's children. The base's item is zero if the work's is new.
func (m *rustMerge) merge(base, work rustItem) {
	hasTests := len(base.testFunctions()) > 0 || slices.ContainsFunc(base.children, rustItem.isTest)
	isTest := func(item rustItem) bool { return item.isTest() || hasTests && rustOverride().MatchString(item.key) }
	partner := pairRustItems(base.children, work.children)
	for j, item := range work.children {
		i := slices.Index(partner, j)
		switch {
		case i < 0 && isTest(item):
			m.removeNew(item)
		case i < 0:
			m.merge(rustItem{}, item)
		case !isTest(base.children[i]) || !item.isTest() && isSharedWithProduction(base.children[i]):
			old := base.children[i]
			m.mergeDocs(old.docs, item.docs, item.start)
			m.mergeDocs(old.innerDocs, item.innerDocs, item.body.start)
			if item.body != (span{}) {
				m.merge(old, item)
			}
		case base.children[i].spelling() != item.spelling():
			m.splices = append(m.splices, splice{item.span, m.original(base.children[i], work)})
		}
	}
	for i, old := range base.children {
		if partner[i] < 0 && old.isTest() && !m.hasMoved(old) {
			indent := m.before[len(strings.TrimRight(m.before[:old.start], " \t")):old.start]
			at := len(strings.TrimRight(m.after[:work.body.end], " \t"))
			m.splices = append(m.splices, insertion(at, "\n"+indent+m.original(old, work)+"\n"))
		}
	}
}

// isSharedWithProduction reports whether work may take #[cfg(test)] off an item in order to use it.
func isSharedWithProduction(item rustItem) bool {
	return item.isTest() && len(item.testFunctions()) == 0 && !strings.HasPrefix(item.key, "mod ")
}

func pairRustItems(base, work []rustItem) []int {
	sharesChild := func(a, b rustItem) bool {
		return slices.ContainsFunc(a.children, func(x rustItem) bool {
			return slices.ContainsFunc(b.children, func(y rustItem) bool { return x.key == y.key })
		})
	}
	return pair(base, work,
		func(a, b rustItem) bool {
			return a.key == b.key && slices.Equal(a.attributes, b.attributes) && (len(a.children) == 0 || sharesChild(a, b))
		},
		func(a, b rustItem) bool { return a.key == b.key && a.isTest() == b.isTest() },
		func(a, b rustItem) bool { return a.key == b.key && a.isTest() },
		// An impl whose bounds changed.
		func(a, b rustItem) bool {
			return strings.HasPrefix(a.key, "impl ") && strings.HasPrefix(b.key, "impl ") && !strings.Contains(a.key, " for ") && !b.isTest() && sharesChild(a, b)
		})
}

func (m *rustMerge) hasMoved(item rustItem) bool {
	tests := item.testFunctions()
	return len(tests) > 0 && !slices.ContainsFunc(tests, func(test rustItem) bool { return !m.moved[test.spelling()] })
}

// original returns the base's text for a test item, without the tests that moved away, and with those that moved into it.
func (m *rustMerge) original(item, workParent rustItem) string {
	var splices []splice
	tests := item.testFunctions()
	for _, test := range tests {
		if m.moved[test.spelling()] && test.span != item.span {
			splices = append(splices, splice{span: wholeLines(m.before, test.span)})
		}
	}
	for _, sibling := range workParent.children {
		for _, test := range sibling.testFunctions() {
			if sibling.key == item.key && item.body != (span{}) && m.moved[test.spelling()] {
				splices = append(splices, insertion(item.body.end, "\n    "+test.of(m.after)+"\n"))
			}
		}
	}
	content := applySplices(m.before[:item.end], splices)
	return content[item.start:]
}

// removeNew removes a test item that the base lacks, apart from the tests that moved into it.
func (m *rustMerge) removeNew(item rustItem) {
	tests := item.testFunctions()
	if !slices.ContainsFunc(tests, m.hasMoved) {
		tests = []rustItem{item}
	}
	for _, test := range tests {
		if !m.hasMoved(test) {
			m.splices = append(m.splices, splice{span: wholeLines(m.after, test.span)})
		}
	}
}
