package confine

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"syscall"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/text"
)

// rootView is what a sandbox's rules depend on in the root.
type rootView struct {
	// private are the files and folders to hide.
	private []string
	// entries are those of each folder that has something hidden below it. Landlock can allow these only one by one,
	// so a running process cannot read one that is added or replaced later.
	entries map[fileID]bool
}

type fileID struct {
	path  string
	inode uint64
}

func viewRoot(config sandbox.Config, writable *sandbox.Policy) rootView {
	p := config.Project
	view := rootView{private: privatePaths(p), entries: map[fileID]bool{}}
	listed := map[string]bool{}
	for _, hidden := range slices.Concat(view.private, config.Private, []string{p.State}) {
		for dir := filepath.Dir(hidden); project.Within(p.Root, dir) && !listed[dir]; dir = filepath.Dir(dir) {
			listed[dir] = true
			if !writable.CanWrite(dir) {
				view.list(dir)
			}
		}
	}
	return view
}

func (v rootView) list(dir string) {
	entries, _ := os.ReadDir(dir) // what cannot be listed stays unreadable
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			v.entries[fileID{filepath.Join(dir, entry.Name()), info.Sys().(*syscall.Stat_t).Ino}] = true
		}
	}
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

// loginPattern takes a long user name for a token. A short one is usual in the URLs of some forges.
var loginPattern = text.LazyRegexp(`(?i)https?://([^/\s]*:[^/\s]*|[^/\s]{20,})@|(extraheader|password)\s*=`)

// holdsLogin reports whether git's settings hold a token. They are hidden only then, since git does not run without them.
func holdsLogin(gitConfig string) bool {
	content, _ := document.ReadText(gitConfig) // there need be no repository
	return loginPattern().Match(content)
}

// Serves reports whether a process that was started in s still has the rules that it would get in now.
func (s *Sandbox) Serves(now *Sandbox) bool {
	for file := range now.root.entries {
		if !s.root.entries[file] {
			return false
		}
	}
	return reflect.DeepEqual(s.config.Settings, now.config.Settings) && slices.Equal(s.config.Private, now.config.Private) && slices.Equal(s.root.private, now.root.private)
}
