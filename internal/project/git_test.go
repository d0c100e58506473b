package project_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestTheRootOfEachLayout(t *testing.T) {
	const commit = "git -c user.name=a -c user.email=a@example.com -C p commit --allow-empty -m first"
	for name, c := range map[string]struct{ script, from, root string }{
		"a repository that git refuses": {`git init p; echo [core > p/.git/config`, "p/sub", "p"},
		"a damaged one in another":      {`git init; git init p; : > p/.git/HEAD`, "p/sub", "p"},
		"a stray .git":                  {`mkdir -p p/.git`, "p/sub", "p/sub"},
		"a separate git folder":         {`mkdir store; git init --separate-git-dir store/.git p`, "p/sub", "p"},
		"a work tree beside .bare":      {`git init p; ` + commit + `; git clone --bare p q/.bare; echo "gitdir: .bare" > q/.git; git -C q worktree add w`, "q/w/sub", "q/w"},
		"a work tree of a bare .git":    {`git init p; ` + commit + `; git clone --bare p q/.git; git -C q worktree add w`, "q/w/sub", "q"},
	} {
		t.Run(name, func(t *testing.T) {
			dir, err := filepath.EvalSymlinks(t.TempDir())
			testkit.OK(t, err)
			t.Setenv("HOME", dir)
			t.Chdir(dir)
			testkit.OK(t, exec.CommandContext(t.Context(), "sh", "-ec", c.script).Run())
			testkit.OK(t, os.MkdirAll(c.from, 0o755))
			t.Chdir(filepath.Join(dir, c.from))
			p, err := project.Find(t.Context(), "", "")
			testkit.OK(t, err)
			testkit.Equal(t, p.Root, filepath.Join(dir, c.root))
		})
	}
}
