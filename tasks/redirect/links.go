package redirect

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// linkedSource returns the place in the user's work trees to which a symlink leads, unless that is an installed package.
func (c *Checkout) linkedSource(link string) (place, bool) {
	target, _ := filepath.EvalSymlinks(link) // empty for a broken link, which is no place
	p, ok := c.locate(target)
	return p, ok && !strings.Contains("/"+p.name+"/", "/node_modules/")
}

// systemFolders have thousands of entries, which the system's packages made.
var systemFolders = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}

// standInForLinkedPrograms makes a stand-in for each program in bin that is a symlink to the user's source, as after `npm link`.
// It is a script, so that the shell does not go on to the user's program if the work has deleted the task's.
func (c *Checkout) standInForLinkedPrograms(out *folder, bin, standIn string) (made bool) {
	if !filepath.IsAbs(bin) || slices.Contains(systemFolders, bin) {
		return false
	}
	for _, entry := range list(bin) {
		if entry.Type()&fs.ModeSymlink == 0 {
			continue
		}
		link := filepath.Join(bin, entry.Name())
		p, ok := c.linkedSource(link)
		if !ok || exists(filepath.Join(filepath.Dir(filepath.Dir(p.users())), "pyvenv.cfg")) {
			continue
		}
		target, _ := os.Readlink(link)
		if isPackage := strings.Contains(link+target, "node_modules/"); isPackage || !c.onlyUsers(p) { // a package's program may be a result of its build
			out.write(filepath.Join(standIn, entry.Name()), launcher(p.tasks()))
			made = true
		}
	}
	return made
}

// linkedPackages returns, by name, the packages in a node_modules that are the user's source.
func (c *Checkout) linkedPackages(modules string) map[string]place {
	linked := map[string]place{}
	var scan func(scope string)
	scan = func(scope string) {
		for _, entry := range list(filepath.Join(modules, scope)) {
			name := filepath.Join(scope, entry.Name())
			if scope == "" && (name[0] == '@' || name == ".bin") {
				scan(name)
			} else if entry.Type()&fs.ModeSymlink != 0 {
				if p, ok := c.linkedSource(filepath.Join(modules, name)); ok && (scope == ".bin" || !c.onlyUsers(p)) {
					linked[name] = p
				}
			}
		}
	}
	scan("")
	return linked
}

func (c *Checkout) standInForLinkedPackages(out *folder, modules, standIn string) bool {
	linked := c.linkedPackages(modules)
	for name, p := range linked {
		out.link(filepath.Join(standIn, name), p.tasks())
	}
	return len(linked) > 0
}

// relinkPackages points the links in a node_modules of the checkout at the task's own packages. name is its path from top.
func (c *Checkout) relinkPackages(top, name string) error {
	linked := c.linkedPackages(filepath.Join(top, name))
	if len(linked) == 0 {
		return nil
	}
	checkout, err := os.OpenRoot(top)
	if err != nil {
		return err
	}
	defer checkout.Close()
	for pkg, p := range linked {
		link := filepath.Join(name, pkg)
		if _, outside := checkout.Lstat(link); outside != nil {
			return fmt.Errorf("%s is a link to a folder outside the worktree, whose %s is your own %s, so checks would not test the work; "+
				"in orchestrator.worktreeSetup, install or copy node_modules instead", name, pkg, p.users())
		}
		target, err := filepath.Rel(filepath.Join(top, filepath.Dir(link)), p.tasks())
		if err == nil {
			err = checkout.Remove(link)
		}
		if err == nil {
			err = checkout.Symlink(target, link)
		}
		if err != nil {
			return fmt.Errorf("cannot point %s at the task's package: %w", link, err)
		}
	}
	return nil
}
