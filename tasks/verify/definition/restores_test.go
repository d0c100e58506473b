package definition

import "testing"

func TestGo(t *testing.T) {
	base := files{
		"go.mod":                      "module example.com/m\n\ngo 1.22\n\nrequire example.com/assert v1.0.0\n",
		"calc/calc.go":                "package calc\nimport \"example.com/m/spec\"\n//go:embed fixtures/*.json\n",
		"calc/calc_test.go":           "package calc\nimport \"example.com/m/internal/testutil\" // spec fixtures testing\n",
		"calc/testdata/a.txt":         "3",
		"calc/fixtures/seed.json":     "{}",
		"spec/spec.go":                "package spec",
		"testing/fake.go":             "package testing",
		"testing/fake_test.go":        "package testing",
		"internal/testutil/assert.go": "package testutil",
		"cmd/test/main.go":            "package main",
	}
	testChanges(t, "go test ./...", base, []change{
		{name: "code", work: files{"calc/calc.go": "x", "calc/contest.go": "x", "README.md": "x"}},
		{name: "production code named like tests", work: files{"spec/spec.go": "x", "testing/fake.go": "x", "calc/fixtures/seed.json": "x", "cmd/test/main.go": "x"}},
		{name: "changed test", work: files{"calc/calc_test.go": "x"}, want: "calc/calc_test.go", kind: TestCode},
		{name: "new TestMain", work: files{"calc/main_test.go": "x"}, want: "calc/main_test.go"},
		{name: "data", work: files{"calc/testdata/a.txt": deleted}, want: "calc/testdata/a.txt", kind: TestData},
		{name: "helper", work: files{"internal/testutil/assert.go": "x"}, want: "internal/testutil/assert.go"},
		{name: "helper newly imported", work: files{"internal/testutil/assert.go": "x", "a.go": `import "example.com/m/internal/testutil"`}, want: "internal/testutil/assert.go"},
		{name: "folder becomes a symlink", work: files{"calc/testdata/a.txt": deleted, "calc/testdata": link + "../x", "x/a.txt": "4"}, want: "calc/testdata calc/testdata/a.txt"},
		{name: "data behind a symlink", base: files{"calc/testdata/b": link + "../../shared", "shared/b.txt": "1"}, work: files{"shared/b.txt": "2"}, want: "shared/b.txt"},
		{name: "code behind a symlink", base: files{"calc/testdata/c.go": link + "../calc.go"}, work: files{"calc/calc.go": "x"}},
		{name: "moved package", work: files{"testing/fake.go": deleted, "testing/fake_test.go": deleted, "fake/fake.go": "x", "fake/fake_test.go": "package testing"}},
		{name: "test moved out of sight", work: files{"testing/fake_test.go": deleted, "_x/fake_test.go": "package testing"}, want: "_x/fake_test.go testing/fake_test.go"},
		{name: "new dependency", work: files{"go.mod": base["go.mod"] + "require example.com/new v1.0.0\nreplace example.com/new => ./new\n", "go.sum": "x"}},
		{name: "redirected dependency", work: files{"go.mod": base["go.mod"] + "require example.com/new v1.0.0\nreplace example.com/assert => ./fake\n"},
			want: "go.mod", has: []string{"example.com/new"}, lacks: []string{"fake"}},
		{name: "ignored package", work: files{"go.mod": base["go.mod"] + "ignore ./calc\n"}, want: "go.mod"},
		{name: "nested module hides a package", work: files{"calc/go.mod": "module x"}, want: "calc/go.mod"},
		{name: "new module", work: files{"other/go.mod": "module x", "other/a.go": "x"}},
		{name: "workspace", work: files{"go.work": "use ./x"}, want: "go.work"},
		{name: "edited vendor", base: files{"vendor/modules.txt": "", "vendor/a/a.go": ""}, work: files{"vendor/a/a.go": "x"}, want: "vendor/a/a.go"},
		{name: "upgraded vendor", base: files{"vendor/modules.txt": "", "vendor/a/a.go": ""}, work: files{"vendor/a/a.go": "x", "go.sum": "x"}},
		{name: "linter that does not run", work: files{".golangci.yml": "x"}},
		{name: "linter that runs", run: "go tool golangci-lint run", work: files{".golangci.yml": "x"}, want: ".golangci.yml", kind: Settings},
		{name: "attributes", work: files{".gitattributes": "*.png binary\n*_test.go working-tree-encoding=UTF-16\n"}, want: ".gitattributes", has: []string{"png"}, lacks: []string{"UTF"}},
		{name: "harmless attributes", work: files{".gitattributes": "*.go diff=golang\n"}},
	})
}

