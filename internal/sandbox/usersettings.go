package sandbox

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// The copies of the user's settings, below the folder that is XDG_CONFIG_HOME in the sandbox.
const (
	gitCopy   = "gitconfig"
	npmCopy   = "npmrc"
	pipCopy   = "pip.conf"
	goCopy    = "goenv"
	mavenCopy = javaHome + "/.m2/settings.xml"
)

// copiedSettings lists the files that a variable can point a tool away from. Of several originals, the first that exists counts.
var copiedSettings = []struct {
	copy      string
	filter    func(text string) (filtered string, clean bool)
	originals []string
}{
	{npmCopy, filterLines, []string{"$npm_config_userconfig", "$NPM_CONFIG_USERCONFIG", "~/.npmrc"}},
	{"pnpm/rc", filterLines, []string{"$XDG_CONFIG_HOME/pnpm/rc"}},
	{pipCopy, filterPip, []string{"$PIP_CONFIG_FILE", "$XDG_CONFIG_HOME/pip/pip.conf", "~/Library/Application Support/pip/pip.conf", "~/.pip/pip.conf"}},
	{"uv/uv.toml", filterTOML, []string{"$UV_CONFIG_FILE", "$XDG_CONFIG_HOME/uv/uv.toml"}},
	{"pypoetry/config.toml", filterTOML, []string{"$POETRY_CONFIG_DIR/config.toml", "$XDG_CONFIG_HOME/pypoetry/config.toml"}},
	{"mise/config.toml", filterTOML, []string{"$XDG_CONFIG_HOME/mise/config.toml"}},
	{goCopy, filterLines, []string{"$GOENV", "$XDG_CONFIG_HOME/go/env", "~/Library/Application Support/go/env"}},
	{mavenCopy, filterMaven, []string{"~/.m2/settings.xml"}},
}

// Tools look for these whatever the variables say. Each is readable if it holds no credential.
var (
	fixedSettings = []string{"~/.bunfig.toml", "~/.condarc", "~/.gemrc"}
	// Yarn reads these in every folder above the one that it works in, and dies if it cannot.
	yarnSettings = []string{"~/.npmrc", "~/.yarnrc", "~/.yarnrc.yml", "~/package.json"}
)

// certificateSetting matches where those files name the certificates to trust.
var certificateSetting = text.LazyRegexp(`(?m)^(?:cafile|cert|cainfo) ?= ?['"]?([^'"\n]+)`)

// userSettings are the settings of the user's tools, as a sandbox gets them. The search has the files that they need to be readable.
type userSettings struct {
	*search
	// copies has the text of each copy.
	copies map[string]string
	// cargo is the text of Cargo's settings, and cargoLogins are its files of tokens that the user has allowed.
	cargo       string
	cargoLogins []string
	// cargoOriginal is the text of the user's own, which Cargo may read as well.
	cargoOriginal string

	// blank are the files for Policy.Blank.
	blank []string

	stamps     []stamp
	incomplete bool
}

func (c Config) readUserSettings() *userSettings {
	u := &userSettings{search: c.newSearch(), copies: map[string]string{}}
	u.addGit()
	u.addCargo()
	for _, file := range copiedSettings {
		if path, text, ok := u.readFirst(u.places(file.originals...)); ok {
			if !u.userAllows(path) {
				text, _ = file.filter(text)
			}
			u.addCopy(file.copy, text)
			u.addNamedCertificates(text)
		}
	}
	for _, path := range u.places(fixedSettings...) {
		if _, text, ok := u.readFirst([]string{path}); ok && looksClean(text) {
			u.add(path)
		}
	}
	if u.projectHas("yarn.lock", ".yarnrc", ".yarnrc.yml") {
		for _, path := range u.places(yarnSettings...) {
			if _, text, ok := u.readFirst([]string{path}); ok {
				u.addOrBlank(path, isClean(path, text))
			}
		}
	}
	return u
}

// projectHas reports whether a file that matches one of some patterns is in the root, or in a folder directly in it.
func (c Config) projectHas(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		return len(glob(c.Project.Root, name)) > 0 || len(glob(c.Project.Root, "*/"+name)) > 0
	})
}

// addOrBlank is for a file that a tool dies of if it is unreadable. It reports whether the tool will see what is in it.
func (u *userSettings) addOrBlank(path string, clean bool) bool {
	if clean {
		u.add(path)
	}
	if u.canRead(path) {
		return true
	}
	u.blank = append(u.blank, resolve(path))
	return false
}

func isClean(path, text string) bool {
	switch filepath.Base(path) {
	case ".npmrc":
		_, clean := filterLines(text)
		return clean
	case "package.json": // in which words such as "token" are the names of packages
		return withoutLogins(text) == text && !hasRandomWord(text)
	}
	return looksClean(text)
}

// addCargo reads Cargo's settings. Cargo also reads the original whenever it works below the folder that holds .cargo, and dies if it cannot.
func (u *userSettings) addCargo() {
	home := u.place(cargoHomes...)
	if home == "" {
		return
	}
	for _, name := range []string{"credentials", "credentials.toml"} {
		if path := filepath.Join(home, name); u.watch(path) && u.userAllows(path) {
			u.cargoLogins = append(u.cargoLogins, path)
		}
	}
	path, text, ok := u.readFirst([]string{filepath.Join(home, "config"), filepath.Join(home, "config.toml")})
	if !ok {
		return
	}
	filtered, clean := filterTOML(text)
	u.cargo, u.cargoOriginal = filtered, text
	if u.userAllows(path) {
		u.cargo = text
	}
	if filepath.Base(home) == ".cargo" && u.addOrBlank(path, clean) && within(filepath.Dir(home), u.Project.Checkouts()) {
		u.cargo, _ = filterTOMLKeeping(text, func(value any) bool {
			_, isList := value.([]any)
			return !isList // which Cargo would join to the original's
		})
	}
	u.addNamedCertificates(filtered)
}

func (u *userSettings) addCopy(name, text string) {
	if text != "" {
		u.copies[name] = text
	}
}

func (u *userSettings) addNamedCertificates(text string) {
	for _, match := range certificateSetting().FindAllStringSubmatch(text, -1) {
		u.addCertificates(u.expandHome(match[1]))
	}
}

func (u *userSettings) readFirst(paths []string) (path, text string, ok bool) {
	for _, path := range paths {
		if u.watch(path) {
			text, ok := u.read(path)
			return path, text, ok
		}
	}
	return "", "", false
}

// watch notes that the settings depend on a file, and reports whether it exists.
func (u *userSettings) watch(path string) bool {
	s := stampOf(path)
	if !slices.Contains(u.stamps, s) {
		u.stamps = append(u.stamps, s)
	}
	return s != stamp{path: path}
}

// userAllows reports whether sandbox.read or sandbox.write covers a file.
func (u *userSettings) userAllows(path string) bool {
	allowed := u.Paths(slices.Concat(u.Settings.Read, u.Settings.Write))
	return (&Policy{Hide: append([]string{"/"}, u.hidden...), Read: allowed}).CanRead(path)
}

// canRead reports whether a file that the settings name will be readable, or is missing.
func (u *userSettings) canRead(path string) bool {
	return !exists(path) || !u.isHidden(resolve(path)) || slices.Contains(u.found, resolve(path)) || u.userAllows(path)
}

func (c Config) expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return filepath.Join(c.home(), rest)
	}
	return path
}
