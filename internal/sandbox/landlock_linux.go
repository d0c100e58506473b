package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The versions of Landlock that first stop each thing. Below them, seccomp_linux.go does what it can.
const (
	abiOldest   = 2 // before it, no file can be moved to another folder
	abiTruncate = 3
	abiPorts    = 4
	abiScopes   = 6
	abiSockets  = 9
)

// abiVariable holds Landlock to an older version, to try what an older kernel would do.
const abiVariable = "CLAUDE_FLOW_LANDLOCK_ABI"

var landlockABI = sync.OnceValues(func() (int, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	if errno != 0 {
		return 0, fmt.Errorf("the kernel has no Landlock (%w), which needs Linux 5.19 or later with landlock among its security modules", errno)
	}
	abi := int(version)
	if limit, err := strconv.Atoi(os.Getenv(abiVariable)); err == nil {
		abi = min(abi, limit)
	}
	if abi < abiOldest {
		return abi, fmt.Errorf("the kernel has Landlock ABI %d, and needs %d, as in Linux 5.19 or later", abi, abiOldest)
	}
	return abi, nil
})

const (
	readAccess = unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_EXECUTE
	// writeAccess makes no devices.
	writeAccess = readAccess | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | unix.LANDLOCK_ACCESS_FS_REFER |
		unix.LANDLOCK_ACCESS_FS_REMOVE_DIR | unix.LANDLOCK_ACCESS_FS_REMOVE_FILE | unix.LANDLOCK_ACCESS_FS_MAKE_DIR | unix.LANDLOCK_ACCESS_FS_MAKE_REG |
		unix.LANDLOCK_ACCESS_FS_MAKE_SOCK | unix.LANDLOCK_ACCESS_FS_MAKE_FIFO | unix.LANDLOCK_ACCESS_FS_MAKE_SYM
	socketAccess = unix.LANDLOCK_ACCESS_FS_RESOLVE_UNIX
	// fileAccess is all that a rule for something other than a folder may have.
	fileAccess = readAccess | unix.LANDLOCK_ACCESS_FS_WRITE_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE | socketAccess

	ruleNetPort = 2 // LANDLOCK_RULE_NET_PORT
)

// nameServices answer lookups of hosts and users.
var nameServices = []string{"/run/nscd/socket", "/var/lib/sss/pipes/nss", "/run/systemd/resolve/io.systemd.Resolve", "/run/systemd/userdb"}

// rules builds a Landlock ruleset. Listing folders is not among the handled rights, so names stay visible everywhere.
// The go-landlock library is not used, since it would build the rules in the launcher, after the whole program had been initialised.
type rules struct {
	fd      int
	handled uint64
	hidden  []string
	err     error
}

// ruleset returns the Landlock ruleset of a resolved policy.
func (p *Policy) ruleset(abi int) (*os.File, error) {
	attr := unix.LandlockRulesetAttr{Handled_access_fs: writeAccess | socketAccess | unix.LANDLOCK_ACCESS_FS_MAKE_CHAR | unix.LANDLOCK_ACCESS_FS_MAKE_BLOCK}
	if abi < abiTruncate {
		attr.Handled_access_fs &^= unix.LANDLOCK_ACCESS_FS_TRUNCATE
	}
	if abi < abiSockets {
		attr.Handled_access_fs &^= socketAccess
	}
	if abi >= abiPorts && p.OnlyPort != 0 {
		attr.Handled_access_net = unix.LANDLOCK_ACCESS_NET_BIND_TCP
	}
	if abi >= abiScopes {
		attr.Scoped = unix.LANDLOCK_SCOPE_SIGNAL | unix.LANDLOCK_SCOPE_ABSTRACT_UNIX_SOCKET
	}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
	if errno != 0 {
		return nil, fmt.Errorf("cannot create the sandbox's rules: %w", errno)
	}
	r := &rules{fd: int(fd), handled: attr.Handled_access_fs, hidden: p.Hide}
	for _, path := range append([]string{"/"}, p.Read...) {
		r.allowReading(path)
	}
	for _, path := range p.Write {
		r.allow(path, writeAccess)
	}
	for _, path := range slices.Concat(nameServices, p.Sockets) {
		r.allow(path, socketAccess)
	}
	if attr.Handled_access_net != 0 {
		for _, port := range []int{0, p.OnlyPort} {
			r.add(ruleNetPort, unsafe.Pointer(&[2]uint64{attr.Handled_access_net, uint64(port)}))
		}
	}
	file := os.NewFile(fd, "landlock")
	if r.err != nil {
		file.Close()
		return nil, fmt.Errorf("cannot create the sandbox's rules: %w", r.err)
	}
	return file, nil
}

// allowReading allows a path less what is hidden below it. Rules can only allow, so there it allows each entry but the hidden ones.
func (r *rules) allowReading(path string) {
	if !slices.ContainsFunc(r.hidden, func(hidden string) bool { return hidden != path && within(path, hidden) }) {
		r.allow(path, readAccess)
		return
	}
	entries, _ := os.ReadDir(path) // what the daemon cannot list stays unreadable
	for _, entry := range entries {
		if child := filepath.Join(path, entry.Name()); entry.Type()&os.ModeSymlink == 0 && !slices.Contains(r.hidden, child) {
			r.allowReading(child)
		}
	}
}

// allow passes over a path that is missing, or has become a symlink since it was resolved.
func (r *rules) allow(path string, access uint64) {
	if access &= r.handled; access == 0 {
		return
	}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS})
	if errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.ENOSYS) {
		r.err = err
	}
	if err != nil {
		return
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	if unix.Fstat(fd, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFDIR {
		access &= fileAccess
	}
	r.add(unix.LANDLOCK_RULE_PATH_BENEATH, unsafe.Pointer(&unix.LandlockPathBeneathAttr{Allowed_access: access, Parent_fd: int32(fd)}))
}

func (r *rules) add(kind uintptr, rule unsafe.Pointer) {
	// EBADFD is for a file of the kernel's own, such as a namespace, which Landlock never restricts.
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r.fd), kind, uintptr(rule), 0, 0, 0); errno != 0 && errno != unix.EBADFD {
		r.err = errno
	}
}
