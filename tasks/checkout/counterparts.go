package checkout

import (
	"context"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/project"
)

// Counterparts has each of the user's work trees, with the folder of the checkout that stands for it.
// Of a work tree that holds the home folder, as one for a person's settings does, only the project counts.
func (t *Tree) Counterparts() map[string]string {
	home, _ := os.UserHomeDir()
	folders := map[string]string{t.repo.root: t.Dir}
	for dir := range t.source.workTrees {
		if !project.Within(dir, home) {
			if resolved, err := filepath.EvalSymlinks(dir); err == nil {
				folders[resolved] = t.top
			}
		}
	}
	return folders
}

// TrackedIn returns the committed files at or below a path, in a folder of one of the user's work trees. All paths are from that folder.
func (r *Repo) TrackedIn(ctx context.Context, dir, path string) ([]string, error) {
	return r.paths(ctx, dir, "ls-tree", "-r", "-z", "--name-only", "HEAD", "--", path)
}
