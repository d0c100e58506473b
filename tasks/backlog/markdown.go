package backlog

import (
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	gtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/claudeflow/claude-flow/internal/text"
)

// lineKind says what Markdown makes of a line.
type lineKind int

const (
	prose lineKind = iota
	heading
	fencedCode
	indentedCode
	html
)

// line is a line of a Markdown file, without its comments.
type line struct {
	number int
	text   string
	kind   lineKind
	// level is a heading's. Its text has no marks.
	level int
}

var (
	frontMatter = text.LazyRegexp(`\A\s*(?:---[ \t]*\n(?:#.*\n)*[\w"-][^\n:\[]*:(?s:.*?)\n(?:---|\.\.\.)|\+\+\+[ \t]*\n(?s:.*?)\n\+\+\+)[ \t]*(?:\n|\z)`)
	// codeOrComment matches code too, so that a comment's mark within code begins no comment.
	codeOrComment = text.LazyRegexp("``.*?``|`[^`\n]*`|<!--(?s:.*?)-->")
	codeSpan      = text.LazyRegexp("``.*?``|`[^`]*`")
)

// readLines splits a file into lines, and says what each is. Front matter becomes empty lines.
func readLines(source string) []line {
	return withoutComments(frontMatter().ReplaceAllStringFunc(normalize(source), onlyLineBreaks))
}

// normalize gives text plain line breaks and spaces, and takes out what cannot be seen.
func normalize(s string) string {
	return text.StripControls(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "", "\u200b", "", "\u00a0", " ", "\u3000", " ").Replace(s))
}

// withoutComments keeps the line breaks of a comment, so that each line keeps its number.
func withoutComments(source string) []line {
	lines := classify(source)
	masked := make([]string, len(lines))
	for i, l := range lines {
		if masked[i] = l.text; l.kind == fencedCode || l.kind == indentedCode {
			masked[i] = strings.Repeat(" ", len(l.text))
		}
	}
	var kept strings.Builder
	from := 0
	for _, at := range codeOrComment().FindAllStringIndex(strings.Join(masked, "\n"), -1) {
		if source[at[0]] == '<' {
			kept.WriteString(source[from:at[0]] + onlyLineBreaks(source[at[0]:at[1]]))
			from = at[1]
		}
	}
	if from > 0 {
		lines = classify(kept.String() + source[from:])
	}
	return lines
}

func onlyLineBreaks(s string) string { return strings.Repeat("\n", strings.Count(s, "\n")) }

// classify uses only goldmark's core. Its package of extensions, which has task lists, compiles large expressions as any program that links it starts.
func classify(source string) (lines []line) {
	var starts []int
	offset := 0
	for s := range strings.SplitSeq(source, "\n") {
		lines, starts = append(lines, line{number: len(lines) + 1, text: s}), append(starts, offset)
		offset += len(s) + 1
	}
	mark := func(node ast.Node, kind lineKind, level int) {
		for _, segment := range node.Lines().Sliced(0, node.Lines().Len()) {
			next, _ := slices.BinarySearch(starts, segment.Start+1)
			lines[next-1].kind, lines[next-1].level = kind, level
		}
	}
	_ = ast.Walk(parseMarkdown([]byte(source)), func(node ast.Node, _ bool) (ast.WalkStatus, error) { // it returns no error
		switch n := node.(type) {
		case *ast.Heading:
			if n.Parent().Kind() == ast.KindDocument {
				mark(n, heading, n.Level)
			}
		case *ast.FencedCodeBlock:
			mark(n, fencedCode, 0)
		case *ast.CodeBlock:
			mark(n, indentedCode, 0)
		case *ast.HTMLBlock:
			mark(n, html, 0)
		}
		return ast.WalkContinue, nil
	})
	return lines
}

func parseMarkdown(source []byte) ast.Node {
	return goldmark.DefaultParser().Parse(gtext.NewReader(source))
}

// plain returns a line of Markdown as it reads, with single spaces. Underscores stay, since they are in a name more often than they are emphasis.
func plain(markdown string) string {
	if strings.ContainsAny(markdown, "*`[\\&") {
		const lead = "x " // so that the line begins no block
		source := []byte(lead + strings.ReplaceAll(markdown, "_", "\ue000"))
		var b strings.Builder
		_ = ast.Walk(parseMarkdown(source), func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
			if entering {
				b.Write(inlineText(node, source))
			}
			return ast.WalkContinue, nil
		})
		markdown = strings.NewReplacer("\\\ue000", "_", "\ue000", "_").Replace(strings.TrimPrefix(b.String(), lead))
	}
	return strings.Join(strings.Fields(markdown), " ")
}

func inlineText(node ast.Node, source []byte) []byte {
	switch n := node.(type) {
	case *ast.Text:
		if n.IsRaw() {
			return n.Value(source)
		}
		return util.ResolveEntityNames(util.UnescapePunctuations(n.Value(source)))
	case *ast.AutoLink:
		return n.Label(source)
	case *ast.RawHTML:
		return n.Segments.Value(source)
	}
	return nil
}

// indentOf returns the column at which a line's text begins, and that text. The marks of a quotation are not counted.
func indentOf(s string) (column int, rest string) {
	for i, r := range s {
		switch {
		case r == ' ':
			column++
		case r == '\t':
			column += 4 - column%4
		case r == '>' && column == 0:
			return indentOf(strings.TrimPrefix(s[i+1:], " "))
		default:
			return column, s[i:]
		}
	}
	return column, ""
}
