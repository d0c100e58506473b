package setup_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/cmd/cli/setup"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// A sample is a project's files, as pairs of name and content, and the commands that are proposed for it.
type sample struct {
	files         []string
	setUp, verify string
}

func (s sample) check(t *testing.T) {
	t.Helper()
	root := t.TempDir()
	for pair := range slices.Chunk(s.files, 2) {
		testkit.Write(t, root, pair[0], pair[1])
	}
	got := setup.Propose(t.Context(), root)
	testkit.Equal(t, strings.Join(got.WorktreeSetup, "; "), s.setUp)
	testkit.Equal(t, strings.Join(got.Verify, "; "), s.verify)
}

// onlyPrograms makes PATH hold just some empty programs.
func onlyPrograms(t *testing.T, names ...string) {
	bin := t.TempDir()
	for _, name := range names {
		testkit.OK(t, os.WriteFile(filepath.Join(bin, name), nil, 0o755))
	}
	t.Setenv("PATH", bin)
}

const (
	tested     = `{"scripts": {"test": "jest"}}`
	untested   = `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`
	workspaces = `{"workspaces": ["packages/*"]}`
)

func TestChecksAreProposedFromTheProjectsFiles(t *testing.T) {
	for _, s := range []sample{
		{nil, "", ""},
		{[]string{"go.mod", "", "Cargo.toml", "", "Makefile", "test:", "tool/go.mod", ""}, "", "go test ./...; cargo test"},
		{[]string{"Makefile", "all:\ntest: all"}, "", "make test"},
		{[]string{"Makefile", "all:"}, "", ""},
		{[]string{"Gemfile", "gem 'rspec'"}, "bundle install", "bundle exec rspec"},
		{[]string{"go.work", "go 1.22\nuse .\nuse (\n\t./a // one\n\t\"./b c\"\n\t../out\n)", "go.mod", "", "a/go.mod", "", "b c/go.mod", ""}, "", "go test ./... ./a/... './b c/...'"},
		{[]string{"Cargo.toml", "[package]\n[workspace]"}, "", "cargo test --workspace"},
		{
			[]string{"services/api/go.mod", "", "it's/package.json", tested, "site/package.json", "{}", "examples/a/go.mod", ""},
			`(cd 'it'\''s' && npm install --no-package-lock)`, `(cd 'it'\''s' && npm test); (cd services/api && go test ./...)`,
		},
	} {
		s.check(t)
	}
}

func TestEachPackageManagerOfNodeIsKnown(t *testing.T) {
	onlyPrograms(t)
	for _, s := range []sample{
		{[]string{"package.json", untested, "package-lock.json", ""}, "npm ci", ""},
		{[]string{"package.json", tested, "yarn.lock", ""}, "yarn install --frozen-lockfile", "yarn test"},
		{[]string{"package.json", tested, "yarn.lock", "__metadata:"}, "yarn install --immutable", "yarn test"},
		{[]string{"package.json", `{"packageManager": "pnpm@10.1.0", "scripts": {"test": "x"}}`, "package-lock.json", ""}, "pnpm install", "pnpm test"},
		{[]string{"package.json", workspaces, "package-lock.json", "", "packages/a/package.json", tested, "packages/b/package.json", "{}"}, "npm ci", "npm test --workspaces --if-present"},
		{[]string{"package.json", workspaces, "package-lock.json", "", "packages/a/package.json", tested, "packages/b/package.json", untested}, "npm ci", "(cd packages/a && npm test)"},
		{[]string{"package.json", `{"workspaces": {"packages": ["./a/"]}}`, "yarn.lock", "", "a/package.json", tested, "b/package.json", tested}, "yarn install --frozen-lockfile", "(cd a && yarn test)"},
		{[]string{"package.json", `{"packageManager": "yarn@4.1.0", "workspaces": ["*"]}`, "a/package.json", tested}, "yarn install", "yarn workspaces foreach --worktree --exclude . run test"},
		{
			[]string{"pnpm-workspace.yaml", "packages: ['**', '!**/test/**']", "pnpm-lock.yaml", "", "a/b/package.json", tested, "a/test/package.json", untested},
			"pnpm install --frozen-lockfile", "pnpm --recursive run test",
		},
	} {
		s.check(t)
	}
	onlyPrograms(t, "corepack", "yarn")
	for manager, command := range map[string]string{"pnpm@10.1.0": "corepack pnpm", "yarn@4.1.0": "corepack yarn", "yarn@1.22.22": "yarn"} {
		sample{[]string{"package.json", `{"packageManager": "` + manager + `", "scripts": {"test": "x"}}`}, command + " install", command + " test"}.check(t)
	}
}

