package testkit

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// These are read before Isolate clears the environment.
var (
	goProgram, _ = exec.LookPath("go")
	goEnviron    = os.Environ()
)

// Go runs the go command in dir, with the tester's caches, and returns what it prints.
func Go(t testing.TB, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	c := exec.Command(goProgram, args...)
	c.Dir, c.Env, c.Stderr = dir, goEnviron, &stderr
	out, err := c.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", strings.Join(args, " "), err, &stderr)
	}
	return string(out)
}
