// Package setup writes the files that `claude-flow init` gives a project. It adds to what is there, and replaces nothing of the user's.
//
// Each step returns an Outcome, and may be run again. Propose guesses how the project is tested, for WriteSettings and WriteExample.
// Register lists this program in an editor's file. FindServers and WriteGateway offer the editors' other servers to the gateway.
package setup

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/schema"
)

// Outcome is what became of one file.
type Outcome struct {
	// File is relative to the project root.
	File string `json:"file"`
	// Action is created, updated or kept.
	Action string `json:"done"`
	Detail string `json:"detail,omitempty"`
}

// WriteSettings writes a settings file with a proposal, unless there is one.
func WriteSettings(root string, proposal Proposal) (Outcome, error) {
	content, err := schema.EncodeIndented(map[string]Proposal{"orchestrator": proposal})
	if err != nil {
		return Outcome{}, err
	}
	detail := "add the command that tests this project as orchestrator.verify"
	if len(proposal.Verify) > 0 {
		detail = "agents' work is checked with: " + strings.Join(proposal.Verify, "; ")
	}
	return create(root, project.SettingsFile, content, detail)
}

const example = `# Runs the checks. If they fail, an agent mends the cause on a branch, for you to review.
#
#   claude-flow run example
name: example
description: Run the checks, and have an agent mend what fails

settings:
  budget: {usd: 5}

tasks:
  - id: check
    command: %[1]q%[2]s
    allowFailure: true

  - id: mend
    depends: [check]
    condition: check.status == "failed"
    description: |
      The project's check fails. Find the cause and mend it. Do not weaken or delete a test.
    verify: [%[1]q]
`

// WriteExample saves a workflow to start from, unless the project has any.
func WriteExample(p project.Project, proposal Proposal) (Outcome, error) {
	if saved, _ := os.ReadDir(p.WorkflowsDir()); len(saved) > 0 {
		return Outcome{File: ".claude-flow/workflows", Action: "kept"}, nil
	}
	check := cmp.Or(strings.Join(proposal.Verify, " && "), "echo put your test command here")
	var workspace string
	if len(proposal.WorktreeSetup) > 0 && project.InRepository(p.Root) { // the check may need what the set-up installs
		workspace = "\n    workspace: worktree"
	}
	return create(p.Root, ".claude-flow/workflows/example.yaml", fmt.Appendf(nil, example, check, workspace), "run it with: claude-flow run example")
}

func create(root, name string, content []byte, detail string) (Outcome, error) {
	if _, err := os.Lstat(filepath.Join(root, name)); err == nil {
		return Outcome{File: name, Action: "kept"}, nil
	}
	return Outcome{name, "created", detail}, document.Rewrite(filepath.Join(root, name), content)
}