func TestEachKindOfPythonProjectIsKnown(t *testing.T) {
	const (
		function, class = "def test_a(): pass", "import unittest"
		venv, pip, run  = "python3 -m venv .venv && ", ".venv/bin/python -m pip install ", ". .venv/bin/activate && python "
		extra           = "[build-system]\n[project.optional-dependencies]\ndev = []\ntests = ['pytest']"
		workspace       = "[tool.uv.workspace]\nmembers = ['libs/*']\n[dependency-groups]\ndev = ['pytest']"
	)
	t.Setenv("VIRTUAL_ENV", "")
	t.Setenv("CONDA_PREFIX", "")
	for _, s := range []sample{
		{[]string{"pyproject.toml", "[tool.ruff]"}, "", ""},
		{[]string{"pyproject.toml", extra, "uv.lock", "", "test_a.py", class}, "uv sync --extra tests", "uv run --extra tests python -m pytest"},
		{[]string{"pyproject.toml", "[tool.uv]\n[dependency-groups]\ntest = [{include-group = 'a'}]", "test_a.py", function}, "uv sync --group test", "uv run --group test --with pytest python -m pytest"},
		{
			[]string{"pyproject.toml", workspace, "tests/test_a.py", function, "libs/a/pyproject.toml", "", "libs/a/tests/test_a.py", function, "libs/b/pyproject.toml", ""},
			"uv sync --all-packages", "(cd libs/a && uv run python -m pytest); uv run python -m pytest --ignore libs/a --ignore libs/b",
		},
		{[]string{"pyproject.toml", "[tool.poetry.group.test.dependencies]\npytest = '*'", "test_a.py", function}, "poetry install --with test", run + "-m pytest"},
		{[]string{"pyproject.toml", extra, "test_a.py", function}, venv + pip + "-e '.[tests]' pytest", run + "-m pytest"},
		{[]string{"pyproject.toml", "[dependency-groups]\ndev = []", "test_a.py", class}, venv + pip + "'pip>=25.1' && " + pip + "--group dev", run + "-m unittest discover"},
		{[]string{"setup.py", "setup(extras_require={'testing': []})", "tests/test_a.py", class}, venv + pip + "-e '.[testing]'", run + "-m unittest discover -s tests"},
		{[]string{"requirements.txt", "", "requirements/dev.txt", "", "manage.py", "", "shop/tests.py", ""}, venv + pip + "-r requirements.txt -r requirements/dev.txt", run + "manage.py test"},
		{[]string{"pyproject.toml", "", "src/a.py", "", "tests/__init__.py", "", "tests/test_a.py", class}, "", "PYTHONPATH=src python3 -m unittest discover"},
		{[]string{"pyproject.toml", "", "tests/test_a.py", class, "tests/deep/test_b.py", class}, venv + pip + "pytest", run + "-m pytest"},
	} {
		s.check(t)
	}
	t.Setenv("VIRTUAL_ENV", t.TempDir())
	sample{[]string{"pyproject.toml", extra, "test_a.py", function}, "", "python3 -m pytest"}.check(t)
}

func TestAFileThatACheckoutWouldLackDoesNotCount(t *testing.T) {
	_, err := exec.LookPath("git")
	testkit.Need(t, err == nil, "git")
	root := t.TempDir()
	testkit.Commit(t, root, "package.json", tested)
	testkit.Write(t, root, "package-lock.json", "")
	testkit.Equal(t, setup.Propose(t.Context(), root).WorktreeSetup, []string{"npm install --no-package-lock"})
}
