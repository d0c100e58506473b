// Package project finds a project's root and looks after its state folder.
//
// Find gives every work tree of a repository the same Project, and so the same daemon. That daemon holds a file lock
// while it runs (AcquireLock), and publishes its address in daemon.json (Lock.Announce). Clients trust that file
// only while the lock is held (Project.Daemon), so a stale one is harmless.
package project

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
)

// Project is a root folder and the state folder that one daemon owns. Its paths are absolute, with symlinks resolved.
type Project struct {
	Root  string
	State string
	// LinkedTree is the linked git work tree that Find started in, if any.
	LinkedTree string
}

// Find locates a project without creating anything. The root is dir, else the
// top of the main git work tree, else the working directory.
func Find(ctx context.Context, dir, dataDir string) (Project, error) {
	here := dir
	if dir == "" {
		dir, here = gitRoots(ctx)
	}
	root, err := resolve(dir)
	if err != nil {
		return Project{}, err
	}
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return Project{}, fmt.Errorf("%s is not a folder; pass the project's folder as --dir", root)
	}
	if dataDir == "" {
		dataDir = Project{Root: root}.DefaultState()
	}
	state, err := resolve(dataDir)
	if err == nil && Within(state, root) {
		err = fmt.Errorf("the data folder %s holds the project itself; pass a folder of its own as --data-dir", state)
	}
	p := Project{Root: root, State: state}
	if tree, err := resolve(here); err == nil && tree != root {
		p.LinkedTree = tree
	}
	return p, err
}

// DefaultState returns where the state folder is without --data-dir. Symlinks in it are not resolved.
func (p Project) DefaultState() string { return filepath.Join(p.Root, ".claude-flow", "state") }

// Worker returns the project as a worker in this clone has it, with a state folder of its own.
func (p Project) Worker() Project { return Project{Root: p.Root, State: p.File("worker")} }

// Prepare creates the state folder, private and ignored by git.
func (p Project) Prepare() error {
	err := os.MkdirAll(filepath.Dir(p.State), 0o755)
	if err == nil {
		err = os.MkdirAll(p.State, 0o700)
	}
	if err == nil {
		err = os.Chmod(p.State, 0o700)
	}
	if _, statErr := os.Stat(p.File(".gitignore")); err == nil && statErr != nil {
		err = os.WriteFile(p.File(".gitignore"), []byte("*\n"), 0o600)
	}
	if err == nil && !p.isUsed() {
		err = os.WriteFile(p.File(asksTrustFile), nil, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot create the state folder (%w); pass a writable one as --data-dir", err)
	}
	return nil
}

// File returns a path inside the state folder.
func (p Project) File(parts ...string) string {
	return filepath.Join(append([]string{p.State}, parts...)...)
}

// WorkDir returns the folder that holds a folder for each attempt and terminal whose processes may be alive.
func (p Project) WorkDir() string { return p.File("work") }

// UserDir returns the folder for what claude-flow keeps outside all projects. No sandboxed process may read it, but for its own part.
func UserDir() string {
	home, _ := os.UserHomeDir()
	return filepath.Join(cmp.Or(os.Getenv("XDG_STATE_HOME"), filepath.Join(cmp.Or(home, os.TempDir()), ".local", "state")), "claude-flow")
}

// Checkouts returns the folder of the tasks' checkouts. It is outside the root, or build tools would find the root's files above them.
func (p Project) Checkouts() string {
	return filepath.Join(UserDir(), fmt.Sprintf("%s-%.4x", filepath.Base(p.Root), sha256.Sum256([]byte(p.State))))
}

// Outside returns another of the project's folders in UserDir, such as "cache".
func (p Project) Outside(kind string) string { return p.Checkouts() + "-" + kind }

// Save replaces a file in the state folder atomically, without syncing it.
func (p Project) Save(name string, data []byte) error {
	draft := p.File(name + ".new")
	os.Remove(draft) // so that no symlink in its place is followed
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, p.File(name))
}

// OpenLog opens daemon.log for appending. A log larger than 8 MiB is first rotated to daemon.log.old.
func (p Project) OpenLog() (*os.File, error) {
	path := p.File(LogFile)
	if info, err := os.Stat(path); err == nil && info.Size() > 8<<20 {
		if err := os.Rename(path, path+".old"); err != nil {
			return nil, fmt.Errorf("cannot rotate the log: %w", err)
		}
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
}
