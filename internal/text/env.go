package text

import (
	"slices"
	"strings"
)

// Getenv returns a variable's value in a list of NAME=value. The last of a name counts, as it does for a process.
func Getenv(env []string, name string) string {
	for _, variable := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}
