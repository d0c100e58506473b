package sandbox_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// prepared is what Prepare gave one attempt.
type prepared struct {
	t       testing.TB
	policy  *sandbox.Policy
	env     []string
	tempDir string
}

func (h *userHome) prepare() prepared { return h.prepareIn(h.t.TempDir()) }

func (h *userHome) prepareIn(tempDir string) prepared {
	policy, env, err := h.Prepare("work", tempDir)
	testkit.OK(h.t, err)
	return prepared{h.t, policy, slices.Concat(h.Environ, env), tempDir}
}

func (p prepared) get(name string) (value string) {
	for _, variable := range p.env {
		if rest, ok := strings.CutPrefix(variable, name+"="); ok {
			value = rest
		}
	}
	return value
}

// read returns the text of a file that begins with a variable's name, such as CARGO_HOME/config.toml.
func (p prepared) read(file string) string {
	name, rest, _ := strings.Cut(file, "/")
	data, err := os.ReadFile(filepath.Join(p.get(name), rest))
	testkit.OK(p.t, err)
	return string(data)
}

func (p prepared) git(args ...string) string { return p.run("git", args...) }

// run runs a program in the sandbox.
func (p prepared) run(program string, args ...string) string {
	testkit.Need(p.t, sandbox.Probe() == nil, "a kernel with a sandbox")
	command := exec.Command(program, args...)
	command.Dir, command.Env = p.tempDir, p.env
	release, err := p.policy.Wrap(command)
	testkit.OK(p.t, err)
	defer release()
	out, err := command.CombinedOutput()
	if err != nil {
		p.t.Fatalf("%s %q: %v: %s", program, args, err, out)
	}
	return string(out)
}

func TestCachesAreTheProjectsOwn(t *testing.T) {
	names := strings.Fields(`GOPATH GOCACHE GOMODCACHE GOBIN GOTMPDIR npm_config_cache NPM_CONFIG_CACHE YARN_CACHE_FOLDER PNPM_HOME COREPACK_HOME PIP_CACHE_DIR
		UV_CACHE_DIR POETRY_CACHE_DIR CARGO_TARGET_DIR CARGO_INSTALL_ROOT GRADLE_USER_HOME XDG_CACHE_HOME XDG_CONFIG_HOME XDG_DATA_HOME TMPDIR TMP`)
	env := []string{"JAVA_HOME=~/jdk", "JAVA_TOOL_OPTIONS=-Xmx1g", "RUSTC_WRAPPER=sccache"}
	for _, name := range names {
		env = append(env, name+"=~/mine/"+name)
	}
	h := newUserHome(t, env...)
	h.make("code/shop/gradlew")
	first, second := h.prepare(), h.prepare()
	for _, name := range names {
		if !first.policy.CanWrite(first.get(name)) || first.policy.CanWrite(h.expand("~/mine/"+name)) {
			t.Errorf("%s is %s", name, first.get(name))
		}
	}
	for name, shared := range map[string]bool{"GOCACHE": true, "CARGO_HOME": true, "CARGO_TARGET_DIR": false, "GRADLE_USER_HOME": false, "XDG_CONFIG_HOME": false} {
		if (first.get(name) == second.get(name)) != shared {
			t.Errorf("two attempts have %s and %s for %s", first.get(name), second.get(name), name)
		}
	}
	testkit.Has(t, first.get("JAVA_TOOL_OPTIONS"), "-Xmx1g ", `-Djava.io.tmpdir="`+first.tempDir)
	testkit.Write(t, first.get("GRADLE_USER_HOME"), "caches/library.jar", "shared")
	testkit.Equal(t, second.read("GRADLE_USER_HOME/caches/library.jar"), "shared")
	testkit.Equal(t, first.get("RUSTC_WRAPPER"), "")

	testkit.OK(t, os.RemoveAll(h.Project.Outside("cache")))
	testkit.Equal(t, h.prepare().read("CARGO_HOME/config.toml"), "")
}

func TestSettingsThatAnAttemptPlantsDoNotReachTheNext(t *testing.T) {
	h := newUserHome(t)
	h.write(".npmrc", "fund=false\n")
	h.write("Documents/npmrc", "mine")
	first := h.prepare()
	for _, name := range []string{"config.toml", "config", "bin/cargo-test"} {
		testkit.Equal(t, first.policy.CanWrite(filepath.Join(first.get("CARGO_HOME"), name)), false)
	}
	testkit.Equal(t, first.policy.CanWrite(filepath.Join(first.get("CARGO_HOME"), "registry")), true)
	testkit.Equal(t, strings.HasPrefix(first.get("PATH"), "/usr/bin:/bin:"), true)

	testkit.OK(t, os.RemoveAll(first.get("XDG_CONFIG_HOME")))
	testkit.OK(t, os.Symlink(h.expand("~/Documents"), first.get("XDG_CONFIG_HOME")))
	testkit.Equal(t, h.prepareIn(first.tempDir).read("npm_config_userconfig"), "fund=false\n")
	mine, _ := os.ReadFile(h.expand("~/Documents/npmrc"))
	testkit.Equal(t, string(mine), "mine")
}

