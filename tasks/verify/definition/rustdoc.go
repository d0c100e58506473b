package definition

import (
	"slices"
	"strings"
)

// A docTest is a fenced block of Rust in documentation.
type docTest struct {
	// first and last are the lines of its fences.
	first, last int
	code        string
}

// findDocTests finds the blocks that rustdoc compiles, or would but for `ignore`.
func findDocTests(lines []string) []docTest {
	var tests []docTest
	fence, isRust := "", false
	for i, line := range lines {
		line = strings.TrimSpace(line)
		switch {
		case fence == "" && (strings.HasPrefix(line, "```") || strings.HasPrefix(line, "~~~")):
			info := strings.TrimLeft(line, line[:1])
			fence = line[:len(line)-len(info)]
			isRust = hasWord(info, "rust") || !slices.ContainsFunc(words(info), func(word string) bool {
				return !oneOf(word, "ignore should panic no run compile fail edition* e[0-9]* test harness standalone crate")
			})
			if isRust {
				tests = append(tests, docTest{first: i})
			}
		case fence == "":
			continue
		case strings.HasPrefix(line, fence):
			fence = ""
		}
		if isRust {
			tests[len(tests)-1].last = i
			tests[len(tests)-1].code += line + "\n"
		}
	}
	return tests
}

func sameDocTests(a, b []docTest) bool {
	return slices.EqualFunc(a, b, func(x, y docTest) bool { return x.code == y.code })
}

// docLines returns the text of doc comments, and whether each is a single line.
func docLines(docs []rustToken) (lines []string, byLine bool) {
	byLine = true
	for _, doc := range docs {
		if doc.text[1] == '/' {
			lines = append(lines, doc.text[3:])
			continue
		}
		byLine = false
		for line := range strings.Lines(strings.TrimSuffix(doc.text[3:], "*/")) {
			lines = append(lines, strings.TrimPrefix(strings.TrimSpace(line), "* "))
		}
	}
	return lines, byLine
}

// mergeDocs puts back an item's doc tests and keeps the work's prose. If the work has no doc comments, they go at the index given.
func (m *rustMerge) mergeDocs(base, work []rustToken, at int) {
	baseLines, baseByLine := docLines(base)
	workLines, workByLine := docLines(work)
	wanted, have := findDocTests(baseLines), findDocTests(workLines)
	if sameDocTests(wanted, have) {
		return
	}
	indentAt := func(at int) string { return m.after[len(strings.TrimRight(m.after[:at], " \t")):at] }
	join := func(docs []rustToken, indent string) string {
		var lines []string
		for _, doc := range docs {
			lines = append(lines, doc.text)
		}
		return strings.Join(lines, "\n"+indent)
	}
	if len(work) == 0 {
		m.splices = append(m.splices, insertion(at, join(base, indentAt(at))+"\n"+indentAt(at)))
		return
	}
	indent := indentAt(work[0].start)
	if !baseByLine || !workByLine || len(have) < len(wanted) {
		// The base's prose comes back too: the work may have turned a test into text, or left a fence open.
		for _, doc := range work[1:] {
			m.splices = append(m.splices, splice{span: wholeLines(m.after, doc.span)})
		}
		docs := join(base, indent)
		if !strings.HasPrefix(m.after[work[0].end:], "\n") {
			docs += "\n"
		}
		m.splices = append(m.splices, splice{work[0].span, docs})
		return
	}
	for i, test := range have {
		block := span{work[test.first].start, work[test.last].end}
		if i < len(wanted) {
			m.splices = append(m.splices, splice{block, join(base[wanted[i].first:wanted[i].last+1], indent)})
		} else {
			m.splices = append(m.splices, splice{span: wholeLines(m.after, block)})
		}
	}
}

// restoreRustMarkdown restores a document that a crate includes as its own, if its doc tests changed.
func restoreRustMarkdown(_, before, after string) (string, error) {
	if sameDocTests(findDocTests(strings.Split(before, "\n")), findDocTests(strings.Split(after, "\n"))) {
		return after, nil
	}
	return before, nil
}
