package definition

import (
	"path"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

const (
	pythonTools = "python* pypy* pytest py.test unittest doctest nose2 nosetests tox nox coverage uv poetry pdm hatch pipenv"
	nodeTools   = "node nodejs npm npx yarn pnpm bun tsx jest vitest mocha ava tap"
	linters     = "golangci-lint staticcheck revive eslint biome oxlint prettier stylelint xo standard tsc vue-tsc ruff flake8 pylint mypy pyright basedpyright black isort bandit " +
		"rubocop shellcheck yamllint markdownlint* clang-tidy clang-format codespell rustfmt"

	// runnerSettings have no use but to configure tests, so they count whatever the commands are seen to run.
	runnerSettings = `pytest.ini .pytest.ini pytest.toml .pytest.toml .coveragerc unittest.cfg nose2.cfg .noserc jest.config.* jest.*.config.* jest.setup.* jest-preset.*
		vitest.config.* vitest.*.config.* vitest.workspace.* vitest.projects.* vitest.setup.* .mocharc* mocha.opts ava.config.* .env.test .env.test.* .env.testing .taprc jasmine.json karma.conf.* playwright.config.*
		cypress.config.* .nycrc* nyc.config.* .c8rc* node.config.json nextest.toml .rspec .rspec-local .simplecov phpunit.xml* .proverc .testcoverage.y*ml tarpaulin.toml .tarpaulin.toml
		junit-platform.properties testng.xml CTestCustom.cmake`

	// toolSettings has a line for some tools, and the files that count if one of them runs.
	toolSettings = `golangci-lint: .golangci.*
		staticcheck golangci-lint: staticcheck.conf
		revive: revive.toml .revive.toml
		eslint xo: .eslintrc* eslint.config.* .eslintignore xo.config.* .xo-config*
		biome: biome.json biome.jsonc
		oxlint: .oxlintrc*
		prettier: .prettierrc* prettier.config.* .prettierignore .editorconfig
		stylelint: .stylelintrc* stylelint.config.* .stylelintignore
		prettier ruff black biome: .gitignore
		ruff: ruff.toml .ruff.toml .ignore
		flake8: .flake8
		pylint: pylintrc .pylintrc pylintrc.toml
		mypy: mypy.ini .mypy.ini
		pyright basedpyright: pyrightconfig.json
		isort: .isort.cfg
		bandit: .bandit
		rubocop: .rubocop*.yml
		shellcheck: .shellcheckrc shellcheckrc
		yamllint: .yamllint*
		markdownlint*: .markdownlint*
		clang-tidy: .clang-tidy
		clang-format: .clang-format .clang-format-ignore
		codespell: .codespellrc
		cargo-clippy: clippy.toml .clippy.toml
		cargo-fmt rustfmt: rustfmt.toml .rustfmt.toml
		cargo-deny: deny.toml
		cargo: rust-toolchain rust-toolchain.toml
		vitest: vite.config.*
		jest mocha ava: babel.config.* .babelrc* .swcrc
		yarn: .yarnrc .yarnrc.yml .pnp.cjs
		pnpm: .pnpmfile.cjs
		bun: bunfig.toml
		turbo: turbo.json
		nx: nx.json
		lerna: lerna.json
		tox: tox.toml toxfile.py
		nox: noxfile.py
		uv: uv.toml
		hatch: hatch.toml
		invoke inv: tasks.py
		task: Taskfile.y*ml taskfile.y*ml
		rake: Rakefile rakefile
		pre-commit: .pre-commit-config.yaml
		mvn mvnw: maven.config jvm.config maven-wrapper.properties
		gradle gradlew: init.gradle gradle-wrapper.*
		bazel bazelisk: .bazelrc`

	// runnerModules are what Python's runners import, and a file beside the tests could stand in for.
	runnerModules = `pytest _pytest py pluggy iniconfig packaging pygments unittest doctest nose nose2 coverage pytest_* xdist hypothesis mock tox argparse ast bdb collections contextlib
		dataclasses difflib dis enum fnmatch functools gettext glob importlib inspect json linecache locale logging pathlib pdb platform pprint random re runpy shlex shutil signal
		subprocess tempfile textwrap token tokenize tomllib traceback types typing uuid warnings weakref xml`
)

var (
	// setUpKey finds the values in a JavaScript runner's settings that name code to run before or around the tests.
	setUpKey = text.LazyRegexp(`\b(?:setupFiles\w*|global(?:Setup|Teardown)|testEnvironment|environment|testRunner|runner|testSequencer|testResultsProcessor|reporters?|resolver|` +
		`snapshot(?:Serializers|Resolver)|transform|preset|extends|require|import|file|helpers)\b["']?\s*[:=(]?\s*(\[[^\]]*\]|\{[^}]*\}|(?:\s*- .*)+|.*)`)
	pathWord = text.LazyRegexp(`[\w.@/-]+`)
)

// settingsKind returns "" unless a whole file configures a tool of the checks, or takes precedence over one.
func (c *comparison) settingsKind(name string) Kind {
	base := path.Base(name)
	switch {
	case c.usage.shadows[name] && !c.base.has(name):
		return Script
	case c.tests.isFixture(name) && !oneOf(base, runnerSettings):
		return ""
	case c.isShadow(name), oneOf(base, runnerSettings), c.usage.isToolSettings(base), c.isSetUpFile(name):
		return Settings
	case oneOf(base, "config config.toml") && path.Base(path.Dir(name)) == ".cargo":
		return Settings
	case base == "build.rs" && !c.base.has(name) && c.base.has(path.Join(path.Dir(name), "Cargo.toml")):
		return Script // Cargo finds it by its name, and it can set any cfg
	}
	return ""
}

func (u *usage) isToolSettings(base string) bool {
	for line := range strings.Lines(toolSettings) {
		if tools, files, _ := strings.Cut(line, ":"); oneOf(base, files) && u.runs(tools) {
			return true
		}
	}
	return false
}

// isShadow reports whether a new file would be loaded in place of a tool of the checks, or before it.
func (c *comparison) isShadow(name string) bool {
	switch {
	case c.base.has(name):
		return oneOf(path.Base(name), "sitecustomize.py usercustomize.py") && c.usage.runs(pythonTools)
	case c.usage.shadows[name]:
		return true
	case !c.usage.runs(pythonTools):
		return false
	case oneOf(path.Base(name), "sitecustomize.* usercustomize.*"), inFolder(name, "sitecustomize usercustomize *.dist-info *.egg-info"):
		return true
	}
	for dir := range c.usage.importDirs {
		for _, root := range []string{dir, path.Join(dir, "src")} {
			rest, ok := relative(root, name)
			first, _, _ := strings.Cut(rest, "/")
			module, _, _ := strings.Cut(first, ".")
			at := path.Join(root, module)
			isModule := oneOf(first, "*.py *.pyc *.so") || c.work.has(at+"/__init__.py") || c.work.has(at+"/__main__.py") || c.work.isLink(at)
			if ok && isModule && !c.base.hasFolder(at) && (oneOf(module, runnerModules) || oneOf(module, linters) && c.usage.tools[module]) {
				return true
			}
		}
	}
	return false
}

// isSetUpFile reports whether the base's settings for a JavaScript runner or linter name a file as code to load.
func (c *comparison) isSetUpFile(name string) bool {
	if languageOf(name) != javaScript && path.Ext(name) != ".json" || !c.base.has(name) {
		return false
	}
	if c.setUpFiles == nil {
		c.setUpFiles = map[string]bool{}
		for _, file := range c.base.names() {
			if base := path.Base(file); !inFolder(file, "node_modules") && (base == "package.json" || c.usage.named[file] == Settings || oneOf(base, runnerSettings) || c.usage.isToolSettings(base)) {
				c.findSetUpFiles(file)
			}
		}
	}
	return c.setUpFiles[name]
}

func (c *comparison) findSetUpFiles(settings string) {
	content := c.base.text(settings)
	if path.Base(settings) == "package.json" {
		doc, _ := parseJSON(content)
		content = compactJSON([]any{doc["jest"], doc["mocha"], doc["ava"], doc["nyc"]})
	}
	for _, match := range setUpKey().FindAllStringSubmatch(content, -1) {
		isImport := strings.HasPrefix(match[0], "import ") || strings.HasPrefix(match[0], "require(")
		for _, word := range pathWord().FindAllString(strings.ReplaceAll(match[1], "<rootDir>", "."), -1) {
			if !strings.ContainsAny(word, "./") {
				continue
			}
			for _, file := range resolveModule(c.base, path.Join(path.Dir(settings), word)) {
				// Settings may import the product, such as a plugin, which is still under test.
				if !isImport || hasWord(stem(file), "config base shared preset setup") && !inFolder(file, productFolders) {
					c.setUpFiles[file] = true
				}
			}
		}
	}
}

// isInstalled reports whether a file is a committed copy of a dependency.
func (c *comparison) isInstalled(name string) bool {
	return c.installRoot(name) != "" && !c.tests.isFixture(name)
}

// installRoot returns the folder of installed dependencies that a file is in, or is a symlink for, or "".
func (c *comparison) installRoot(name string) string {
	parts := strings.Split(name, "/")
	for i, part := range parts {
		dir := path.Join(parts[:i+1]...)
		if oneOf(part, "node_modules .venv __pypackages__ __pycache__") || part == "venv" && (c.work.hasFolder(dir+"/bin") || c.base.hasFolder(dir+"/bin")) ||
			part == "vendor" && (c.work.has(dir+"/modules.txt") || c.base.has(dir+"/modules.txt")) {
			return dir
		}
	}
	return ""
}

// installedKind returns Settings for a dependency's file that could replace a tool, and "" for one that an installer wrote.
func (c *comparison) installedKind(name string) Kind {
	root := c.installRoot(name)
	rest, _ := relative(root, name)
	first, second, _ := strings.Cut(rest, "/")
	if first == ".bin" && (c.usage.tools[second] || oneOf(second, "node sh")) {
		return Settings
	}
	installed := slices.ContainsFunc(c.changed, func(file string) bool {
		return path.Dir(file) == path.Dir(root) && (isDependencyList(file) || oneOf(path.Base(file), "go.mod package.json"))
	})
	if installed && (path.Base(root) == "vendor" || c.base.hasFolder(root) && path.Base(root) == "node_modules" && !c.usage.tools[first]) {
		return ""
	}
	return Settings
}
