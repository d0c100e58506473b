package setup

import (
	"cmp"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"github.com/claudeflow/claude-flow/internal/text"
)

type pyproject struct {
	BuildSystem unread `toml:"build-system"`
	Project     struct {
		Dependencies []string
		Extras       map[string][]string `toml:"optional-dependencies"`
	}
	Groups map[string]unread `toml:"dependency-groups"`
	Tool   struct {
		Pytest unread
		Poetry *struct{ Group, Extras map[string]unread }
		UV     *struct {
			Workspace *struct{ Members, Exclude []string }
		}
	}
}

// unread is a value of which it matters only that it is there.
type unread any

// python is a project in that language.
type python struct {
	folder
	pyproject
}

func readPython(f folder) python {
	p := python{folder: f}
	_ = toml.Unmarshal([]byte(f.read("pyproject.toml")), &p.pyproject) // a rehearsal shows what is wrong with it
	return p
}

// testNames are what projects call the extra, group or requirements that their tests need, the likeliest first.
var testNames = []string{"test", "tests", "testing", "dev"}

// forTests returns the first of testNames that is a key, or "".
func forTests[V any](sets map[string]V) string {
	for _, name := range testNames {
		if _, ok := sets[name]; ok {
			return name
		}
	}
	return ""
}

// option returns a flag and its value, or nothing if there is no value.
func option(flag, value string) string {
	if value == "" {
		return ""
	}
	return " " + flag + " " + value
}

// activate puts the checkout's own environment first on PATH, so that tests find the project's programs too.
const activate = ". .venv/bin/activate && python"

func proposePython(f folder) Proposal {
	p := readPython(f)
	if !f.has("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini") && len(p.requirements()) == 0 {
		return Proposal{}
	}
	isActive := os.Getenv("VIRTUAL_ENV") != "" || os.Getenv("CONDA_PREFIX") != "" && os.Getenv("CONDA_DEFAULT_ENV") != "base"
	usesUV := f.has("uv.lock") || p.Tool.UV != nil && !f.has("poetry.lock")
	usesPoetry := !usesUV && (f.has("poetry.lock") || p.Tool.Poetry != nil)
	switch {
	case usesUV && (!isActive || onPath("uv")):
		return p.withUV()
	case p.runner() == "":
		return Proposal{}
	case usesPoetry && (!isActive || onPath("poetry")):
		return p.withPoetry()
	case isActive:
		return checks(p.uninstalled()) // the active environment has the dependencies
	}
	return p.withPip()
}

func (p python) withUV() Proposal {
	flags := p.uvFlags()
	if p.Tool.UV == nil || p.Tool.UV.Workspace == nil {
		return Proposal{p.uvChecks(flags, p), []string{"uv sync" + flags}}
	}
	proposal := Proposal{WorktreeSetup: []string{"uv sync --all-packages" + flags}}
	if p.Tool.Pytest != nil || p.has("pytest.ini") { // it is tested as a whole
		proposal.Verify = p.uvChecks(" --all-packages"+flags, p)
		return proposal
	}
	// Members are tested apart, as pytest cannot collect two files of one name.
	patterns := slices.Clone(p.Tool.UV.Workspace.Members)
	for _, pattern := range p.Tool.UV.Workspace.Exclude {
		patterns = append(patterns, "!"+pattern)
	}
	own, ignored := p, ""
	for _, dir := range p.members("pyproject.toml", patterns) {
		member := readPython(p.sub(dir))
		proposal.add(checks(member.uvChecks(member.uvFlags(), p)...), dir)
		own.files = slices.DeleteFunc(slices.Clone(own.files), func(name string) bool { return strings.HasPrefix(name, dir+"/") })
		ignored += " --ignore " + quote(dir)
	}
	if len(own.testFiles()) > 0 {
		check := own.uvChecks(flags, p)[0]
		if own.runner() == pytest {
			check += ignored
		}
		proposal.Verify = append(proposal.Verify, check)
	}
	return proposal
}

func (p python) uvFlags() string {
	flags := option("--extra", forTests(p.Project.Extras))
	if group := forTests(p.Groups); group != "dev" { // which uv installs anyway
		flags += option("--group", group)
	}
	return flags
}

// uvChecks returns the check of a project that has tests. top is its workspace, or the project itself.
func (p python) uvChecks(flags string, top python) []string {
	runner := p.runner()
	if runner == "" {
		return nil
	} else if runner == pytest && !p.requiresPytest() && !top.requiresPytest() {
		flags += " --with pytest"
	}
	return []string{"uv run" + flags + " python " + runner}
}

