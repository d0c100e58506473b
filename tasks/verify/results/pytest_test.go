package results_test

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func pytestProject(t *testing.T, files ...string) *project {
	python := testkit.Tool(t, "python/bin/python")
	return newProject(t, files...).use(python)
}

func TestPytest(t *testing.T) {
	p := pytestProject(t, "tests/test_a.py", `import pytest
@pytest.fixture
def leaky():
    yield
    raise OSError("left open")
class TestCart:
    def test_adds(self): print("tests/test_a.py::test_fake PASSED")
@pytest.mark.parametrize("n", [1, 2])
def test_one(n): assert n == 1
def test_teardown(leaky): pass
@pytest.mark.skip
def test_later(): pass
@pytest.mark.xfail
def test_known(): assert False
`)
	all := []string{
		"passed tests/test_a.py | TestCart::test_adds", "passed tests/test_a.py | test_one[1]", "failed tests/test_a.py | test_one[2] | assert 2 == 1",
		"failed tests/test_a.py | test_teardown | left open", "skipped tests/test_a.py | test_later", "skipped tests/test_a.py | test_known",
	}
	o := p.runUnchanged("python -m pytest")
	o.want(all...)
	testkit.Equal(t, o.tests[0].File, "tests/test_a.py")
	p.run("cd tests && PYTHONPATH=src PYTEST_ADDOPTS=-q pytest --junitxml=own.xml; test -s own.xml").want(all...)
	p.run("PYTHONPATH=src python -m pytest -q").want(all...)
	p.run(`python -m venv --without-pip --system-site-packages .venv && .venv/bin/python -m pytest -k adds && pytest -p no:junitxml -k later`).
		want(all[0], all[4])
}

func TestPytestsThatEndEarlyOrStartOthers(t *testing.T) {
	p := pytestProject(t, "test_broken.py", "import no_such_module\n",
		"test_exits.py", "import os\ndef test_first(): pass\ndef test_exits(): os._exit(0)\ndef test_last(): pass\n",
		"test_nests.py", `def test_outer(pytester, monkeypatch):
    pytester.makepyfile("def test_inner(): pass")
    pytester.runpytest_inprocess().assert_outcomes(passed=1)
    monkeypatch.setenv("PYTHONPATH", "src")
    pytester.runpytest_subprocess().assert_outcomes(passed=1)
`)
	p.run("pytest test_broken.py; pytest test_exits.py; pytest -p pytester test_nests.py").want(
		"failed test_broken.py |  | no_such_module", "passed test_exits.py | test_first", "failed test_exits.py | test_exits | never ended",
		"passed test_nests.py | test_outer")
}

func TestOtherUsesOfPythonAreUnchanged(t *testing.T) {
	p := pytestProject(t, "site/sitecustomize.py", "print('the next sitecustomize')\n")
	p.env = append(p.env, "PYTHONPATH="+p.top+"/site")
	o := p.runUnchanged(`python -c "import sys, sitecustomize; print(sys.path, sitecustomize.__file__)"`)
	o.want()
	testkit.Has(t, o.stdout, "the next sitecustomize")
}
