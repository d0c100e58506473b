// Package redirect makes whatever leads into the user's checkout lead into the task's, so that checks never test the user's files.
//
// A path in a variable is rewritten. What leads there indirectly, such as an editable Python install or a program that npm linked,
// gets a stand-in in the attempt's temporary folder. What cannot be redirected is an error.
// Start at Checkout.Env. docs/toolchains.md has the rules as users see them.
package redirect

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/claudeflow/claude-flow/internal/text"
)

// Checkout is a task's checkout, beside the user's. Set its exported fields first, and call BeforeSetUp.
type Checkout struct {
	// Root is the project's root in the task's checkout.
	Root string
	// Counterparts has each of the user's work trees, with the folder that stands for it. The keys have no symlinks in them.
	Counterparts map[string]string
	// Own are claude-flow's folders, which are not the user's even inside a work tree.
	Own []string
	// TempDir is the attempt's temporary folder.
	TempDir string
	// Tracked returns the committed files at or below a path in one of the user's work trees.
	Tracked func(tree, path string) ([]string, error)
	// Projects are the folders in which a .venv counts as the task's own, the nearest first.
	Projects []string

	tracked map[place][]string
	// isSetUp says that set-up has run, and venv is the task's own virtual environment, if it has one then.
	isSetUp bool
	venv    string
	// standIns has, by a folder in PATH or NODE_PATH, the folder that goes before it.
	standIns map[string]string
}

// generatedFolder, in the temporary folder, has the stand-ins and the hook for Python.
const generatedFolder = ".redirect"

// BeforeSetUp prepares for set-up. Its environment names no stand-in, since what it installs may outlast the temporary folder.
func (c *Checkout) BeforeSetUp(env []string) error {
	c.isSetUp, c.venv, c.standIns = false, "", map[string]string{}
	return c.generate(func(out *folder) { c.writePythonHook(out, env) })
}

// AfterSetUp prepares for the work or a check. Call it before each, since the one before may have changed the checkout and the temporary folder.
func (c *Checkout) AfterSetUp(env []string) error {
	c.isSetUp, c.standIns = true, map[string]string{}
	c.venv = c.ownVenv(text.Getenv(env, "VIRTUAL_ENV"))
	return c.generate(func(out *folder) {
		c.writePythonHook(out, env)
		for i, dir := range c.searchPath(env) {
			standIn := filepath.Join(strconv.Itoa(i), "bin")
			hasPython, hasLinks := c.standInForPython(out, dir, standIn), c.standInForLinkedPrograms(out, dir, standIn)
			if hasPython || hasLinks {
				c.standIns[dir] = c.generated(standIn)
			}
		}
		for i, dir := range filepath.SplitList(c.rewrite(text.Getenv(env, "NODE_PATH"))) {
			if standIn := filepath.Join(strconv.Itoa(i), "node_modules"); c.standInForLinkedPackages(out, dir, standIn) {
				c.standIns[dir] = c.generated(standIn)
			}
		}
	})
}

func (c *Checkout) generated(name string) string {
	return filepath.Join(c.TempDir, generatedFolder, name)
}

func (c *Checkout) generate(fill func(*folder)) error {
	temp, err := os.OpenRoot(c.TempDir) // an agent may have put symlinks in it
	if err == nil {
		defer temp.Close()
		out := &folder{temp, temp.RemoveAll(generatedFolder)}
		fill(out)
		err = out.err
	}
	if err != nil {
		return fmt.Errorf("cannot point its environment at its worktree: %w", err)
	}
	return nil
}

// A folder writes in generatedFolder, and gathers the errors.
type folder struct {
	temp *os.Root
	err  error
}

// clear makes room for a file, and returns its path from the temporary folder.
func (f *folder) clear(name string) string {
	name = filepath.Join(generatedFolder, name)
	f.err = errors.Join(f.err, f.temp.MkdirAll(filepath.Dir(name), 0o700), f.temp.RemoveAll(name))
	return name
}

func (f *folder) write(name, content string) {
	name = f.clear(name)
	f.err = errors.Join(f.err, f.temp.WriteFile(name, []byte(content), 0o700))
}

func (f *folder) link(name, target string) {
	name = f.clear(name)
	f.err = errors.Join(f.err, f.temp.Symlink(target, name))
}

// withStandIns puts each folder's stand-in before it.
func (c *Checkout) withStandIns(dirs []string) []string {
	for i, dir := range slices.Backward(slices.Clone(dirs)) {
		if standIn := c.standIns[dir]; standIn != "" {
			dirs = slices.Insert(dirs, i, standIn)
		}
	}
	return dirs
}
