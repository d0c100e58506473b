package checkout

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// SandboxInRoot returns p for work in the root itself, or in an agent's working directory if that is outside it.
func (r *Repo) SandboxInRoot(ctx context.Context, p *sandbox.Policy, workDir string) *sandbox.Policy {
	if p == nil {
		return nil
	}
	p = p.WritingIn(r.root)
	if workDir != "" && !filepath.IsLocal(workDir) { // a folder in the root needs no rule, and an agent may have made it a symlink
		if !filepath.IsAbs(workDir) {
			workDir = filepath.Join(r.root, workDir)
		}
		p = p.WritingIn(workDir)
	}
	files := r.outerGitFiles(ctx)
	return p.Changed(func(p *sandbox.Policy) {
		p.ReadResolved = append(p.ReadResolved, files...)
		if gitDir := gitDirInRoot(r.root); gitDir != "" {
			p.Protect = append(p.Protect, filepath.Join(gitDir, "config"), filepath.Join(gitDir, "hooks"))
		}
	})
}

// gitDirInRoot returns the git folder that a root's .git file names, such as .bare, if that is in the root too.
func gitDirInRoot(root string) string {
	link, _ := readIn(root, ".git") // it is usually a folder
	dir, found := strings.CutPrefix(strings.TrimSpace(link), "gitdir: ")
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir)
	}
	if !found || !project.Within(root, dir) {
		return ""
	}
	return dir
}

// outerGitFiles returns what git reads outside a root that is a subfolder of its repository, a linked work tree or a submodule.
// A repository that has none of the root's files, such as one for the home folder's settings, is no part of the project.
func (r *Repo) outerGitFiles(ctx context.Context) []string {
	if info, err := os.Lstat(filepath.Join(r.root, ".git")); err == nil && info.IsDir() || !project.InRepository(r.root) {
		return nil
	}
	out, err := r.git(ctx, r.root, "rev-parse", "--path-format=absolute", "--git-common-dir", "--show-toplevel", "--verify", "HEAD:./")
	lines := strings.Split(out, "\n")
	if err != nil || len(lines) != 3 {
		return nil
	}
	files, top := lines[:1:1], lines[1]
	for dir := r.root; dir != top && project.Within(top, dir); {
		dir = filepath.Dir(dir)
		files = append(files, filepath.Join(dir, ".gitignore"), filepath.Join(dir, ".gitattributes"))
	}
	return files
}
