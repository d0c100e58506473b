package confine

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/claudeflow/claude-flow/internal/project"
)

// clockStep is the coarsest that a file system's clock may be. A folder that has changed more lately could change again and keep its stamp.
const clockStep = 2 * time.Second

// lastSearch is kept because each call searches the whole project. A folder that has not changed then costs one stat.
var lastSearch struct {
	sync.Mutex
	state string
	root  folder
}

// privatePaths returns what a caller needs exec to name below the root: .env files, the settings and the list of servers.
// It adds the settings of git that hold a login.
func privatePaths(p project.Project) []string {
	lastSearch.Lock()
	defer lastSearch.Unlock()
	if lastSearch.root.path != p.Root || lastSearch.state != p.State {
		lastSearch.root, lastSearch.state = folder{path: p.Root}, p.State
	}
	return lastSearch.root.search(p, time.Now())
}

// folder is what a search remembers of a folder's entries.
type folder struct {
	path string
	// listed is its stamp when it was listed, or zero if it must be listed again.
	listed  stamp
	private []string
	hasGit  bool
	below   []*folder
}

// stamp changes when a folder gains or loses an entry. Unlike the time of modification, no program can set it back.
type stamp struct {
	inode   uint64
	changed int64
}

// stampOf returns the zero stamp for a folder that is gone.
func stampOf(dir string) stamp {
	var info unix.Stat_t
	if unix.Stat(dir, &info) != nil {
		return stamp{}
	}
	return stamp{info.Ino, info.Ctim.Nano()}
}

// search returns the private paths in and below f.
func (f *folder) search(p project.Project, now time.Time) (paths []string) {
	if current := stampOf(f.path); current != f.listed || f.listed == (stamp{}) {
		f.listed = stamp{}
		if err := f.list(p); err == nil && now.Sub(time.Unix(0, current.changed)) > clockStep {
			f.listed = current
		}
	}
	for _, path := range f.private {
		if isFile(path) || isPrivateFolder(path) {
			paths = append(paths, path)
		}
	}
	if f.hasGit {
		paths = append(paths, settingsWithLogins(filepath.Join(f.path, ".git"))...)
	}
	for _, below := range f.below {
		paths = append(paths, below.search(p, now)...)
	}
	return paths
}

func (f *folder) list(p project.Project) error {
	known := map[string]*folder{}
	for _, below := range f.below {
		known[below.path] = below
	}
	f.private, f.below, f.hasGit = nil, nil, false
	entries, err := os.ReadDir(f.path)
	for _, entry := range entries {
		switch path := filepath.Join(f.path, entry.Name()); {
		case entry.Name() == ".git":
			f.hasGit = true
		case entry.Name() == "node_modules" || path == p.State:
		case !p.IsAccessible(path):
			f.private = append(f.private, path)
		case entry.IsDir():
			f.below = append(f.below, cmp.Or(known[path], &folder{path: path}))
		}
	}
	return err
}

// settingsWithLogins returns the settings of a git folder, and of its submodules, that hold a login. A submodule's name may have slashes.
func settingsWithLogins(dir string) (files []string) {
	if config := filepath.Join(dir, "config"); isFile(config) {
		if dir = filepath.Join(dir, "modules"); holdsLogin(config) {
			files = append(files, config)
		}
	}
	entries, _ := os.ReadDir(dir) // most have no submodules
	for _, entry := range entries {
		if entry.IsDir() {
			files = append(files, settingsWithLogins(filepath.Join(dir, entry.Name()))...)
		}
	}
	return files
}

// isPrivateFolder is false for a symlink, which could lead to what a server needs, and for a Python environment, which is often called .env.
func isPrivateFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && !isFile(filepath.Join(path, "pyvenv.cfg")) && !isFile(filepath.Join(path, "conda-meta", "history"))
}
