// Package trust decides which of a project's files may take effect. docs/trust.md has the rules.
//
// Two kinds of file wait for the user's yes. Those that git tracks in a repository with a remote wait until the project
// is trusted: see Guard.Distrusts. Those that change while a sandboxed process may write them wait until the change is
// accepted: see Guard.Begin and Guard.View. Both are recorded in project.UserDir, where no sandboxed process can write.
package trust

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/project"
)

// Variable makes a process trust the project, if it is 1 in that process's own environment.
const Variable = "CLAUDE_FLOW_TRUST"

// The files in Guard.Dir.
const (
	// trustedFile exists once the project is trusted.
	trustedFile = "trusted"
	// lockFile exists once a daemon or a worker has started. It is held to read or change recordFile and copiesDir.
	lockFile   = "lock"
	recordFile = "record.json"
	copiesDir  = "copies"
	// pinnedDir has a file for each path that stays distrusted, whatever git says of it now.
	pinnedDir = "distrusted"
)

// Guard answers for one project. It keeps nothing in memory, so all processes agree. A nil *Guard allows everything.
type Guard struct {
	Project project.Project
	// Environ is the process's own environment.
	Environ []string
	// Files lists the files to guard, besides the saved workflows. They need not exist.
	Files func(View) []string

	// locking is held with the lock on the record. Each wait for that would take a thread.
	locking sync.Mutex
}

// Dir returns the folder of the project's records. It depends only on the root, whichever state folder is in use.
func (g *Guard) Dir() string {
	return filepath.Join(project.UserDir(), "trust", fmt.Sprintf("%.40s-%s", filepath.Base(g.Project.Root), digest(g.Project.Root)))
}

func (g *Guard) file(name string) string { return filepath.Join(g.Dir(), name) }

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// Trusted reports whether the user has said yes to the files that git tracks.
func (g *Guard) Trusted() bool {
	return g == nil || slices.Contains(g.Environ, Variable+"=1") || exists(g.file(trustedFile)) || g.inherited()
}

// inherited reports whether a release that did not ask has run here. Only the state that this release first finds
// can say so, since a later pull could replace any file in the state folder.
func (g *Guard) inherited() bool {
	return !exists(g.file(lockFile)) && (g.Project.PredatesTrust() || g.Project.Worker().PredatesTrust()) && !g.stateIsTracked()
}

// Grant records that the project is trusted.
func (g *Guard) Grant() error {
	err := os.MkdirAll(g.Dir(), 0o700)
	if err == nil {
		err = os.WriteFile(g.file(trustedFile), []byte(g.Project.Root+"\n"), 0o600)
	}
	return fault.Wrap(err, "cannot record that the project is trusted")
}

// Register is the first step of a daemon or a worker. It checks the state folder, and records the trust that an earlier release left.
func (g *Guard) Register() error {
	if err := g.CheckState(); err != nil {
		return err
	}
	// Commands still run where the home folder is read-only. Begin reports that, to the attempts that need a record.
	if !exists(g.file(lockFile)) && (!g.inherited() || g.Grant() == nil) {
		if unlock, err := g.lock(); err == nil {
			unlock()
		}
	}
	return nil
}

// MayDistrust reports whether Distrusts could be true of some files. It runs git only for state from an earlier release.
func (g *Guard) MayDistrust(paths ...string) bool {
	return g != nil && (slices.ContainsFunc(paths, mayBeTracked) || slices.ContainsFunc(paths, g.isPinned)) && !g.Trusted()
}

// Distrusts reports whether a file came with a repository that is not trusted. It may run git, so ask only about a file that needs trust.
func (g *Guard) Distrusts(path string) bool {
	return g.MayDistrust(path) && (g.isPinned(path) || isTracked(path))
}

// pinDistrust keeps a file distrusted, since an attempt that may write the root could take it out of git's index.
func (g *Guard) pinDistrust(path string) error {
	if err := os.MkdirAll(g.file(pinnedDir), 0o700); err != nil {
		return err
	}
	return replace(filepath.Join(g.file(pinnedDir), digest(path)), []byte(path+"\n"))
}

func (g *Guard) isPinned(path string) bool {
	path, _ = filepath.Abs(path) // the project was found, so there is a working directory
	return exists(filepath.Join(g.file(pinnedDir), digest(path)))
}

// Check returns a Refusal of what a file does, such as "its servers", if the file is distrusted.
func (g *Guard) Check(path, what string) error {
	if !g.Distrusts(path) {
		return nil
	}
	return &Refusal{Files: []string{g.Name(path)}, What: what}
}

// CheckState returns a Refusal if the state folder came with the repository: its tasks would run, and its symlinks would be followed.
func (g *Guard) CheckState() error {
	if g == nil || g.stateIsNew() || !g.MayDistrust(g.Project.State, g.Project.DefaultState()) || !g.stateIsTracked() {
		return nil
	}
	return &Refusal{Files: []string{g.Name(g.Project.State)}, What: "its stored tasks"}
}

// stateIsNew reports whether the state folder is in the root, and has at most what a client makes as it launches the first daemon.
func (g *Guard) stateIsNew() bool {
	entries, _ := os.ReadDir(g.Project.State) // it need not exist
	return g.Name(g.Project.State) != g.Project.State && !slices.ContainsFunc(entries, func(entry os.DirEntry) bool {
		return !entry.Type().IsRegular() || !project.IsLaunchFile(entry.Name())
	})
}

// stateIsTracked reports whether git tracks anything in the state folder, or a symlink that leads out of the root to it.
func (g *Guard) stateIsTracked() bool {
	state := g.Project.State
	if target, err := g.Project.Resolve(g.Project.DefaultState()); err == nil && target == state && g.Name(state) == state {
		return isTracked(g.Project.DefaultState())
	}
	return isTracked(state)
}

// Name returns a path as messages show it: from the root, if it is inside.
func (g *Guard) Name(path string) string {
	if name, err := filepath.Rel(g.Project.Root, path); err == nil && filepath.IsLocal(name) {
		return name
	}
	return path
}

// Refusal says what is held back because the project is not trusted.
type Refusal struct {
	// Files are named as by Guard.Name, and What is the part of them that needs trust.
	Files []string
	What  string
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s came with a repository that is not trusted yet, which holds back %s; read it, and then run `claude-flow trust`",
		strings.Join(r.Files, " and "), r.What)
}

// Unwrap gives the error its kind for callers.
func (r *Refusal) Unwrap() error { return fault.New(fault.Unavailable, "%s", r.Error()) }