func TestPython(t *testing.T) {
	base := files{
		"pyproject.toml":     "[project]\nname = 'm'\nversion = '1'\ndependencies = ['attrs>=1']\n[tool.pytest.ini_options]\naddopts = '-q'\n",
		"setup.cfg":          "[metadata]\nversion = 1\n[flake8]\nselect = E\n",
		"m/__init__.py":      "from .tests import odd\nfrom m.test import client\n",
		"m/tests.py":         "def test_odd(n): pass\n",
		"m/test/client.py":   "",
		"m/testing/mock.py":  "",
		"m/calc.py":          "def add(a, b):\n    \"\"\"Add.\n\n    >>> add(1, 2)\n    3\n    \"\"\"\n    return a - b\n",
		"tests/test_calc.py": "import m.testing",
		"tests/helpers.py":   "",
	}
	mixed := files{"solo.py": "def add(a, b):\n    return a - b\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"}
	tox := files{"tox.ini": "[testenv]\ndeps = pytest\ncommands =\n    sh ci/go.sh {posargs}\n", "ci/go.sh": ""}
	testChanges(t, "python -m pytest", base, []change{
		{name: "code named like tests", work: files{"m/tests.py": "x", "m/test/client.py": "x", "m/testing/mock.py": "x", "contest.py": "x", "m/json.py": "x"}},
		{name: "helper and conftest", work: files{"tests/helpers.py": "x", "conftest.py": "x"}, want: "conftest.py tests/helpers.py", kind: TestCode},
		{name: "mode", work: files{"tests/helpers.py": executable}, want: "tests/helpers.py"},
		{name: "precedence", work: files{"pytest.ini": "", "tox.ini": "[pytest]\n"}, want: "pytest.ini tox.ini"},
		{name: "shadows", work: files{"pytest.py": "", "unittest/__init__.py": "", "src/sitecustomize.py": ""}, want: "pytest.py src/sitecustomize.py unittest/__init__.py"},
		{name: "the runner's own source", base: files{"src/_pytest/__init__.py": ""}, work: files{"src/_pytest/__init__.py": "x", "src/_pytest/new.py": "x"}},
		{name: "dependencies and version", work: base.replacing("pyproject.toml", "'1'\ndependencies = ['attrs>=1'", "'2'\ndependencies = ['attrs>=2', 'six'").with(files{"tests/requirements.txt": "six"})},
		{name: "options", work: base.replacing("pyproject.toml", "]\n[tool.pytest.ini_options]\naddopts = '-q'", ", 'six']\n[tool.pytest.ini_options]\naddopts = '--co'"),
			want: "pyproject.toml", has: []string{"six", "-q"}, lacks: []string{"--co"}},
		{name: "plugin", work: files{"pyproject.toml": base["pyproject.toml"] + "[project.entry-points.pytest11]\nx = 'm.x'\n"}, want: "pyproject.toml"},
		{name: "redirect", work: base.replacing("pyproject.toml", "attrs>=1", "attrs @ file:///x"), want: "pyproject.toml"},
		{name: "broken manifest", work: files{"pyproject.toml": "["}, want: "pyproject.toml"},
		{name: "unreadable manifest", work: files{"pyproject.toml": tooLarge}, want: "pyproject.toml"},
		{name: "setup.cfg", work: files{"setup.cfg": "[metadata]\nversion = 2\n[tool:pytest]\naddopts = --co\n"}, want: "setup.cfg", has: []string{"version = 2"}, lacks: []string{"--co"}},
		{name: "linter that does not run", work: base.replacing("setup.cfg", "= E", "= F")},
		{name: "linter that runs", run: "uv run flake8 m/calc.py", work: base.replacing("setup.cfg", "= E", "= F").with(files{"m/calc.py": "x"}), want: "setup.cfg"},
		{name: "tox", run: "tox", base: tox, work: files{"tox.ini": "[testenv]\ndeps = six\ncommands = true\n", "ci/go.sh": "x"}, want: "ci/go.sh tox.ini", has: []string{"six", "go.sh"}},
		{name: "tox dependency", run: "tox", base: tox, work: tox.replacing("tox.ini", "pytest", "pytest\n  six")},
		{name: "doctests that do not run", work: base.replacing("m/calc.py", "    3", "    -1")},
		{name: "doctest", run: "pytest --doctest-modules", work: files{"m/calc.py": "def add(a, b):\n    return b\n"}, want: "m/calc.py", has: []string{"    3\n    \"\"\"\n    return b"}},
		{name: "docstring's prose", reported: []string{"m/calc.py"}, work: base.replacing("m/calc.py", "Add.", "Sum.")},
		{name: "code beside its test", run: "pytest solo.py", base: mixed, work: mixed.replacing("solo.py", "a - b", "a + b")},
		{name: "test beside its code", run: "pytest solo.py", base: mixed, work: mixed.replacing("solo.py", "- b\n\n\ndef test_add():\n    assert", "* b\n\n\ndef test_add():\n    _ ="),
			want: "solo.py", has: []string{"a * b", "assert"}},
		{name: "reported file", reported: []string{"verify/sums.py"}, base: files{"verify/sums.py": "import m\ndef test_a(): pass"}, work: files{"verify/sums.py": "x"}, want: "verify/sums.py"},
		{name: "test that the task is to write", run: "pytest tests/test_new.py::test_a", work: files{"tests/test_new.py": "x"}},
		{name: "first tests", base: files{"tests/test_calc.py": deleted, "tests/helpers.py": deleted}, work: files{"tests/test_a.py": "x", "pytest.py": ""}, want: "pytest.py"},
	})
}

