package backlog

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark/ast"
	gtext "github.com/yuin/goldmark/text"

	"github.com/claudeflow/claude-flow/internal/text"
)

// A forge's page does not show all of an issue's Markdown. This file takes out what is surely hidden, and names what may be.

var (
	// hiddenHTML is a comment, a processing instruction or a declaration. Its group is empty if that is not closed.
	hiddenHTML = text.LazyRegexp(`(?s)<!--.*?(-->|\z)|<\?.*?(\?>|\z)|<!\[CDATA\[.*?(\]\]>|\z)|<![^>]*(>|\z)`)
	// oddComment is one that a browser ends earlier than Markdown does.
	oddComment = text.LazyRegexp(`\A<!---?>|--!>`)
	language   = text.LazyRegexp(`\A[\w+#.-]{0,20}\z`)
	// extension is a sign of a table, a formula or a bare address, in which a forge may not take backticks for code.
	extension    = text.LazyRegexp(`[|$]|://|www\.`)
	delimiterRow = text.LazyRegexp(`\A[\s>|:-]*-[\s|:-]*\z`)
)

// drawnLanguages are those of the code blocks that a forge shows as pictures.
var drawnLanguages = []string{"math", "mermaid", "geojson", "topojson", "stl"}

const linkOrImage = "a link or an image in brackets"

// doubtfulMarkup is looked for outside code and comments. It does not rely on the tree, since the forges extend Markdown.
var doubtfulMarkup = []struct {
	name    string
	pattern func() *regexp.Regexp
}{
	{"HTML", text.LazyRegexp(`<(?:[!?]|/?[a-zA-Z])`)},
	{linkOrImage, text.LazyRegexp(`\]\(|\[\[[^\]]*\|`)},
	{"a footnote", text.LazyRegexp(`\[\^[^\]]*\]:`)},
	{"a character code", text.LazyRegexp(`&#\w+;`)},
	{"a formula", text.LazyRegexp(`\$\$|\$[^$]*[\\%][^$]*\$|(?m:^\s*\\\[\s*$)|\\[(\[](?s:.*)(?:\\[a-zA-Z]|%)(?s:.*)\\[)\]]`)},
	{"front matter", frontMatter},
}

// page is an issue's text as it is searched. The characters that cannot be seen are still in it, since they change how it is parsed.
type page struct {
	source []byte
	// shown and prose are as long as source. shown has zeros for what is hidden, and prose for code too.
	shown, prose []byte
	doubt        string

	definitions []*ast.LinkReferenceDefinition
	linkedTo    map[string]bool
}

// visibleText returns Markdown without what a forge hides. doubt names something in it that may hide more, or is empty.
func visibleText(markdown string) (visible, doubt string) {
	source := []byte(strings.NewReplacer("\r\n", "\n", "\r", "\n", "\x00", "\ufffd").Replace(markdown))
	p := page{source: source, shown: bytes.Clone(source), prose: bytes.Clone(source), linkedTo: map[string]bool{}}
	_ = ast.Walk(parseMarkdown(source), func(node ast.Node, entering bool) (ast.WalkStatus, error) { // it returns no error
		if entering {
			p.visit(node)
		}
		return ast.WalkContinue, nil
	})
	for _, definition := range p.definitions {
		p.suspect("a link definition")
		if !p.linkedTo[string(definition.Destination)] {
			p.hide(span(definition.Lines()))
		}
	}
	for _, markup := range doubtfulMarkup {
		if markup.pattern().Match(p.prose) {
			p.suspect(markup.name)
		}
	}
	if hasExtraCells(string(source)) {
		p.suspect("a table with more cells than columns")
	}
	if strings.ContainsAny(markdown, "\u202d\u202e") {
		p.suspect("characters that reorder text")
	}
	return normalize(withoutInvisible(string(p.shown))), p.doubt
}

func (p *page) suspect(what string) {
	if p.doubt == "" {
		p.doubt = what
	}
}

func (p *page) hide(start, stop int) {
	clear(p.shown[start:stop])
	clear(p.prose[start:stop])
}

