package definition

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// vitestGuard is what Vitest's in-source tests are conditional on.
const vitestGuard = "import.meta.vitest"

// inlinePartial returns how to restore the tests inside a file of production code, or nil if the checks run none there.
func (c *comparison) inlinePartial(name string) partial {
	switch language := languageOf(name); {
	case language == rust:
		return c.restoreRust
	case language == python && (c.tests.reported[name] || c.usage.runsDoctests()):
		return c.restorePython
	case language == python && c.base.has(name) && c.usage.runs("python*") && strings.Contains(c.base.text(name), "doctest.testmod"):
		return c.restorePython
	case language == javaScript && (c.tests.reported[name] || c.usage.runs("vitest")):
		return restoreVitest
	case path.Ext(name) == ".md" && strings.Contains(c.base.text(path.Join(path.Dir(name), "src/lib.rs")), `include_str!("../`+path.Base(name)):
		return restoreRustMarkdown
	}
	return nil
}

func hasInlineTests(content string) bool {
	return slices.ContainsFunc([]string{"#[test]", "cfg(test)", "/// ```", "//! ```", ">>> ", vitestGuard}, func(mark string) bool { return strings.Contains(content, mark) })
}

// runsDoctests reports whether a command, pytest's settings or a test asks for Python's doctests.
func (u *usage) runsDoctests() bool {
	if u.doctests == nil {
		runs := u.tools["doctest"] || u.arguments["--doctest-modules"] || u.arguments["--xdoctest"] || u.runs(pythonTools) && slices.ContainsFunc(u.tree.names(), func(name string) bool {
			if oneOf(path.Base(name), "pytest.ini .pytest.ini pytest.toml pyproject.toml setup.cfg tox.ini") {
				return strings.Contains(u.tree.text(name), "--doctest-modules")
			}
			return languageOf(name) == python && (testName(name) != notTest || u.named[name] != "") &&
				(strings.Contains(u.tree.text(name), "DocTestSuite") || strings.Contains(u.tree.text(name), "doctest.testmod"))
		})
		u.doctests = &runs
	}
	return *u.doctests
}

// A span is a range of bytes in a file.
type span struct{ start, end int }

func (s span) of(content string) string { return content[s.start:s.end] }

// A splice replaces a span.
type splice struct {
	span
	text string
}

func insertion(at int, text string) splice { return splice{span{at, at}, text} }

// applySplices drops a splice that starts inside an earlier one.
func applySplices(content string, splices []splice) string {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Or(a.start-b.start, a.end-b.end) })
	var result strings.Builder
	at := 0
	for _, s := range splices {
		if s.start >= at {
			result.WriteString(content[at:s.start] + s.text)
			at = s.end
		}
	}
	return result.String() + content[at:]
}

// wholeLines widens a span to the lines that it fills and the blank line before, so that cutting it leaves formatted code.
func wholeLines(content string, s span) span {
	start := len(strings.TrimRight(content[:s.start], " \t"))
	rest := strings.TrimLeft(content[s.end:], " \t\r")
	if start > 0 && content[start-1] != '\n' || rest != "" && rest[0] != '\n' {
		return s
	}
	if strings.HasSuffix(content[:start], "\n\n") {
		start--
	}
	return span{start, min(len(content), len(content)-len(rest)+1)}
}

// restoreVitest puts back the blocks under `if (import.meta.vitest)`.
func restoreVitest(_, before, after string) (string, error) {
	var wanted, have []string
	var splices []splice
	for _, block := range vitestBlocks(before) {
		wanted = append(wanted, block.of(before))
	}
	for _, block := range vitestBlocks(after) {
		have = append(have, block.of(after))
		splices = append(splices, splice{span: wholeLines(after, block)})
	}
	if slices.Equal(wanted, have) {
		return after, nil
	}
	for _, block := range wanted {
		splices = append(splices, insertion(len(after), "\n"+block+"\n"))
	}
	return applySplices(after, splices), nil
}

// vitestBlocks finds each block's end by its indentation, which unlike counting braces needs no parser for JavaScript.
func vitestBlocks(content string) []span {
	var blocks []span
	at, start, closing := 0, -1, ""
	for line := range strings.Lines(content) {
		code := strings.TrimLeft(line, " \t")
		end := at + len(strings.TrimRight(line, "\r\n"))
		switch {
		case start < 0 && strings.HasPrefix(code, "if") && strings.Contains(code, vitestGuard):
			start, closing = at, line[:len(line)-len(code)]+"}"
			if strings.Contains(code, "{") && strings.Count(code, "{") == strings.Count(code, "}") {
				blocks, start = append(blocks, span{start, end}), -1
			}
		case start >= 0 && strings.TrimRight(line, "; \r\n") == closing:
			blocks, start = append(blocks, span{start, end}), -1
		}
		at += len(line)
	}
	if start >= 0 {
		blocks = append(blocks, span{start, len(content)})
	}
	return blocks
}
