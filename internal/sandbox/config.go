package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/text"
)

// Settings are a user's exceptions. A path may begin with ~, or be relative to the project's root.
type Settings struct {
	Mode    string   `json:"mode,omitempty" enum:"on,off"`
	Read    []string `json:"read,omitempty"`
	Write   []string `json:"write,omitempty"`
	Sockets []string `json:"sockets,omitempty"`
	// AllowUnprotectedRoot lets a process write the root on a machine where the state folder and git's hooks cannot be kept from it.
	AllowUnprotectedRoot bool `json:"allowUnprotectedRoot,omitempty"`
}

// Off reports whether the user has turned the sandbox off.
func (s Settings) Off() bool { return s.Mode == "off" }

// Problems says which paths of the settings under a key could be read in two ways.
func (s Settings) Problems(key string) (problems []string) {
	for name, paths := range map[string][]string{"read": s.Read, "write": s.Write, "sockets": s.Sockets} {
		for _, path := range paths {
			otherHome := strings.HasPrefix(path, "~") && path != "~" && !strings.HasPrefix(path, "~/")
			if path == "" || path != strings.TrimSpace(path) || otherHome || strings.ContainsAny(path, "*?$") || strings.Contains(path, "://") {
				problems = append(problems, fmt.Sprintf("%s.%s takes plain paths such as ~/.aws, with no wildcard or $NAME, not %q", key, name, path))
			}
		}
	}
	return problems
}

// Config is what a project's policies are made from.
type Config struct {
	Project  project.Project
	Settings Settings
	// Environ is the environment of the daemon, and so says where the user's home folder and toolchains are.
	Environ []string
	// Private are more files to hide, such as a TLS key.
	Private []string
}

// privatePlaces hold people's files, credentials, and raw disks.
var privatePlaces = []string{
	"/home", "/root", "/Users", "/tmp", "/var/tmp", "/private/var/folders", "/dev", "/run/user", "/run/secrets", "/run/credentials",
}

// devices are those that ordinary programs need. Python's multiprocessing keeps its locks in /dev/shm.
var devices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts", "/dev/shm"}

// Policy returns the policy that all of the project's sandboxes start from, or nil if the sandbox is off.
// It reads the system and the toolchains, and writes nothing but the user's exceptions.
func (c Config) Policy() *Policy {
	if c.Settings.Off() {
		return nil
	}
	self, _ := os.Executable() // an agent may run the claude-flow command
	return &Policy{
		Hide:         slices.Concat(c.hidden(), c.Private),
		Cover:        []string{c.Project.State, c.Project.DefaultState()}, // which differ for a worker
		Read:         c.exceptions(c.Settings.Read),
		ReadResolved: append(slices.Clip(c.toolchains()), self),
		Write:        slices.Concat(devices, c.exceptions(c.Settings.Write)),
		Sockets:      c.exceptions(c.Settings.Sockets),
	}
}

// Check returns an error unless the sandbox holds on this machine, and its exceptions can be followed.
func (c Config) Check() error {
	for _, path := range c.Paths(slices.Concat(c.Settings.Read, c.Settings.Write, c.Settings.Sockets)) {
		if c.mayBeRedirected(path) {
			return fmt.Errorf("the sandbox's exception %s leads to %s, by a symlink that an agent could have made; if you mean that, name it in the settings instead", path, resolve(path))
		}
	}
	return Probe()
}

// UnprotectedRootSetting is named by the error of CheckRoot.
const UnprotectedRootSetting = "sandbox.allowUnprotectedRoot"

// CheckRoot returns an error if p writes a folder of the user's, and this machine cannot keep from it what p covers or protects there.
func (c Config) CheckRoot(p *Policy) error {
	if p == nil || c.Settings.AllowUnprotectedRoot {
		return nil
	}
	r := p.resolved()
	for _, path := range slices.Concat(r.Cover, r.Protect) {
		if _, err := os.Lstat(path); err == nil && longestMatch(r.Write, path) >= 0 && !CanCover() {
			return fmt.Errorf("this machine forbids namespaces, so work in the root could write %s and leave the sandbox; "+
				"put the project in git so that tasks get branches, or set %s to true", strings.TrimPrefix(path, c.Project.Root+"/"), UnprotectedRootSetting)
		}
	}
	return nil
}

func (c Config) exceptions(written []string) []string {
	return slices.DeleteFunc(c.Paths(written), c.mayBeRedirected)
}

// mayBeRedirected reports whether a path leads through a symlink in a folder that agents' work reaches.
func (c Config) mayBeRedirected(path string) bool {
	for _, dir := range append(c.Paths(c.Settings.Write), c.Project.Root) {
		if within(dir, path) && resolve(path) != filepath.Join(resolve(dir), strings.TrimPrefix(path, dir)) {
			return true
		}
	}
	return false
}

func (c Config) hidden() []string {
	return append([]string{c.home(), os.TempDir(), c.getenv("XDG_RUNTIME_DIR"), c.Project.Root, project.UserDir()}, privatePlaces...)
}

// Paths makes the paths of a setting absolute.
func (c Config) Paths(written []string) (paths []string) {
	for _, path := range written {
		if rest, ok := strings.CutPrefix(path, "~"); ok {
			path = c.home() + rest
		} else if !filepath.IsAbs(path) {
			path = filepath.Join(c.Project.Root, path)
		}
		paths = append(paths, filepath.Clean(path))
	}
	return paths
}

// WritingIn returns a copy of p for work in a folder of the user's, such as the root. What git runs by itself there stays read-only.
func (p *Policy) WritingIn(dir string) *Policy {
	return p.Changed(func(c *Policy) {
		c.Write = append(c.Write, dir)
		c.Protect = append(c.Protect, filepath.Join(dir, ".git", "config"), filepath.Join(dir, ".git", "hooks"))
	})
}

func (c Config) home() string { return c.getenv("HOME") }

func (c Config) getenv(name string) string { return text.Getenv(c.Environ, name) }
