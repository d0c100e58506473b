package definition

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"
)

// usage is what the checks' commands use, found by following them through the base's scripts and recipes.
type usage struct {
	tree  *snapshot
	tests *testFinder
	shell shellReader
	err   error

	// named are the base's files that define the checks as a whole, and globs also match new ones.
	named, globs map[string]Kind
	// awaited are the files and folders that a command names and the base lacks.
	awaited map[string]bool
	// shadows are missing from the base, and would take precedence over something that it uses.
	shadows map[string]bool
	// tools are the programs that run, and arguments all that they are given.
	tools, arguments map[string]bool
	// importDirs are where Python looks for a module before it looks among those installed.
	importDirs map[string]bool
	// scripts are the scripts that run, by their package.json.
	scripts        map[string]map[string]bool
	runsWorkspaces bool
	// recipes are the parts in use of each makefile or justfile.
	recipes map[string]*reach
	// doctests caches runsDoctests.
	doctests *bool
	// followed keeps a script or recipe from being read twice.
	followed map[string]bool
}

const (
	testRunners = "pytest py.test unittest nose2 nosetests doctest jest vitest mocha _mocha ava tap tape jasmine uvu bats rspec prove phpunit"
	// fileFlags give a runner or linter its settings, or code to load first.
	fileFlags = "--config --config-file --configFile --rcfile --rc --ignore-path --project --settings --setup* --global-setup --globalSetup --require --import --loader --experimental-loader --file --reporter --test-reporter --test-global-setup --env-file --cov-config --preload --options"
)

func followChecks(base *snapshot, tests *testFinder, checks Checks) (*usage, error) {
	u := &usage{
		tree: base, tests: tests, named: map[string]Kind{}, globs: map[string]Kind{}, awaited: map[string]bool{}, shadows: map[string]bool{},
		tools: map[string]bool{}, arguments: map[string]bool{}, importDirs: map[string]bool{},
		scripts: map[string]map[string]bool{}, recipes: map[string]*reach{}, followed: map[string]bool{},
	}
	u.shell.visit = u.follow
	start := scope{dir: path.Clean(checks.Dir), env: map[string]string{}}
	maps.Copy(start.env, checks.Env)
	u.importDirs[start.dir] = true
	for _, command := range checks.Commands {
		u.shell.read(command, start.child())
	}
	// The reports show which toolchains ran, even behind a script that cannot be followed.
	for _, name := range checks.TestFiles {
		if tool := map[language]string{golang: "go", python: "python", javaScript: "node", rust: "cargo"}[languageOf(name)]; tool != "" {
			u.tools[tool] = true
		}
	}
	return u, u.err
}

// runs reports whether the checks run a program that is oneOf some patterns.
func (u *usage) runs(patterns string) bool {
	for tool := range u.tools {
		if oneOf(tool, patterns) {
			return true
		}
	}
	return false
}

// awaits reports whether the checks name a new file, or a new folder that it is in.
func (u *usage) awaits(name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if u.awaited[name] {
			return true
		}
	}
	return false
}

// kindOf returns "" for a file that the commands do not name as part of the checks.
func (u *usage) kindOf(name string) Kind {
	if kind := u.named[name]; kind != "" || u.tree.has(name) {
		return kind
	}
	for _, pattern := range slices.Sorted(maps.Keys(u.globs)) {
		if matchParts(strings.Split(pattern, "/"), strings.Split(name, "/")) {
			return u.globs[pattern]
		}
	}
	return ""
}

// first reports whether this is the first time that something is followed.
func (u *usage) first(key ...string) bool {
	joined := strings.Join(key, "\x00")
	seen := u.followed[joined]
	u.followed[joined] = true
	return !seen
}

// buildFile reads a file that must be followed. Failing to is an error, since what it names would go unprotected.
func (u *usage) buildFile(name string) string {
	content, err := u.tree.read(u.tree.resolve(name))
	u.err = cmp.Or(u.err, err)
	return content
}

// name records a file, and the symlinks on the way to it.
func (u *usage) name(name string, kind Kind) {
	target, links := u.tree.trace(name)
	for _, file := range append(links, target) {
		if u.tree.has(file) && u.named[file] != Script {
			u.named[file] = kind
		}
	}
}

// files returns the base's files that a word names.
func (u *usage) files(c call, word string) []string {
	if name := c.path(word); name != "" {
		return u.tree.glob(name)
	}
	return nil
}

func (u *usage) await(c call, word string) {
	if name := c.path(word); name != "" && !c.inScript && !u.tree.has(name) && !u.tree.hasFolder(name) {
		u.awaited[name] = true
	}
}

// follow records what one command uses.
func (u *usage) follow(c call) {
	name := c.program()
	u.tools[name] = true
	u.followEnvironment(c)
	if inner, ok := unwrap(c); ok {
		u.followFlags(c.with(c.args[:max(1, len(c.args)-len(inner.args))]))
		u.follow(inner)
		return
	}
	if source, s, ok := inlineShell(c); ok {
		u.shell.read(source, s)
		return
	}
	u.followData(c)
	switch {
	case oneOf(name, "make gmake"):
		u.followMake(c)
	case name == "just":
		u.followJust(c)
	case oneOf(name, packageManagers) && u.followPackageManager(c):
	case oneOf(name, scriptRunners):
		u.followScriptRunner(c)
	case name == "tox":
		u.followFlags(c)
		u.followTox(c)
	case oneOf(name, "python* pypy*") && pythonModule(c) != nil:
		u.followPythonModule(c.with(pythonModule(c)))
	case name == "go":
		u.followGo(c)
	case oneOf(name, testRunners) && len(u.files(c, c.args[0])) == 0, oneOf(name, "node tsx") && hasFlag(c.args, "--test"), oneOf(name, "bun deno") && slices.Contains(c.args, "test"):
		u.followRunner(c)
	case name == "cargo":
		for _, subcommand := range operands(c.args[1:], "") {
			u.tools["cargo-"+subcommand] = true
		}
	default:
		u.followProgram(c)
	}
}

