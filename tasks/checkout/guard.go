package checkout

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/trust"
)

// The daemon runs git in the user's repository with the user's rights, and git's settings can name commands.
// An agent that works in the root could write those, so a change to them waits for a yes, as one to claude-flow's own does.

// ErrUntrusted says that git's settings wait for the user's yes.
var ErrUntrusted = errors.New("git is not run here for now")

func settingsFiles(root string) (where []string, config string) {
	dir := filepath.Join(root, ".git")
	own := cmp.Or(gitDirInRoot(root), dir)
	// A clone's sandbox may read wherever the last one leads.
	return []string{dir, filepath.Join(own, "commondir"), filepath.Join(own, "objects", "info", "alternates")}, filepath.Join(own, "config")
}

// GuardedFiles returns the files by which an agent in the root could give git settings, and which its sandbox does not keep read-only.
func GuardedFiles(root string) []string {
	files, config := settingsFiles(root)
	if info, err := os.Lstat(config); err != nil || !info.Mode().IsRegular() || !sandbox.CanCover() {
		files = append(files, config)
	}
	return append(files, enclosingRepository(root).submoduleSettingsFiles(0)...)
}

func (r *Repo) checkTrust() error { return CheckTrust(r.Trust, r.root) }

// CheckTrust returns an ErrUntrusted while git's settings in a project's root wait for a yes.
func CheckTrust(guard *trust.Guard, root string) error {
	files, config := settingsFiles(root)
	if err := guard.CheckUnchanged(append(files, config)...); err != nil {
		return fmt.Errorf("%w: %w", ErrUntrusted, err)
	}
	return nil
}
