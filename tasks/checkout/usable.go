package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
)

// A repository that git cannot use is refused. Taken for a plain folder, it would have agents edit the user's own files.

// oldestGitMinor is that of the oldest git that is accepted. scripts/install-tools installs that one for the tests.
const oldestGitMinor = 34

// checkVersion refuses a git that is missing or too old.
func (r *Repo) checkVersion(ctx context.Context) error {
	if r.versionChecked.Load() {
		return nil
	}
	out, err := r.git(ctx, "/", "version")
	var major, minor int
	_, _ = fmt.Sscanf(out, "git version %d.%d", &major, &minor) // output of another form counts as too old
	switch _, missing := exec.LookPath("git"); {
	case missing != nil:
		return fault.New(fault.Unavailable, "the project is in a git repository, and git is not on PATH; install git, and run `claude-flow restart`")
	case err != nil:
		return r.refused(ctx, err)
	case major*1000+minor < 2000+oldestGitMinor:
		return fault.New(fault.Unavailable, "%s is too old; install git 2.%d or later, and run `claude-flow restart`", out, oldestGitMinor)
	}
	r.versionChecked.Store(true)
	return nil
}

func (r *Repo) refused(ctx context.Context, reason error) error {
	return cmp.Or[error](ctx.Err(), fault.New(fault.Unavailable, "git cannot use the repository at %s (%v); mend that, and try again", r.root, reason))
}

// hasCommittedFiles reports whether the commit that is checked out in a work tree has the project's root.
// It is false with no error only if git has found nothing wrong.
func (r *Repo) hasCommittedFiles(ctx context.Context, tree string) (bool, error) {
	if top := project.GitTop(r.root); project.IsDamaged(top) {
		return false, r.refused(ctx, fmt.Errorf("%s lacks a valid HEAD or refs", filepath.Join(top, ".git")))
	}
	if _, err := r.git(ctx, tree, "cat-file", "-e", "HEAD:./"); err == nil {
		return true, nil
	}
	bare, err := r.git(ctx, tree, "rev-parse", "--is-bare-repository")
	if err != nil {
		if strings.Contains(err.Error(), project.NoRepository) { // a stray .git, or one that git was told not to look for
			return false, nil
		}
		return false, r.refused(ctx, err)
	}
	if _, err := r.git(ctx, tree, "rev-parse", "--quiet", "--verify", "HEAD"); err != nil {
		branch, err := r.git(ctx, tree, "symbolic-ref", "--short", "HEAD")
		if err == nil && bare == "true" { // its folder holds the user's work trees
			err = errors.New("it is bare, and the branch " + branch + " that its HEAD names does not exist; start from one of its work trees")
		}
		if err != nil {
			return false, r.refused(ctx, err)
		}
		return false, nil // there is no commit yet
	}
	if _, err := r.git(ctx, tree, "ls-tree", "HEAD"); err != nil {
		return false, r.refused(ctx, err)
	}
	return bare == "true", nil
}

// checkNotGitDir refuses a root that is a bare repository's own folder, in which an agent would edit git's files.
func (r *Repo) checkNotGitDir() error {
	for _, name := range []string{"HEAD", "objects", "refs", "config"} {
		if _, err := os.Lstat(filepath.Join(r.root, name)); err != nil {
			return nil
		}
	}
	return fault.New(fault.Invalid, "%s is a bare repository; start from one of its work trees, or make one with `git worktree add`", r.root)
}
