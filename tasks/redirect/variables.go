package redirect

import (
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// unchanged variables stay as they are, although a work tree may hold what they name.
var unchanged = []string{"HOME", "TMPDIR", "SHELL", "_", "OLDPWD"}

// alwaysRedirected variables say which code is built, or where to. So they may not name even an untracked file of the user's.
var alwaysRedirected = []string{
	"PWD", "GOWORK", "GOBIN", "CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR", "CARGO_BUILD_BUILD_DIR", "BUNDLE_GEMFILE", "PIPENV_PIPFILE", "UV_PROJECT_ENVIRONMENT",
}

// InProject makes Poetry and Pipenv keep a virtual environment in the checkout, and not in a folder of their own that is named for its path.
var InProject = map[string]string{"POETRY_VIRTUALENVS_IN_PROJECT": "true", "PIPENV_VENV_IN_PROJECT": "1"}

// Env returns an environment as the task's processes get it.
func (c *Checkout) Env(env []string) (redirected []string) {
	seen := map[string]bool{"PATH": true, "PYTHONPATH": true, "VIRTUAL_ENV": true} // these follow the loop
	for _, variable := range slices.Backward(env) {
		name, value, _ := strings.Cut(variable, "=")
		switch {
		case seen[name]:
			continue
		case slices.Contains(unchanged, name):
		case slices.Contains(alwaysRedirected, name):
			value = c.replacePlaces(value, func(place) bool { return true })
		case name == "NODE_PATH":
			value = joinList(c.withStandIns(filepath.SplitList(c.rewrite(value))))
		default:
			value = c.rewrite(value)
		}
		seen[name], redirected = true, append(redirected, name+"="+value)
	}
	slices.Reverse(redirected)
	if dirs := c.searchPath(env); len(dirs) > 0 {
		redirected = append(redirected, "PATH="+joinList(c.withStandIns(dirs)))
	}
	return append(redirected, c.pythonVariables(env)...)
}

// searchPath returns the folders for PATH, without their stand-ins.
func (c *Checkout) searchPath(env []string) (dirs []string) {
	for _, dir := range filepath.SplitList(text.Getenv(env, "PATH")) {
		p, ok := c.locate(dir)
		if ok {
			dirs = append(dirs, p.tasks())
		}
		if !ok || c.hasOwnPrograms(p) {
			dirs = append(dirs, dir)
		}
	}
	venv := c.venv
	if !c.isSetUp && text.Getenv(env, "VIRTUAL_ENV") != "" { // so that a pip after `python -m venv .venv` is not the user's
		venv = filepath.Join(c.Root, ".venv")
	}
	if bin := filepath.Join(venv, "bin"); venv != "" && len(dirs) > 0 && dirs[0] != bin {
		dirs = slices.Insert(dirs, 0, bin)
	}
	return dirs
}

// hasOwnPrograms reports whether a folder of the user's must stay in PATH, behind the task's, for what is untracked in it.
// It may not if a program that the work deleted would then be found there.
func (c *Checkout) hasOwnPrograms(p place) bool {
	lacks := func(dir, name string) bool { return !exists(filepath.Join(dir, name)) }
	return slices.ContainsFunc(list(p.users()), func(entry fs.DirEntry) bool { return lacks(p.tasks(), entry.Name()) }) &&
		!slices.ContainsFunc(c.trackedAt(p), func(name string) bool {
			return filepath.Dir(name) == p.name && lacks(p.counterpart, name) || name == p.name
		})
}

func joinList(dirs []string) string { return strings.Join(dirs, string(filepath.ListSeparator)) }
