package e2e_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// registryToken is in the user's settings for each registry. No sandboxed process may find it.
const registryToken = "the-users-registry-token"

// A developer has a home folder with one toolchain in it, and a registry that only the settings in that folder name.
type developer struct {
	t    *testing.T
	home string
	// published is the folder that is served at url.
	published, url string
}

// A languageProject installs a library, has an agent write code that uses it, and tests that.
type languageProject struct {
	path         []string // below the home folder
	files        []string
	setUp, check string
	file, code   string // what the agent writes
	passed       string // what the check prints
	installs     bool   // the set-up installs into the checkout, and so need not run for a second task
}

func TestProjectsBuildWithToolchainsInTheHomeFolder(t *testing.T) {
	testkit.NeedLinux(t)
	for name, install := range map[string]func(developer) languageProject{
		"go": developer.withGo, "npm": developer.withNvm, "pytest": developer.withPyenv, "cargo": developer.withRustup,
	} {
		if os.Geteuid() == 0 && (name == "go" || name == "pytest") {
			continue // these two are slow, and TestTheSandboxAsAnOrdinaryUser runs all four
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := developer{t: t, home: t.TempDir(), published: t.TempDir()}
			registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				testkit.Equal(t, r.Header.Get("Authorization"), "")
				http.FileServer(http.Dir(d.published)).ServeHTTP(w, r)
			}))
			t.Cleanup(registry.Close)
			d.url = registry.URL
			d.work(install(d))
		})
	}
}

func (d developer) work(l languageProject) {
	t, path := d.t, os.Getenv("PATH")
	for _, dir := range slices.Backward(l.path) {
		path = filepath.Join(d.home, dir) + ":" + path
	}
	testkit.Write(t, d.home, ".gitconfig", "[user]\nname = Ada\nemail = ada@example.com\n[http]\nextraHeader = Authorization: Bearer "+registryToken+"\n")
	testkit.Write(t, d.home, "code/other/.env", "TOKEN="+registryToken)
	p := newProject(t, "HOME="+d.home, "PATH="+path, "OPENSSL_CONF="+os.DevNull) // a copy of conda's Node would look in the original
	t.Cleanup(func() {                                                           // Go's module cache is read-only
		testkit.OK(t, shutDown(p.dir))
		_ = exec.Command("find", filepath.Join(d.home, ".local"), "-type", "d", "-exec", "/bin/chmod", "u+w", "{}", "+").Run()
	})
	testkit.Commit(t, p.dir, l.files...)
	agent := fmt.Sprintf(`cat >/dev/null; echo "$CODE" > %s && %s && git add %[1]s && git commit -qm Double`, l.file, l.check)
	testkit.Write(t, p.dir, "claude-flow.config.json", string(testkit.JSON(`{
		"runtimes": {"r": {"kind": "command", "command": "sh", "args": ["-c", %s], "env": {"CODE": %s}}},
		"orchestrator": {"defaultRuntime": "r", "worktreeSetup": [%s]}}`, agent, l.code, l.setUp)))
	before := d.files()

	// The pattern does not match itself, and the search leaves out the large folders of the toolchains.
	noToken := `! grep -rsI --exclude-dir=lib --exclude-dir=src --exclude-dir=cache --exclude-dir=go-build 'registry-toke[n]' "$HOME" "$TMPDIR" | grep .`
	id := p.create("Double it", `,"maxAttempts":1,"verify":[%s,%s]`, l.check, noToken)
	task := p.wait(id)
	log := p.must(plainBinary, "tasks", "logs", id)
	if task.Text("status") != "completed" {
		t.Fatalf("%s\n%s", task, log)
	}
	testkit.Has(t, log, l.passed)
	testkit.Has(t, testkit.Git(t, p.dir, "log", "--format=%an %s", "claude-flow/"+id), "Ada Double")
	if l.installs {
		testkit.Commit(t, p.dir, "notes.txt", "no dependency has changed")
		second := p.create("Double it again", `,"maxAttempts":1,"merge":true,"verify":[%s]`, l.check)
		testkit.Equal(t, p.wait(second).Text("verified"), "true")
		log += p.must(plainBinary, "tasks", "logs", second)
		if ran := strings.Count(log, "setup: "+l.setUp+"\n"); ran != 1 {
			t.Errorf("the set-up ran %d times:\n%s", ran, log)
		}
	}
	if added := slices.DeleteFunc(d.files(), func(path string) bool { _, found := slices.BinarySearch(before, path); return found }); len(added) > 0 {
		t.Errorf("the task left files in the home folder: %q", added)
	}
}

