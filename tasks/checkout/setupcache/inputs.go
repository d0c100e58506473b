package setupcache

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/text"
)

// Lock files alone do not say when to run a command again: `npm run build` and `pip install .` depend on the source, and so
// does `npm ci` if it has a prepare script. Checks would then pass on old code. So a layer also depends on all that its command read.

var (
	lockFile = text.LazyRegexp(`^(.+\.lockb?|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go(\.work)?\.sum|packages\.lock\.json|(requirements|constraints).*\.txt)$`)
	// manifest matches what package managers look for. A command does not read one that is missing, yet depends on that.
	manifest = text.LazyRegexp(`^(package\.json|\.npmrc|\.yarnrc(\.yml)?|pnpm-workspace\.yaml|\.pnpmfile\.[cm]js|bunfig\.toml|binding\.gyp|pyproject\.toml|setup\.(py|cfg)|` +
		`(uv|poetry|Cargo|mise|rust-toolchain)\.toml|Pipfile|Gemfile|go\.(mod|work)|composer\.json|mix\.exs|pom\.xml|\.(nvmrc|tool-versions|(node|python|ruby)-version)|(GNUm|[Mm])akefile)$`)
	// plainInstall and dependencyFolder are for file systems that do not record reads.
	plainInstall     = text.LazyRegexp(`^((npm|pnpm|yarn|bun|poetry|bundle|composer) (ci|i|install)|yarn|uv sync)( -[\w=-]+)*$`)
	dependencyFolder = text.LazyRegexp(`(^|/)(node_modules|\.venv|vendor|\.yarn|\.husky|\.pnp\.[\w.]+|[^/]+\.egg-info)(/|$)`)
	// shellWord matches a word, with the > before it if it is only written to.
	shellWord = text.LazyRegexp(`(>+\s*)?[^\s;&|()<>=]+`)
)

func isManifest(name string) bool {
	return lockFile().MatchString(path.Base(name)) || manifest().MatchString(path.Base(name))
}

const (
	ownVariables = "CLAUDE_FLOW_"
	// maxScript is the largest file that is searched for those.
	maxScript = 1 << 20
)

// version says what a file was before the set-up began.
func (s *setUp) version(name string) string {
	if s.volatile[name] {
		return "volatile"
	}
	if version, tracked := s.Versions[name]; tracked || len(s.Submodules) == 0 {
		return version
	}
	for ; name != "."; name = path.Dir(name) {
		if version, ok := s.Submodules[name]; ok {
			return version
		}
	}
	return ""
}

// folders returns a digest of the names in each folder of the commit.
func (s *setUp) folders() map[string]string {
	names, seen := map[string][]string{}, map[string]bool{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(s.Versions)), slices.Collect(maps.Keys(s.Submodules)), slices.Collect(maps.Keys(s.volatile))) {
		for ; name != "." && !seen[name]; name = path.Dir(name) {
			seen[name], names[path.Dir(name)] = true, append(names[path.Dir(name)], name)
		}
	}
	digests := map[string]string{}
	for folder, list := range names {
		digests[folder] = digest(slices.Sorted(slices.Values(list))...)
	}
	return digests
}

// holds reports whether a layer is what its command would make now.
func (s *setUp) holds(l *layer) bool {
	for name, version := range l.Files {
		if s.version(name) != version {
			return false
		}
	}
	for _, file := range l.Outputs {
		if s.version(file.Name) != l.Files[file.Name] || len(file.NameAt) > 0 && len(l.Checkout) != len(filepath.Base(s.Top)) {
			return false
		}
	}
	for file, version := range l.Outside {
		if outsideVersion(file) != version {
			return false
		}
	}
	if len(l.Folders) == 0 {
		return true
	}
	folders := s.folders()
	return !slices.ContainsFunc(slices.Collect(maps.Keys(l.Folders)), func(name string) bool { return folders[name] != l.Folders[name] })
}

// dependencies returns the record of a line that has just run, without its outputs.
func (s *setUp) dependencies(line string, c change, seesReads bool) record {
	read, listed := s.reads(line, c, seesReads)
	r := record{Checkout: filepath.Base(s.Top), Files: map[string]string{}, Folders: map[string]string{}}
	var certain bool
	r.Outside, certain = s.outsideFiles(line, read)
	installs := slices.ContainsFunc(read, func(name string) bool { return lockFile().MatchString(path.Base(name)) })
	r.EveryTime = !certain || slices.ContainsFunc(read, func(name string) bool { return s.volatile[name] }) ||
		len(c.names) == 0 && !(installs && seesReads) || // so it is there for what it does elsewhere, such as resetting a database
		slices.ContainsFunc(c.names, func(name string) bool { return s.volatile[name] || strings.Contains(name, r.Checkout) })
	if r.EveryTime {
		return record{EveryTime: true}
	}
	for _, word := range words(line) {
		if name := path.Join(s.Subdir, word); filepath.IsLocal(word) {
			r.Files[name] = s.version(name)
		}
	}
	for _, name := range slices.Concat(read, c.names) {
		if version := s.version(name); version != "" {
			r.Files[name] = version
		}
	}
	// A package manager lists folders to find manifests, which are in the key. That must not make every new file a reason to install.
	hasSource := map[string]bool{}
	for _, name := range slices.DeleteFunc(read, isManifest) {
		hasSource[path.Dir(name)] = true
		for dir := path.Dir(name); dir != "." && dir != s.Subdir; dir = path.Dir(dir) {
			hasSource[dir] = true
		}
	}
	folders := s.folders()
	for _, name := range listed {
		if !installs || hasSource[name] {
			r.Folders[name] = folders[name]
		}
	}
	return r
}

