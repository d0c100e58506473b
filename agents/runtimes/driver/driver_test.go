package driver

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/internal/text"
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
		testkit.Equal(t, text.Getenv(env, name), want)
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

func TestInstructionsRevealNothingThatTheSandboxHides(t *testing.T) {
	top := t.TempDir()
	root := filepath.Join(top, "project")
	state := filepath.Join(root, "state")
	for name, content := range map[string]string{
		".git": "", "CLAUDE.md": "The user's. @style.md", "style.md": "The user's style.", "key": "Secret key.", "project/state/token": "Secret token.",
		"project/CLAUDE.md": "The agent's. @../key @state/token @link @fifo @fifo/below",
	} {
		testkit.Write(t, top, name, content)
	}
	testkit.OK(t, errors.Join(os.Symlink("state/token", filepath.Join(root, "link")), syscall.Mkfifo(filepath.Join(root, "fifo"), 0o600)))
	ctx := sandbox.With(t.Context(), &sandbox.Policy{Hide: []string{top}, Write: []string{root}, Cover: []string{state}})
	got := Instructions(ctx, root, ClaudeFiles, AgentsFiles)
	testkit.Has(t, got, "The user's style.", "The agent's.")
	testkit.Lacks(t, got, "Secret")
}

func TestAnUntrustedFolderOpensNoLinkOrFIFO(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "real/file", "text")
	testkit.OK(t, errors.Join(os.Symlink("real", filepath.Join(dir, "linked")), os.Symlink("file", filepath.Join(dir, "real", "link")),
		syscall.Mkfifo(filepath.Join(dir, "fifo"), 0o600), syscall.Mkfifo(filepath.Join(dir, "real", "fifo"), 0o600)))
	for _, name := range []string{"linked/file", "real/link", "fifo", "fifo/file", "real/fifo", "real/../real/file"} {
		_, err := ReadHead(Untrusted(dir), name, 10)
		testkit.Fails(t, err, name)
	}
	found, err := fs.Glob(Untrusted(dir), "*/f*le")
	testkit.OK(t, err)
	testkit.Equal(t, found, []string{"real/file"})
}
