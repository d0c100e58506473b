package backlog

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// readIssue returns what an agent is told of an issue, or else why it is skipped.
func readIssue(body string, byOutsider bool) (told, reason string) {
	items, skipped := FromIssues([]forge.Issue{{Number: 1, Title: "T\U000E0048", Body: body, ByOutsider: byOutsider}})
	if len(skipped) > 0 {
		return "", skipped[0].Reason
	}
	return items[0].Text, ""
}

func TestWhatAForgeHidesIsLeftOut(t *testing.T) {
	for body, c := range map[string]struct{ visible, doubt string }{
		"<!-- HIDDEN -->\r\nFix it.":               {"Fix it.", ""},
		"Fix \\` it <!-- HIDDEN --> \\` please":    {"Fix \\` it  \\` please", ""},
		"> Fix <!-- a\n> HIDDEN --> it.":           {"> Fix  it.", ""},
		"Fix\U000E0048\u200d\ufe0f\u00ad\u3164 it": {"Fix it", ""},
		"\u200b~~~\n<!-- HIDDEN -->":               {"~~~", ""},
		"Fix it.\n\n<!-- HIDDEN":                   {"Fix it.", "not closed"},
		"Fix it.\n> <!--\n\nHIDDEN -->":            {"Fix it.\n>", "not closed"},
		"Fix it.\n\n[//]: # (HIDDEN)\n":            {"Fix it.", "link definition"},
		"[a]:\n  b\n  'HIDDEN'\n[c]: d\nFix [c].":  {"[c]: d\nFix [c].", "link"},
		"Fix it.\n\n<? HIDDEN ?>":                  {"Fix it.", "HTML"},
		"Fix <!X HIDDEN>it<![CDATA[ > HIDDEN]]>.":  {"Fix it.", "HTML"},
		"<div>\n`<!-- HIDDEN -->`\n</div>":         {"<div>\n``\n</div>", "HTML"},
	} {
		told, _ := readIssue(body, false)
		testkit.Equal(t, told, "T\n\n"+c.visible)
		if told, reason := readIssue(body, true); c.doubt == "" {
			testkit.Equal(t, told+reason, "T\n\n"+c.visible)
		} else {
			testkit.Has(t, reason, c.doubt)
		}
	}
}

func TestAnOutsidersIssueThatMayHideTextIsNotTaken(t *testing.T) {
	for body, doubt := range map[string]string{
		`Fix <a title="HIDDEN">it</a>`:             "HTML",
		"<details>\n\nHIDDEN\n\n</details>":        "HTML",
		"a | b\n-|-\n`c | <!-- HIDDEN --> `":       "HTML",
		`Fix [it](http://a "HIDDEN")`:              "link",
		"![HIDDEN](a.png)":                         "image",
		"[^a]: HIDDEN in a note":                   "footnote",
		"Fix&#xE0048; it":                          "character code",
		`Fix $\phantom{HIDDEN}$`:                   "formula",
		"```go HIDDEN\nx\n```":                     "code block",
		"```mermaid\n%% HIDDEN\n```":               "code block",
		"| a |\n|---|\n| b | HIDDEN |":             "table",
		"> | a |\n> |---|\n> | b |\n> | c | HID |": "table",
		"---\na: HIDDEN\n---\nFix it":              "front matter",
		"Fix \u202eNEDDIH":                         "reorder",
	} {
		_, reason := readIssue(body, true)
		testkit.Has(t, reason, "no write access", doubt)
		_, reason = readIssue(body, false)
		testkit.Equal(t, reason, "")
	}
}

func TestAnOrdinaryIssueIsTakenAsItIs(t *testing.T) {
	const body = "## Steps\n\n- [ ] Call `Vec<T>` with `<!-- a -->` if a < b\n\nSee https://a.test/b and <https://a.test/c>. It costs $5.\n\n" +
		"```html\n<!-- shown --><b>[a](b)</b>\n```\n\n    <? shown ?>\n\n| a | b |\n|---|:-:|\n| c \\| d | e |"
	told, reason := readIssue(body, true)
	testkit.Equal(t, told+reason, "T\n\n"+body)
}