func TestCopiesOfSettingsHoldNoCredentials(t *testing.T) {
	const token = "hunter2"
	for _, c := range []struct{ file, text, copy, kept string }{
		{".npmrc", `registry=https://ada:hunter2@mirror.test/npm/
			//mirror.test/npm/:_authToken=hunter2
			_auth = hunter2
			//mirror.test/:_password="hunter2"
			; old: hunter2
			key="-----BEGIN PRIVATE KEY-----\nhunter2"
			https-proxy=ada:hunter2@proxy.test:3128
			@paid:registry=https://paid.test/a1b2c3d4e5f6hunter2/npm/
			//other.test/:_authToken=${NPM_TOKEN}
			init-author-name=Ada`, "npm_config_userconfig", "registry=https://mirror.test/npm/ https-proxy=proxy.test:3128 ${NPM_TOKEN} init-author-name=Ada"},
		{".config/pip/pip.conf", "[global]\nindex-url: https://hunter2@mirror.test/simple?token=hunter2\nextra-index-url =\n  https://a.test\n  https://ada:p@hunter2@b.test\n" +
			"[other]\npassword =\n  x=hunter2\n", "PIP_CONFIG_FILE", "[global] index-url=https://mirror.test/simple https://a.test https://b.test"},
		{".config/go/env", "GOPROXY=https://ada:hunter2@a.test,https://ada:hunter2@b.test|direct\nGOAUTH=echo hunter2\nGOPRIVATE=corp.test/*\n",
			"GOENV", "GOPROXY=https://a.test,https://b.test|direct GOPRIVATE=corp.test/*"},
		{".cargo/config.toml", `registry.token = "hunter2"
			registries.corp = {index = "sparse+https://ada:hunter2@corp.test/", token = """
hunter2"""}
			env = {API_KEY = {value = "hunter2", force = true}, DB_PASS = "hunter2", CC = "clang"}`, "CARGO_HOME/config.toml", "sparse+https://corp.test/ clang"},
		{".config/uv/uv.toml", "[[index]]\nurl = 'https://ada:hunter2@mirror.test'\npassword = 'hunter2'", "XDG_CONFIG_HOME/uv/uv.toml", "[[index]] https://mirror.test"},
		{".m2/settings.xml", `<settings><!-- hunter2 --><servers><server><value>hunter2</value></server></servers>
			<proxies><proxy><host>proxy.test</host><password><![CDATA[<hunter2]]></password></proxy></proxies>
			<mirrors><mirror><url>https://ada:hunter2@mirror.test</url></mirror></mirrors></settings>`,
			"XDG_CONFIG_HOME/java-home/.m2/settings.xml", "<host>proxy.test</host> <url>https://mirror.test</url>"},
	} {
		t.Run(c.file, func(t *testing.T) {
			h := newUserHome(t)
			h.write(c.file, c.text)
			p := h.prepare()
			testkit.Has(t, p.read(c.copy), strings.Fields(c.kept)...)
			testkit.Lacks(t, p.read(c.copy), token)
			h.expectReadable(p.policy, c.file, false)

			h.Settings.Read = []string{"~/" + c.file}
			if p = h.prepare(); c.file != ".cargo/config.toml" { // which Cargo finds above the checkout
				testkit.Equal(t, p.read(c.copy), c.text)
			}
			h.expectReadable(p.policy, c.file, true)
		})
	}
}

func TestSettingsThatCannotBeMovedAreReadableWithoutCredentials(t *testing.T) {
	for file, texts := range map[string][2]string{
		".npmrc":             {"registry=https://mirror.test\n", "# //mirror.test/:_authToken=hunter2\n"},
		"package.json":       {`{"dependencies": {"jsonwebtoken": "9"`, `, "a": "https://hunter2@forge.test/a"}}`},
		".yarnrc.yml":        {"npmRegistryServer: https://mirror.test\n", "npmAuthToken: hunter2\n"},
		".yarnrc":            {"# THIS IS AN AUTOGENERATED FILE.\nlastUpdateCheck 1700000000000\n", "registry \"https://ada:hunter2@mirror.test\"\n"},
		".cargo/config.toml": {"registry.global-credential-providers = ['cargo:token'] # a comment\n", "# token = 'hunter2'\n"},
	} {
		h := newUserHome(t)
		h.make("code/shop/web/yarn.lock")
		h.write(file, texts[0])
		h.expectReadable(h.prepare().policy, file, true)
		h.write(file, texts[0]+texts[1])
		p := h.prepare()
		h.expectReadable(p.policy, file, false)
		if runtime.GOOS == "linux" && sandbox.CanCover() {
			testkit.Equal(t, p.run("cat", h.expand("~/"+file)), "")
		}
	}
}

