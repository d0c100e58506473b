package driver

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

// ServerName is the name of the daemon's MCP server in an agent's configuration.
const ServerName = "flow"

// BriefingMark is the start of Briefing, as this release and earlier ones word it.
const BriefingMark = "You are working unattended"

// Briefing is appended to the system prompt of an agent that has the daemon's tools.
const Briefing = "\n\n" + BriefingMark + `: nobody reads your answer as you write it, so a question in it goes unanswered. Follow the repository's own instructions (CLAUDE.md, AGENTS.md) if it has any.
The "flow" tools reach a memory that all agents share: search it before you start, and store what the next agent should know.
They also let you delegate: tasksCreate makes a child task, and tasksWait follows it. Children that have not ended when you do are cancelled.
End with a short, true account of what you did and what you could not do. To hand data to later tasks, write one JSON object to the file $CLAUDE_FLOW_OUTPUT.
`

const maxInstructions = 256 << 10

// claudeImport matches a CLAUDE.md's import of another file, as in "@docs/style.md".
var claudeImport = text.LazyRegexp(`(?:^|\s)@([\w./-]*\w)`)

// The files that hold a folder's instructions.
var (
	ClaudeFiles = []string{"CLAUDE.md", ".claude/CLAUDE.md"}
	AgentsFiles = []string{"AGENTS.md"}
)

// Instructions returns the repository's instructions for agents that work in dir, outermost folder first.
// It reads each folder's preferred files, or its fallback files if it has none of those.
// A CLI would read them itself only along with the repository's settings, whose hooks would then run without approval.
func Instructions(ctx context.Context, dir string, preferred, fallback []string) string {
	folders := foldersDownTo(dir)
	r := instructionReader{policy: sandbox.From(ctx), seen: map[string]bool{}}
	r.top, _ = filepath.EvalSymlinks(folders[0])
	for _, folder := range folders {
		if !r.addAll(folder, preferred) {
			r.addAll(folder, fallback)
		}
	}
	return text.Head(r.all.String(), maxInstructions)
}

// foldersDownTo returns the folders from the top of dir's repository to dir, or only dir if it is in none.
func foldersDownTo(dir string) []string {
	for folders := []string{dir}; ; {
		if _, err := os.Lstat(filepath.Join(folders[0], ".git")); err == nil {
			return folders
		}
		parent := filepath.Dir(folders[0])
		if parent == folders[0] {
			return []string{dir}
		}
		folders = append([]string{parent}, folders...)
	}
}

type instructionReader struct {
	policy *sandbox.Policy
	top    string
	seen   map[string]bool
	all    strings.Builder
}

func (r *instructionReader) addAll(folder string, names []string) (found bool) {
	for _, name := range names {
		found = r.add(filepath.Join(folder, name), r.policy.CanWrite(folder)) || found
	}
	return found
}

// add appends a file and its imports, once each, and reports whether the file exists.
// Links and imports that lead out of the repository are ignored. So is a file that the sandbox hides, if an agent could have chosen it.
func (r *instructionReader) add(path string, chosen bool) bool {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return false
	}
	name, _ := filepath.Rel(r.top, path)
	if !filepath.IsLocal(name) || chosen && !r.policy.CanRead(path) {
		return false
	}
	if r.seen[path] || r.all.Len() > maxInstructions {
		return true
	}
	content, err := ReadHead(Untrusted(r.top), name, maxInstructions)
	if err != nil {
		return false
	}
	r.seen[path] = true
	r.all.WriteString("\nThe repository's instructions in " + name + ":\n\n" + string(content) + "\n")
	for _, match := range claudeImport().FindAllStringSubmatch(string(content), -1) {
		r.add(filepath.Join(filepath.Dir(path), match[1]), chosen || r.policy.CanWrite(path))
	}
	return true
}
