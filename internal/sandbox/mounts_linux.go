package sandbox

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/claudeflow/claude-flow/internal/sandbox/launcher"
)

// Landlock cannot take away, below a folder, a right that it gives to the folder. Mounts in a namespace of the process's own can.

// mounts returns what a resolved policy's Cover, Protect and Blank need, outermost first.
func (p *Policy) mounts() (mounts []launcher.Mount) {
	add := func(kind launcher.MountKind, path string) {
		if _, err := os.Lstat(path); err != nil || longestMatch(p.Write, path) < 0 || slices.Contains(p.Write, path) {
			return
		}
		// A mount point cannot be renamed. So each folder on the way becomes one, or moving it would uncover the path for the next process.
		for dir := filepath.Dir(path); dir != "/" && longestMatch(p.Write, filepath.Dir(dir)) >= 0; dir = filepath.Dir(dir) {
			mounts = append(mounts, launcher.Mount{Kind: launcher.Pin, Path: dir})
		}
		mounts = append(mounts, launcher.Mount{Kind: kind, Path: path})
	}
	for _, path := range p.Cover {
		if !slices.ContainsFunc(p.Cover, func(outer string) bool { return outer != path && within(outer, path) }) {
			add(launcher.Empty, path)
		}
	}
	for _, path := range p.Protect {
		add(launcher.ReadOnly, path)
	}
	for _, path := range p.Blank {
		if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() && longestMatch(p.Write, path) < 0 {
			mounts = append(mounts, launcher.Mount{Kind: launcher.Blank, Path: path})
		}
	}
	slices.SortFunc(mounts, func(a, b launcher.Mount) int { return strings.Compare(a.Path, b.Path) })
	return slices.Compact(mounts)
}

// namespaces returns the flags of clone with which this process's children may mount, or 0 if there are none.
var namespaces = sync.OnceValue(func() uintptr {
	for _, flags := range []uintptr{unix.CLONE_NEWNS, unix.CLONE_NEWNS | unix.CLONE_NEWUSER} {
		err := try(func(dir string) *Policy {
			return &Policy{Write: []string{dir}, Cover: []string{filepath.Join(dir, "hidden")}, Protect: []string{filepath.Join(dir, "open")}}
		}, `[ ! -e hidden/file ] && ! (echo a > open/file)`, func(p *Policy, command *exec.Cmd) (func(), error) {
			return p.wrap(command, func() uintptr { return flags })
		})
		if err == nil {
			return flags
		}
	}
	return 0
})

// CanCover reports whether Policy.Cover and Policy.Protect hold on this machine. Some systems let only root make namespaces.
func CanCover() bool { return namespaces() != 0 }

func enterNamespaces(attr *syscall.SysProcAttr, flags uintptr) {
	attr.Cloneflags = flags
	if flags&unix.CLONE_NEWUSER != 0 {
		attr.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
		attr.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN} // which the launcher gives up once it has mounted
	}
}
