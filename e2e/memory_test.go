package e2e_test

import (
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestALargeMemoryMovesThroughFiles(t *testing.T) {
	t.Parallel()
	p := newProject(t, "TERM=xterm")
	var rows strings.Builder
	for i := range 2500 {
		fmt.Fprintf(&rows, `{"key":"k%d","content":"=note %d\nof many"}`+"\n", i, i)
	}
	testkit.Write(t, p.dir, "bad.jsonl", rows.String()+"{}\n{\"key\":1}")
	testkit.Has(t, p.run(p.command(binary, "memory", "import", "bad.jsonl")).stderr, "line 2502", "nothing was imported")

	testkit.Write(t, p.dir, "in.jsonl", rows.String())
	command := p.command(binary, "memory", "import", "in.jsonl")
	terminal, err := pty.Start(command)
	testkit.OK(t, err)
	defer terminal.Close()
	screen, _ := io.ReadAll(terminal) // which ends in an error on Linux
	testkit.OK(t, command.Wait())
	testkit.Has(t, string(screen), "Checking", "Importing [##############################] 100%", "2500 imported, 0 updated, 0 skipped")
	testkit.Has(t, p.must(binary, "memory", "query", "note 2499"), "k2499\t=note 2499 of many")

	whole := p.must(binary, "memory", "export")
	testkit.Equal(t, len(testkit.Parse(whole).List()), 2500)
	p.must(binary, "memory", "export", "out.csv")
	testkit.Equal(t, strings.Count(p.read("out.csv"), "id,namespace"), 1)
	other := newProject(t)
	other.must(binary, "memory", "import", filepath.Join(p.dir, "out.csv"))
	testkit.Equal(t, other.must(binary, "memory", "export") == whole, true)
	testkit.Has(t, other.must(binary, "memory", "import", filepath.Join(p.dir, "out.csv")), "2500 skipped")
	testkit.Has(t, p.must(binary, "memory", "export", "--format", "markdown"), "key: k7\n", "```\n=note 7\nof many\n```")
}
