package definition

import (
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/mod/modfile"
)

// restoreGoMod puts back what redirects a dependency or hides a package.
func (c *comparison) restoreGoMod(name, before, after string) (string, error) {
	if !c.base.has(name) {
		dir := path.Dir(name)
		if enclosing(c.base, dir, "go.mod") != "" && len(c.base.glob(path.Join(dir, "**/*.go"))) > 0 {
			return before, nil // ./... stops at a nested module
		}
		return after, nil
	}
	base, baseErr := modfile.Parse(name, []byte(before), nil)
	work, workErr := modfile.Parse(name, []byte(after), nil)
	if err := errors.Join(baseErr, workErr); err != nil {
		return "", err
	}
	var errs []error
	for _, r := range slices.Clone(work.Replace) {
		if !c.redirectsGoModule(r, base.Replace, path.Dir(name)) {
			continue
		}
		module := r.Old.Path
		errs = append(errs, work.DropReplace(module, r.Old.Version))
		for _, old := range base.Replace {
			if old.Old.Path == module {
				errs = append(errs, work.AddReplace(module, old.Old.Version, old.New.Path, old.New.Version))
			}
		}
	}
	for _, ignore := range slices.Clone(work.Ignore) {
		if !slices.ContainsFunc(base.Ignore, func(old *modfile.Ignore) bool { return old.Path == ignore.Path }) {
			errs = append(errs, work.DropIgnore(ignore.Path))
		}
	}
	if len(errs) == 0 {
		return after, nil
	}
	work.Cleanup()
	return string(modfile.Format(work.Syntax)), errors.Join(errs...)
}

// redirectsGoModule reports whether a replacement newly takes one of the base's dependencies from another place.
func (c *comparison) redirectsGoModule(r *modfile.Replace, before []*modfile.Replace, dir string) bool {
	return r.New.Path != r.Old.Path && c.baseRequires(r.Old.Path) && !slices.ContainsFunc(before, func(old *modfile.Replace) bool {
		moved := modfile.IsDirectoryPath(old.New.Path) && c.base.hasFolder(path.Join(dir, old.New.Path)) && !c.work.hasFolder(path.Join(dir, old.New.Path))
		return old.Old.Path == r.Old.Path && (old.New.Path == r.New.Path || moved)
	})
}

func (c *comparison) baseRequires(module string) bool {
	return slices.ContainsFunc(c.base.glob("**/go.*"), func(name string) bool {
		return oneOf(path.Base(name), "go.mod go.sum") && strings.Contains(c.base.text(name), module+" v")
	})
}

// restoreGoWork restores the whole file, unless the work only adds modules of its own or changes versions.
func (c *comparison) restoreGoWork(name, before, after string) (string, error) {
	if !c.base.has(name) || !c.work.has(name) {
		return before, nil
	}
	base, baseErr := modfile.ParseWork(name, []byte(before), nil)
	work, workErr := modfile.ParseWork(name, []byte(after), nil)
	if err := errors.Join(baseErr, workErr); err != nil {
		return "", err
	}
	dir := path.Dir(name)
	manifest := func(use *modfile.Use) string { return path.Join(dir, use.Path, "go.mod") }
	uses := func(file *modfile.WorkFile, use *modfile.Use) bool {
		return slices.ContainsFunc(file.Use, func(other *modfile.Use) bool { return manifest(other) == manifest(use) })
	}
	dropped := slices.ContainsFunc(base.Use, func(use *modfile.Use) bool { return !uses(work, use) && c.work.has(manifest(use)) })
	standsIn := slices.ContainsFunc(work.Use, func(use *modfile.Use) bool {
		module := modfile.ModulePath([]byte(c.work.text(manifest(use))))
		return !uses(base, use) && (module == "" || c.baseRequires(module))
	})
	if dropped || standsIn || slices.ContainsFunc(work.Replace, func(r *modfile.Replace) bool { return c.redirectsGoModule(r, base.Replace, dir) }) {
		return before, nil
	}
	return after, nil
}
