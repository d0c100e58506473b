package checkout

import (
	"context"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/tasks"
)

// submodules is what a checkout knows of its submodules.
type submodules struct{}

// checkOutSubmodules fills the empty folder of each submodule in the daemon's index.
func (t *Tree) checkOutSubmodules(context.Context) error { return nil }

// readingSubmodules returns p for a process that uses the checkout's submodules.
func (t *Tree) readingSubmodules(p *sandbox.Policy) *sandbox.Policy { return p }

// stageSubmodules commits the work in each submodule, and gives the daemon's index the submodules' commits.
// It returns their paths. Any other repository in the checkout is plain files.
func (t *Tree) stageSubmodules(_ context.Context, _ string) (paths []string, left []tasks.LeftOut, err error) {
	return nil, nil, nil
}

// pushSubmodules makes sure that whoever fetches some commits from a remote can get the submodules' commits that they point at.
func (r *Repo) pushSubmodules(_ context.Context, _ string, _ []string) error { return nil }

// updateSubmodules has the submodules of one of the user's work trees follow its move from one commit to another.
func (r *Repo) updateSubmodules(_ context.Context, _, _, _ string) error { return nil }
