package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// userHome is a home folder with a project in code/shop. In what its methods take, ~ stands for it.
type userHome struct {
	t   testing.TB
	dir string
	sandbox.Config
}

func newUserHome(t testing.TB, env ...string) *userHome {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	testkit.OK(t, err)
	t.Setenv("HOME", dir)
	t.Setenv("XDG_STATE_HOME", "")
	h := &userHome{t: t, dir: dir}
	h.Project = project.Project{Root: h.expand("~/code/shop"), State: h.expand("~/code/shop/.claude-flow/state")}
	testkit.OK(t, os.MkdirAll(h.Project.State, 0o700))
	for _, variable := range append([]string{"HOME=~", "PATH=/usr/bin:/bin", "GIT_CONFIG_NOSYSTEM=1"}, env...) {
		h.Environ = append(h.Environ, h.expand(variable))
	}
	return h
}

func (h *userHome) expand(text string) string { return strings.ReplaceAll(text, "~", h.dir) }

func (h *userHome) write(name, text string) { testkit.Write(h.t, h.dir, name, h.expand(text)) }

// make makes files, which are executable if they end in *, and symlinks, written NAME->TARGET.
func (h *userHome) make(files string) {
	for file := range strings.FieldsSeq(files) {
		if name, target, ok := strings.Cut(file, "->"); ok {
			testkit.OK(h.t, os.MkdirAll(filepath.Dir(filepath.Join(h.dir, name)), 0o755))
			testkit.OK(h.t, os.Symlink(h.expand(target), filepath.Join(h.dir, name)))
		} else if path := testkit.Write(h.t, h.dir, strings.TrimSuffix(file, "*"), "text"); strings.HasSuffix(file, "*") {
			testkit.OK(h.t, os.Chmod(path, 0o755))
		} else {
			testkit.OK(h.t, os.Chmod(path, 0o644))
		}
	}
}

func (h *userHome) expectReadable(p *sandbox.Policy, files string, want bool) {
	h.t.Helper()
	for file := range strings.FieldsSeq(files) {
		if p.CanRead(filepath.Join(h.dir, strings.TrimSuffix(file, "*"))) != want {
			h.t.Errorf("%s: readable is %v", file, !want)
		}
	}
}

