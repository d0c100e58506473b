package redirect

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/filetree"
)

// manifests say where a build finds its code.
var manifests = []string{"go.mod", "go.work", "Cargo.toml", "package.json", "pyproject.toml", "Gemfile"}

// scanDepth is how far below the top, and below the folders in Projects, packages are looked for.
const scanDepth = 3

// Scan looks in the task's checkout for what leads back into the user's. It redirects the links in node_modules, or fails.
// A manifest is part of the work and so is left as it is: problem says what to change in one, or is empty.
func (c *Checkout) Scan() (problem string, err error) {
	top := c.Root
	for _, dir := range c.Counterparts {
		if len(dir) < len(top) {
			top = dir
		}
	}
	search := filetree.Search{
		Wants: func(name string, isFolder bool) bool {
			base := path.Base(name)
			return base == "node_modules" || slices.Contains(manifests, base) || isFolder && strings.Count(name, "/") < scanDepth && base[0] != '.'
		},
		Enters: func(name string, _ filetree.Entry) bool { return path.Base(name) != "node_modules" },
	}
	scan := func(dir string) {
		for _, f := range search.In(filepath.Join(top, dir) + "/")[1:] { // what cannot be listed leads nowhere
			if name := filepath.Join(dir, f.Name); path.Base(name) == "node_modules" {
				err = cmp.Or(err, c.relinkPackages(top, name))
			} else if slices.Contains(manifests, path.Base(name)) {
				problem = cmp.Or(problem, c.manifestProblem(top, name))
			}
		}
	}
	scan(".")
	for _, dir := range c.Projects {
		if name, _ := filepath.Rel(top, dir); name != "." && filepath.IsLocal(name) && isReal(top, name) {
			scan(name)
		}
	}
	return problem, err
}

// isReal reports whether a path from top leads through no symlink.
func isReal(top, name string) bool {
	top, _ = filepath.EvalSymlinks(top)
	resolved, _ := filepath.EvalSymlinks(filepath.Join(top, name))
	return resolved == filepath.Join(top, name)
}

func (c *Checkout) manifestProblem(top, name string) (problem string) {
	for line := range strings.Lines(readStart(filepath.Join(top, name), 1<<20)) {
		if line = strings.TrimSpace(line); !strings.Contains(line, "/") || strings.HasPrefix(line, "//") || strings.HasPrefix(line, "#") {
			continue
		}
		c.replacePlaces(line, func(p place) bool {
			if relative, err := filepath.Rel(filepath.Join(top, filepath.Dir(name)), p.tasks()); err == nil && problem == "" && !c.onlyUsers(p) {
				problem = fmt.Sprintf("%s names %s, which is outside the worktree, so checks would not test the work; write ./%s in its place", name, p.users(), relative)
			}
			return false
		})
	}
	return problem
}
