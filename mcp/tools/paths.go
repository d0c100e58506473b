package tools

import (
	"context"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
)

// Paths resolves the paths in a call's arguments, and demands exec for those outside the project or private to it.
type Paths struct {
	Project  project.Project
	Settings *config.Live
}

// resolve returns a caller's path with symlinks followed.
// The permission is checked first, so that a refusal reveals nothing about the path.
func (p Paths) resolve(ctx context.Context, field, path string) (string, error) {
	resolved, err := p.Project.Resolve(path)
	if err := needExec(ctx, err != nil || !p.isOpen(resolved), field+" outside the project root, or in its state, .git, .env or settings,"); err != nil {
		return "", err
	}
	if err != nil {
		return "", fault.New(fault.Invalid, "%s: %v", field, err)
	}
	return resolved, nil
}

// isOpen reports whether any caller may name a resolved path.
func (p Paths) isOpen(path string) bool {
	return p.Project.IsAccessible(path) && !p.Settings.Get().IsPrivate(p.Project.Root, path)
}

func (p Paths) folder(ctx context.Context, field, path string) (string, error) {
	resolved, err := p.resolve(ctx, field, path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(resolved); err != nil || !info.IsDir() {
		return "", fault.New(fault.Invalid, "%s %q is not a folder", field, path)
	}
	return resolved, nil
}

// relative returns a path relative to the project root if it is inside the root, and otherwise unchanged.
func (p Paths) relative(path string) string {
	if rel, err := filepath.Rel(p.Project.Root, path); err == nil && filepath.IsLocal(rel) {
		return rel
	}
	return path
}

// authorizeAgent checks an agent's options, and keeps its folder relative where it can, so that the project may be moved.
func (p Paths) authorizeAgent(ctx context.Context, o *agents.Options) error {
	if err := needExec(ctx, len(o.Environment) > 0, "an agent's environment"); err != nil || o.WorkingDirectory == "" {
		return err
	}
	dir, err := p.folder(ctx, "workingDirectory", o.WorkingDirectory)
	o.WorkingDirectory = p.relative(dir)
	return err
}
