// Package version names this build.
//
// The number is the one that Go records from the module's tag, so a release has no constant or linker flag to set.
// In a program that embeds the daemon it is this module's version, and not that program's.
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
