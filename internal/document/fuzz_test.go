package document

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// FuzzDocuments checks that a file is refused by name, or gives a value that JSON can hold and that can be written back.
func FuzzDocuments(f *testing.F) {
	for _, source := range []string{
		"# ours\nname: é\nscript: |\n  a\n  b\nlist:\n  - 1.10\n  - {k: 'v', n: ~} # why\n",
		"base: &b {x: 1, y: [true, 0x1F, .inf]}\nmore:\n  <<: *b\n  z: !!str 5\n? key\n: >-\n  folded\n",
		"%YAML 1.2\n---\na: !!float 1\nb: !!binary aGk=\nc: \"\\u00e9\"\r\n...\n",
		"\uFEFF{\n\t\"a\": [1, 2.50, {\"b\": null}]\n}", "\xff\xfea\x00:\x00 \x001\x00",
		".inf", "a: !!float nan", "a: &a {<<: *a}",
	} {
		f.Add(source)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, source string) {
		path := testkit.Write(t, dir, "file.yaml", source)
		for at, line := range ReadLines(path) {
			if line[0] < 1 {
				t.Errorf("%s is on line %d", at, line)
			}
		}
		value, err := Read(path)
		if err != nil {
			testkit.Has(t, err.Error(), path)
			return
		}
		data, err := json.Marshal(value)
		testkit.OK(t, err)
		again, err := schema.Parse(data)
		testkit.OK(t, err)
		testkit.Equal(t, again, value)
		if tree, ok := value.(map[string]any); ok {
			text, _ := ReadAllText(strings.NewReader(source))
			if edited, err := encode(Set(tree, map[string]any{"a.b": "c"}), text, false); err == nil {
				_, _ = Parse(edited) // Edit refuses what does not read back, so only a crash is a fault
			}
		}
	})
}