// files lists the home folder, less what claude-flow keeps there.
func (d developer) files() (paths []string) {
	testkit.OK(d.t, filepath.WalkDir(d.home, func(path string, _ fs.DirEntry, err error) error {
		if path == filepath.Join(d.home, ".local") {
			return fs.SkipDir
		}
		paths = append(paths, path)
		return err
	}))
	slices.Sort(paths)
	return paths
}

// install puts the entries of a folder that match some patterns below the home folder, as hard links or else as copies.
func (d developer) install(from, to string, patterns ...string) {
	for _, pattern := range patterns {
		names, err := fs.Glob(os.DirFS(from), pattern)
		testkit.OK(d.t, err)
		for _, name := range names {
			source, target := filepath.Join(from, name), filepath.Join(d.home, to, name)
			testkit.OK(d.t, os.MkdirAll(filepath.Dir(target), 0o755))
			if exec.Command("cp", "-alT", source, target).Run() != nil {
				testkit.OK(d.t, os.RemoveAll(target))
				testkit.OK(d.t, exec.Command("cp", "-RT", source, target).Run())
			}
		}
	}
}

func (d developer) link(name, target string) {
	testkit.OK(d.t, os.MkdirAll(filepath.Dir(filepath.Join(d.home, name)), 0o755))
	testkit.OK(d.t, os.Symlink(target, filepath.Join(d.home, name)))
}

// installed returns where something in .tools really lies.
func (d developer) installed(name string) string {
	path, err := filepath.EvalSymlinks(filepath.Join(testkit.Root(), ".tools", name))
	testkit.Need(d.t, err == nil, name+" in .tools, which scripts/install-tools installs")
	return path
}

func (d developer) withGo() languageProject {
	d.install(goRoot, "sdk/go", "bin", "pkg", "src", "lib", "go.env", "VERSION")
	// Compiling the standard library is most of this test's time, and these flags halve it.
	testkit.Write(d.t, d.home, ".config/go/env", fmt.Sprintf("GOPROXY=%s\nGOSUMDB=off\nGOFLAGS='-gcflags=all=-N -l -dwarf=false' -ldflags=-w\nGOBIN=%s/bin\n",
		strings.Replace(d.url, "//", "//ada:"+registryToken+"@", 1), d.home))
	module := "module example.com/twice\n"
	testkit.Write(d.t, d.published, "example.com/twice/@v/v1.0.0.info", `{"Version":"v1.0.0"}`)
	testkit.Write(d.t, d.published, "example.com/twice/@v/v1.0.0.mod", module)
	testkit.Write(d.t, d.published, "example.com/twice/@v/v1.0.0.zip", zipOf(d.t,
		"example.com/twice@v1.0.0/go.mod", module, "example.com/twice@v1.0.0/twice.go", "package twice\nfunc Of(n int) int { return 2 * n }"))
	return languageProject{
		path: []string{"sdk/go/bin"},
		files: []string{"go.mod", "module shop\ngo 1.24\nrequire example.com/twice v1.0.0\n",
			"main_test.go", "package main\nimport \"testing\"\nfunc TestDouble(t *testing.T) { if double(2) != 4 { t.Fail() } }"},
		setUp: "go mod download example.com/twice", check: "go install . && shop && go test -vet=off .", passed: "ok  \tshop",
		file: "main.go", code: "package main\nimport \"example.com/twice\"\nvar double = twice.Of\nfunc main() {}",
	}
}

