package results

import (
	"bytes"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kballard/go-shellquote"
)

// pytest is read by hooks/python/pytest_plugin.py, which Python finds through PYTHONPATH. A check may replace that variable, and start
// pytest in a way that passes the shim by. For that case PYTEST_ADDOPTS asks for a JUnit report, and the plugin removes the request.

// pytestReport is in scratch. The hooks know the option by this name.
const pytestReport = "claude-flow-pytest.xml"

func pytestOption(scratch string) string {
	return "--junitxml=" + shellquote.Join(filepath.Join(scratch, pytestReport))
}

// mayAskPytestForJUnit is false if the project's settings ask for a report, which ours would replace, or turn the option off.
func (c *Collector) mayAskPytestForJUnit() bool {
	top := c.top.open()
	defer top.close()
	settings := []string{"pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg"}
	return !slices.ContainsFunc(settings, func(name string) bool {
		content := top.read(name, 1<<20)
		return bytes.Contains(content, []byte("junitxml")) || bytes.Contains(content, []byte("junit-xml"))
	})
}

func readPytestFallback(scratch, top *untrusted) []Test {
	return parseJUnit(scratch.read(pytestReport, maxFileBytes), top, maxTests)
}

// renameFromPytestJUnit gives a test the names that the plugin would. The report has its file and classes as one dotted name.
func renameFromPytestJUnit(t Test, class string, top *untrusted) Test {
	if class == "" { // a file that could not be collected
		class, t.Name = t.Name, ""
	}
	parts := strings.Split(class, ".")
	for n := min(len(parts), 32); n > 0; n-- {
		if file := path.Join(parts[:n]...) + ".py"; top.isFile(file) {
			t.Suite, t.File = file, file
			if t.Name != "" {
				t.Name = strings.Join(append(parts[n:], t.Name), "::")
			}
			return t
		}
	}
	t.Suite = class
	return t
}
