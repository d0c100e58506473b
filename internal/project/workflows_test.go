package project_test

import (
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestFindingASavedWorkflow(t *testing.T) {
	p := project.Project{Root: t.TempDir()}
	for _, file := range []string{"nightly-build.yaml", "twin.yaml", "twin.json", "notes.txt"} {
		testkit.Write(t, p.WorkflowsDir(), file, "")
	}
	for name, want := range map[string]string{"Nightly Build": "nightly-build.yaml", "twin.json": "twin.json"} {
		path, err := p.Workflow(name)
		testkit.OK(t, err)
		testkit.Equal(t, path, filepath.Join(p.WorkflowsDir(), want))
	}
	for name, want := range map[string]fault.Kind{"twin": fault.Conflict, "notes": fault.NotFound} {
		_, err := p.Workflow(name)
		testkit.Equal(t, fault.Is(err, want), true)
	}
	testkit.Equal(t, []string{project.Slug("../a/B"), project.Slug("..")}, []string{"a-b", "workflow"})
}