// withPoetry relies on the variable by which an attempt has Poetry keep its environment in the checkout.
func (p python) withPoetry() Proposal {
	group, extra := forTests(p.Groups), forTests(p.Project.Extras)
	if poetry := p.Tool.Poetry; poetry != nil {
		group, extra = cmp.Or(forTests(poetry.Group), group), cmp.Or(forTests(poetry.Extras), extra)
	}
	setUp := []string{"poetry install" + option("--with", group) + option("--extras", extra)}
	if os.Getenv("CONDA_PREFIX") != "" { // into which Poetry would install instead
		setUp[0] = "env -u CONDA_PREFIX " + setUp[0]
	}
	if p.runner() == pytest && !p.requiresPytest() {
		setUp = append(setUp, ".venv/bin/python -m pip install pytest")
	}
	return Proposal{[]string{activate + " " + p.runner()}, setUp}
}

var setupExtra = text.LazyRegexp(`(?s)extras_require.*?\W(tests?|testing|dev)["']?\s*[:=]`)

// withPip gives each checkout an environment of its own, unless there is nothing to install.
func (p python) withPip() Proposal {
	extra, wanted := forTests(p.Project.Extras), ""
	if match := setupExtra().FindStringSubmatch(p.read("setup.cfg", "setup.py")); match != nil {
		extra = cmp.Or(extra, match[1])
	}
	if extra != "" {
		wanted = " -e '.[" + extra + "]'"
	} else if p.BuildSystem != nil || p.has("setup.py") || len(p.Project.Dependencies) > 0 {
		wanted = " -e ."
	}
	for _, name := range p.requirements() {
		wanted += " -r " + name
	}
	create := "python3 -m venv .venv"
	if group := forTests(p.Groups); group != "" {
		create, wanted = create+" && .venv/bin/python -m pip install 'pip>=25.1'", wanted+" --group "+group
	}
	if p.runner() == pytest {
		wanted += " pytest"
	}
	if wanted == "" {
		return checks(p.uninstalled())
	}
	return Proposal{[]string{activate + " " + p.runner()}, []string{create + " && .venv/bin/python -m pip install" + wanted}}
}

// uninstalled returns the check of a project that is not installed in the checkout.
func (p python) uninstalled() string {
	if slices.ContainsFunc(p.sub("src").files, func(name string) bool { return strings.HasSuffix(name, ".py") }) {
		return "PYTHONPATH=src python3 " + p.runner()
	}
	return "python3 " + p.runner()
}

// requirements returns the project's own file of requirements, and the one for its tests.
func (p python) requirements() (files []string) {
	if p.has("requirements.txt") {
		files = append(files, "requirements.txt")
	}
	for _, name := range testNames {
		for _, form := range []string{"requirements-%s.txt", "requirements_%s.txt", "%s-requirements.txt", "%s_requirements.txt", "requirements/%s.txt", "%s/requirements.txt"} {
			if file := fmt.Sprintf(form, name); p.has(file) {
				return append(files, file)
			}
		}
	}
	return files
}

const pytest = "-m pytest"

var (
	pytestRequired = text.LazyRegexp(`(?m)["']pytest\b|^pytest(-[\w-]+)?\s*=`)
	pytestStyle    = text.LazyRegexp(`(?m)^((async )?def test|class Test\w*:|(import|from) pytest)`)
	testFile       = text.LazyRegexp(`^(test(s|_.*)?|.*_test)\.py$`)
)

func (p python) requiresPytest() bool { return pytestRequired().MatchString(p.read("pyproject.toml")) }

func (p python) testFiles() []string {
	return slices.DeleteFunc(slices.Clone(p.files), func(name string) bool { return !testFile().MatchString(path.Base(name)) })
}

// runner returns the arguments with which Python runs the tests, or "" if there are none.
func (p python) runner() string {
	tests := p.testFiles()
	switch {
	case len(tests) == 0:
		return ""
	case p.has("pytest.ini", "conftest.py", "tests/conftest.py"),
		strings.Contains(p.read(append(p.requirements(), "pyproject.toml", "setup.cfg", "setup.py", "tox.ini")...), "pytest"),
		slices.ContainsFunc(tests, func(name string) bool { return pytestStyle().MatchString(p.read(name)) }):
		return pytest
	case p.has("manage.py"):
		return "manage.py test"
	}
	for _, start := range []string{".", "tests", "test", "src"} {
		if !slices.ContainsFunc(tests, func(name string) bool { return !p.unittestFinds(name, start) }) {
			return strings.TrimSuffix("-m unittest discover -s "+start, " -s .")
		}
	}
	return pytest // which finds them wherever they are
}

// unittestFinds reports whether discovery from a folder reaches a file. It goes only into packages, and passes over the rest without a word.
func (p python) unittestFinds(name, start string) bool {
	dir := path.Dir(name)
	for dir != start && dir != "." && p.has(dir+"/__init__.py") {
		dir = path.Dir(dir)
	}
	return dir == start && strings.HasPrefix(path.Base(name), "test")
}