func (d developer) withNvm() languageProject {
	const prefix = ".nvm/versions/node/v22.0.0"
	node, npm := filepath.Dir(filepath.Dir(d.installed("bin/node"))), filepath.Dir(filepath.Dir(d.installed("npm")))
	d.install(node, prefix, "bin/node")
	if _, err := os.Stat(filepath.Join(node, "conda-meta")); err == nil {
		d.install(node, prefix, "lib/*.so*")
	}
	d.install(npm, prefix+"/lib/node_modules/npm", "*")
	d.link(prefix+"/bin/npm", "../lib/node_modules/npm/bin/npm-cli.js")
	testkit.Write(d.t, d.home, ".npmrc", fmt.Sprintf("registry=%s/\n%s/:_authToken=%s\naudit=false\nupdate-notifier=false\n",
		d.url, strings.TrimPrefix(d.url, "http:"), registryToken))
	testkit.Write(d.t, d.published, "twice.tgz", tarOf(d.t,
		"package/package.json", `{"name":"twice","version":"1.0.0"}`, "package/index.js", "module.exports = n => 2 * n"))
	testkit.Write(d.t, d.published, "twice", string(testkit.JSON(
		`{"name":"twice","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"twice","version":"1.0.0","dist":{"tarball":%s}}}}`, d.url+"/twice.tgz")))
	return languageProject{
		path: []string{prefix + "/bin"},
		files: []string{"package.json", `{"name":"shop","dependencies":{"twice":"^1"},"scripts":{"pretest":"cp double.js built.js","test":"node --test"}}`,
			"package-lock.json", `{"name":"shop","lockfileVersion":3,"packages":{"":{"dependencies":{"twice":"^1"}},"node_modules/twice":{"version":"1.0.0"}}}`,
			".gitignore", "node_modules\nbuilt.js\n",
			"double.test.js", `require("node:test")("doubles", () => require("node:assert").equal(require("./built")(2), 4))`},
		setUp: "npm ci", installs: true, check: "npm test", passed: "pass 1",
		file: "double.js", code: `module.exports = require("twice")`,
	}
}

func (d developer) withPyenv() languageProject {
	const prefix = ".pyenv/versions/3.12.0"
	python := d.installed("python")
	d.install(python, prefix, "bin/python*", "lib/*.so*", "lib/python3.12")
	testkit.Write(d.t, d.home, ".pyenv/version", "3.12.0\n")
	for name, script := range map[string]string{
		"shims/python":       `exec "$HOME/.pyenv/libexec/pyenv-exec" python "$@"`,
		"libexec/pyenv-exec": `program=$1; shift; exec "$HOME/.pyenv/versions/$(cat "$HOME/.pyenv/version")/bin/$program" "$@"`,
	} {
		testkit.OK(d.t, os.Chmod(testkit.Write(d.t, d.home, ".pyenv/"+name, "#!/bin/sh\n"+script+"\n"), 0o755))
	}
	testkit.Write(d.t, d.home, ".config/pip/pip.conf", "[global]\ndisable-pip-version-check = true\ncompile = false\nindex-url = "+
		strings.Replace(d.url, "//", "//ada:"+registryToken+"@", 1)+"\n")
	d.publishWheels(filepath.Join(python, "lib/python3.12/site-packages"), "pytest", "iniconfig", "packaging", "pluggy", "pygments")
	return languageProject{
		path:  []string{".pyenv/shims"},
		files: []string{".gitignore", ".venv\n__pycache__\n", "test_double.py", "from double import double\ndef test_double(tmp_path): assert double(2) == 4\n"},
		setUp: "python -m venv .venv && .venv/bin/pip install pytest", installs: true, check: ".venv/bin/pytest", passed: "1 passed",
		file: "double.py", code: "def double(n): return 2 * n",
	}
}

// publishWheels packs installed Python packages as wheels again.
func (d developer) publishWheels(site string, names ...string) {
	for _, name := range names {
		records, _ := filepath.Glob(filepath.Join(site, name+"-*.dist-info", "RECORD"))
		testkit.Need(d.t, len(records) == 1, name+" in .tools/python, which scripts/install-tools installs")
		record, err := os.ReadFile(records[0])
		testkit.OK(d.t, err)
		var files []string
		for line := range strings.Lines(string(record)) {
			path, _, _ := strings.Cut(line, ",")
			data, err := os.ReadFile(filepath.Join(site, path))
			if err == nil && filepath.IsLocal(path) && filepath.Ext(path) != ".pyc" && filepath.Base(path) != "direct_url.json" {
				files = append(files, path, string(data))
			}
		}
		wheel := strings.TrimSuffix(filepath.Base(filepath.Dir(records[0])), ".dist-info") + "-py3-none-any.whl"
		testkit.Write(d.t, d.published, name+"/"+wheel, zipOf(d.t, files...))
		testkit.Write(d.t, d.published, name+"/index.html", fmt.Sprintf(`<!DOCTYPE html><a href="%s">%[1]s</a>`, wheel))
	}
}

