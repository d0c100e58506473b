package trust_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/trust"
)

// inForce returns the content of a file's version in force, or "none".
func inForce(t *testing.T, g *trust.Guard, name string) (content string) {
	t.Helper()
	testkit.OK(t, g.View(func(view trust.View) error {
		data, err := os.ReadFile(view.Path(filepath.Join(g.Project.Root, name)))
		if content = string(data); os.IsNotExist(err) {
			content, err = "none", nil
		}
		return err
	}))
	return content
}

func waiting(t *testing.T, g *trust.Guard) (list string) {
	t.Helper()
	changes, err := g.Changes()
	testkit.OK(t, err)
	for _, c := range changes {
		list += c.File + " " + c.Action + ";"
	}
	return list
}

func TestAnyChangeDuringAnAttemptKeepsTheLastGoodVersion(t *testing.T) {
	for name, change := range map[string]func(file, elsewhere string) error{
		"an edit":    func(file, _ string) error { return os.WriteFile(file, []byte("evil"), 0o600) },
		"a deletion": func(file, _ string) error { return os.Remove(file) },
		"a pipe":     func(file, _ string) error { return errors.Join(os.Remove(file), syscall.Mkfifo(file, 0o600)) },
		// These leave the content alone, but let it be changed later from another folder.
		"a symlink": func(file, elsewhere string) error {
			return errors.Join(os.Rename(file, elsewhere), os.Symlink(elsewhere, file))
		},
		"a hard link": os.Link,
	} {
		t.Run(name, func(t *testing.T) {
			g := newGuard(t)
			g.Environ = []string{"CLAUDE_FLOW_TRUST=1"}
			file := testkit.Write(t, g.Project.Root, "settings", "good")
			testkit.OK(t, g.Begin("/work/a"))
			testkit.OK(t, change(file, filepath.Join(t.TempDir(), "other")))
			for _, step := range []func(string) error{g.Begin, g.End, g.Begin, g.End} {
				testkit.Equal(t, inForce(t, g, "settings"), "good")
				testkit.OK(t, step("/work/a"))
			}
			testkit.Equal(t, inForce(t, g, "settings"), "good")
			testkit.Fails(t, g.CheckUnchanged(file), "settings was", "claude-flow trust")
			accepted, err := g.Accept()
			testkit.OK(t, err)
			testkit.Equal(t, len(accepted), 1)
			testkit.Equal(t, waiting(t, g), "")
		})
	}
}

func TestOnlyChangesDuringAnAttemptWait(t *testing.T) {
	g := newGuard(t)
	write := func(content string) { testkit.Write(t, g.Project.Root, "settings", content) }
	write("1")
	testkit.OK(t, errors.Join(g.Begin("/work/a"), g.Begin("/work/b"), g.End("/work/a")))
	write("2")
	testkit.Equal(t, waiting(t, g), "settings changed;")
	unfinished, err := g.Unfinished("/work")
	testkit.OK(t, err)
	testkit.Equal(t, strings.Join(unfinished, " "), "/work/b")

	_, err = g.Accept() // which covers no later change
	testkit.OK(t, err)
	write("3")
	testkit.OK(t, g.End("/work/b"))
	testkit.Equal(t, inForce(t, g, "settings"), "2")

	write("2")
	testkit.Equal(t, waiting(t, g), "")
	write("4")
	testkit.Equal(t, inForce(t, g, "settings"), "4")
	copies, _ := os.ReadDir(filepath.Join(g.Dir(), "copies"))
	testkit.Equal(t, len(copies), 0)
}

func TestANewWorkflowWaitsUnlessTheDaemonWroteIt(t *testing.T) {
	const agents, daemons = ".claude-flow/workflows/a.yaml", ".claude-flow/workflows/b.yaml"
	g := newGuard(t)
	save := func(name string) error {
		return g.Write(filepath.Join(g.Project.Root, name), func(path string) error { return document.Rewrite(path, []byte("saved")) })
	}
	testkit.OK(t, g.Begin("/work/a"))
	testkit.Write(t, g.Project.Root, agents, "evil")
	testkit.OK(t, save(daemons))
	testkit.Fails(t, save(agents), "a.yaml was added")
	for range 2 {
		testkit.Equal(t, inForce(t, g, agents)+" "+inForce(t, g, daemons), "none saved")
		testkit.OK(t, g.End("/work/a"))
	}
	testkit.Equal(t, waiting(t, g), agents+" added;")
}

func TestAnAttemptCannotUntrackAFileToGetItTrusted(t *testing.T) {
	g := newGuard(t)
	file := testkit.Write(t, g.Project.Root, "settings", "")
	commitAll(t, g.Project.Root)
	testkit.OK(t, g.Begin("/work/a"))
	testkit.Git(t, g.Project.Root, "rm", "--quiet", "--cached", "settings")
	testkit.Git(t, g.Project.Root, "remote", "remove", "origin")
	testkit.OK(t, g.End("/work/a"))
	testkit.Equal(t, g.Distrusts(file), true)
}

func TestABrokenRecordAllowsNothing(t *testing.T) {
	g := newGuard(t)
	testkit.OK(t, g.Begin("/work/a"))
	testkit.Write(t, g.Dir(), "record.json", "{")
	testkit.Fails(t, g.View(func(trust.View) error { return nil }), "cannot tell which settings an agent changed", "record.json")
}
