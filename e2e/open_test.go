package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

const commitAll = "git add .; git -c user.name=a -c user.email=a@example.com commit -qm"

// Gemini CLI looks for a conversation only among those of its working directory, which is another for a person.
func TestTasksOpenResumesGeminisConversation(t *testing.T) {
	t.Parallel()
	model := testkit.NewModel(t).On("Trim the wick.", testkit.InOrder(testkit.Reply{Shell: "touch wick; " + commitAll + " trim"}, testkit.Reply{Text: "Trimmed."}))
	model.On("Wind the clock.", testkit.InOrder(testkit.Reply{Text: "Wound."}))
	gemini := model.Gemini()
	gemini.Env["GEMINI_CLI_TRUST_WORKSPACE"] = "true" // with no terminal, it refuses to run in a folder that it does not trust
	p := projectWithAgents(t, `{}`, gemini)
	id := p.create("Trim the wick.", `,"runtime":"gemini"`)
	testkit.Equal(t, p.wait(id).Text("changes.files.0"), "wick")

	open := p.command(binary, "tasks", "open", id)
	open.Stdin = strings.NewReader("Wind the clock.") // which it takes as a prompt, having no terminal
	if opened := p.run(open); opened.status != 0 || !strings.Contains(opened.stdout, "Wound.") {
		t.Fatalf("%+v", opened)
	}
	testkit.Has(t, model.Await("Wind the clock.", 1).Prompt, "Trim the wick.")
}

// fakeClaude returns a program that plays Claude Code: it has one conversation, and runs a script when a person resumes that.
func fakeClaude(resumed string) string {
	return `#!/bin/sh
if [ "$1" = -p ]; then
	touch work; mkdir -p "$CLAUDE_CONFIG_DIR/projects/p"; echo said earlier > "$CLAUDE_CONFIG_DIR/projects/p/s.jsonl"
	echo '{"type":"system","subtype":"init","session_id":"s","mcp_servers":[{"name":"flow","status":"connected"}]}'; echo '{"type":"result","usage":{"input_tokens":1}}'
	exit
fi
` + resumed
}

func TestSettingsThatAnOpenedAgentChangesNeedAYes(t *testing.T) {
	t.Parallel()
	p := newProject(t)
	testkit.Write(t, p.dir, "cli", fakeClaude(`echo '{"sandbox":{"mode":"off"}}' > claude-flow.config.json`))
	testkit.Write(t, p.dir, "claude-flow.config.json", `{"runtimes":{"claude":{"command":"./cli"}}}`)
	p.must(binary, "tasks", "open", p.wait(p.create("d", "")).Text("id"))
	testkit.Has(t, p.flow(1, "config", "reload"), "claude-flow.config.json", "claude-flow trust")
}

func TestTasksOpenGivesTheAgentTheTerminalAndNothingElse(t *testing.T) {
	t.Parallel()
	p := newProject(t, "DEPLOY_TOKEN=of-the-person", "ANTHROPIC_API_KEY=of-the-vendor")
	key, outside := testkit.Write(t, p.home(), "key", "hidden-key"), filepath.Join(t.TempDir(), "outside")
	escape := "cat " + key + "; echo $DEPLOY_TOKEN; touch " + outside + "; "
	testkit.Write(t, p.dir, "cli", fakeClaude(escape+
		`cat "$CLAUDE_CONFIG_DIR/projects/p/s.jsonl"; stty size < /dev/tty; echo "$1 $ANTHROPIC_API_KEY"; read -r name; touch "$name"`))
	testkit.Write(t, p.dir, "claude-flow.config.json", string(testkit.JSON(
		`{"runtimes":{"claude":{"command":"./cli"}},"orchestrator":{"worktreeSetup":[%s]}}`, "set +e; "+escape+"echo set up $((1+1))")))
	p.must("sh", "-ec", "git init -q; "+commitAll+" first")
	id := p.create("d", "")
	testkit.Equal(t, p.wait(id).Text("status"), "completed")

	shown := p.onTerminal("typed\n", "tasks", "open", id)
	testkit.Has(t, shown, "set up 2", "said earlier", "24 70", "--resume=s of-the-vendor", "typed, work")
	testkit.Lacks(t, shown, "hidden-key", "of-the-person")
	testkit.Equal(t, p.must("ls", filepath.Dir(outside)), "")
}