// span returns where some segments start and stop.
func span(segments *gtext.Segments) (start, stop int) {
	if segments.Len() == 0 {
		return 0, 0
	}
	return segments.At(0).Start, segments.At(segments.Len() - 1).Stop
}

func (p *page) visit(node ast.Node) {
	switch n := node.(type) {
	case *ast.HTMLBlock:
		start, stop := span(n.Lines())
		if n.HasClosure() {
			stop = n.ClosureLine.Stop
		}
		p.hideInHTML(start, stop)
	case *ast.RawHTML:
		p.hideInHTML(span(n.Segments))
	case *ast.LinkReferenceDefinition:
		p.definitions = append(p.definitions, n)
	case *ast.Link:
		p.suspect(linkOrImage)
		p.linkedTo[string(n.Destination)] = true
	case *ast.Image:
		p.suspect(linkOrImage)
		p.linkedTo[string(n.Destination)] = true
	case *ast.AutoLink: // its address is its text
		if at := n.Pos(); at >= 0 && p.source[at] == '<' {
			p.prose[at] = 0
		}
	case *ast.FencedCodeBlock:
		if n.Info != nil {
			if info := string(n.Info.Value(p.source)); !language().MatchString(info) || slices.Contains(drawnLanguages, strings.ToLower(info)) {
				p.suspect("a code block that is drawn, or has more than a language on its first line")
			}
		}
		p.markCode(span(n.Lines()))
	case *ast.CodeBlock:
		p.markCode(span(n.Lines()))
	case *ast.Paragraph, *ast.TextBlock, *ast.Heading:
		p.markCodeSpans(n)
	}
}

func (p *page) markCode(start, stop int) { clear(p.prose[start:stop]) }

// markCodeSpans marks those of a block, unless a forge may read them otherwise.
func (p *page) markCodeSpans(block ast.Node) {
	if start, stop := span(block.Lines()); extension().Match(p.source[start:stop]) {
		return
	}
	_ = ast.Walk(block, func(node ast.Node, _ bool) (ast.WalkStatus, error) { // it returns no error
		if code, is := node.(*ast.Text); is && node.Parent().Kind() == ast.KindCodeSpan {
			p.markCode(code.Segment.Start, code.Segment.Stop)
		}
		return ast.WalkContinue, nil
	})
}

// hideInHTML hides the comments, and the like, in a piece of HTML. One that is not closed there hides the rest of the page.
func (p *page) hideInHTML(start, stop int) {
	for _, at := range hiddenHTML().FindAllSubmatchIndex(p.source[start:stop], -1) {
		from, to := start+at[0], start+at[1]
		if found := p.source[from:to]; !bytes.HasPrefix(found, []byte("<!--")) || oddComment().Match(found) {
			p.suspect("HTML")
		}
		if closerStart := max(at[2], at[4], at[6], at[8]); closerStart == at[1] {
			p.suspect("an HTML comment that is not closed")
			to = len(p.source)
		}
		p.hide(from, to)
	}
}

// hasExtraCells reports whether a row of a table has more cells than its header, which are not shown.
func hasExtraCells(markdown string) bool {
	columns := 0
	for row := range strings.Lines(markdown) {
		cells := strings.TrimSuffix(strings.TrimPrefix(strings.Trim(strings.ReplaceAll(row, `\|`, "x"), " \t\n"), "|"), "|")
		switch n := 1 + strings.Count(cells, "|"); {
		case strings.Trim(row, " \t\n") == "":
			columns = 0
		case columns > 0 && n > columns:
			return true
		case columns == 0 && delimiterRow().MatchString(row) && strings.ContainsAny(row, "|:"):
			columns = 1 + strings.Count(strings.Trim(row, " \t\n>|"), "|")
		}
	}
	return false
}

// withoutInvisible takes out the characters that have no shape, such as Unicode's tags, in which a whole text can be written.
func withoutInvisible(s string) string {
	return strings.Map(func(r rune) rune {
		if text.IsUnsafeControl(r) || unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point) {
			return -1
		}
		return r
	}, s)
}
