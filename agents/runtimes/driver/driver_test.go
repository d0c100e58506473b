package driver

import (
	"errors"
	"math"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

func TestInstructionsComeFromTheRepositoryOutermostFirst(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"CLAUDE.md": "Above the top.", "private.md": "Outside.", "repo/.git": "",
		"repo/CLAUDE.md": "First. @style.md @../private.md", "repo/AGENTS.md": "Not preferred.",
		"repo/style.md": "Second. @CLAUDE.md", "repo/sub/AGENTS.md": "Third.",
	} {
		testkit.Write(t, dir, name, content)
	}
	got := Instructions(t.Context(), filepath.Join(dir, "repo", "sub"), ClaudeFiles, AgentsFiles)
	testkit.Equal(t, regexp.MustCompile(`First|Second|Third`).FindAllString(got, -1), []string{"First", "Second", "Third"})
	testkit.Lacks(t, got, "Above the top.", "Outside.", "Not preferred.")
}

func TestAJobsVariablesOverrideTheVendors(t *testing.T) {
	job := agents.Job{Env: []string{"V_KEY=job", "PARENT=1"}}
	env := VendorEnv(job, []string{"V_KEY=daemon", "V_URL=u", "OTHER=secret"}, []string{"V_*"}, []string{"PARENT"})
	for name, want := range map[string]string{"V_KEY": "job", "V_URL": "u", "OTHER": "", "PARENT": ""} {
		testkit.Equal(t, Getenv(env, name), want)
	}
}

func TestOnlyTheFiguresThatAreOutOfRangeAreDropped(t *testing.T) {
	for _, usd := range []float64{-1, 1e300, math.Inf(1), math.NaN()} {
		testkit.Equal(t, SanitizeUsage(tasks.Usage{InputTokens: -5, OutputTokens: 7, USD: usd}), tasks.Usage{OutputTokens: 7})
	}
}

func TestLinesThatAreNotJSONAreLoggedAndAnErrorStopsReading(t *testing.T) {
	var log strings.Builder
	var seen []int
	job, stop := agents.Job{Log: &log, Report: func(agents.Progress) {}}, errors.New("stop")
	err := ReadJSONLines(strings.NewReader("banner\n1\n2\n3\n"), job, "cli", func(n *int) error {
		seen = append(seen, *n)
		if *n == 2 {
			return stop
		}
		return nil
	})
	testkit.Equal(t, err, stop)
	testkit.Equal(t, seen, []int{1, 2})
	testkit.Equal(t, log.String(), "banner\n")
}
