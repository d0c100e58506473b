package sandbox

// This file lists where toolchains lie, and where credentials do. Config.places expands the paths.

var xdgDefaults = map[string]string{"$XDG_CONFIG_HOME": ".config", "$XDG_DATA_HOME": ".local/share", "$XDG_CACHE_HOME": ".cache"}

// A usualPlace has the folders in which a tool may be installed, and patterns for the parts of them that it needs to run.
type usualPlace struct{ dirs, parts []string }

// versionManagerParts are those of pyenv, asdf and their like.
var versionManagerParts = []string{"bin", "shims", "versions", "version", "installs", "plugins", "libexec", "lib", "*.d", "asdf.sh"}

var (
	miseData      = []string{"$MISE_DATA_DIR", "$XDG_DATA_HOME/mise"}
	fnmData       = []string{"$FNM_DIR", "$XDG_DATA_HOME/fnm", "~/.fnm", "~/Library/Application Support/fnm"}
	uvPythons     = []string{"$UV_PYTHON_INSTALL_DIR", "$XDG_DATA_HOME/uv/python"}
	browsers      = []string{"$PLAYWRIGHT_BROWSERS_PATH", "$XDG_CACHE_HOME/ms-playwright", "~/Library/Caches/ms-playwright"}
	cargoHomes    = []string{"$CARGO_HOME", "~/.cargo"}
	goModuleCache = []string{"$GOMODCACHE", "$GOPATH/pkg/mod", "~/go/pkg/mod"}
)

// goToolchains matches those that the go command has downloaded into its module cache.
const goToolchains = "golang.org/toolchain@*"

var usualPlaces = []usualPlace{
	{[]string{"~"}, []string{".tool-versions", ".nvmrc", ".node-version", ".python-version", ".ruby-version", ".java-version", ".editorconfig"}},
	{[]string{"$XDG_CONFIG_HOME/git"}, []string{"ignore", "attributes"}},

	{[]string{"~/sdk"}, []string{"go*"}},
	{goModuleCache, []string{goToolchains}},

	{[]string{"$NVM_DIR", "~/.nvm", "$XDG_CONFIG_HOME/nvm"}, []string{"versions", "alias", "nvm.sh", "nvm-exec"}},
	{fnmData, []string{"fnm", "node-versions", "aliases"}},
	{[]string{"$VOLTA_HOME", "~/.volta"}, []string{"bin", "tools", "layout.*"}},
	{[]string{"$PNPM_HOME", "$XDG_DATA_HOME/pnpm", "~/Library/pnpm"}, []string{"pnpm", "pnpx", "bin", "global", "nodejs", ".tools"}},
	{[]string{"$BUN_INSTALL", "~/.bun"}, []string{"bin", "install/global/node_modules"}},
	{[]string{"$DENO_INSTALL", "~/.deno"}, []string{"bin"}},
	{browsers, []string{"chromium*", "firefox*", "webkit*", "ffmpeg*"}},

	{[]string{"$PYENV_ROOT", "~/.pyenv", "$RBENV_ROOT", "~/.rbenv", "$ASDF_DIR", "$ASDF_DATA_DIR", "~/.asdf"}, versionManagerParts},
	{miseData, versionManagerParts},
	{uvPythons, []string{"cpython-*", "pypy-*", "graalpy-*"}},
	{[]string{"$UV_TOOL_DIR", "$XDG_DATA_HOME/uv/tools"}, []string{"*/bin", "*/lib", "*/pyvenv.cfg"}},
	{[]string{"$PIPX_HOME", "$XDG_DATA_HOME/pipx", "~/.local/pipx"}, []string{"venvs/*/bin", "venvs/*/lib", "venvs/*/pyvenv.cfg", "shared"}},
	{[]string{"$PYTHONUSERBASE", "~/.local"}, []string{"lib/python*", "share/cmake-*"}},
	{[]string{"~/Library/Python"}, []string{"*/bin", "*/lib"}},

	{[]string{"$RUSTUP_HOME", "~/.rustup"}, []string{"toolchains", "settings.toml"}},
	{cargoHomes, []string{"bin", "env"}},

	{[]string{"$SDKMAN_DIR", "~/.sdkman"}, []string{"bin", "candidates", "src", "libexec", "etc/config", "var/candidates", "var/platform"}},
	{[]string{"$GEM_HOME", "~/.gem/ruby", "$XDG_DATA_HOME/gem/ruby"}, []string{"[0-9]*", "bin", "gems", "specifications", "extensions"}},

	{[]string{"$HOMEBREW_PREFIX", "/home/linuxbrew/.linuxbrew", "~/.linuxbrew"},
		[]string{"bin", "sbin", "lib", "include", "share", "opt", "Cellar", "Homebrew", "etc/ca-certificates", "etc/openssl*/cert.pem", "etc/openssl*/openssl.cnf", "etc/gitconfig"}},
}

