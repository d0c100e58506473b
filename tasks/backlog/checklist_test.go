package backlog

import (
	"fmt"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// plan gives each unticked item as "title<those that it waits for".
func plan(t *testing.T, source string) string {
	t.Helper()
	items, _, err := Parse("TODO.md", source)
	testkit.OK(t, err)
	var said []string
	for _, item := range items {
		if !item.Ticked {
			s := item.Title
			for _, other := range item.After {
				s += "<" + other.Title
			}
			said = append(said, s)
		}
	}
	return strings.Join(said, " | ")
}

func TestAChecklistReadsTheSameHoweverItIsTyped(t *testing.T) {
	for name, source := range map[string]string{
		"plain":        "- [ ] a\n  - [ ] b\n- [x] c\n- [ ] d (after: a, c)\n",
		"windows":      "\ufeff* [ ] a\r\n\t* [ ] b\r\n* [X] c\r\n* [ ] d\r\n\tAfter: a and c\r\n",
		"old Mac":      "+ [] a\r    + [] b\r+ [ x] c\r+ [] d after: a; c",
		"numbered":     " 9. [ ] a\n    1) [ ] b\n10. [x] c\n11. [ ] d — **after:** \"a\"\n",
		"two under 1.": "1. [ ] a\n  - [ ] b\n2. [x] c\n3. [ ] d\n  - after: a\n",
		"deep":         "- [ ] a\n        - [ ] b\n\n- [x] c\n\n- [ ] d\n\n  after: A.\n",
		"quoted":       "> - [ ] a\n>   - [ ] b\n> - [ ] d [after: a]\n",
		"pasted":       "-\u00a0[\u00a0]\u00a0**a**\n\u00a0\u00a0- [ ] `b`\n- [ ] [d](http://x) *(after: a)*\n",
		"front matter": "---\ntitle: x\nlist:\n- [ ] no\n---\n- [ ] a\n  - plain\n    - [x] c\n      - [ ] b\n- [ ]\n  d\n  after: a\n",
		"code":         "~~~\n- [ ] no\n~~~\n- [ ] a\n  ```\n  - [ ] no\n  after: no\n  ```\n  - [ ] b\n- [ ] d after: a\n- [x](link)\n\ntext\n\n    - [ ] no\n",
		"comments":     "<!--\n- [ ] no\n-->\n- [ ] a <!-- after: no\n- [ ] no\n-->\n  - [ ] b\n<!-- x -->\n- [ ] d after: a\n",
	} {
		t.Run(name, func(t *testing.T) { testkit.Equal(t, plan(t, source), "b | a<b | d<a") })
	}
}

func TestAfterNamesATitleOrAPartOfOne(t *testing.T) {
	testkit.Equal(t, plan(t, "- [ ] Ship (after: read, write and close, api) now\n- [ ] Read, write and close\n- [ ] API\n- [ ] API docs\n- [ ] Style `a after: b` and p::after: c\n"),
		"Read, write and close | API | Ship now<Read, write and close<API | API docs | Style a after: b and p::after: c")
}

func TestAMistakeIsNamedWithItsLine(t *testing.T) {
	for source, want := range map[string]string{
		"- [ ] a\n- [ ] b\n  after: z\n":             `TODO.md:3: "after: z" names no other item`,
		"- [ ] a1\n- [x] a2\n- [ ] b after: a\n":     `TODO.md:3: "after: a" could be "a1" (line 1) or "a2" (line 2)`,
		"- [ ] a\n  - [ ] b after: a\n":              `TODO.md:1: these wait for each other, so none could start: "a" (line 1) waits for "b" (line 2) waits for "a"`,
		"- [ ] a\n  after:\n  - b\n- [ ] b\n":        `TODO.md:2: "after:" needs the title`,
		"- [ ] a\n-[ ] b\n":                          `TODO.md:2: "-[ ] b" is not quite an item`,
		"- [ ] a\n- [ ] caf\xe9\n":                   "line 2 is not UTF-8",
		"    - [ ] a\n":                              "TODO.md:1: it is indented so far",
		"<details>\n- [ ] a\n</details>\n":           "TODO.md:2: Markdown takes it for part of the HTML",
		"# Nothing\n\n- a bullet\n- [-] abandoned\n": "TODO.md:4: its box is neither",
	} {
		_, _, err := Parse("TODO.md", source)
		testkit.Fails(t, err, want)
	}
}

func TestADescriptionHasTheDetailAndTheContext(t *testing.T) {
	items, _, err := Parse("", "# Old\n# API\nText.\n\nv2\n--\n- [ ] Parent\n  - [ ] Add `x`\n    First.\n    - a\n      - b\n\n    ```\n    code\n    ```\n\n  The parent's.\n\nNobody's.\n")
	testkit.OK(t, err)
	testkit.Equal(t, items[0].Description(), "Add `x`\nFirst.\n- a\n  - b\n\n```\ncode\n```\n\nFor context, it is listed under:\n```\nAPI\nv2\nParent\n```")
	testkit.Equal(t, items[1].Text, "Parent\nThe parent's.")
}

func TestItemsAreRecognisedAfterEdits(t *testing.T) {
	before, _, err := Parse("", "# A\n- [ ] tests\n- [ ] it's one\n# B\n- [ ] tests\n")
	testkit.OK(t, err)
	earlier := []Imported{{Ref: before[0].Ref, Done: true, Ended: true}, {Ref: before[1].Ref}, {Ref: before[2].Ref}}
	for source, want := range map[string]string{
		"# B\n- [ ] tests\n# A\n- [ ] It’s **one** (after: new)\n  detail\n- [x] tests\n- [ ] new\n": "2 new 1 0",
		"# C\n- [ ] tests\n# D\n- [x] tests\n":                                                       "2 0",
		"# C\n- [ ] tests\n# A\n- [ ] tests\n# B\n- [ ] tests\n":                                     "new 0 2",
	} {
		items, _, err := Parse("", source)
		testkit.OK(t, err)
		var got []string
		for matched, i := Match(items, earlier), 0; i < len(items); i++ {
			if index, found := matched[items[i]]; found {
				got = append(got, fmt.Sprint(index))
			} else {
				got = append(got, "new")
			}
		}
		testkit.Equal(t, strings.Join(got, " "), want)
	}
}

func TestAnOldTitleAloneDoesNotMakeAnItemOld(t *testing.T) {
	const csv, login = "- [ ] Add tests\n  for CSV\n", "- [ ] Add tests\n  for logins\n"
	for _, c := range []struct {
		before, now         string
		ifUnderWay, ifEnded bool
	}{
		{"- [ ] Add tests\n", "- [ ] Add tests\n", true, true},
		{"# A\n" + csv, "# B\n" + csv, true, true},
		{"# A\n" + csv, "# A\n" + login, true, true},
		{"# A\n- [ ] Add tests\n", "# B\n- [ ] Add tests\n", true, false},
		{csv, login, true, false},
		{"# A\n" + csv, "# B\n" + login, false, false},
	} {
		items, _, err := Parse("", c.now)
		testkit.OK(t, err)
		for ended, want := range map[bool]bool{false: c.ifUnderWay, true: c.ifEnded} {
			if got := len(Match(items, []Imported{{Ref: boxOf(t, c.before, 0).Item, Ended: ended}})) == 1; got != want {
				t.Errorf("%q is taken for %q: %v (ended: %v)", c.now, c.before, got, ended)
			}
		}
	}
}
