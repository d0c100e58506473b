package sandbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
)

// A cache folder lasts, and only the daemon writes in it, but for these folders. So a sandbox can plant no settings beside them,
// and cannot replace one with a symlink. The daemon never writes inside them.
const (
	sharedFiles   = "files"
	cargoRegistry = cargoHome + "/registry"
	cargoGit      = cargoHome + "/git"
	gradleFiles   = "gradle"
)

var writableCaches = []string{sharedFiles, cargoRegistry, cargoGit, gradleFiles}

// More folders of a cache, which a sandbox only reads.
const (
	// cargoHome keeps its path between attempts, or Cargo would build every dependency again.
	cargoHome = "cargo"
	// goVersions has a program for each Go toolchain that the user has downloaded. The go command looks for those in PATH.
	goVersions = "go-versions"
)

// settingsFolder, in the temporary folder, has the copies of the user's settings and the homes of tools that keep settings in theirs.
const (
	settingsFolder = ".config"
	javaHome       = "java-home"
	gradleHome     = javaHome + "/.gradle"
)

// Prepare returns the project's Policy with caches and a temporary folder to write, and the variables that make programs use them.
// cache names a folder of build caches that lasts, and tempDir is the caller's own. Both results are nil if the sandbox is off.
func (c Config) Prepare(cache, tempDir string) (_ *Policy, env []string, err error) {
	if c.Settings.Off() {
		return nil, nil, nil
	}
	setup, err := knownSetups.get(c.key(cache), func() (*setup, func() bool, error) { return c.newSetup(cache) })
	if err != nil {
		return nil, nil, fault.Wrap(err, "cannot create the sandbox's cache")
	}
	if err := setup.fill(tempDir); err != nil {
		return nil, nil, fault.Wrap(err, "cannot copy settings into the sandbox")
	}
	return c.Policy().Changed(func(p *Policy) {
		p.Read = append(p.Read, setup.cacheDir)
		p.ReadResolved = append(p.ReadResolved, setup.readable...)
		p.Blank = append(p.Blank, setup.blank...)
		p.Write = append(append(p.Write, setup.writable...), tempDir)
	}), setup.variables(tempDir), nil
}

// A setup is what the sandboxes that share a cache have in common.
type setup struct {
	*userSettings
	cacheDir           string
	readable, writable []string
	hasJava, hasGradle bool
	// lasting are the variables that do not depend on the temporary folder.
	lasting []string
}

var knownSetups memo[*setup]

// setupLasts is how long a setup is used while no file of settings changes. One that git could not help with is made again sooner.
const setupLasts = time.Minute

func (c Config) newSetup(cache string) (_ *setup, fresh func() bool, err error) {
	s := &setup{userSettings: c.readUserSettings(), cacheDir: filepath.Join(c.Project.Outside("cache"), cache)}
	s.readable = s.result()
	s.hasJava = c.getenv("JAVA_HOME") != "" || slices.ContainsFunc(filepath.SplitList(c.getenv("PATH")), func(dir string) bool {
		return exists(filepath.Join(dir, "java"))
	})
	s.hasGradle = c.projectHas("gradlew", "settings.gradle*", "build.gradle*")
	for _, name := range writableCaches {
		s.writable = append(s.writable, filepath.Join(s.cacheDir, name))
		err = errors.Join(err, os.MkdirAll(filepath.Join(s.cacheDir, name), 0o700))
	}
	if err = errors.Join(err, s.makeCargoHome(), s.linkGoVersions()); err != nil {
		return nil, nil, err
	}
	s.lasting = s.lastingVariables()
	expiry := time.Now().Add(setupLasts)
	if s.incomplete {
		expiry = time.Now().Add(toolchainsLast)
	}
	return s, func() bool {
		// The user may remove a cache at any time.
		return time.Now().Before(expiry) && unchanged(s.stamps) && !slices.ContainsFunc(s.writable, func(dir string) bool { return !exists(dir) })
	}, nil
}

func (s *setup) makeCargoHome() error {
	home := filepath.Join(s.cacheDir, cargoHome)
	links := map[string]string{"bin": s.place("$CARGO_HOME/bin", "~/.cargo/bin"), "credentials": "", "credentials.toml": ""}
	for _, name := range []string{".package-cache", ".package-cache-mutate", ".global-cache"} { // its locks, and its record of use
		links[name] = filepath.Join("registry", name)
	}
	for _, path := range s.cargoLogins {
		links[filepath.Base(path)] = path
	}
	var err error
	for name, target := range links {
		err = errors.Join(err, setLink(filepath.Join(home, name), target))
	}
	return errors.Join(err, replaceFile(filepath.Join(home, "config.toml"), s.cargo))
}

func (s *setup) linkGoVersions() error {
	dir := filepath.Join(s.cacheDir, goVersions)
	err := os.MkdirAll(dir, 0o700)
	for _, old := range glob(dir, "*") {
		if _, gone := os.Stat(old); gone != nil {
			err = errors.Join(err, setLink(old, ""))
		}
	}
	for _, modules := range s.places(goModuleCache...) {
		for _, program := range glob(modules, goToolchains+"/bin/go") {
			// The folder's name is like toolchain@v0.0.1-go1.24.2.linux-amd64.
			_, version, _ := strings.Cut(filepath.Base(filepath.Dir(filepath.Dir(program))), "-")
			if version, ok := strings.CutSuffix(version, "."+runtime.GOOS+"-"+runtime.GOARCH); ok {
				err = errors.Join(err, setLink(filepath.Join(dir, version), program))
			}
		}
	}
	return err
}

// setLink makes path a symlink to target, or removes it if target is empty.
func setLink(path, target string) error {
	if current, _ := os.Readlink(path); current == target {
		return nil
	}
	if err := os.RemoveAll(path); err != nil || target == "" {
		return err
	}
	if err := os.Symlink(target, path); !errors.Is(err, fs.ErrExist) { // another process may have made it just now
		return err
	}
	return nil
}

// replaceFile gives a file a text, atomically.
func replaceFile(path, text string) error {
	if current, err := os.ReadFile(path); err == nil && string(current) == text {
		return nil
	}
	draft := path + "." + rand.Text()
	if err := os.WriteFile(draft, []byte(text), 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}

// fill puts new copies of the user's settings in a temporary folder, which a sandbox may have used before.
func (s *setup) fill(tempDir string) error {
	temp, err := os.OpenRoot(tempDir)
	if err != nil {
		return err
	}
	defer temp.Close()
	if err := errors.Join(temp.RemoveAll(settingsFolder), temp.Mkdir(settingsFolder, 0o700)); err != nil {
		return err
	}
	for name, text := range s.copies {
		if err := createIn(temp, filepath.Join(settingsFolder, name), text); err != nil {
			return err
		}
	}
	if !s.hasGradle {
		return nil
	}
	// Gradle's home also holds scripts that it runs, and the addresses of its daemons, which would work in another attempt's sandbox.
	home, shared := filepath.Join(settingsFolder, gradleHome), filepath.Join(s.cacheDir, gradleFiles)
	return errors.Join(temp.MkdirAll(home, 0o700), temp.Symlink(shared, filepath.Join(home, "caches")), temp.Symlink(shared, filepath.Join(home, "wrapper")))
}

func createIn(root *os.Root, name, text string) error {
	if dir := filepath.Dir(name); dir != settingsFolder {
		if err := root.MkdirAll(dir, 0o700); err != nil {
			return err
		}
	}
	file, err := root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}