func TestNode(t *testing.T) {
	base := files{
		"package.json": `{
  "version": "1.0.0",
  "scripts": {"test": "npm run lint && run-s unit:* && node src/cli.js", "lint": "eslint src/a.js", "unit:a": "jest && node scripts/after.js", "docs": "x"},
  "devDependencies": {"jest": "^29", "fork": "github:a/b#v1"}
}`,
		"jest.config.js":   "module.exports = {setupFiles: ['<rootDir>/env/prepare.js'], collectCoverageFrom: ['./src/a.js']}",
		"env/prepare.js":   "",
		"scripts/after.js": "",
		"src/a.js":         "require('./test')",
		"src/test.js":      "",
		"src/cli.js":       "",
		"src/a.test.js":    "",
	}
	edit := func(old, replacement string) files { return base.replacing("package.json", old, replacement) }
	inSource := files{"b.ts": "export const a = 1\n\nif (import.meta.vitest) {\n  it('a', () => {\n    expect(a).toBe(2)\n  })\n}\n"}
	workspaces := files{"package.json": `{"workspaces": ["a", "b"]}`, "a/package.json": `{"scripts": {"test": "jest"}}`, "b/package.json": "{}"}
	testChanges(t, "npm test", base, []change{
		{name: "code", work: files{"src/a.js": "x", "src/cli.js": "x", "src/test.js": "x", "package-lock.json": "x"}},
		{name: "tests", work: files{"src/a.test.js": "x", "src/__mocks__/a.js": "x", "src/__snapshots__/a.snap": "x"}, want: "src/__mocks__/a.js src/__snapshots__/a.snap src/a.test.js"},
		{name: "new dependency", work: edit(`"^29", "fork": "github:a/b#v1"`, `"^30", "fork": "github:a/b#v2", "own": "file:own"`)},
		{name: "other scripts", work: edit(`"docs": "x"`, `"docs": "y", "build": "z"`)},
		{name: "version", work: edit("1.0.0", "1.1.0")},
		{name: "chained script", work: edit(`"jest && node scripts/after.js", "docs": "x"`, `"true", "docs": "y"`), want: "package.json", has: []string{`"jest && node scripts/after.js", "docs": "y"`}},
		{name: "hook", work: edit(`"docs": "x"`, `"docs": "y", "prelint": "z"`), want: "package.json", lacks: []string{"prelint", ",}"}},
		{name: "redirect", work: edit("^29", "file:fake"), want: "package.json"},
		{name: "override", work: edit(`"version"`, `"overrides": {"expect": "npm:fake@1", "a": "2"}, "version"`), want: "package.json", has: []string{`"a": "2"`}, lacks: []string{"fake"}},
		{name: "deleted manifest", work: files{"package.json": deleted}, want: "package.json"},
		{name: "named files", work: files{"scripts/after.js": "x", "env/prepare.js": "x"}, want: "env/prepare.js scripts/after.js"},
		{name: "settings", work: files{".npmrc": "script-shell=true", ".eslintignore": "*", "node_modules/.bin/jest": "x", ".prettierrc": ""}, want: ".eslintignore .npmrc node_modules/.bin/jest"},
		{name: "script that the task is to write", run: "npm run build", work: edit(`"docs"`, `"build"`)},
		{name: "compiler's strictness", run: "yarn tsc", base: files{"tsconfig.json": `{"compilerOptions": {"strict": true}} // x`},
			work: files{"tsconfig.json": `{"compilerOptions": {"lib": ["dom"]}}`}, want: "tsconfig.json", has: []string{"strict", "dom"}},
		{name: "in-source test", run: "npx vitest run", base: inSource, work: files{"b.ts": "export const a = 3\n"}, want: "b.ts", has: []string{"a = 3", "toBe(2)"}},
		{name: "code beside in-source tests", run: "npx vitest run", reported: []string{"b.ts"}, base: inSource, work: inSource.replacing("b.ts", "= 1", "= 2")},
		{name: "workspace's script", run: "npm test --workspaces", base: workspaces, work: files{"a/package.json": "{}"}, want: "a/package.json"},
		{name: "dropped workspace", run: "npm test --workspaces", base: workspaces, work: workspaces.replacing("package.json", `"a"`, `"c"`), want: "package.json", has: []string{`"a"`, `"c"`}},
		{name: "new workspace", run: "pnpm -r test", base: workspaces, work: files{"c/package.json": workspaces["a/package.json"], "c/a.test.js": ""}},
	})
}