// reads returns the files that a line read or changed, and the folders that it listed. Where the file system
// does not say, that is all of them, unless the line only installed dependencies and ran none of an agent's code.
func (s *setUp) reads(line string, c change, seesReads bool) (files, folders []string) {
	onlyInstalls := !seesReads && s.IsBase && plainInstall().MatchString(strings.TrimSpace(line)) &&
		!slices.ContainsFunc(c.names, func(name string) bool { return !dependencyFolder().MatchString(name) })
	for name, before := range c.before {
		after := c.after[name]
		switch {
		case s.version(name) == "" && !before.Mode.IsDir(): // an earlier layer made it
		case seesReads && after.Accessed == before.Accessed && after.Stamp == before.Stamp:
		case onlyInstalls && !isManifest(name):
		case !before.Mode.IsDir():
			files = append(files, name)
		case s.watches(name):
			folders = append(folders, name)
		}
	}
	return files, folders
}

// outsideFiles returns the versions of the files outside the checkout that a line names, or that a script which it read names in the root.
// certain is false if the result may depend on more: on the attempt, on git's history, or on a part of the root that cannot be told.
func (s *setUp) outsideFiles(line string, read []string) (versions map[string]string, certain bool) {
	const rootVariable = ownVariables + "ROOT"
	named := words(strings.ReplaceAll(line, s.Root, "$"+rootVariable))
	if slices.Contains(named, "git") || strings.Contains(line, "TMPDIR") {
		return nil, false
	}
	for _, name := range read {
		if script := s.readScript(name); strings.Contains(script, ownVariables) {
			named = append(named, slices.DeleteFunc(words(script), func(word string) bool { return !strings.Contains(word, ownVariables) })...)
		}
	}
	home, _ := os.UserHomeDir()
	known := map[string]string{rootVariable: s.Root, "HOME": home}
	versions = map[string]string{}
	for _, word := range named {
		if rest, ok := strings.CutPrefix(word, "~/"); ok {
			word = "$HOME/" + rest
		}
		file := os.Expand(word, func(name string) string {
			if value, ok := known[name]; ok {
				return value
			}
			return "$" + name
		})
		if version := outsideVersion(file); filepath.IsAbs(file) && version != "" {
			versions[file] = version
		} else if strings.Contains(word, ownVariables) {
			return nil, false
		}
	}
	return versions, true
}

// outsideVersion is empty for anything but a plain file.
func outsideVersion(file string) string {
	target, _ := filepath.EvalSymlinks(file)
	if e, err := filetree.Stat(target); err == nil && e.Mode.IsRegular() {
		return fmt.Sprint(e.Stamp)
	}
	return ""
}

// readScript returns nothing for a file that is large, or not a plain one.
func (s *setUp) readScript(name string) string {
	root, err := os.OpenRoot(s.Top)
	if err != nil {
		return ""
	}
	defer root.Close()
	if info, err := root.Stat(name); err != nil || !info.Mode().IsRegular() || info.Size() > maxScript {
		return ""
	}
	content, _ := root.ReadFile(name)
	return string(content)
}

// words splits shell text roughly, and leaves out the files that it only writes.
func words(script string) []string {
	all := shellWord().FindAllString(strings.NewReplacer(`"`, "", "'", "").Replace(script), -1)
	return slices.DeleteFunc(all, func(word string) bool { return word[0] == '>' && !strings.Contains(word, ownVariables) })
}

// versionsOf returns a digest of the files that match.
func versionsOf(versions map[string]string, matches func(name string) bool) string {
	var parts []string
	for name, version := range versions {
		if matches(name) {
			parts = append(parts, name+"\x00"+version)
		}
	}
	slices.Sort(parts)
	return digest(parts...)
}

func digest(parts ...string) string {
	sum := sha256.New()
	for _, part := range parts {
		_, _ = io.WriteString(sum, part+"\x00")
	}
	return hex.EncodeToString(sum.Sum(nil)[:16])
}
