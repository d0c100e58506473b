package checkout

import (
	"fmt"
	"io"
)

// A Warner is a log that also keeps warnings for the task's record.
type Warner interface {
	io.Writer
	Warn(warning string)
}

// Warn tells the user of something that fails nothing, but that they must know in order to trust the result.
func Warn(log io.Writer, format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	fmt.Fprintln(log, "warning: "+warning)
	if warner, ok := log.(Warner); ok {
		warner.Warn(warning)
	}
}