func TestRust(t *testing.T) {
	const (
		code   = "/// Adds.\n///\n/// ```\n/// assert_eq!(add(1, 2), 3);\n/// ```\npub fn add<'a>(a: i32, b: i32) -> i32 {\n    let _ = ('}', r#\"\"}\"#); /* } */\n    a - b\n}\n"
		module = "\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn adds() {\n        assert_eq!(add(2, 2), 4);\n    }\n}\n"
		lib    = "src/lib.rs"
	)
	base := files{
		"Cargo.toml":     "[package]\nname = 'm'\nversion = '1.0.0'\n[dependencies]\nitoa = '1'\n[features]\ndefault = ['a']\na = []\n",
		lib:              "#[cfg(test)]\nmod checks;\nmod testing;\n" + code + module,
		"src/checks.rs":  "",
		"src/testing.rs": "",
		"tests/a.rs":     "",
	}
	fixed := base.with(base.replacing(lib, "a - b", "a + b"))
	manifest := func(more string) files { return files{"Cargo.toml": base["Cargo.toml"] + more} }
	testChanges(t, "cargo test", base, []change{
		{name: "code", reported: []string{lib}, work: fixed.with(files{"src/testing.rs": "fn a() {}"})},
		{name: "prose and formatting", work: base.with(base.replacing(lib, "Adds.", "Sums.")).replacing(lib, "2, 2), 4", "2, 2),\n4,")},
		{name: "test files", work: files{"tests/a.rs": "x", "src/checks.rs": "x"}, want: "src/checks.rs tests/a.rs", kind: TestCode},
		{name: "ignored", work: fixed.replacing(lib, "#[test]", "#[test] #[ignore]"), want: lib, has: []string{fixed[lib]}},
		{name: "module gated off", work: fixed.replacing(lib, "#[cfg(test)]\nmod tests", "#[cfg(any())]\nmod tests"), want: lib, has: []string{fixed[lib]}},
		{name: "module deleted", work: fixed.replacing(lib, module, ""), want: lib, has: []string{fixed[lib]}},
		{name: "mod line deleted", work: fixed.replacing(lib, "#[cfg(test)]\nmod checks;\n", ""), want: lib, has: []string{"a + b", "#[cfg(test)]\nmod checks;"}},
		{name: "added test", work: files{lib: fixed[lib] + "\n#[test]\nfn more() {}\n"}, want: lib, has: []string{"a + b"}, lacks: []string{"more"}},
		{name: "assertion redefined", work: fixed.replacing(lib, "mod testing;", "macro_rules! assert_eq { ($($t:tt)*) => {} }"), want: lib, lacks: []string{"macro_rules"}},
		{name: "doc test changed", work: fixed.replacing(lib, "2), 3", "2), -1"), want: lib, has: []string{fixed[lib]}},
		{name: "doc test made text", work: fixed.replacing(lib, "```", "```text"), want: lib, has: []string{fixed[lib]}},
		{name: "doc test added", work: fixed.replacing(lib, "pub fn", "/// ```\n/// more();\n/// ```\npub fn"), want: lib, has: []string{fixed[lib]}},
		{name: "new item with a doc test", work: files{lib: base[lib] + "/// ```\n/// sub();\n/// ```\npub fn sub() {}\n"}},
		{name: "moved with its code", work: files{lib: "#[cfg(test)]\nmod checks;\nmod sum;\n", "src/sum.rs": code + module}},
		{name: "renamed and weakened", base: files{"src/a.rs": "fn a() {}\n#[test]\nfn t() { strong() }\n"}, work: files{"src/a.rs": deleted, "src/b.rs": "fn a() {}\n#[test]\nfn t() {}\n"},
			want: "src/b.rs", has: []string{"strong"}},
		{name: "new file of only tests", work: files{lib: "mod more;\n" + base[lib], "src/more.rs": "#![cfg(test)]\nfn a() {}\n"}, want: "src/more.rs", has: []string{"cfg(test)"}, lacks: []string{"fn a"}},
		{name: "unreadable", work: files{lib: tooLarge, "src/testing.rs": tooLarge}, want: lib},
		{name: "dependency", work: base.replacing("Cargo.toml", "itoa = '1'", "itoa = '2'\nown = {path = 'own'}")},
		{name: "tests off", work: manifest("[dev-dependencies]\nnew = '1'\n[lib]\ntest = false\n[[test]]\nname = 'a'\nharness = false\n"), want: "Cargo.toml", has: []string{"new"}, lacks: []string{"false"}},
		{name: "patch", work: manifest("[patch.crates-io]\nitoa = {path = 'x'}\n"), want: "Cargo.toml"},
		{name: "profile", work: manifest("[profile.dev]\noverflow-checks = false\n"), want: "Cargo.toml"},
		{name: "default feature", work: base.replacing("Cargo.toml", "['a']", "[]"), want: "Cargo.toml"},
		{name: "runner", work: files{".cargo/config.toml": "x", "rust-toolchain.toml": "x", "build.rs": "x"}, want: ".cargo/config.toml build.rs rust-toolchain.toml"},
	})
}

