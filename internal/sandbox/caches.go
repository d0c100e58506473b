package sandbox

import (
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// Prepare returns the project's Policy with two folders to write, and the variables that make programs use them.
// cache names a folder of build caches that lasts, and tempDir is the caller's own. Both results are nil if the sandbox is off.
func (c Config) Prepare(cache, tempDir string) (_ *Policy, env []string, err error) {
	if c.Settings.Off() {
		return nil, nil, nil
	}
	cacheDir := filepath.Join(c.Project.Outside("cache"), cache)
	if err := os.MkdirAll(cacheDir, 0o700); err != nil {
		return nil, nil, fault.Wrap(err, "cannot create the sandbox's cache")
	}
	return c.Policy().Writing(cacheDir, tempDir), []string{"TMPDIR=" + tempDir, "XDG_CACHE_HOME=" + cacheDir, "GIT_CONFIG_GLOBAL=" + os.DevNull}, nil
}
