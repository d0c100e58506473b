package text

import (
	"regexp"
	"sync"
)

// LazyRegexp returns a regular expression that is compiled at its first use.
// Compiling every package's at start-up would cost each command, and an idle daemon, most of a megabyte.
func LazyRegexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