func TestWhatOfTheHomeFolderIsReadable(t *testing.T) {
	for name, c := range map[string]struct{ env, links, readable, hidden string }{
		"usual places, with nothing in PATH": {
			readable: `.nvm/versions/node/v22/bin/node .nvm/alias/default .pyenv/versions/3.12/lib/os.py .pyenv/version .rustup/toolchains/stable/bin/rustc
				.rustup/settings.toml .cargo/bin/cargo sdk/go1.24/src/fmt go/pkg/mod/golang.org/toolchain@v0.0.1-go1.24/bin/go .volta/tools/image/node
				.local/share/fnm/node-versions/v22 .local/share/uv/python/cpython-3.13/bin/python .local/share/pipx/venvs/ruff/lib/ruff .asdf/installs/ruby
				.local/share/mise/installs/go .sdkman/candidates/java .rbenv/versions/3 .bun/bin/bun .deno/bin/deno .local/share/pnpm/global/5 .tool-versions
				.cache/ms-playwright/chromium-1/chrome .local/lib/python3.12/site-packages/six.py .linuxbrew/Cellar/jq
				miniconda3/lib/libz.so miniconda3/envs/ml/lib/libz.so`,
			hidden: `.cargo/credentials.toml .cargo/registry/private go/pkg/mod/corp.example/private@v1/a.go .local/share/uv/credentials/credentials.toml
				.local/share/pnpm/store/private .cache/ms-playwright/mcp-chrome/Cookies .rbenv/vars .linuxbrew/var/postgres/data .ssh/id_ed25519 .npmrc
				miniconda3/.condarc miniconda3/conda-meta/state miniconda3/envs/ml/conda-meta/state miniconda3/envs/ml/etc/conda/activate.d/env.sh`,
		},
		"places that variables name": {
			env:      "NVM_DIR=~/n RUSTUP_HOME=~/r CARGO_HOME=~/c PYENV_ROOT=~/p GOROOT=~/g XDG_DATA_HOME=~/d",
			readable: "n/versions/node r/toolchains/stable c/bin/cargo p/versions/3 g/pkg/tool/compile g/src/fmt d/mise/installs/go",
			hidden:   "c/credentials.toml d/keyrings/login n/notes",
		},
		"installations in PATH": {
			env:      "PATH=~/opt/tool/bin:~/opt/zig:~/.goenv/shims:~/go/bin:~/.fly/bin",
			readable: "opt/tool/bin/tool* opt/tool/lib/tool.jar opt/tool/share/data opt/zig/zig* opt/zig/lib/std .goenv/shims/go* .goenv/versions/1/go go/bin/lint*",
			hidden:   "opt/tool/etc/key opt/other/lib/a go/src/other/main.go go/pkg/mod/private .fly/config.yml",
		},
		"symlinks in a folder of PATH": {
			env: "PATH=~/.local/bin",
			links: `.local/bin/a->~/opt/a/bin/a .local/bin/b->../../npm/lib/node_modules/b/cli.js .local/bin/c->~/code/c/bin/c .local/bin/loop->loop
				.local/bin/notes->~/notes .local/bin/folder->~/Documents .local/bin/key->~/.ssh/key`,
			readable: "opt/a/bin/a* opt/a/lib/a.so npm/lib/node_modules/b/cli.js* npm/lib/node_modules/dependency/index.js code/c/bin/c* .local/lib/a.so",
			hidden:   "notes Documents/tax .ssh/key* code/c/.git/config code/c/lib/source .local/share/app/login .local/state/history",
		},
		"other projects in PATH": {
			env:      "PATH=~/code/a/bin:~/code/b/tools/bin:~/code/c/.venv/bin:~/code/d/node_modules/.bin:~/scripts:~/work",
			readable: "code/a/bin/a* code/b/tools/bin/b* code/c/.venv/bin/c* code/c/.venv/pyvenv.cfg code/c/.venv/lib/six code/d/node_modules/.bin/d* code/d/node_modules/d/a scripts/run*",
			hidden:   "code/a/Gemfile code/a/lib/a.rb code/b/.git/config code/b/tools/lib/b code/c/main.py code/d/index.js scripts/.git/config scripts/notes work/e/go.mod",
		},
		"wide folders in PATH": {
			env:    "PATH=~:~/..:/:/tmp:~/.local:~/.config:~/.cargo:~/.ssh:~/code:~/code/shop:.:~/code/shop/.claude-flow/state/bin:~/.local/state/claude-flow/bin:~/bin",
			links:  "bin->~",
			hidden: "notes lib/a .local/share/a .config/a .cargo/credentials.toml .ssh/key* code/other/a code/shop/.env code/shop/.claude-flow/state/bin/a* .local/state/claude-flow/bin/a*",
		},
		"wide folders in variables": {
			env:    "GOROOT=~ JAVA_HOME=~/code/shop SSL_CERT_DIR=~ SSL_CERT_FILE=~/notes VIRTUAL_ENV=~/.ssh",
			hidden: "notes lib/a code/shop/lib/a .ssh/lib/a",
		},
		"toolchains in the root": {
			env:      "PATH=~/code/shop/.venv/bin:~/code/shop/node_modules/.bin:~/code/shop/bin",
			readable: "code/shop/.venv/bin/pytest* code/shop/.venv/pyvenv.cfg code/shop/.venv/lib/six code/shop/node_modules/.bin/a* code/shop/node_modules/a/a code/shop/bin/a*",
			hidden:   "code/shop/.env code/shop/lib/a code/shop/pyvenv.cfg",
		},
		"symlinks in the root": {
			env: "PATH=~/code/shop/bin:~/code/shop/.venv/bin:~/code/shop/node_modules/.bin:~/bin VIRTUAL_ENV=~/code/shop/env",
			links: `code/shop/bin->~/a code/shop/.venv/bin/python->~/b/bin/python code/shop/.venv/lib->~/c code/shop/node_modules->~/d code/shop/env->~/e
				bin/tool->~/code/shop/tool code/shop/tool->~/f/bin/tool`,
			readable: "code/shop/.venv/pyvenv.cfg",
			hidden:   "a/a* b/bin/python* b/lib/a c/a d/.bin/a* d/a e/lib/a f/bin/tool*",
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newUserHome(t, strings.Fields(c.env)...)
			h.make(c.readable + " " + c.hidden + " " + c.links)
			h.expectReadable(h.Policy(), c.readable, true)
			h.expectReadable(h.Policy(), c.hidden, false)
		})
	}
}

func TestAToolchainThatBecomesASymlinkAllowsNothing(t *testing.T) {
	testkit.Need(t, sandbox.Probe() == nil, "a kernel with a sandbox")
	h := newUserHome(t, "PATH=~/code/shop/bin")
	h.make("code/shop/bin/tool Documents/tool")
	policy := h.Policy().Writing(os.DevNull)
	read := func() error {
		command := exec.Command("cat", h.expand("~/code/shop/bin/tool"))
		release, err := policy.Wrap(command)
		testkit.OK(t, err)
		defer release()
		return command.Run()
	}
	testkit.OK(t, read())
	testkit.OK(t, os.RemoveAll(h.expand("~/code/shop/bin")))
	h.make("code/shop/bin->~/Documents")
	testkit.Fails(t, read(), "exit status 1")
}

func TestCertificatesAreReadableAndKeysAreNot(t *testing.T) {
	h := newUserHome(t, "NODE_EXTRA_CA_CERTS=~/ca.pem", "SSL_CERT_DIR=~/certs", "SSL_CERT_FILE=~/pipe")
	const certificate = "-----BEGIN CERTIFICATE-----\n"
	for _, name := range []string{"ca.pem", "certs/ca.pem", "npm.pem", "git.pem", "unnamed.pem"} {
		h.write(name, certificate)
	}
	h.write("certs/client.pem", certificate+"-----BEGIN PRIVATE KEY-----\n")
	h.write(".npmrc", "cafile=~/npm.pem\n")
	h.write(".gitconfig", "[http]\nsslCAInfo = ~/git.pem\n")
	testkit.OK(t, syscall.Mkfifo(h.expand("~/pipe"), 0o600))
	policy := h.prepare().policy
	h.expectReadable(policy, "ca.pem certs/ca.pem npm.pem git.pem", true)
	h.expectReadable(policy, "certs/client.pem unnamed.pem pipe", false)
}