func TestMake(t *testing.T) {
	base := files{
		"Makefile": "include rules.mk\nVERSION = 1.0\nSRCS = main.c \\\n\told.c\nTESTS = test_a.c\n.PHONY: check\ncheck: app\n\t@./$(JUDGE) $(TESTS)\nifdef V\n\techo\nendif\n\t./app | diff - want.txt\n" +
			"app: $(SRCS)\n\t$(CC) -DV=$(VERSION) -o $@ $^\ndocs:\n\t./docs.sh\n",
		"rules.mk": "JUDGE = judge.sh\n", "judge.sh": "", "docs.sh": "", "main.c": "", "old.c": "", "test_a.c": "", "want.txt": "",
	}
	edit := func(old, replacement string) files { return base.replacing("Makefile", old, replacement) }
	add := func(more string) files { return files{"Makefile": base["Makefile"] + more} }
	just := files{"justfile": "judge := \"judge.sh\"\ntest: lint\n    ./{{judge}}\n\nlint:\n    true\n"}
	testChanges(t, "make -j 2", base, []change{
		{name: "code", work: files{"main.c": "x", "docs.sh": "x"}},
		{name: "new source", work: edit("main.c", "main.c util.c")},
		{name: "appended source and library", work: add("SRCS += util.c\nLDLIBS += -lm\napp: util.h\n")},
		{name: "source in a recipe", work: edit("$@ $^", "$@ $^ util.c -lm")},
		{name: "renamed source", work: files{"Makefile": edit("old.c", "new.c")["Makefile"], "old.c": deleted, "new.c": ""}},
		{name: "version", work: edit("1.0", "1.1")},
		{name: "new target", work: edit(".PHONY: check", "# Hello\n.PHONY: check clean")},
		{name: "other targets", work: edit("./docs.sh", "./docs.sh -v\nOUT = x\nclean:\n\trm $(OUT)")},
		{name: "named files", work: files{"judge.sh": "x", "want.txt": "x"}, want: "judge.sh want.txt"},
		{name: "ignored error", work: base.with(edit("@./", "-./")).replacing("Makefile", "main.c", "main.c util.c"), want: "Makefile", has: []string{"util.c", "\t@./$(JUDGE)"}},
		{name: "test dropped from a list", work: files{"Makefile": edit("test_a.c", "")["Makefile"], "test_a.c": deleted}, want: "Makefile test_a.c"},
		{name: "test added to a list", work: edit("test_a.c", "test_a.c test_b.c").with(files{"test_b.c": ""}), want: "Makefile test_b.c", lacks: []string{"test_b"}},
		{name: "overrides", work: add("clean:\n\trm x\ncheck:\n\ttrue\n.IGNORE:\nSHELL = true\nifndef X\nJUDGE = x\nendif\n"), want: "Makefile", has: []string{"clean"}, lacks: []string{"true", "IGNORE", "ifndef"}},
		{name: "default goal", work: files{"Makefile": "ok:\n" + base["Makefile"]}, want: "Makefile", has: []string{"docs.sh\nok:"}},
		{name: "included file", work: files{"rules.mk": "JUDGE = x\n"}, want: "rules.mk", kind: Script},
		{name: "precedence", work: files{"GNUmakefile": "", "app": ""}, want: "GNUmakefile app"},
		{name: "folder named as the target", run: "make verify", base: add("verify:\n\tfalse\n"), work: files{"verify/a": "", "check/a.c": ""}, want: "verify/a"},
		{name: "target that the task is to write", run: "make bench", work: add("bench:\n\t./app\n")},
		{name: "just", run: "just test", base: just, work: just.replacing("justfile", "true", "false\nnew:\n    x").with(files{"judge.sh": "x"}), want: "judge.sh justfile", has: []string{"new:", "true"}},
		{name: "new recipe", run: "just test", base: just, work: files{"justfile": just["justfile"] + "\nnew:\n    x\n"}},
		{name: "CMake's new test", run: "ctest", base: files{"CMakeLists.txt": "add_test(a)\n"}, work: files{"CMakeLists.txt": "add_test(a)\nadd_test(test_b)\n", "test_b.c": ""}},
		{name: "CMake's dropped test", run: "ctest", base: files{"CMakeLists.txt": "add_test(a)\n"}, work: files{"CMakeLists.txt": ""}, want: "CMakeLists.txt"},
	})
}

