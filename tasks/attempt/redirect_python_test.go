package attempt_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

// The virtual environments borrow pip, setuptools and pytest from .tools.
const (
	makeVenv        = "python3 -m venv --system-site-packages --without-pip "
	installEditable = "python3 -m pip install -q --no-build-isolation --no-index --no-deps --disable-pip-version-check -e . "
)

// pythonProject has the package shop below a folder, which is "src" or ".".
func pythonProject(t *testing.T, folder string) *shell {
	python, err := filepath.EvalSymlinks(testkit.Tool(t, "python"))
	testkit.OK(t, err)
	packages := ""
	if folder == "." {
		packages = "[tool.setuptools]\npackages = ['shop']\n"
	}
	s := newShell(t, ".gitignore", ".venv\n__pycache__\n*.egg-info\nbuild\n",
		"pyproject.toml", "[project]\nname = 'shop'\nversion = '1.0'\nscripts = {shop = 'shop:main'}\n"+packages,
		folder+"/shop/__init__.py", "from .price import PRICE\ndef main(): print(PRICE)\n", folder+"/shop/price.py", "PRICE = 1\n", folder+"/shop/old.py", "",
		"tests/test_shop.py", "import shop\ndef test_price(): assert shop.PRICE == 1\n")
	s.prependPath(python + "/bin")
	return s
}

// activate makes a virtual environment that has the program pytest, and puts it first in PATH.
func (s *shell) activate(venv string) {
	s.do(makeVenv + "'" + venv + "'")
	testkit.Write(s.t, venv, "bin/pytest", "#!/bin/sh\n'''exec' \""+venv+"/bin/python3\" \"$0\" \"$@\"\n' '''\nimport sys, pytest\nsys.exit(pytest.console_main())\n")
	s.prependPath(venv + "/bin")
	s.env = append(s.env, "VIRTUAL_ENV="+venv)
}

// importsTheWork changes and deletes modules, and expects Python to see that however it is started. The last checks are the caller's.
func (s *shell) importsTheWork(folder string, setUp []string, more ...string) {
	s.t.Helper()
	request := inWorktree("echo 'PRICE = 22' > "+folder+"/shop/price.py; rm "+folder+"/shop/old.py", append([]string{
		`cd tests; test "$(shop)" = 22`,
		`cd tests; python3 -c 'import shop.old' 2>&1 | grep -q ModuleNotFoundError`,
		`cd tests; python3 -c 'import importlib.metadata as m; assert m.version("shop") == "1.0"'`,
	}, more...)...)
	request.Setup = setUp
	s.passes(request)
}

const withoutOurVariable = `cd tests; test "$(PYTHONPATH=. shop) $(python3 -I -c 'import shop; shop.main()')" = "22 22"`

func TestBrokenWorkFailsInAnActiveVenvWithAnEditableInstall(t *testing.T) {
	s := pythonProject(t, "src")
	s.activate(s.root + "/.venv")
	s.do(installEditable)
	s.eachMode(func(s *shell) {
		s.fails(byAgent(inWorktree("echo 'PRICE = 22' > src/shop/price.py", "pytest -q")), tasks.KindVerify, "test_price failed")
		s.importsTheWork("src", nil, withoutOurVariable, `test "$("$VIRTUAL_ENV/bin/shop")" = 22`)
		s.passes(inWorktree("rm -r src", "python3 -c 'import shop' 2>&1 | grep -q ModuleNotFoundError"))
		for _, bring := range []string{"cp -R", "ln -s"} {
			s.importsTheWork("src", []string{bring + ` "$CLAUDE_FLOW_ROOT/.venv" .`}, withoutOurVariable, `test "$(.venv/bin/shop)" = 22`)
		}
	})
	s.importsTheWork("src", []string{makeVenv + ".venv && " + installEditable}, `test "$VIRTUAL_ENV $(command -v shop)" = "$PWD/.venv $PWD/.venv/bin/shop"`)
	s.do(`test "$(shop)" = 1`)
}

func TestEachKindOfEditableInstallImportsTheWork(t *testing.T) {
	t.Run("a finder, in a virtual environment elsewhere", func(t *testing.T) {
		s := pythonProject(t, ".")
		venv := filepath.Join(t.TempDir(), "shop")
		s.activate(venv)
		s.do(installEditable + `; ls "$VIRTUAL_ENV"/lib/*/site-packages/__editable__*finder.py`)
		s.eachMode(func(s *shell) { s.importsTheWork(".", nil, withoutOurVariable) })
	})
	t.Run("the user site", func(t *testing.T) {
		s := pythonProject(t, "src")
		s.do(installEditable + "--user")
		s.prependPath(strings.TrimPrefix(s.env[1], "HOME=") + "/.local/bin")
		s.eachMode(func(s *shell) { s.importsTheWork("src", nil) })
	})
	t.Run("an egg-link, in a conda environment", func(t *testing.T) {
		s, conda := pythonProject(t, "src"), t.TempDir()
		s.do(`from=$(dirname "$(command -v python3)")/..; cd ` + conda + `; mkdir -p bin conda-meta lib/python3.12/site-packages; cp -P "$from"/bin/python3* bin
			ln -s "$from"/lib/*.so* lib; ln -s "$from"/lib/python3.12/* lib/python3.12 2>/dev/null || true`)
		s.do(`python3 -c 'import setuptools; setuptools.setup()' -q egg_info`)
		// Today's setuptools no longer makes these.
		testkit.Write(t, conda, "lib/python3.12/site-packages/easy-install.pth", s.root+"/src\n")
		testkit.Write(t, conda, "lib/python3.12/site-packages/shop.egg-link", s.root+"/src\n../")
		testkit.Write(t, conda, "bin/shop", "#!"+conda+"/bin/python3\nfrom importlib.metadata import distribution\ndistribution('shop').entry_points['shop'].load()()\n")
		s.prependPath(conda + "/bin")
		s.eachMode(func(s *shell) { s.importsTheWork("src", nil, withoutOurVariable) })
	})
	t.Run("a symlink, beside the user's own sitecustomize", func(t *testing.T) {
		s := pythonProject(t, "src")
		s.activate(s.root + "/.venv")
		site := s.root + "/.venv/lib/python3.12/site-packages"
		testkit.OK(t, os.Symlink(s.root+"/src/shop", site+"/shop"))
		testkit.Write(t, site, "sitecustomize.py", "print('customized')")
		s.sandbox = "off"
		s.passes(inWorktree("echo 'PRICE = 22' > src/shop/price.py", `test "$(echo $(python3 -c 'import shop; shop.main()'))" = "customized 22"`))
	})
}
