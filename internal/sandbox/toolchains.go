package sandbox

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/project"
)

// toolchainsLast is how long a search's result is used. A toolchain that is installed meanwhile becomes readable after it.
const toolchainsLast = 3 * time.Second

var knownToolchains memo[[]string]

// toolchains returns the hidden places that hold the user's compilers and interpreters. The paths have no symlinks in them.
func (c Config) toolchains() []string {
	paths, _ := knownToolchains.get(c.key(), func() ([]string, func() bool, error) {
		s, expiry := c.newSearch(), time.Now().Add(toolchainsLast)
		s.addUsualPlaces()
		for _, dir := range filepath.SplitList(c.getenv("PATH")) {
			s.addPathFolder(dir)
		}
		for _, name := range certificateVariables {
			for _, path := range filepath.SplitList(c.getenv(name)) {
				s.addCertificates(path)
			}
		}
		return s.result(), func() bool { return time.Now().Before(expiry) }, nil
	})
	return paths
}

// Installations returns what some programs of the user's need to run, as if they were in PATH. The paths have no symlinks in them.
func (c Config) Installations(programs ...string) []string {
	s := c.newSearch()
	for _, program := range programs {
		s.addProgram(program)
	}
	return s.result()
}

// A search collects what a sandbox may read without the user having said so. All of its paths are resolved.
type search struct {
	Config
	hidden []string
	// closed may not be read, nor may anything in them or above them.
	closed []string
	// wide hold too much to be read as a whole, though parts of them may be.
	wide []string
	// untrusted are where a sandboxed process or merged work may have made files.
	untrusted []string

	visited map[string]bool
	found   []string
}

func (c Config) newSearch() *search {
	s := &search{Config: c, visited: map[string]bool{}}
	resolveAll := func(paths ...string) (resolved []string) {
		for _, path := range paths {
			if filepath.IsAbs(path) {
				resolved = append(resolved, resolve(filepath.Clean(path)))
			}
		}
		return resolved
	}
	s.hidden = resolveAll(c.hidden()...)
	s.closed = resolveAll(slices.Concat(c.Private, c.places(credentialPlaces...),
		[]string{project.UserDir(), c.Project.State, filepath.Join(c.Project.Root, ".claude-flow"), "/run/secrets", "/run/credentials"})...)
	s.wide = slices.Concat(s.hidden, resolveAll(c.places("~/.local", "~/.local/share", "$XDG_CONFIG_HOME", "$XDG_DATA_HOME", "$XDG_CACHE_HOME", "~/Library")...))
	s.untrusted = resolveAll(append(c.Paths(c.Settings.Write), c.Project.Root, project.UserDir(), "/dev/shm")...)
	return s
}

// result returns what was found, less the paths that lie in others.
func (s *search) result() (paths []string) {
	slices.Sort(s.found)
	for _, path := range s.found {
		if longestMatch(paths, path) < 0 {
			paths = append(paths, path)
		}
	}
	return slices.Clip(paths)
}

// follow resolves the symlinks in a path. It fails if the path is missing, or leads through a symlink that the user may not have made.
func (s *search) follow(path string) (resolved string, info fs.FileInfo, ok bool) {
	if !filepath.IsAbs(path) {
		return "", nil, false
	}
	resolved = "/"
	for rest, links := strings.Split(path, "/")[1:], 0; len(rest) > 0; {
		next := filepath.Join(resolved, rest[0])
		rest = rest[1:]
		var err error
		if info, err = os.Lstat(next); err != nil {
			return "", nil, false
		}
		if info.Mode()&fs.ModeSymlink == 0 {
			resolved = next
			continue
		}
		target, err := os.Readlink(next)
		if links++; err != nil || links > 40 || longestMatch(s.untrusted, next) >= 0 {
			return "", nil, false
		}
		if filepath.IsAbs(target) {
			resolved = "/"
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return resolved, info, true
}

// mayAllow reports whether all of a resolved path may be read.
func (s *search) mayAllow(path string) bool {
	holds := func(other string) bool { return within(path, other) }
	return longestMatch(s.closed, path) < 0 && !slices.ContainsFunc(s.closed, holds) && !slices.ContainsFunc(s.wide, holds)
}

// add allows the files and folders that are hidden, and that may be allowed.
func (s *search) add(paths ...string) {
	for _, path := range paths {
		if path, info, ok := s.follow(path); ok && (info.IsDir() || info.Mode().IsRegular()) && s.isHidden(path) && s.mayAllow(path) {
			s.found = append(s.found, path)
		}
	}
}

func (s *search) isHidden(path string) bool { return longestMatch(s.hidden, path) >= 0 }

// addParts allows those entries of a folder whose names match one of some patterns.
func (s *search) addParts(dir string, patterns ...string) {
	for _, pattern := range patterns {
		s.add(glob(dir, pattern)...)
	}
}

func (s *search) addUsualPlaces() {
	for _, place := range usualPlaces {
		for _, dir := range s.places(place.dirs...) {
			if _, _, ok := s.follow(dir); ok {
				s.addParts(dir, place.parts...)
			}
		}
	}
	for _, dir := range s.places(usualInstallations...) {
		s.addInstallation(dir)
	}
}

// systemFolders have thousands of entries, which the system's packages made.
var systemFolders = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}

// addPathFolder allows a folder of programs, the installation that it is part of, and those that its symlinks lead to.
func (s *search) addPathFolder(named string) {
	dir, info, ok := s.follow(named)
	if !ok || !info.IsDir() || slices.Contains(systemFolders, dir) || slices.Contains(s.wide, dir) || longestMatch(s.closed, dir) >= 0 {
		return
	}
	entries, _ := os.ReadDir(dir) // what the daemon cannot list, it cannot run
	whole := s.mayAllow(dir) && !isProject(dir) && !slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		return entry.IsDir() && isProject(filepath.Join(dir, entry.Name()))
	})
	if whole {
		s.add(dir)
	}
	s.addOwner(dir)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 || !whole {
			s.addProgram(filepath.Join(dir, entry.Name()))
		}
	}
}