// followEnvironment records where a command's variables make it look for programs, modules and options.
func (u *usage) followEnvironment(c call) {
	for _, arg := range c.args[1:] {
		u.arguments[arg] = true
	}
	if oneOf(c.program(), pythonTools) {
		u.importDirs[c.dir] = true
	}
	for dir := range strings.SplitSeq(c.env["PYTHONPATH"], ":") {
		if dir = c.path(dir); dir != "" {
			u.importDirs[dir] = true
		}
	}
	for dir := range strings.SplitSeq(c.env["PATH"], ":") {
		if dir = c.path(dir); dir != "" && !strings.Contains(c.args[0], "/") {
			if name := path.Join(dir, c.args[0]); u.tree.has(name) {
				u.followScript(c, name)
			} else {
				u.shadows[name] = true
			}
		}
	}
	options := strings.Fields(c.env["NODE_OPTIONS"] + " " + c.env["PYTEST_ADDOPTS"])
	for _, option := range options {
		u.arguments[option] = true
	}
	u.followFlags(c.with(append([]string{"node"}, options...)))
}

// followFlags records the settings files that a runner or linter is given.
func (u *usage) followFlags(c call) {
	flags := fileFlags
	if oneOf(c.program(), testRunners+" "+linters+" node tsx ruby tox c8 nyc") && c.program() != "prettier" {
		flags += " -c -p -r"
	}
	for _, value := range flagValues(c.args, flags) {
		name := c.path(value)
		if c.program() == "pytest" && !u.tree.has(name) {
			name = c.path(strings.ReplaceAll(value, ".", "/") + ".py") // a plugin
		}
		for _, file := range resolveModule(u.tree, name) {
			u.name(file, Settings)
		}
	}
}

// followRunner records the files that a per-test runner is told to load.
func (u *usage) followRunner(c call) {
	u.followFlags(c)
	for _, word := range operands(c.args[1:], fileFlags+" -c -p -r -k -m --cov --ignore --exclude --collectCoverageFrom --test-coverage-include") {
		word, _, _ = strings.Cut(word, "::")
		if c.program() == "unittest" && !strings.HasSuffix(word, ".py") {
			word = strings.ReplaceAll(word, ".", "/") + ".py"
		}
		u.await(c, word)
		if hasFlag(c.args, "--findRelatedTests related") {
			continue
		}
		for _, file := range u.files(c, word) {
			if isSource(file) || c.program() == "doctest" || c.program() == "pytest" {
				u.tests.report(file)
			}
		}
	}
}

// pythonModule returns the module that `python -m` runs and its arguments, or nil.
func pythonModule(c call) []string {
	rest := skipFlags(c.args[1:], "-W -X --source --rcfile")
	if len(rest) > 0 && c.args[len(c.args)-len(rest)-1] == "-m" {
		return rest
	}
	return nil
}

func (u *usage) followPythonModule(c call) {
	module := strings.ReplaceAll(c.args[0], ".", "/")
	for _, name := range []string{module + ".py", module + "/__main__.py", "src/" + module + ".py", "src/" + module + "/__main__.py"} {
		if u.tree.has(c.path(name)) && !oneOf(module, testRunners) {
			u.followScript(c, c.path(name))
			return
		}
	}
	u.follow(c)
}

func (u *usage) followGo(c call) {
	rest := operands(c.args[1:], "-tags -C")
	for _, word := range flagValues(c.args, "-exec -toolexec -vettool -overlay -modfile") {
		for _, file := range u.files(c, word) {
			u.name(file, Script)
		}
	}
	if len(rest) < 2 || rest[0] != "run" {
		return
	}
	u.tools[c.with(rest[1:]).program()] = true // go run example.com/linter@v1
	for _, file := range append(u.files(c, rest[1]), u.files(c, rest[1]+"/*.go")...) {
		if !c.inScript && !inFolder(file, "cmd") && (inFolder(file, toolFolders) && hasWord(file, checkWords) || isCheckName(file)) {
			u.name(file, Script)
		}
	}
}

func (u *usage) followTox(c call) {
	u.tools["python"] = true
	if !u.first("tox", c.dir) {
		return
	}
	var commands []string
	for _, name := range []string{"tox.ini", "setup.cfg"} {
		for _, entry := range parseINI(u.buildFile(c.path(name))) {
			if strings.HasPrefix(entry.section, "testenv") && strings.HasPrefix(entry.key, "commands") {
				commands = append(commands, entry.value())
			}
		}
	}
	for _, name := range []string{"tox.toml", "pyproject.toml"} {
		if doc, err := parseTOML(u.buildFile(c.path(name))); err == nil {
			if name != "tox.toml" {
				doc = doc.table("tool", "tox")
			}
			commands = append(commands, toxCommands(doc)...)
		}
	}
	for _, command := range commands {
		command = strings.NewReplacer("{toxinidir}", ".", "{tox_root}", ".", "{envpython}", "python", "{posargs}", "", "{posargs:", "", "}", "").Replace(command)
		u.shell.read(command, c.child())
	}
}

// toxCommands returns the commands in tox's TOML settings, where each is a list of words.
func toxCommands(doc document) []string {
	var commands []string
	for _, key := range doc.keys() {
		if list, ok := doc[key].([]any); ok && strings.HasPrefix(key, "commands") {
			for _, command := range list {
				commands = append(commands, strings.Join(stringsOf(command), " "))
			}
		}
		commands = append(commands, toxCommands(doc.table(key))...)
	}
	return commands
}
