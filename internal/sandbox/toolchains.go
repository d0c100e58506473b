package sandbox

import (
	"path/filepath"
	"slices"
)

// toolchains returns the hidden places that hold the user's compilers and interpreters.
func (c Config) toolchains() (paths []string) {
	hidden := c.hidden()
	for _, dir := range filepath.SplitList(c.getenv("PATH")) {
		if filepath.IsAbs(dir) && !slices.Contains(hidden, filepath.Clean(dir)) {
			paths = append(paths, dir)
		}
	}
	return paths
}