// addProgram allows an executable file, and the installation that it is part of.
func (s *search) addProgram(path string) {
	if path, info, ok := s.follow(path); ok && info.Mode().IsRegular() && info.Mode()&0o111 != 0 && s.isHidden(path) {
		s.add(path)
		s.addOwner(filepath.Dir(path))
	}
}

// addOwner allows the installation that a resolved folder of programs is part of.
func (s *search) addOwner(dir string) {
	parent := filepath.Dir(dir)
	if before, _, ok := strings.Cut(dir+"/", "/node_modules/"); ok {
		s.add(filepath.Join(before, "node_modules"))
		return
	}
	switch filepath.Base(dir) {
	case "shims":
		if exists(filepath.Join(parent, "versions")) || exists(filepath.Join(parent, "installs")) {
			s.addParts(parent, versionManagerParts...)
		}
	case "bin", "sbin", "condabin":
		s.addInstallation(parent)
	default:
		s.addInstallation(dir)
	}
}

// addInstallation allows the parts of a folder that hold programs and their libraries. A project's lib folder is not such a part.
func (s *search) addInstallation(named string) {
	dir, _, ok := s.follow(named)
	if !ok || s.visited[dir] || !s.isHidden(dir) || slices.Contains(s.hidden, dir) {
		return
	}
	s.visited[dir] = true
	known := false
	for _, kind := range installationKinds {
		if exists(filepath.Join(dir, kind.sign)) {
			known = true
			s.addParts(dir, kind.parts...)
		}
	}
	if !known && s.inProject(dir) {
		return
	}
	s.addParts(dir, installationParts...)
	if exists(filepath.Join(dir, "conda-meta")) {
		for _, environment := range glob(dir, "envs/*") {
			s.addInstallation(environment)
		}
	}
	// A virtual environment's interpreter lies in another installation.
	s.addProgram(filepath.Join(dir, "bin", "python"))
}

// inProject reports whether a resolved folder is part of a project. A home folder that is kept in git does not count as one.
func (s *search) inProject(dir string) bool {
	if longestMatch(s.untrusted, dir) >= 0 {
		return true
	}
	for ; dir != "/" && !slices.Contains(s.hidden, dir); dir = filepath.Dir(dir) {
		if isProject(dir) {
			return true
		}
	}
	return false
}

func isProject(dir string) bool {
	return slices.ContainsFunc(projectSigns, func(name string) bool { return exists(filepath.Join(dir, name)) })
}

// addCertificates allows a file of certificates, or those in a folder. A file that also holds a private key stays hidden.
func (s *search) addCertificates(named string) {
	path, info, ok := s.follow(named)
	if !ok || !s.isHidden(path) {
		return
	}
	files := []string{path}
	if info.IsDir() {
		files = glob(path, "*")
	}
	for _, file := range files {
		if text, ok := s.read(file); ok && strings.Contains(text, "CERTIFICATE-----") && !strings.Contains(text, "PRIVATE KEY") {
			s.add(file)
		}
	}
}

// read returns the text of a regular file that the user put at a path.
func (s *search) read(path string) (text string, ok bool) {
	path, info, ok := s.follow(path)
	if !ok || !info.Mode().IsRegular() || info.Size() > 4<<20 {
		return "", false
	}
	data, err := os.ReadFile(path)
	return string(data), err == nil
}

// places expands paths that begin with ~ or $NAME, and leaves out those whose variable is not set. The XDG variables have defaults.
func (c Config) places(patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		first, rest, _ := strings.Cut(pattern, "/")
		switch {
		case first == "~":
			first = c.home()
		case first == "":
			first = "/"
		case xdgDefaults[first] != "":
			first = cmp.Or(c.getenv(first[1:]), filepath.Join(c.home(), xdgDefaults[first]))
		default:
			first = c.getenv(first[1:])
		}
		if path := filepath.Join(first, rest); filepath.IsAbs(first) && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// place returns the first of places, or "".
func (c Config) place(patterns ...string) string { return cmp.Or(c.places(patterns...)...) }

// glob returns the paths below dir that match a pattern. Nothing in dir's own name is a wildcard.
func glob(dir, pattern string) (paths []string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern) // the patterns are constants
	for _, name := range names {
		paths = append(paths, filepath.Join(dir, name))
	}
	return paths
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
