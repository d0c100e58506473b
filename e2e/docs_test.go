package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// projectForDocs returns a project in which Go and a signed-in Claude Code are installed, as the manual assumes.
func projectForDocs(t *testing.T) *project {
	t.Helper()
	model := testkit.NewModel(t)
	model.On("", func(turn testkit.Turn) reply {
		if strings.Contains(turn.Last, "add a comment") {
			return nextReply(turn, reply{Shell: "echo '// Double doubles.' >> demo.go"}, done)
		}
		if strings.Contains(turn.Last, "ask me how") && !strings.Contains(turn.Last, "round halves up") {
			return nextReply(turn, reply{DaemonTool: "tasksAsk", Input: testkit.JSON(`{"question":"How should halves be rounded?"}`)}, done)
		}
		return nextReply(turn, reply{Shell: "sed -i 's/n + 2/n * 2/' demo.go"}, done)
	})
	claude, bin := model.ClaudeWithKey(), t.TempDir()
	testkit.OK(t, os.Symlink(claude.Command, filepath.Join(bin, "claude")))
	claude.Env["PATH"] += ":" + bin
	// With the tester's cache and flags, the standard library is already compiled. The sandbox would give go an empty cache.
	testkit.Write(t, bin, "go", "#!/bin/sh\nGOCACHE="+goCache+" exec "+filepath.Join(goRoot, "bin", "go")+` "$@"`)
	p := newProject(t, "CLAUDE_FLOW_SANDBOX_WRITE="+goCache, "CLAUDE_FLOW_SANDBOX_READ="+goRoot, "GOFLAGS="+goFlags+" -race=false -vet=off", "GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com")
	for name, value := range claude.Env {
		p.env = append(p.env, name+"="+value)
	}
	return p
}

// shellBlocks returns a page's shell blocks, changed to use the program that the tests have built.
func shellBlocks(t *testing.T, page string) (blocks []string) {
	t.Helper()
	source, err := os.ReadFile(filepath.Join(testkit.Root(), page))
	testkit.OK(t, err)
	built := strings.NewReplacer("go install ./cmd/...", "", "go run ./cmd/claude-flow", "claude-flow", "examples/", testkit.Root()+"/examples/")
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(source), -1) {
		blocks = append(blocks, built.Replace(block[1]))
	}
	return blocks
}

func TestTheGuide(t *testing.T) {
	t.Parallel()
	p := projectForDocs(t)
	var printed string
	for _, block := range shellBlocks(t, "docs/guide.md") {
		if id := regexp.MustCompile(`tasks merge (\w+)`).FindStringSubmatch(printed); id != nil {
			block = strings.ReplaceAll(block, "7QK2MD", id[1])
		}
		if strings.Contains(block, "4HX9TB") {
			block = strings.ReplaceAll(block, "4HX9TB", p.awaitQuestionInReport())
		}
		if printed += p.must("bash", "-ec", block); strings.Contains(block, "cd demo") {
			p.dir = filepath.Join(p.dir, "demo")
		}
	}
	testkit.Has(t, printed, "checked with: go test ./...", "completed, verified", "+package demo; func Double(n int) int { return n * 2 }", "merged: demo.go", "/#link=")
	testkit.Has(t, p.read("demo.go"), "n * 2", "// Double doubles.")
	testkit.Has(t, p.must(binary, "run", "example"), "1 completed, 1 skipped")
}

// awaitQuestionInReport returns the id in the report's command for answering a question.
func (p *project) awaitQuestionInReport() string {
	var id []string
	testkit.Eventually(p.t, "the report has a question", func() bool {
		id = regexp.MustCompile(`tasks answer (\w+)`).FindStringSubmatch(p.run(p.command(binary, "report")).stdout)
		return id != nil
	})
	return id[1]
}

func TestTheReadme(t *testing.T) {
	t.Parallel()
	p := projectForDocs(t)
	testkit.Commit(t, p.dir, "go.mod", "module demo\n", "feature.md", "Add a feature.", "TODO.md", "- [ ] Fix Double\n", "demo.go", "package demo\nfunc Double(n int) int { return n + 2 }\n",
		"demo_test.go", "package demo\nimport \"testing\"\nfunc TestDouble(t *testing.T) { if Double(5) != 10 { t.Fail() } }\n")
	port := strconv.Itoa(testkit.FreePort(t))
	p.env = append(p.env, "MCP_PORT="+port)
	const awaitWork = "claude-flow tasks logs -f $(claude-flow tasks list | grep 'Fix Double' | cut -f1)\n"
	here := strings.NewReplacer("cd ~/my-project", "", "\nclaude-flow report", "\n"+awaitWork+"claude-flow report", ":3000", ":"+port, "\ngo test ./...", "\n")
	printed := p.must("bash", "-ec", here.Replace(strings.Join(shellBlocks(t, "README.md"), "\nclaude-flow stop --now\n")))
	testkit.Has(t, p.read("TODO.md"), "- [x] Fix Double")
	testkit.Has(t, printed, "snapshot completed", "merged     Fix Double", "Nothing needs you.", `"healthy":true`, `"status": "spawned"`)
}
