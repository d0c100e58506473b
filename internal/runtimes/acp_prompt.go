package runtimes

import (
	"io"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/text"
)

const acpMaxInstructions = 64 << 10

// prompt has the role too, since few agents take a system prompt. It starts with a
// heading because they run a prompt that starts with / or $ as one of their own commands.
func (a acpAgent) prompt(job agents.Job) string {
	prompt := "# Your role\n\n" + job.SystemPrompt + briefing
	if !a.preset.readsInstructions {
		prompt += acpInstructions(job.Dir)
	}
	return prompt + "\n" + job.Prompt
}

// acpInstructions quotes the AGENTS.md, or else the CLAUDE.md, of each folder from the top of the repository down to dir.
func acpInstructions(dir string) (quoted string) {
	top := dir
	for at := dir; at != filepath.Dir(at); at = filepath.Dir(at) {
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			top = at
			break
		}
	}
	root, err := os.OpenRoot(top) // so that a link cannot send the model a file from outside
	if err != nil {
		return ""
	}
	defer root.Close()
	for folder, _ := filepath.Rel(top, dir); ; folder = filepath.Dir(folder) {
		for _, name := range []string{"AGENTS.md", "CLAUDE.md"} {
			if content := acpRead(root, filepath.Join(folder, name)); content != "" {
				quoted = "\nThe repository's instructions, from " + filepath.Join(folder, name) + ":\n" + text.Fence(content) + "\n" + quoted
				break
			}
		}
		if folder == "." {
			return quoted
		}
	}
}

func acpRead(root *os.Root, path string) string {
	if info, err := root.Stat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := root.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	content := text.NewBuffer(acpMaxInstructions)
	_, _ = io.Copy(content, file)
	return content.String()
}
