package importer_test

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/importer"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

// accepted returns the rows of a file as JSON Lines, or else why it is refused.
func accepted(t *testing.T, r io.Reader) (rows string, err error) {
	t.Helper()
	file, err := importer.Read(t.Context(), r, "")
	if err != nil {
		return "", err
	}
	defer file.Close()
	testkit.OK(t, file.Batches(func(lines []byte, n int) error {
		testkit.Equal(t, bytes.Count(lines, []byte("\n")), n)
		rows += string(lines)
		return nil
	}))
	return rows, nil
}

// FuzzImports checks that a file is refused as invalid or gives entries that can be stored, the same however it arrives.
func FuzzImports(f *testing.F) {
	for _, data := range []string{
		`[{"id":"m1","key":"k","content":"é\nb","tags":["x",1],"context":{"a":1.50},"version":2,"timestamp":"2026-01-31T09:00:00Z","extra":[]}]`,
		"{\"notes\":[{\"value\":{\"a\":1},\"expires_at\":1769850000000}],\"meta\":{}}\n{\"content\":\"c\",\"type\":\"error\"}",
		"title\r\nkey;Content;tags;timestamp\r\nk;\"a\r\n\"\"b\"\"\";x, y;31 Jan 2026 3:04 PM\r\n",
		"| content | context |\n|---|---|\n| '=1 | {} |\n", "content\tn\ra\t1\r", "\xff\xfev\x00a\x00l\x00u\x00e\x00\n\x00x\x00",
	} {
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data string) {
		rows, err := accepted(t, strings.NewReader(data))
		slowly, slowErr := accepted(t, iotest.OneByteReader(strings.NewReader(data)))
		testkit.Equal(t, slowly, rows)
		testkit.Equal(t, slowErr == nil, err == nil)
		if err != nil {
			testkit.Equal(t, fault.From(err).Kind, fault.Invalid)
		}
		for line := range strings.Lines(rows) {
			var e memory.Entry
			testkit.OK(t, json.Unmarshal([]byte(line), &e))
			testkit.OK(t, memorydb.Normalize(&e))
			again, err := accepted(t, strings.NewReader(line)) // as an export of it would be read
			testkit.OK(t, err)
			testkit.Equal(t, again, line)
		}
	})
}
