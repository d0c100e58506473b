package definition

import (
	"path"
	"strings"
)

const (
	packageManagers = "npm yarn pnpm bun node"
	// scriptRunners run scripts of package.json, by name or pattern.
	scriptRunners = "npm-run-all npm-run-all2 run-s run-p concurrently turbo lerna nx"
	// installScripts run when set-up installs the dependencies, so they can replace the runner.
	installScripts = "preinstall install postinstall prepare"
)

// followPackageManager follows a command such as `npm test`. It reports false for one that runs no script.
func (u *usage) followPackageManager(c call) bool {
	name, args := c.program(), c.args[1:]
	rest := operands(args, "--prefix -C --cwd --dir --workspace --filter -F --loglevel --include --exclude"+map[string]string{"npm": " -w"}[name])
	if name == "node" {
		if rest = flagValues(args, "--run"); len(rest) == 0 {
			return false
		}
	}
	everywhere := hasFlag(args, "--workspaces -ws --ws --workspace --filter -F --recursive -r") || name == "npm" && hasFlag(args, "-w")
	if len(rest) > 2 && oneOf(rest[0], "workspace workspaces") {
		everywhere, rest = true, rest[2:] // yarn workspace NAME test, yarn workspaces foreach run test
	}
	isRun := len(rest) > 1 && oneOf(rest[0], "run run-script")
	switch {
	case len(rest) == 0, name == "bun" && rest[0] == "test":
		return false
	case isRun:
		rest = rest[1:]
	case name == "npm" && oneOf(rest[0], "t tst it cit install-test install-ci-test"):
		rest = []string{"test"}
	}
	inner := c
	inner.scope = c.child()
	if dir := c.path(flagValue(args, "--prefix -C --cwd --dir")); dir != "" {
		inner.dir = dir
	}
	var extra []string
	for i, arg := range args {
		if arg == "--" || arg == rest[0] && name != "npm" {
			extra = args[i+1:]
		}
	}
	found := false
	for _, manifest := range u.manifests(inner.dir, everywhere) {
		found = u.followNPMScript(inner, manifest, rest[0], extra) || found
	}
	if !found && oneOf(name, "yarn pnpm") {
		u.follow(inner.with(append(rest[:1:1], extra...))) // these fall back on an installed program
	}
	return found || name != "bun"
}

// manifests returns the package.json that applies in a folder, or those of all its workspaces.
func (u *usage) manifests(dir string, everywhere bool) []string {
	start := dir
	for !u.tree.has(path.Join(dir, "package.json")) {
		if dir == "." {
			u.awaited[path.Join(start, "package.json")] = true
			return nil
		}
		u.shadows[path.Join(dir, "package.json")] = hasManifestAbove(u.tree, dir)
		dir = path.Dir(dir)
	}
	if !everywhere {
		return []string{path.Join(dir, "package.json")}
	}
	u.runsWorkspaces = true
	var names []string
	for _, name := range u.tree.glob(path.Join(dir, "**/package.json")) {
		if !inFolder(name, "node_modules") && !u.tests.isFixture(name) {
			names = append(names, name)
		}
	}
	return names
}

func hasManifestAbove(s *snapshot, dir string) bool {
	return enclosing(s, path.Dir(dir), "package.json") != ""
}

// enclosing returns the nearest file of some name in a folder or above it, or "".
func enclosing(s *snapshot, dir, base string) string {
	for ; ; dir = path.Dir(dir) {
		if name := path.Join(dir, base); s.has(name) {
			return name
		}
		if dir == "." {
			return ""
		}
	}
}

// followNPMScript follows the scripts that a name or pattern matches, with their hooks, and reports whether there are any.
func (u *usage) followNPMScript(c call, manifest, pattern string, extra []string) bool {
	doc, _ := parseJSON(u.buildFile(manifest)) // npm would run nothing from a broken one
	scripts, found := doc.table("scripts"), false
	if u.scripts[manifest] == nil {
		u.scripts[manifest] = map[string]bool{}
	}
	for _, script := range scripts.keys() {
		if ok, _ := path.Match(pattern, script); !ok && script != pattern {
			continue
		}
		found = true
		for _, name := range []string{"pre" + script, script, "post" + script} {
			u.scripts[manifest][name] = true
			line, _ := scripts[name].(string)
			if line == "wireit" {
				line, _ = doc.table("wireit", name)["command"].(string)
			}
			if name == script && len(extra) > 0 {
				line += " '" + strings.Join(extra, "' '") + "'"
			}
			if u.first("npm", manifest, line) {
				inner := c.child()
				inner.dir, inner.inScript = path.Dir(manifest), false
				u.shell.read(line, inner)
			}
		}
	}
	return found
}

func (u *usage) followScriptRunner(c call) {
	for _, word := range append(operands(c.args[1:], "-n --names -c"), flagValues(c.args, "--target --targets")...) {
		manager, script, isShort := strings.Cut(word, ":")
		if c.program() != "concurrently" {
			script, _, _ = strings.Cut(word, " ")
		} else if !isShort || !oneOf(manager, packageManagers) {
			u.shell.read(word, c.child())
			continue
		}
		for _, manifest := range u.manifests(c.dir, oneOf(c.program(), "turbo lerna nx")) {
			u.followNPMScript(c, manifest, script, nil)
		}
	}
}