// usualInstallations may each be one installation. Nix's profiles need no entry: they are symlinks into /nix, which is not hidden.
var usualInstallations = []string{
	"$GOROOT", "$JAVA_HOME", "$VIRTUAL_ENV", "$CONDA_PREFIX", "$MAMBA_ROOT_PREFIX",
	"~/miniconda3", "~/anaconda3", "~/miniforge3", "~/mambaforge", "~/micromamba",
}

// installationParts are what any installation needs to run. git stops if it cannot read its own settings.
var installationParts = []string{"bin", "sbin", "lib", "lib64", "libexec", "include", "share", "etc/gitconfig", "etc/gitattributes"}

// installationKinds are known by a file, even inside a project, and need more parts.
var installationKinds = []struct {
	sign  string
	parts []string
}{
	{"pyvenv.cfg", []string{"pyvenv.cfg"}},
	{"conda-meta", []string{"condabin", "ssl/cacert.pem", "ssl/cert.pem", "ssl/openssl.cnf", "etc/profile.d", "etc/fonts", "*-conda-*"}},
	{"pkg/tool", []string{"pkg", "src", "go.env", "VERSION"}},
	{"lib/node_modules", nil},
	{"lib/rustlib", nil},
	{"lib/jvm.cfg", []string{"conf", "jmods", "release"}},
	{"bin/m2.conf", []string{"boot", "conf"}},
}

// projectSigns mark a folder as someone's project.
var projectSigns = []string{
	".git", ".hg", ".svn", ".jj", ".claude-flow", ".env", "go.mod", "package.json", "pyproject.toml", "setup.py", "Cargo.toml", "Gemfile",
	"pom.xml", "build.gradle", "build.gradle.kts", "composer.json", "mix.exs", "CMakeLists.txt", "Makefile",
}

// credentialPlaces are never taken for part of a toolchain, whatever PATH or another variable says.
var credentialPlaces = []string{
	"~/.ssh", "~/.gnupg", "~/.aws", "~/.azure", "~/.kube", "~/.docker/config.json", "~/.netrc", "~/.git-credentials", "~/.pypirc", "~/.password-store",
	"~/.cargo/credentials", "~/.cargo/credentials.toml", "$CARGO_HOME/credentials", "$CARGO_HOME/credentials.toml", "~/.gem/credentials",
	"~/.gradle/gradle.properties", "~/.m2/settings-security.xml", "~/.claude/.credentials.json", "~/.codex/auth.json", "~/.gemini/oauth_creds.json",
	"$XDG_CONFIG_HOME/git/credentials", "$XDG_CONFIG_HOME/gh", "$XDG_CONFIG_HOME/gcloud", "$XDG_DATA_HOME/keyrings", "$XDG_DATA_HOME/opencode/auth.json",
}

// certificateVariables name the certificates that TLS clients trust.
var certificateVariables = []string{
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT",
	"GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "CARGO_HTTP_CAINFO", "npm_config_cafile", "NPM_CONFIG_CAFILE", "DENO_CERT", "AWS_CA_BUNDLE",
	"HTTPLIB2_CA_CERTS", "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH", "CONDA_SSL_VERIFY", "CODEX_CA_CERTIFICATE",
}
