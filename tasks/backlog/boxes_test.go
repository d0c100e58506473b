package backlog

import (
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func boxOf(t *testing.T, source string, index int) Box {
	t.Helper()
	items, _, err := Parse("", source)
	testkit.OK(t, err)
	return Box{Item: items[index].Ref, Ticked: true}
}

func TestATickChangesOnlyItsBox(t *testing.T) {
	box := boxOf(t, "- [ ] é [ ] one", 0)
	for before, after := range map[string]string{
		"\ufeff# A\r\n\r\n*  [ ] É [ ] **one**  \r\n* [ ] two":     "\ufeff# A\r\n\r\n*  [x] É [ ] **one**  \r\n* [ ] two",
		"~~~\r- [ ] é [ ] one\r~~~\r1. [] é [ ] one\r":             "~~~\r- [ ] é [ ] one\r~~~\r1. [x] é [ ] one\r",
		"---\na: b\n---\n<!--\n-->\n- [ ] \xff\n- [ ] é [ ] one\n": "---\na: b\n---\n<!--\n-->\n- [ ] \xff\n- [x] é [ ] one\n",
		"- [X] é [ ] one\n": "- [X] é [ ] one\n",
		"- [ ] another\n":   "- [ ] another\n",
	} {
		testkit.Equal(t, string(box.Apply([]byte(before))), after)
	}
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		encode := func(s string) []byte {
			encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().Bytes([]byte(s))
			testkit.OK(t, err)
			return encoded
		}
		testkit.Equal(t, box.Apply(encode("- [ ] é [ ] one\r\n")), encode("- [x] é [ ] one\r\n"))
	}
}

func TestATickTellsApartItemsWithOneTitle(t *testing.T) {
	box := boxOf(t, "# A\n- [ ] tests\n# B\n- [ ] tests\n", 1)
	for before, after := range map[string]string{
		"# B\n- [ ] tests\n# A\n- [ ] tests\n": "# B\n- [x] tests\n# A\n- [ ] tests\n",
		"# C\n- [ ] tests\n# D\n- [ ] tests\n": "# C\n- [ ] tests\n# D\n- [x] tests\n",
		"# B\n- [ ] tests\n":                   "# B\n- [x] tests\n",
		"# A\n- [ ] tests\n":                   "# A\n- [ ] tests\n",
	} {
		testkit.Equal(t, string(box.Apply([]byte(before))), after)
	}
}

func TestATickSkipsAnotherItemThatHasTakenItsTitle(t *testing.T) {
	const now = "# Export\n- [ ] Add CSV tests\n  for CSV\n# Login\n- [ ] Add tests\n  for passwords\n"
	testkit.Equal(t, string(boxOf(t, "# Export\n- [ ] Add tests\n  for CSV\n", 0).Apply([]byte(now))), now)
}

func FuzzAChecklistIsReadAndTickedWithoutHarm(f *testing.F) {
	f.Add("---\na: b\n---\n# H\r- [ ] a (after: `b`, c) <!-- x\n-->\n\t1. [] b\n> - [x] c\n```\n- [ ] d")
	f.Fuzz(func(t *testing.T, source string) {
		visibleText(source)
		items, _, _ := Parse("", source)
		for _, item := range items {
			if ticked := (Box{Item: item.Ref, Ticked: true}).Apply([]byte(source)); len(ticked) > len(source)+1 {
				t.Errorf("ticking line %d gives %q", item.Line, ticked)
			}
		}
	})
}
