package redirect

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/claudeflow/claude-flow/internal/text"
)

// pythonHook runs at the start of every Python that has hookFolder in its path, and redirects the imports.
//
//go:embed sitecustomize.py
var pythonHook string

const hookFolder = "python"

func (c *Checkout) writePythonHook(out *folder, env []string) {
	// What the hook leaves alone: our own folders, and the untracked ones that the variables still name.
	kept := append([]string{}, c.Own...)
	for _, dir := range slices.Concat(c.searchPath(env), filepath.SplitList(c.rewrite(text.Getenv(env, "PYTHONPATH")))) {
		if p, ok := c.locate(dir); ok && len(c.trackedAt(p)) == 0 {
			kept = append(kept, p.users())
		}
	}
	phase := "setup"
	if c.isSetUp {
		phase = "work"
	}
	arguments, _ := json.Marshal([]any{c.Counterparts, kept, phase}) // JSON that holds only text is Python too
	out.write(filepath.Join(hookFolder, "sitecustomize.py"), fmt.Sprintf("%s\n\nstart(*%s)\n", pythonHook, arguments))
}

func (c *Checkout) pythonVariables(env []string) []string {
	path := append([]string{c.generated(hookFolder)}, filepath.SplitList(c.rewrite(text.Getenv(env, "PYTHONPATH")))...)
	variables := []string{"PYTHONPATH=" + joinList(path)}
	switch active := text.Getenv(env, "VIRTUAL_ENV"); {
	case c.venv != "":
		return append(variables, "VIRTUAL_ENV="+c.venv)
	case c.isSetUp && active != "": // set-up is not told, or uv and Poetry would install into the user's
		return append(variables, "VIRTUAL_ENV="+active)
	}
	return variables
}

// ownVenv returns the virtual environment in the task's checkout, or "". active is the user's.
func (c *Checkout) ownVenv(active string) string {
	var candidates []string
	if p, ok := c.locate(active); ok {
		candidates = append(candidates, p.tasks())
	}
	for _, dir := range c.Projects {
		candidates = append(candidates, filepath.Join(dir, ".venv"))
	}
	for _, dir := range candidates {
		if exists(filepath.Join(dir, "pyvenv.cfg")) {
			return dir
		}
	}
	return ""
}

const sitePackages = "lib/python*/site-packages"

// editableInstalls returns the places in the user's work trees from which the installation of a folder of programs imports.
func (c *Checkout) editableInstalls(bin string) (places []place) {
	if !filepath.IsAbs(bin) || filepath.Base(bin) != "bin" {
		return nil
	}
	for _, site := range glob(filepath.Dir(bin), sitePackages) {
		for _, entry := range list(site) {
			if name := entry.Name(); strings.HasSuffix(name, ".pth") || strings.HasSuffix(name, ".py") && strings.Contains(name, "editable") {
				c.replacePlaces(readStart(filepath.Join(site, name), 1<<16), func(p place) bool {
					places = append(places, p)
					return false
				})
			}
		}
	}
	return places
}

// Metadata returns the .egg-info folders of the editable installs in PATH. `setup.py develop` leaves them beside the user's source,
// and programs do not start without them. They have no symlinks in them, unless an agent made one.
func (c *Checkout) Metadata(env []string) (folders []string) {
	for _, bin := range c.searchPath(env) {
		for _, p := range c.editableInstalls(bin) {
			folders = append(folders, glob(p.users(), "*.egg-info")...)
		}
	}
	return folders
}

// standInForPython makes a virtual environment that is the installation of bin with the hook added, if that has an editable install.
// PYTHONPATH alone would not do, since a check may set that itself, or run python -I.
func (c *Checkout) standInForPython(out *folder, bin, standIn string) bool {
	installation, venv := filepath.Dir(bin), filepath.Dir(standIn)
	if !exists(filepath.Join(bin, "python3")) || len(c.editableInstalls(bin)) == 0 {
		return false
	}
	config := filepath.Join(installation, "pyvenv.cfg")
	isVenv := exists(config)
	if isVenv {
		out.link(filepath.Join(venv, "pyvenv.cfg"), config)
	} else {
		out.write(filepath.Join(venv, "pyvenv.cfg"), "home = "+bin+"\ninclude-system-site-packages = true\n")
	}
	for _, site := range glob(installation, sitePackages) {
		line := fmt.Sprintf("import site, sys; sys.prefix = sys.exec_prefix = %+q; sys.path.insert(0, %+q)", installation, c.generated(hookFolder))
		if isVenv {
			line += fmt.Sprintf("; site.addsitedir(%+q)", site)
		}
		out.write(filepath.Join(venv, strings.TrimPrefix(site, installation), "redirect.pth"), line+"\n")
	}
	for _, entry := range list(bin) {
		name, program := entry.Name(), filepath.Join(bin, entry.Name())
		if strings.TrimRight(name, "0123456789.") == "python" {
			out.link(filepath.Join(standIn, name), program)
		} else if isPythonScript(readStart(program, 1024)) {
			out.write(filepath.Join(standIn, name), launcher(c.generated(filepath.Join(standIn, "python3")), program))
		}
	}
	return true
}

// isPythonScript knows the form that pip and uv use for a long path too, which begins as a shell script.
func isPythonScript(start string) bool {
	first, rest, _ := strings.Cut(start, "\n")
	return strings.HasPrefix(first, "#!") && (strings.HasPrefix(filepath.Base(first), "python") || strings.HasPrefix(rest, "'''exec'"))
}

// launcher returns a script that runs a command with the script's arguments.
func launcher(command ...string) string {
	return "#!/bin/sh\nexec " + shellquote.Join(command...) + ` "$@"` + "\n"
}
