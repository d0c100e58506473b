package tasks_test

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestATitleIsTheFirstWordsOfTheDescription(t *testing.T) {
	for description, want := range map[string]string{
		"\n## Fix the login\n\nIt fails.": "Fix the login",
		"#12 is back":                     "#12 is back",
		"Rename every handler in the api package, the admin package, and their tests": "Rename every handler in the api package, the admin package…",
		strings.Repeat("é", 40): strings.Repeat("é", 30) + "…",
	} {
		testkit.Equal(t, tasks.Task{Description: description}.Label(), want)
	}
	testkit.Equal(t, tasks.Task{Name: "Login", Description: "Fix it"}.Label(), "Login")
}
