package confine

import (
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
)

// programFiles returns the files outside the root that a command names, with the packages installed beside them.
// A folder does not count, since one such as the home folder holds credentials.
func programFiles(p project.Project, policy *sandbox.Policy, workDir string, words []string) (paths []string) {
	for _, word := range words {
		if _, value, isOption := strings.Cut(word, "="); isOption && strings.HasPrefix(word, "-") {
			word = value
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(workDir, word)
		}
		if !isFile(word) {
			continue
		}
		dir, _ := p.Resolve(filepath.Dir(word))
		target, _ := p.Resolve(word)
		// Where an agent's work can end up, the file could be a symlink to anything.
		if project.Within(p.Root, filepath.Clean(word)) || project.Within(p.Root, dir) || policy.CanWrite(dir) {
			continue
		}
		for _, path := range []string{installation(filepath.Join(dir, filepath.Base(word))), installation(target)} {
			if !project.Within(p.Root, path) && !project.Within(p.State, path) && !project.Within(project.UserDir(), path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// installation returns the node_modules folder or the Python environment that a file is in, or else the file.
func installation(file string) string {
	const modules = "/node_modules/"
	if before, _, found := strings.Cut(file, modules); found {
		return filepath.Clean(before + modules)
	}
	if bin := filepath.Dir(file); filepath.Base(bin) == "bin" && isFile(filepath.Join(bin, "..", "pyvenv.cfg")) {
		return filepath.Dir(bin)
	}
	return file
}
