package custom

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/trust"
)

// RunsProgram reports whether the handler is a script or a command line.
func (t Tool) RunsProgram() bool { return t.Handler != "" && !functionPattern().MatchString(t.Handler) }

// HandlerFiles returns the files that decide what a handler runs: the places where it is looked for
// as a script, and the scripts that it names as a command line. They need not exist.
func (t Tool) HandlerFiles(root string) []string {
	if !t.RunsProgram() {
		return nil
	}
	paths := trust.Scripts(root, "", strings.Fields(t.Handler))
	if filepath.IsLocal(t.Handler) {
		paths = append(paths, filepath.Join(root, ".claude-flow", t.Handler), filepath.Join(root, t.Handler))
	}
	return slices.Compact(slices.Sorted(slices.Values(paths)))
}
