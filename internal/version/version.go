// Package version names this build.
package version

import (
	"runtime/debug"
	"strings"
)

const module = "github.com/claudeflow/claude-flow"

// String returns the version that Go recorded for the module, or "dev" where it recorded none.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if number, tagged := strings.CutPrefix(m.Version, "v"); m.Path == module && tagged {
				return number
			}
		}
	}
	return "dev"
}