func (d developer) withRustup() languageProject {
	const toolchain = ".rustup/toolchains/installed"
	d.install(d.installed("rust"), toolchain, "bin/cargo", "bin/rustc", "lib/*.so*", "lib/rustlib/*-linux-*")
	testkit.Write(d.t, d.home, ".rustup/settings.toml", "version = \"12\"\ndefault_toolchain = \"installed\"\n")
	d.install(d.installed("rust"), ".cargo/bin", "rustup")
	for _, name := range []string{"cargo", "rustc"} {
		if _, err := os.Stat(filepath.Join(d.home, ".cargo/bin/rustup")); err == nil {
			d.link(".cargo/bin/"+name, "rustup")
		} else { // this Rust did not come from rustup
			d.link(".cargo/bin/"+name, filepath.Join(d.home, toolchain, "bin", name))
		}
	}
	for _, name := range []string{"cc", "ld"} {
		_, err := os.Stat("/usr/bin/" + name)
		testkit.Need(d.t, err == nil, "a C compiler, with which Rust links")
		d.link("bin/"+name, "/usr/bin/"+name)
	}
	testkit.Write(d.t, d.home, ".cargo/credentials.toml", "[registries.mirror]\ntoken = \""+registryToken+"\"\n")
	testkit.Write(d.t, d.home, ".cargo/config.toml", fmt.Sprintf(`source.crates-io.replace-with = "mirror"
registries.mirror.index = "sparse+%s/"
alias.check-all = ["test", "--lib"]
build = {target-dir = "%s/target", rustflags = ["-Clinker=cc"]}
`, d.url, d.home))
	crate := tarOf(d.t, "twice-1.0.0/Cargo.toml", "[package]\nname = \"twice\"\nversion = \"1.0.0\"\n", "twice-1.0.0/src/lib.rs", "pub fn of(n: i32) -> i32 { 2 * n }")
	testkit.Write(d.t, d.published, "config.json", string(testkit.JSON(`{"dl":%s}`, d.url+"/{crate}.crate")))
	testkit.Write(d.t, d.published, "twice.crate", crate)
	testkit.Write(d.t, d.published, "tw/ic/twice", fmt.Sprintf(`{"name":"twice","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256([]byte(crate))))
	return languageProject{
		path: []string{".cargo/bin", "bin"},
		files: []string{"Cargo.toml", "[package]\nname = \"shop\"\nversion = \"0.1.0\"\nedition = \"2021\"\n[dependencies]\ntwice = \"1\"\n",
			"src/lib.rs", "pub mod double;\n#[test] fn doubles() { assert_eq!(double::double(2), 4) }"},
		setUp: "cargo fetch", check: "cargo build && cargo check-all", passed: "1 passed",
		file: "src/double.rs", code: "pub use twice::of as double;",
	}
}

// zipOf returns an archive of files, given as pairs of name and content.
func zipOf(t *testing.T, files ...string) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for file := range slices.Chunk(files, 2) {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: file[0]})
		testkit.OK(t, err)
		_, err = w.Write([]byte(file[1]))
		testkit.OK(t, err)
	}
	testkit.OK(t, archive.Close())
	return out.String()
}

// tarOf is as zipOf, for a compressed tar archive.
func tarOf(t *testing.T, files ...string) string {
	var out bytes.Buffer
	compressed := gzip.NewWriter(&out)
	archive := tar.NewWriter(compressed)
	for file := range slices.Chunk(files, 2) {
		testkit.OK(t, archive.WriteHeader(&tar.Header{Name: file[0], Mode: 0o644, Size: int64(len(file[1]))}))
		_, err := archive.Write([]byte(file[1]))
		testkit.OK(t, err)
	}
	testkit.OK(t, archive.Close())
	testkit.OK(t, compressed.Close())
	return out.String()
}
