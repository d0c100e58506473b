package launch

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/claudeflow/claude-flow/internal/project"
)

// Unmatched returns, by name, the programs that a caller's PATH finds, and for which a daemon's finds none or another.
// A daemon that only has more folders than the caller has none.
func Unmatched(callerPath, daemonPath string) map[string]string {
	caller, daemon := folders(callerPath), folders(daemonPath)
	shared := slices.DeleteFunc(slices.Clone(daemon), func(dir string) bool { return !slices.Contains(caller, dir) })
	unmatched := map[string]string{}
	for i, dir := range caller {
		// A folder that the daemon has too, with no more of the caller's before it, need not be read.
		if at := slices.Index(shared, dir); at >= 0 && !slices.ContainsFunc(shared[:at], func(earlier string) bool { return slices.Index(caller, earlier) > i }) {
			continue
		}
		entries, _ := os.ReadDir(dir) // what cannot be listed has no programs
		for _, entry := range entries {
			if own := find(caller, entry.Name()); filepath.Dir(own) == dir && !isSameProgram(own, find(daemon, entry.Name())) {
				unmatched[entry.Name()] = own
			}
		}
	}
	return unmatched
}

// folders returns those of a PATH that exist, resolved and each once. A relative one means the same to any process.
func folders(path string) (dirs []string) {
	for _, dir := range filepath.SplitList(path) {
		if dir, err := filepath.EvalSymlinks(dir); err == nil && filepath.IsAbs(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

func find(dirs []string, name string) string {
	for _, dir := range dirs {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path
		}
	}
	return ""
}

// isSameProgram is false for the Python of a virtual environment, which is the same file as another with other packages.
func isSameProgram(own, other string) bool {
	if _, err := os.Stat(filepath.Join(own, "../../pyvenv.cfg")); err == nil {
		return own == other
	}
	return project.SameFile(own, other)
}
