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
	manifest = text.LazyRegexp(`^(package\.json|\.npmrc|\.yarnrc(\.yml)?|pnpm-workspace\.yaml|\.pnpmfile\.[cm]js|bunfig\.toml|binding\.gyp|.+\.(patch|prisma)|pyproject\.toml|setup\.(py|cfg)|` +
		`(uv|poetry|Cargo|mise|rust-toolchain)\.toml|Pipfile|Gemfile|go\.(mod|work)|composer\.json|mix\.exs|pom\.xml|\.(nvmrc|tool-versions|(node|python|ruby)-version)|(GNUm|[Mm])akefile)$`)
	// byProduct matches what a program leaves behind, whatever it was run for.
	byProduct = text.LazyRegexp(`(^|/)(__pycache__|logs?|tmp/cache)(/|$)|(^|/)tmp$|\.log$`)
	// dependencyFolder matches what package managers install into.
	dependencyFolder = text.LazyRegexp(`(^|/)(node_modules|\.?venv|vendor|\.yarn|\.husky|\.pnp\.[\w.]+|[^/]+\.egg-info)(/|$)`)
	// These three are for file systems that do not record reads.
	plainInstall = text.LazyRegexp(`^((npm|pnpm|yarn|bun|poetry|bundle) (ci|i|install)|yarn|uv sync)( -[\w=-]+)*$`)
	usesOwnCode  = text.LazyRegexp(`"(pre|post)?(install|prepare)"\s*:|"file:|"injected"|no-editable|maturin|mesonpy|scikit.build`)
	addsHooks    = text.LazyRegexp(`"prepare"\s*:\s*"husky( install)?"`)
	// shellWord matches a word, with the > before it if it is only written to.
	shellWord = text.LazyRegexp(`(>+\s*)?[^\s;&|()<>=]+`)
)

func isLockFile(name string) bool { return lockFile().MatchString(path.Base(name)) }

func isManifest(name string) bool { return isLockFile(name) || manifest().MatchString(path.Base(name)) }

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
	r := record{Checkout: filepath.Base(s.Top), Files: map[string]string{}}
	var certain bool
	r.Outside, certain = s.outsideFiles(line, read)
	isVolatile := func(name string) bool { return s.volatile[name] }
	hasCheckoutName := func(name string) bool { return strings.Contains(name, r.Checkout) }
	// Without a result here, it is run for what it does elsewhere, such as resetting a database.
	hasResult := slices.ContainsFunc(c.names, func(name string) bool { return !byProduct().MatchString(name) })
	if !certain || !hasResult || slices.ContainsFunc(slices.Concat(read, c.names), isVolatile) || slices.ContainsFunc(c.names, hasCheckoutName) {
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
	r.Folders = s.foldersThatMatter(read, listed, c)
	for name, e := range c.before { // tar and others copy an empty file without reading it
		if e.Size == 0 && !e.Mode.IsDir() && r.Folders[path.Dir(name)] != "" && s.version(name) != "" {
			r.Files[name] = s.version(name)
		}
	}
	return r
}

// foldersThatMatter returns the digests of the folders in which a new file could change what a line makes.
func (s *setUp) foldersThatMatter(read, listed []string, c change) map[string]string {
	sources := slices.DeleteFunc(slices.Clone(read), isManifest)
	// A package manager lists folders to find manifests, which are in the key, and `python -m` lists the one that it runs in.
	// That must not make every new file a reason to install.
	if len(sources) == 0 && slices.ContainsFunc(read, isLockFile) || len(read) == 0 && c.onlyDependencies() {
		return nil
	}
	all, matter := s.folders(), map[string]string{}
	for _, folder := range listed {
		matter[folder] = all[folder]
	}
	for _, name := range sources { // a look for a file that is missing leaves no trace, and is most likely beside one that was read
		matter[path.Dir(name)] = all[path.Dir(name)]
	}
	return matter
}

// reads returns the files that a line read or changed, and the folders that it listed.
// Where the file system does not show every read, that is all of them, unless the line only installed dependencies.
func (s *setUp) reads(line string, c change, seesReads bool) (files, folders []string) {
	assumeAll := !seesReads && !s.onlyInstalled(line, c)
	for name, before := range c.before {
		after := c.after[name]
		used := assumeAll || after.Accessed != before.Accessed || after.Stamp != before.Stamp || !seesReads && isManifest(name)
		switch {
		case !used:
		case before.Mode.IsDir() && s.watches(name):
			folders = append(folders, name)
		case !before.Mode.IsDir() && s.version(name) != "": // or else an earlier layer made it
			files = append(files, name)
		}
	}
	return files, folders
}

// onlyInstalled reports whether a line installed dependencies, and had no cause to run or copy the project's own code.
func (s *setUp) onlyInstalled(line string, c change) bool {
	if !s.IsBase || !plainInstall().MatchString(strings.TrimSpace(line)) || usesOwnCode().MatchString(line) {
		return false
	}
	for name := range s.Versions {
		if manifest().MatchString(path.Base(name)) && usesOwnCode().MatchString(addsHooks().ReplaceAllString(s.readScript(name), "")) {
			return false
		}
	}
	return c.onlyDependencies()
}

func (c change) onlyDependencies() bool {
	return !slices.ContainsFunc(c.names, func(name string) bool { return !dependencyFolder().MatchString(name) })
}

// outsideFiles returns the versions of the files outside the checkout that a line names, or that a script which it read names in the root.
// certain is false if the result may depend on more: on the attempt, on git's history, or on files that cannot be told.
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
		if filepath.IsAbs(file) {
			versions[file] = outsideVersion(file)
		}
		if versions[file] == "" && (strings.Contains(word, ownVariables) || filepath.IsAbs(file) && namesManyFiles(file)) {
			return nil, false
		}
	}
	return versions, true
}

func namesManyFiles(word string) bool {
	info, err := os.Stat(word)
	return err == nil && info.IsDir() || strings.Contains(word, "*")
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
