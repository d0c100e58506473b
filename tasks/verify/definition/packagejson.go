package definition

import (
	"path"
	"slices"
	"strings"
)

const npmDependencyKeys = "dependencies devDependencies optionalDependencies peerDependencies"

func (c *comparison) putBackPackageJSON(name string, e *edit) {
	isTool := func(program string) bool { return c.usage.tools[program] || oneOf(program, "node sh") }
	// A workspace's programs come first on the PATH of every script.
	e.putBackIf(func(program string) bool { return isTool(program) && e.base.get("bin", program) == nil }, "bin")
	if own, _ := e.work["name"].(string); e.base["bin"] == nil && e.work.table("bin") == nil && isTool(path.Base(own)) {
		e.putBack("bin")
	}
	if !c.hadFilesBeside(name) {
		return
	}
	running := c.usage.scripts[name]
	e.putBackIf(func(script string) bool {
		return running[script] || oneOf(script, installScripts) && c.base.has(name) && c.usage.runs(nodeTools)
	}, "scripts")
	e.putBackIf(func(script string) bool { return running[script] }, "wireit")
	e.putBackAll("jest jest-junit mocha ava tap jasmine c8 nyc")
	for key, tools := range map[string]string{
		"babel": "jest mocha ava", "eslintConfig": "eslint", "eslintIgnore": "eslint", "prettier": "prettier", "stylelint": "stylelint", "xo": "xo", "standard": "standard", "tsd": "tsd",
	} {
		if c.usage.runs(tools) {
			e.putBack(key)
		}
	}
	for script := range running {
		if line, _ := e.base.get("scripts", script).(string); strings.Contains(line, "npm_package_config") {
			e.putBack("config")
		}
	}
	if manager, _ := e.work["packageManager"].(string); strings.Contains(manager, ":") {
		e.putBack("packageManager")
	}
	if e.work.table("workspaces") != nil {
		c.putBackWorkspaces(name, e, "workspaces", "packages")
	} else {
		c.putBackWorkspaces(name, e, "workspaces")
	}
	c.putBackNPMDependencies(name, e, isTool)
	for _, key := range [][]string{{"overrides"}, {"resolutions"}, {"pnpm", "overrides"}} {
		putBackOverrides(e, key...)
	}
	e.putBack("pnpm", "patchedDependencies")
}

func (c *comparison) putBackPNPMWorkspace(name string, e *edit) {
	c.putBackWorkspaces(name, e, "packages")
	putBackOverrides(e, "overrides")
	putBackOverrides(e, "catalog")
	e.putBackAll("patchedDependencies scriptShell shellEmulator nodeOptions enablePrePostScripts pnpmfile bail")
}

// putBackWorkspaces keeps the base's workspaces in the list, unless the work has deleted them.
func (c *comparison) putBackWorkspaces(name string, e *edit, key ...string) {
	exists := func(pattern string) bool {
		return len(c.work.glob(path.Join(path.Dir(name), pattern, "package.json"))) > 0
	}
	e.mergeList(exists, func(pattern string) bool { return !strings.HasPrefix(pattern, "!") }, key...)
}

func (c *comparison) putBackNPMDependencies(name string, e *edit, isTool func(string) bool) {
	existing := map[string]string{}
	for key := range strings.FieldsSeq(npmDependencyKeys) {
		for dependency, spec := range e.base.table(key) {
			existing[dependency], _ = spec.(string)
		}
	}
	for key := range strings.FieldsSeq(npmDependencyKeys) {
		for _, dependency := range e.work.table(key).keys() {
			spec, _ := e.work.get(key, dependency).(string)
			old, existed := existing[dependency]
			switch source := npmSource(spec); {
			case source == "" || source == npmSource(old):
			case existed:
				e.set(old, key, dependency)
			case isTool(dependency) || c.isLocked(name, "package-lock.json", `"node_modules/`+dependency+`"`):
				e.set(nil, key, dependency) // it stands in for a tool, or for a dependency's dependency
			}
		}
	}
}

// isLocked reports whether the base's lock file for a manifest has some text.
func (c *comparison) isLocked(manifest, lockFile, entry string) bool {
	return strings.Contains(c.base.text(enclosing(c.base, path.Dir(manifest), lockFile)), entry)
}

// npmSource returns where a dependency comes from, without its version, or "" for the registry's package of its own name.
func npmSource(spec string) string {
	source, _, _ := strings.Cut(spec, "#")
	switch {
	case strings.HasPrefix(spec, "catalog:"), !strings.ContainsAny(spec, ":/") && !strings.HasPrefix(spec, ".") && !oneOf(spec, "*.tgz *.tar.gz *.tar"):
		return ""
	case strings.HasPrefix(spec, "workspace:"):
		return "workspace:"
	case strings.HasPrefix(spec, "npm:") && strings.LastIndex(spec, "@") > len("npm:"):
		return spec[:strings.LastIndex(spec, "@")]
	}
	return source
}

// putBackOverrides puts back the overrides that do more than choose a version.
func putBackOverrides(e *edit, key ...string) {
	e.putBackIf(func(dependency string) bool {
		return slices.ContainsFunc(stringsOf(e.work.table(key...)[dependency]), func(spec string) bool { return npmSource(spec) != "" })
	}, key...)
}

// putBackTSConfig puts back what decides how strict the compiler is and which files it checks.
func putBackTSConfig(_ string, e *edit) {
	e.putBackAll("strict* no[A-Z]* skip* suppress* allowUn* checkJs alwaysStrict exactOptionalPropertyTypes useUnknownInCatchVariables", "compilerOptions")
	e.putBackAll("exclude extends")
	for _, key := range []string{"include", "files"} {
		if e.base[key] == nil {
			e.putBack(key)
		} else if key == "include" {
			e.mergeList(always, always, key)
		}
	}
}

// restoreNPMRC puts back all but the settings known to affect only how versions are chosen and saved.
func restoreNPMRC(_, before, after string) (string, error) {
	return restoreLines(before, after, func(line string) bool {
		key, _, _ := strings.Cut(line, "=")
		return line != "" && !oneOf(line[:1], "# ; @ /") &&
			!oneOf(strings.TrimSpace(key), "save* package-lock fund audit* engine-strict *peer* *hoist* loglevel progress access provenance tag* update-notifier min*release-age")
	}), nil
}
