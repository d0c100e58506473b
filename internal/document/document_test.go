package document_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func read(t *testing.T, content string) (string, error) {
	t.Helper()
	value, err := document.Read(testkit.Write(t, t.TempDir(), "file.yaml", content))
	data, _ := json.Marshal(value)
	return string(data), err
}

func TestFilesReadAlikeHoweverTheyWereSaved(t *testing.T) {
	const plain = "name: é\nscript: |\n  a\n  b\nn: 2\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	testkit.OK(t, err)
	for _, content := range []string{
		plain, "\uFEFF" + plain, utf16, strings.ReplaceAll(plain, "\n", "\r\n"), "# a title\n\n---\n" + plain,
		"\uFEFF{\n\t\"name\": \"é\",\n\t\"script\": \"a\\nb\\n\",\n\t\"n\": 2\n}\r\n",
	} {
		got, err := read(t, content)
		testkit.OK(t, err)
		testkit.Equal(t, got, `{"n":2,"name":"é","script":"a\nb\n"}`)
	}
}

func TestNumbersKeepTheirDigits(t *testing.T) {
	got, err := read(t, "version: 1.10\nmode: 0755\nlist: [007, 1.5, 3]\n")
	testkit.OK(t, err)
	testkit.Equal(t, got, `{"list":["007",1.5,3],"mode":"0755","version":"1.10"}`)
}

func TestAmbiguousFilesAreRefused(t *testing.T) {
	bomb := "a0: &a0 [x,x,x,x,x,x,x,x,x,x]\n"
	for i := 1; i < 9; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 10))
	}
	for content, want := range map[string]string{
		"a: 1\nif: !dry\n": "line 2 has text that begins with !", "- ! grep x": "in quotes",
		"a: 1\nb:\u00a02\n": "file.yaml:2 has what copying", "```yaml\na: 1\n```": "fence",
		"a: 1\n---\nb: 2\n": "more than one document", "a: 1\na: 2\n": "a is given twice, on lines 1 and 2", "a: [1\n": "not valid", bomb: "alias",
	} {
		_, err := read(t, content)
		testkit.Fails(t, err, want)
	}
}

func TestSmallFilesThatWouldTakeAllMemoryAreRefused(t *testing.T) {
	merges, redefined, lists := "a0: &a0 {x: 1}\n", "", "a0: &a0 [x]\n"
	for i := 1; i < 40; i++ {
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i, i-1)
		redefined += fmt.Sprintf("b%d: &a%d {x: 1}\nc%[1]d: &a%[1]d {<<: [*a%[2]d, *a%[2]d]}\n", i, i+1)
		lists += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	long := "a: &a " + strings.Repeat("x", 100_000) + "\nb: [" + strings.Repeat("*a, ", 1000) + "]"
	for _, content := range []string{merges, redefined + "z: {<<: *a1}", lists + "z: !!str *a39", long, "a: &a [*a]"} {
		_, err := read(t, content)
		testkit.Fails(t, err, "aliases expand")
	}
	for _, content := range []string{strings.Repeat("[", 50_000), strings.Repeat("- ", 50_000), strings.Repeat("[", 65) + strings.Repeat("]", 65)} {
		_, err := read(t, content)
		testkit.Fails(t, err, "deeper than the limit of 64")
	}
	got, err := read(t, "a: &a {x: 1}\nb: &b {<<: *a, y: 2}\nc: [*b, &a 3, *a]")
	testkit.OK(t, err)
	testkit.Equal(t, got, `{"a":{"x":1},"b":{"x":1,"y":2},"c":[{"x":1,"y":2},3,3]}`)
}

func TestEditKeepsTheRestOfTheFile(t *testing.T) {
	path := testkit.Write(t, t.TempDir(), "settings.yaml", "# ours\nzeta: ${KEEP}\nmcp:\n  max_sessions: 5 # few\n  host: here\n")
	testkit.OK(t, os.Chmod(path, 0o600))
	testkit.OK(t, document.Edit(path, map[string]any{"mcp.maxSessions": json.Number("9"), "logging.level": "debug"}))
	data, err := os.ReadFile(path)
	testkit.OK(t, err)
	testkit.Equal(t, string(data), "# ours\nzeta: ${KEEP}\nmcp:\n  max_sessions: 9 # few\n  host: here\nlogging:\n  level: debug\n")
	info, err := os.Stat(path)
	testkit.OK(t, err)
	testkit.Equal(t, info.Mode().Perm(), 0o600)
}

func TestAKeyGivenTwiceIsNamedWithBothLines(t *testing.T) {
	for content, want := range map[string]string{
		"{\"a\": {\"b\": 1},\n\"c\": 2,\n\"a\": {}}":     "a is given twice, on lines 1 and 3",
		"{\"a\": [1e999, {\"b\": 1,\n\"\\u0062\": 1}]}":  "a[1].b is given twice, on lines 1 and 2",
		"/* one\ntwo */ {\"a\": 1, // three\n\"a\": 2,}": "a is given twice, on lines 2 and 3",
		"a:\r\n  - b: 1\r\n    c: 2\r\n    'b': 3\r\n":   "a[0].b is given twice, on lines 2 and 4",
		"a: &x {b: 1, b: 2}":                             "a.b is given twice, on line 1",
		"1: a\n\"1\": b":                                 "1 is given twice, on lines 1 and 2",
	} {
		_, err := read(t, content)
		testkit.Fails(t, err, "file.yaml", want)
	}
	for content, want := range map[string]string{
		`{"a": {"b": 1}, "a.b": 2, "A": {"b": ":"}}`: `{"A":{"b":":"},"a":{"b":1},"a.b":2}`,
		"a: &a {x: 1}\nb: {<<: *a, x: 2}":            `{"a":{"x":1},"b":{"x":2}}`,
	} {
		got, err := read(t, content)
		testkit.OK(t, err)
		testkit.Equal(t, got, want)
	}
}

func TestTextThatIsNotUTF8IsNamedWithItsLine(t *testing.T) {
	for content, want := range map[string]string{
		"a: é\nb: caf\xe9\n": "line 2", "{\n\n\"a\": \"\x93x\x94\"}": "line 3", "\uFEFFa: 1\r\n# \x80\r\n": "line 2", "a\x00:\x00 \x001\x00": "line 1",
	} {
		_, err := read(t, content)
		testkit.Fails(t, err, "file.yaml: "+want+" is not UTF-8")
	}
}
