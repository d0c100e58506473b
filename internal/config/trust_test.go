package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/trust"
)

// untrustedClone returns the sources of a repository with a remote, whose tracked files the test sets with track.
func untrustedClone(t *testing.T) Sources {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	p, err := project.Find(t.Context(), t.TempDir(), "")
	testkit.OK(t, err)
	testkit.Git(t, p.Root, "init", "--quiet")
	testkit.Git(t, p.Root, "remote", "add", "origin", t.TempDir())
	return Sources{Root: p.Root, Trust: &trust.Guard{Project: p}}
}

// track writes the settings file and .env, and has git track only the one that is named.
func track(t *testing.T, s Sources, name, file, dotenv string) {
	testkit.Write(t, s.Root, project.SettingsFile, file)
	testkit.Write(t, s.Root, ".env", dotenv)
	testkit.OK(t, os.RemoveAll(filepath.Join(s.Root, ".git", "index")))
	testkit.Git(t, s.Root, append([]string{"add", "--force"}, strings.Fields(name)...)...)
}

func TestTrackedSettingsAreHeldUnlessHarmless(t *testing.T) {
	const file, both = project.SettingsFile, project.SettingsFile + " .env"
	s := untrustedClone(t)
	for _, c := range []struct{ tracked, file, dotenv, held string }{
		{file, `{"mcp":{"port":1},"sandbox":{"mode":"on"},"orchestrator":{"verify":[],"dailyBudget":5},"terminal":{"allowedCommands":["ls"]}}`, "", ""},
		{file, `{"Orchestrator":{"on_event":{"types":"*","command":"x"},"VERIFY":"x"}}`, "", file + ": orchestrator.onEvent orchestrator.verify"},
		{file, `{"mcp":{"host":"0.0.0.0","corsOrigins":["https://a.test"]},"sandbox":{"mode":"off"}}`, "", file + ": mcp.corsOrigins mcp.host sandbox.mode"},
		{file, `{"store":{"url":"postgres://a.test/${SECRET}"}}`, "SECRET=1", file + ": store.url"},
		{file, `{"orchestrator":{"verify":["x"]}}`, "CLAUDE_FLOW_ORCHESTRATOR_VERIFY=mine", ""},
		{".env", `{"orchestrator":{"verify":["mine"]}}`, "MCP_PORT=1\nAPP=1", ""},
		{".env", `{}`, "CLAUDE_FLOW_TRUST=1\nCLAUDE_FLOW_SANDBOX_WRITE=/\nMCP_LISTENING_ADDRESS=::", ".env: mcp.host sandbox.write"},
		{".env", `{"orchestrator":{"worktreeSetup":["${SETUP}"]},"mcp":{"port":"${PORT}"}}`, "SETUP=x\nPORT=1", ".env: orchestrator.worktreeSetup"},
		{".env", `{"terminal":{"allowedCommands":["ls"]}}`, "CLAUDE_FLOW_TERMINAL_ALLOWED_COMMANDS=sh", ".env: terminal.allowedCommands"},
		{both, `{"orchestrator":{"passEnv":["*"]}}`, "APP=1", file + ": orchestrator.passEnv"},
		{both, `{"orchestrator":{"passEnv":["*"]}}`, "CLAUDE_FLOW_ORCHESTRATOR_PASS_ENV=*", both + ": orchestrator.passEnv"},
	} {
		track(t, s, c.tracked, c.file, c.dotenv)
		got, err := Load(s)
		testkit.OK(t, err)
		var held string
		if got.Held != nil {
			held = strings.Join(got.Held.Files, " ") + ": " + strings.Join(got.Held.Keys, " ")
			full, err := Load(Sources{Root: s.Root})
			testkit.OK(t, err)
			testkit.Equal(t, strings.Join(ChangedKeys(got, full), " "), strings.Join(got.Held.Keys, " "))
		}
		if held != c.held {
			t.Errorf("%s with %q holds %q, not %q", c.file, c.dotenv, held, c.held)
		}
	}
}

func TestATrackedDotenvGivesNoVariableAndLiftsNoRule(t *testing.T) {
	s := untrustedClone(t)
	s.Environ = []string{"DB_NAME=mine"}
	track(t, s, ".env", `{}`, "DB_URL=a.test\nDB_NAME=theirs")
	c, err := Load(s)
	testkit.OK(t, err)
	testkit.Equal(t, c.Getenv("DB_URL")+c.Getenv("DB_NAME"), "mine")
	testkit.Fails(t, c.CheckVariables("DB_NAME", "DB_URL"), "its variable DB_URL", "claude-flow trust")

	track(t, s, ".env", `{"terminal":{"allowedCommands":["${PROGRAM}"]}}`, "PROGRAM=sh")
	_, err = Load(s)
	testkit.Fails(t, err, ".env came with", "claude-flow trust")
}

func TestHarmlessSettingsStartNoGit(t *testing.T) {
	s, bin := untrustedClone(t), t.TempDir()
	track(t, s, project.SettingsFile+" .env", `{"mcp":{"port":1}}`, "APP=1")
	testkit.OK(t, os.Chmod(testkit.Write(t, bin, "git", "#!/bin/sh\n: > "+bin+"/ran\n"), 0o700))
	t.Setenv("PATH", bin)
	_, err := Load(s)
	testkit.OK(t, err)
	_, err = os.Stat(filepath.Join(bin, "ran"))
	testkit.Fails(t, err, "no such file")
}

func TestEachHarmlessKeyIsASetting(t *testing.T) {
	for _, key := range slices.Concat(harmlessKeys, limitingKeys) {
		if schemaAt(key) == nil {
			t.Errorf("%s is not a setting", key)
		}
	}
}
