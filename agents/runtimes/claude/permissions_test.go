package claude_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// TestProtectedFilesAreEditedOnlyInTheWorkingDirectory runs without a sandbox, which would refuse the outside edits itself.
func TestProtectedFilesAreEditedOnlyInTheWorkingDirectory(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	write := func(path string) testkit.Reply { return call("Write", `{"file_path":%s,"content":"a\n"}`, path) }
	r := runtimetest.New(t, (*testkit.Model).ClaudeWithKey, testkit.InOrder(
		write(".npmrc"), write(".husky/pre-commit"), write(".vscode/settings.json"), write(".claude/settings.json"), write(".mcp.json"),
		call("Edit", `{"file_path":".npmrc","old_string":"a","new_string":"b"}`), testkit.Reply{Shell: "echo c >> .npmrc"},
		// These are refused.
		write(filepath.Join(outside, "file")), write(filepath.Join(outside, ".npmrc")), write("link/.npmrc"),
		write(".vscode/reserved.json"), testkit.Reply{Shell: "echo d >> .npmrc; touch reserved"},
		runtimetest.Done,
	))
	r.Sandbox.Mode = "off"
	testkit.OK(t, os.Symlink(outside, filepath.Join(r.Job.Dir, "link")))
	testkit.Write(t, r.Settings.Env["HOME"], ".claude/settings.json", `{"permissions":{"ask":["Edit(.vscode/reserved.json)","Bash(touch reserved)"]}}`)
	a := r.MustRun()
	testkit.Equal(t, r.Shell("cat .npmrc .husky/pre-commit .vscode/* .claude/settings.json .mcp.json; ls . link/ | grep -v :"), "b\nc\na\na\na\na\nlink\n\n")
	testkit.Equal(t, r.Shell("ls -A link/"), "")
	testkit.Equal(t, strings.Count(a.Log, "\n! Refused"), 5)
	testkit.Has(t, a.Log, "allow Write on "+filepath.Join(outside, "file"), "run that command by itself")
}

// TestProtectedFilesAsAnOrdinaryUser runs that test again as the user nobody, if this is root.
func TestProtectedFilesAsAnOrdinaryUser(t *testing.T) {
	if os.Geteuid() != 0 {
		return // it has run as one already
	}
	t.Parallel()
	testkit.NeedLinux(t)
	testkit.Tool(t, "node_modules/.bin/claude")
	dir, err := os.MkdirTemp("", "flow-nobody") //nolint:usetesting // the test's own folder is closed to other users
	testkit.OK(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	testkit.OK(t, os.Chmod(dir, 0o755))
	self, err := os.ReadFile("/proc/self/exe")
	testkit.OK(t, err)
	const name = "TestProtectedFilesAreEditedOnlyInTheWorkingDirectory"
	test := exec.CommandContext(t.Context(), testkit.Write(t, dir, "claude.test", string(self)), "-test.v", "-test.run=^"+name+"$")
	test.Dir, test.Env = dir, []string{"PATH=/usr/bin:/bin"}
	test.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	out, err := test.CombinedOutput()
	if err != nil || !strings.Contains(string(out), "--- PASS: "+name) {
		t.Fatalf("%v\n%s", err, out)
	}
}
