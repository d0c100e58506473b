package launch

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/project"
)

// Program returns the path by which an editor or a service should run this program.
// It prefers a link on PATH to the file itself, whose folder an upgrade may replace.
func Program() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", fmt.Errorf("cannot find this program: %w", err)
	}
	if slices.ContainsFunc(strings.Split(self, "/"), func(folder string) bool { return strings.HasPrefix(folder, "go-build") }) {
		return "", errors.New("`go run` does not keep this program, so nothing can run it later; install it with `go install ./cmd/...`, and try again")
	}
	for _, name := range []string{filepath.Base(os.Args[0]), "claude-flow"} {
		if link, err := exec.LookPath(name); err == nil && filepath.IsAbs(link) && project.SameFile(link, self) {
			return link, nil
		}
	}
	return self, nil
}
