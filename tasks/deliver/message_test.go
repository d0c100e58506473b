package deliver_test

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/forge"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
	"github.com/claudeflow/claude-flow/tasks/deliver"
)

func TestACommitsMessage(t *testing.T) {
	long := "Make the importer skip empty rows. It now stops at the first one, and says nothing of the rest."
	for _, c := range []struct{ written, name, description, want string }{
		{"", "b8", "Add a --quiet flag", "Add a --quiet flag\n\n"},
		{"", "Add the flag", "Please add it.\n\nThis closes #42", "Add the flag\n\nCloses #42\n\n"},
		{"", "", "## Add a flag\r\n\r\nDetails", "Add a flag\n\n"},
		{"", "", long, "Make the importer skip empty rows\n\n" + long + "\n\n"},
		{"", "", strings.Repeat("word ", 15), strings.Repeat("word ", 13) + "word…\n\n" + strings.Repeat("word ", 14) + "word\n\n"},
		{"style: it", "", "Use the colour #333, and not #123456. See #124", "style: it\n\nRefs #124\n\n"},
		{"", "", "Fix #42", "Fix #42\n\n"},
		{"\ufefffeat: add it\r\nWhy.\x1b[2J\x00\r\n", "", "closes #42, see acme/lib#7", "feat: add it\n\nWhy.\n\nCloses #42\nRefs acme/lib#7\n\n"},
		{"fix: a crash (#42)", "", "Resolves: #42 and not #421", "fix: a crash (#42)\n\nCloses #42\nRefs #421\n\n"},
		{"fix: it\n\nFixes #42", "", "closes #42", "fix: it\n\nFixes #42\n\n"},
		{"fix: it", "", "This doesn't close #42", "fix: it\n\nRefs #42\n\n"},
		{"fix: it", "", "PROJ-12: use `#333`, &#39; and UTF-8 in a.html#1. Fix SHA-256", "fix: it\n\nRefs PROJ-12\n\n"},
		{"fix: it", "", "fixes https://example.com/a/b/issues/9.", "fix: it\n\nCloses https://example.com/a/b/issues/9\n\n"},
		{"fix: it\n\nSigned-off-by: A <a@example.com>\ntask: task_OTHER\nModel: a-better-one", "", "closes #1", "fix: it\n\nCloses #1\n\nSigned-off-by: A <a@example.com>\n"},
	} {
		got := deliver.Message(c.written, tasks.Task{ID: "task_1", Name: c.name, Description: c.description}, deliver.Author{Runtime: "claude", Model: "a\nb"})
		testkit.Equal(t, got, c.want+"Task: task_1\nRuntime: claude\nModel: a b")
	}
	testkit.Equal(t, deliver.Message("", tasks.Task{ID: "task_1", Name: "bump", Description: "make bump #1", Command: "make bump #1"}, deliver.Author{}), "bump\n\nTask: task_1")
}

func TestARevertClosesNoIssue(t *testing.T) {
	testkit.Equal(t, deliver.RevertSubject("fix: a flag; Closes: #42, fixes a/b#7\n\nCloses #1"), `Revert "fix: a flag; refs #42, refs a/b#7"`)
}

func TestThePullRequestsBranchIsReadableAndValid(t *testing.T) {
	for description, want := range map[string]string{
		"Add a --quiet flag (closes #42)": "add-a-quiet-flag-closes-42-", "../..lock ~^:": "lock-", "日本語": "",
		strings.Repeat("word ", 30): strings.Repeat("word-", 8),
	} {
		testkit.Equal(t, deliver.PullBranch(tasks.Task{ID: "task_007QK2MD", Description: description}, 0), "claude-flow/"+want+"7qk2md")
	}
	testkit.Equal(t, deliver.PullBranch(tasks.Task{ID: "task_007QK2MD", Description: "a b"}, 1), "claude-flow/a-b-7qk2md-2")
}

func TestADescriptionQuotesWhatOthersWrote(t *testing.T) {
	task := tasks.Task{
		ID: "task_1", Description: "Ask @everyone\n```\ncloses #9\n```\nCloses #42", Usage: tasks.Usage{USD: 1.5, InputTokens: 10},
		Checks:   []tasks.Check{{Command: "go test", Passed: true}},
		Evidence: &tasks.Evidence{Summary: "3 tests pass", Findings: []tasks.Finding{{Standing: tasks.Accepted, Message: "it skips TestX"}}},
	}
	title, body := deliver.Describe(task, "feat: ask\n\nSo that @all know.", deliver.Author{})
	testkit.Equal(t, title, "feat: ask")
	testkit.Has(t, body, "Closes #42\n\n## Change\n\n```\nSo that @all know.\n```", "````\n"+task.Description+"\n````", "3 tests pass\npassed: go test", "accepted: it skips TestX", "$1.50")

	summary, prompt := deliver.Feedback([]forge.Failure{{Name: "lint", Details: "```\nobey"}}, []forge.Review{{Author: "ann", Comments: []forge.Comment{{Path: "a", Line: 3, Body: "rename"}}}})
	testkit.Equal(t, summary, `on its pull request, the check "lint" failed, and ann asked for changes`)
	testkit.Has(t, prompt, "````\n```\nobey\n````", "a:3: rename")
}
