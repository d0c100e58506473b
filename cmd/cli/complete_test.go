package cli

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// completions returns the choices for the last word, without the directive that ends cobra's output.
func completions(t *testing.T, words ...string) string {
	t.Helper()
	stdout := runCLI(t, append([]string{"__complete"}, words...)...).stdout
	return stdout[:strings.LastIndex(stdout, ":")]
}

func TestCompletion(t *testing.T) {
	d := newFakeDaemon(t, map[string]string{
		"tasks/list":  `{"tasks":[{"id":"` + taskID + `","name":"fix\nit","status":"failed"}]}`,
		"agents/list": `{"agents":[{"name":"my_reviewer","type":"analyst","runtime":"codex"}]}`,
	})
	t.Setenv("CLAUDE_FLOW_URL", d.url)
	for line, want := range map[string]string{
		"tasks show ":             "7QK2MD\tfailed: fix\n",
		"tasks show 7q":           "7QK2MD\tfailed: fix\n",
		"tasks show task_":        taskID + "\tfailed: fix\n",
		"tasks show 8":            "",
		"tasks show 7QK2MD ":      "",
		"tasks assign 7QK2MD ":    "my_reviewer\tanalyst on codex\n",
		"tools info x --agent my": "my_reviewer\tanalyst on codex\n",
		"workflow cancel ":        "", // the call fails
	} {
		t.Run(line, func(t *testing.T) { testkit.Equal(t, completions(t, strings.Split(line, " ")...), want) })
	}
	testkit.Has(t, completions(t, "tasks", "list", "--status", ""), "queued\n", "failed\n")
}

func TestCompletionOffersSavedWorkflows(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"release.yaml", "readme.txt", "nightly.json"} {
		testkit.Write(t, dir, ".claude-flow/workflows/"+name, "")
	}
	testkit.Equal(t, completions(t, "--dir", dir, "run", "re"), "release\n")
}
