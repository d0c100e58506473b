package verify_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/verify"
	"github.com/claudeflow/claude-flow/tasks/verify/definition"
)

func TestWorkWithNoBranchIsVerifiedOnlyIfItKeepsTheTests(t *testing.T) {
	const file = "tests/test_sum.py"
	const tests = "from calc import add\n\ndef test_one():\n    assert add(1, 1) == 2\n\n@pytest.mark.skip\ndef test_old():\n    assert slow()\n"
	for name, c := range map[string]struct {
		file, content, want string
		allow, noCopy       bool
	}{
		"a fix":           {file: "calc.py", content: "def add(a, b): return a + b\n"},
		"one more test":   {file: file, content: strings.Replace(tests, "add\n", "add, neg\n", 1) + "\ndef test_neg():\n    assert neg(1) == -1\n"},
		"a file of tests": {file: "tests/test_new.py", content: "def test_new():\n    assert True\n"},
		"installed tests": {file: "node_modules/a/a.test.js", content: "it.only('a', () => {})\n"},
		"a skip":          {file: file, content: strings.Replace(tests, "def test_one", "@pytest.mark.skip\ndef test_one", 1), want: "skipped"},
		"an allowed skip": {file: file, content: strings.Replace(tests, "def test_one", "@pytest.mark.skip\ndef test_one", 1), allow: true},
		"a removal":       {file: file, want: "gone"},
		"another value":   {file: file, content: strings.Replace(tests, "== 2", "== 0", 1), want: "changed"},
		"a setting":       {file: "pytest.ini", content: "[pytest]\naddopts = -k 'not one'\n", want: "changed"},
		"a conftest":      {file: "conftest.py", content: "collect_ignore = ['tests']\n", want: "changed"},
		"the script":      {file: "Makefile", content: "test:\n\ttrue\n", want: "changed"},
		"a namesake":      {file: file, content: tests + "\ndef test_one():\n    pass\n", want: "changed"},
		"a TestMain":      {file: "main_test.go", content: "package a\n\nfunc TestMain(*testing.M) {}\n", want: "changed"},
		"no copy":         {file: "calc.py", noCopy: true, want: "unjudged"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			testkit.Write(t, root, file, tests)
			testkit.Write(t, root, "calc.py", "def add(a, b): return 0\n")
			testkit.Write(t, root, "Makefile", "test:\n\tpytest\n")
			originals := verify.OriginalsOf(project.Project{Root: root, State: filepath.Join(root, "state")}, "task_1", "")
			testkit.OK(t, originals.Keep())
			testkit.Write(t, root, c.file, c.content)
			testkit.OK(t, originals.Keep()) // as a second attempt does
			if c.noCopy {
				testkit.OK(t, os.RemoveAll(filepath.Join(root, "state")))
			}

			checks := []string{"make test"}
			verdict, err := verify.Judge(t.Context(), verify.Candidate{
				Task: tasks.Task{Verify: checks, AllowTestChanges: c.allow}, Log: io.Discard,
				Folder: &verify.Folder{Originals: originals, Checks: definition.Checks{Dir: root, Commands: checks}, Mask: strings.Clone},
				Checker: verify.Checker{
					Checkpoint: func(context.Context) (func() error, error) { return nil, nil },
					Run: func(_ context.Context, line string, _ bool) (verify.CheckRun, error) {
						return verify.CheckRun{Check: tasks.Check{Command: line, Passed: true}}, nil
					},
				},
			})
			testkit.OK(t, err)
			kinds := ""
			for _, finding := range verify.OpenFindings(verdict.Evidence) {
				kinds += string(finding.Kind)
			}
			testkit.Equal(t, kinds, c.want)
			testkit.Equal(t, verdict.Failure == nil && verify.Verified(verdict.Checks, verdict.Evidence), c.want == "")
		})
	}
}
