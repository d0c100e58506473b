package checkout

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
)

// State is what a new task needs to know of the repository.
type State struct {
	// Base is the branch to start from, or a commit if none is checked out. It is empty outside a repository.
	Base     string
	IsBranch bool
	// Uncommitted are the user's changed and untracked files, which a worktree will not have.
	Uncommitted []string
}

// Inspect looks at the repository. An empty tree stands for the root, and an empty base for the branch that tree has checked out.
func (r *Repo) Inspect(ctx context.Context, tree, base, remote string) (s State, err error) {
	if err := r.checkNotGitDir(); err != nil || !project.InRepository(r.root) {
		return s, err
	}
	if err := r.checkTrust(); err != nil {
		return s, err
	}
	if err := r.checkVersion(ctx); err != nil {
		return s, err
	}
	tree = cmp.Or(tree, r.root)
	if _, err := os.Stat(tree); err != nil {
		return s, fault.New(fault.Invalid, "the work tree %s that you call from is gone; start again from another", tree)
	}
	if committed, err := r.hasCommittedFiles(ctx, tree); !committed {
		return s, err
	}
	current, _ := r.git(ctx, tree, "symbolic-ref", "--quiet", "HEAD")
	current = strings.TrimPrefix(current, "refs/heads/")
	s.Base = cmp.Or(base, current, "HEAD")
	// A pattern matches all below it too, so the second is one that only the name itself matches.
	listed, err := r.git(ctx, r.root, "for-each-ref", "--format=%(refname)", "refs/heads/"+s.Base, "refs/heads/claude-flo[w]")
	branches := strings.Split(listed, "\n")
	if err != nil {
		return s, r.refused(ctx, err)
	} else if slices.Contains(branches, "refs/heads/claude-flow") {
		return s, fault.New(fault.Conflict, "%v", errPrefixTaken)
	}
	if s.IsBranch = s.Base != "HEAD" && slices.Contains(branches, "refs/heads/"+s.Base); !s.IsBranch && s.Base != "HEAD" && remote != "" {
		_, malformed := r.git(ctx, r.root, "check-ref-format", "refs/heads/"+s.Base)
		s.IsBranch = malformed == nil
	}
	if !s.IsBranch {
		if s.Base = r.commit(ctx, tree, s.Base); s.Base == "" {
			return s, fault.New(fault.Invalid, "base %q is no branch or commit of the repository", text.FirstLine(base, 80))
		}
	}
	if base == "" || base == current {
		entries, _ := r.paths(ctx, tree, append(r.withoutUserFilters(ctx, tree),
			"status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=dirty", "--untracked-files=normal", "--no-branch", "--", ".")...)
		for _, entry := range entries {
			// An agent needs none of the files that init writes.
			if name := entry[len("XY "):]; !strings.Contains(name, ".claude-flow/") && !slices.Contains([]string{project.SettingsFile, ".mcp.json"}, filepath.Base(name)) {
				s.Uncommitted = append(s.Uncommitted, name)
			}
		}
	}
	return s, nil
}
