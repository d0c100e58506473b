package sandbox

import (
	"path/filepath"
	"slices"
	"strings"
)

// A redirect points a variable at a path below one of the sandbox's folders.
type redirect struct{ name, path string }

// Each tool that is not listed here follows the XDG variables.
var (
	cacheRedirects = []redirect{
		{"XDG_CACHE_HOME", "cache"}, {"XDG_DATA_HOME", "data"},
		{"GOPATH", "go"}, {"GOMODCACHE", "go/pkg/mod"}, {"GOCACHE", "go-build"},
		{"npm_config_cache", "npm"}, {"YARN_GLOBAL_FOLDER", "yarn"}, {"COREPACK_HOME", "corepack"},
		{"BUN_INSTALL_CACHE_DIR", "bun"}, {"DENO_DIR", "deno"}, {"PUPPETEER_CACHE_DIR", "puppeteer"},
		{"PIP_CACHE_DIR", "pip"}, {"UV_CACHE_DIR", "uv"}, {"POETRY_CACHE_DIR", "poetry"}, {"CONDA_PKGS_DIRS", "conda"},
		{"CARGO_INSTALL_ROOT", "."}, {"CCACHE_DIR", "ccache"}, {"NUGET_PACKAGES", "nuget"},
	}
	settingsRedirects = []redirect{
		{"XDG_CONFIG_HOME", "."}, {"XDG_STATE_HOME", "state"},
		{"GIT_CONFIG_GLOBAL", gitCopy}, {"npm_config_userconfig", npmCopy}, {"PIP_CONFIG_FILE", pipCopy}, {"GOENV", goCopy},
		{"GRADLE_USER_HOME", gradleHome},
	}
)

// These are set only if the user has set them, since the defaults follow from the variables above, or lie in the checkout.
var (
	cacheOverrides = []redirect{
		{"GOBIN", "bin"}, {"GOLANGCI_LINT_CACHE", "golangci-lint"}, {"NPM_CONFIG_CACHE", "npm"}, {"YARN_CACHE_FOLDER", "yarn-cache"},
		{"PNPM_HOME", "pnpm"}, {"npm_config_store_dir", "pnpm-store"}, {"CYPRESS_CACHE_FOLDER", "cypress"},
		{"UV_TOOL_DIR", "uv-tools"}, {"UV_TOOL_BIN_DIR", "bin"}, {"PIPX_HOME", "pipx"}, {"PIPX_BIN_DIR", "bin"}, {"WORKON_HOME", "virtualenvs"},
		{"POETRY_DATA_DIR", "poetry-data"}, {"POETRY_VIRTUALENVS_PATH", "virtualenvs"}, {"PRE_COMMIT_HOME", "pre-commit"},
	}
	// Two checkouts that shared a folder of build results could be given each other's.
	tempOverrides = []redirect{
		{"TMP", "."}, {"TEMP", "."}, {"GOTMPDIR", "."}, {"PYTHONPYCACHEPREFIX", "pycache"},
		{"CARGO_TARGET_DIR", "target"}, {"CARGO_BUILD_TARGET_DIR", "target"}, {"CARGO_BUILD_BUILD_DIR", "target"},
		{"NPM_CONFIG_USERCONFIG", settingsFolder + "/" + npmCopy}, {"UV_CONFIG_FILE", settingsFolder + "/uv/uv.toml"},
		{"POETRY_CONFIG_DIR", settingsFolder + "/pypoetry"}, {"MAVEN_USER_HOME", settingsFolder + "/" + javaHome + "/.m2"},
	}
)

// keptPlaces hold toolchains that a tool would no longer find once the XDG variables have moved.
var keptPlaces = []struct {
	name   string
	places []string
}{{"MISE_DATA_DIR", miseData}, {"FNM_DIR", fnmData}, {"UV_PYTHON_INSTALL_DIR", uvPythons}, {"PLAYWRIGHT_BROWSERS_PATH", browsers}}

func (s *setup) lastingVariables() (env []string) {
	shared := filepath.Join(s.cacheDir, sharedFiles)
	env = redirected(shared, cacheRedirects, s.overrides(cacheOverrides))
	env = append(env, "CARGO_HOME="+filepath.Join(s.cacheDir, cargoHome))
	for _, kept := range keptPlaces {
		places := s.places(kept.places...)
		if i := slices.IndexFunc(places, exists); i >= 0 && s.getenv(kept.name) == "" {
			env = append(env, kept.name+"="+places[i])
		}
	}
	// sccache hands its work to a server, which would be outside this sandbox.
	if strings.Contains(s.getenv("RUSTC_WRAPPER")+s.getenv("CARGO_BUILD_RUSTC_WRAPPER")+s.cargoOriginal, "sccache") {
		env = append(env, "RUSTC_WRAPPER=")
	}
	// Programs that sandboxes install come last, so that none stands in for one of the user's.
	if path := s.getenv("PATH"); path != "" {
		dirs := []string{path, filepath.Join(s.cacheDir, goVersions), filepath.Join(shared, "go", "bin"), filepath.Join(shared, "bin")}
		env = append(env, "PATH="+strings.Join(dirs, string(filepath.ListSeparator)))
	}
	return env
}

// variables returns all that a sandbox's environment needs.
func (s *setup) variables(tempDir string) []string {
	settings := filepath.Join(tempDir, settingsFolder)
	// Without XDG_RUNTIME_DIR, pnpm puts its locks in /tmp, whatever TMPDIR says.
	env := slices.Concat(s.lasting, []string{"TMPDIR=" + tempDir, "XDG_RUNTIME_DIR=" + tempDir}, redirected(settings, settingsRedirects), redirected(tempDir, s.overrides(tempOverrides)))
	if !s.hasJava {
		return env
	}
	// Java heeds neither TMPDIR nor HOME. The user's own options come first, unless they may be secret.
	options, _ := safeValue("", s.getenv("JAVA_TOOL_OPTIONS"))
	return append(env, "JAVA_TOOL_OPTIONS="+strings.TrimSpace(options+
		` -Djava.io.tmpdir="`+tempDir+`" -Duser.home="`+filepath.Join(settings, javaHome)+
		`" -Dmaven.repo.local="`+filepath.Join(s.cacheDir, sharedFiles, "maven")+`"`))
}

// overrides returns the redirects whose variables the user has set, in the environment or in a tool's settings.
func (s *setup) overrides(redirects []redirect) []redirect {
	inCargo := map[string]string{"CARGO_TARGET_DIR": "target-dir", "CARGO_BUILD_BUILD_DIR": "build-dir"}
	return slices.DeleteFunc(slices.Clone(redirects), func(r redirect) bool {
		key := inCargo[r.name]
		return s.getenv(r.name) == "" && !strings.Contains(s.copies[goCopy], r.name+"=") && (key == "" || !strings.Contains(s.cargoOriginal, key))
	})
}

func redirected(dir string, lists ...[]redirect) (env []string) {
	for _, r := range slices.Concat(lists...) {
		env = append(env, r.name+"="+filepath.Join(dir, r.path))
	}
	return env
}
