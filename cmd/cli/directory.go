package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/project"
)

// typedIn returns the folder that the command was typed in as a task's directory. It is empty in the root, and outside the project.
func (a *app) typedIn(ctx context.Context) (string, error) {
	if url, _ := a.remote(); url != "" && os.Getenv("CLAUDE_FLOW_TASK_ID") != "" { // where the root is in a task's checkout is not known here
		return "", nil
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	if err != nil {
		if a.dir != "" { // which needs no working directory
			err = nil
		}
		return "", err
	}
	p, err := project.Find(ctx, a.dir, a.dataDir)
	if err != nil {
		return "", err
	}
	if a.dir != "" && here != p.Root { // --dir does not look for a linked work tree
		if found, err := project.Find(ctx, "", a.dataDir); err == nil && found.Root == p.Root {
			p = found
		}
	}
	dir, err := filepath.Rel(cmp.Or(p.LinkedTree, p.Root), here)
	if err != nil || dir == "." || !filepath.IsLocal(dir) {
		return "", err
	}
	return dir, nil
}