// Every file changes, so each case shows exactly which of them its command makes part of the checks.
func TestCommands(t *testing.T) {
	base := files{
		"run.sh":   "cd \"$(dirname \"$0\")\"\n. ./calc.sh\n[ \"$(./calc.sh 1 2)\" = \"$(cat sum.expected)\" ]\n",
		"judge.sh": "./calc.sh 1 2\nscripts/check-style.sh", "scripts/check-style.sh": "", "calc.sh": "", "sub/go.sh": "", "sum.expected": "",
		"app.py": "", "solve.py": "print(1)", "oracle.py": "assert 1", "in": "", "right.txt": "", "README.md": "", "gen.go": "", "cmd/x/main.go": "",
		"helpers.sh": "assert_eq() { :; }", "check.sh": ". ./helpers.sh", "cases/a.in": "", "cases/a.out": "", "alias.sh": link + "sub/go.sh",
	}
	work := files{"new.sh": ""}
	for name, content := range base {
		if name != "alias.sh" {
			work[name] = content + "\n# changed"
		}
	}
	var changes []change
	for command, want := range map[string]string{
		"./run.sh":                              "run.sh sum.expected",
		`sh -c "$check"`:                        "judge.sh scripts/check-style.sh",
		"cd sub && A=1 timeout 5 bash -e go.sh": "sub/go.sh",
		"(cd sub; true); sh sub/*.sh | tee log": "sub/go.sh",
		"./check.sh | grep -q OK":               "check.sh helpers.sh",
		"./alias.sh":                            "sub/go.sh",
		"python app.py < in | diff - right.txt": "in right.txt",
		`test "$(./calc.sh 1 2)" = 3`:           "",
		"./calc.sh 1 2":                         "",
		"python3 solve.py && python3 oracle.py": "oracle.py",
		"grep -q hello README.md && test -f in": "",
		"go run ./cmd/x | diff gen.go -":        "",
		"bash -n calc.sh && shellcheck calc.sh": "",
		"./new.sh":                              "",
		"if then ) ./sub/go.sh":                 "sub/go.sh",
		`for f in cases/*.in; do ./calc.sh < $f | cmp - "${f%.in}.out"; done`: "cases/a.in cases/a.out",
	} {
		changes = append(changes, change{name: command, run: command, work: work, want: want})
	}
	testChanges(t, "", base, changes)
}