func TestCargoGetsTheTokensThatTheUserAllows(t *testing.T) {
	h := newUserHome(t)
	h.write(".cargo/credentials.toml", "token")
	h.Settings.Read = []string{"~/.cargo/credentials.toml"}
	testkit.Equal(t, h.prepare().read("CARGO_HOME/credentials.toml"), "token")
	h.Settings.Read = nil
	_, err := os.Lstat(filepath.Join(h.prepare().get("CARGO_HOME"), "credentials.toml"))
	testkit.Fails(t, err, "no such file")
}

func TestDownloadedGoToolchainsAreInPath(t *testing.T) {
	h := newUserHome(t)
	h.make("go/pkg/mod/golang.org/toolchain@v0.0.1-go1.24.2." + runtime.GOOS + "-" + runtime.GOARCH + "/bin/go*")
	p := h.prepare()
	t.Setenv("PATH", p.get("PATH"))
	program, err := exec.LookPath("go1.24.2")
	testkit.OK(t, err)
	testkit.Equal(t, p.policy.CanRead(program), true)
}

func TestGitHasTheUsersSettingsWithoutCredentials(t *testing.T) {
	h := newUserHome(t)
	testkit.Git(t, h.Project.Root, "init")
	h.write(".config/git/ignore", "*.swp\n")
	h.write("attributes", "*.bin filter=lfs\n")
	h.write("work.inc", "[user]\nemail = ada@work.test\n")
	h.write(".gitconfig", `[user]
		name = "Ada \"A\\L\" # Lovelace"
		email = ada@home.test
		signingKey = hunter2
	[includeIf "gitdir:~/code/"]
		path = work.inc
	[core]
		attributesFile = ~/attributes
		hooksPath = hunter2
		fsmonitor = hunter2
	[commit]
		gpgSign = true
	[credential]
		helper = hunter2
	[github]
		token = hunter2
	[http]
		proxy = http://ada:hunter2@proxy.test
		extraHeader = hunter2
	[filter "lfs"]
		clean = git-lfs clean -- %f
		required
	[filter "crypt"]
		clean = openssl enc -pass pass:hunter2
	[safe]
		directory = /srv
	[url "https://hunter2@forge.test/"]
		insteadOf = https://forge.test/
	[url "git@forge.test:"]
		insteadOf = https://forge.test/
	[url "https://mirror.test/"]
		insteadOf = ssh://git@forge.test/
		insteadOf = ssh://git:hunter2@other.test/
		insteadOf = https://forge.test/
	`)
	p := h.prepare()
	list := p.git("config", "--list")
	testkit.Has(t, list, `user.name=Ada "A\L" # Lovelace`, "filter.lfs.clean=git-lfs clean -- %f", "filter.lfs.required=true", "safe.directory=/srv",
		"http.proxy=http://proxy.test", "url.https://mirror.test/.insteadof=ssh://git@forge.test/")
	testkit.Lacks(t, list, "hunter2", "gpgsign", "url.git@")
	testkit.Equal(t, p.git("config", "user.email"), "ada@work.test\n")
	p.git("init")
	testkit.Has(t, p.git("check-ignore", "a.swp")+p.git("check-attr", "filter", "a.bin"), "a.swp", "filter: lfs")

	h.write("work.inc", "[user]\nemail = ada@elsewhere.test\n")
	testkit.Equal(t, h.prepare().git("config", "user.email"), "ada@elsewhere.test\n")

	h.Settings.Read = []string{"~/.gitconfig", "~/work.inc"}
	testkit.Equal(t, h.prepare().git("config", "github.token"), "hunter2\n")
}

func BenchmarkPrepare(b *testing.B) {
	h := newUserHome(b)
	h.write(".gitconfig", "[user]\nname = Ada\n")
	h.write(".npmrc", "fund=false\n")
	h.make(".nvm/versions/node .pyenv/versions/3 .rustup/toolchains/stable")
	b.Run("Policy", func(b *testing.B) {
		for b.Loop() {
			h.Policy()
		}
	})
	b.Run("Prepare", func(b *testing.B) {
		for b.Loop() {
			b.StopTimer()
			tempDir := b.TempDir()
			b.StartTimer()
			h.prepareIn(tempDir)
		}
	})
}
