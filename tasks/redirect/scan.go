package redirect

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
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
	var scan func(dir string, depth int)
	scan = func(dir string, depth int) {
		for _, entry := range list(filepath.Join(top, dir)) {
			switch name := filepath.Join(dir, entry.Name()); {
			case entry.Name() == "node_modules":
				err = cmp.Or(err, c.relinkPackages(top, name))
			case slices.Contains(manifests, entry.Name()):
				problem = cmp.Or(problem, c.manifestProblem(top, name))
			case entry.IsDir() && depth < scanDepth && entry.Name()[0] != '.':
				scan(name, depth+1)
			}
		}
	}
	scan(".", 0)
	for _, dir := range c.Projects {
		if name, _ := filepath.Rel(top, dir); name != "." && filepath.IsLocal(name) && isReal(top, name) {
			scan(name, 0)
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