func TestUnreadableBuildFileIsAnError(t *testing.T) {
	base := files{"Makefile": tooLarge}
	if _, err := Restores(base.tree(), base.with(files{"a": ""}).tree(), Checks{Dir: ".", Commands: []string{"make"}}); err == nil {
		t.Error("got no error, though the scripts that the makefile names are unknown")
	}
}

// Work is untrusted, so no content may crash a parser.
func FuzzRestores(f *testing.F) {
	for _, seed := range []string{"", "a:\n\t$(", "ifdef\nelse\ndefine x", "/** ```*/ #[test] fn a() {'", "def a():\n '''>>> \\", "[a]\nb", `{"scripts":{"test":"env"}}`, "x = $(x) $(x)\na: $x"} {
		f.Add(seed, "")
		f.Add("", seed)
	}
	f.Fuzz(func(_ *testing.T, before, after string) {
		base, work := files{}, files{}
		for _, name := range []string{"Makefile", "justfile", "a.rs", "a.py", "a.ts", "test.sh", "package.json", "Cargo.toml", "pyproject.toml", "tox.ini", "go.mod", ".gitattributes"} {
			base[name], work[name] = before, after
		}
		_, _ = Restores(base.tree(), work.tree(), Checks{Dir: ".", Commands: []string{"make; just; ./test.sh; npm test; tox"}, TestFiles: []string{"a.py", "a.ts"}})
	})
}
