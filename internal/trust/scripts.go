package trust

import (
	"path/filepath"
	"slices"
	"strings"
)

var scriptExtensions = []string{".sh", ".bash", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php"}

// Scripts returns the files in the root that a command runs, as far as its words show: a program given by its path, the file
// given to a shell, and any word that is named like a script. They need not exist. dir is the command's folder, from the root.
func Scripts(root, dir string, words []string) (paths []string) {
	if !filepath.IsAbs(dir) {
		dir = filepath.Join(root, dir)
	}
	for i, word := range words {
		path := strings.Trim(word, `"';`)
		runs := i == 0 && strings.Contains(path, "/") || slices.Contains(scriptExtensions, filepath.Ext(path)) ||
			i > 0 && slices.Contains([]string{"sh", "bash"}, filepath.Base(words[i-1]))
		if !runs || strings.HasPrefix(path, "-") {
			continue
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		if name, err := filepath.Rel(root, path); err == nil && filepath.IsLocal(name) {
			paths = append(paths, filepath.Join(root, name))
		}
	}
	return paths
}
