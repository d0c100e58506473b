package sandbox

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// The filter is written by hand, since it must refuse the calls of other architectures, and compare
// only the 32 bits of an argument that the kernel reads. Otherwise either would be a way round it.

var architectures = map[string]uint32{"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64}

const (
	// The offsets in struct seccomp_data. Both architectures have the low half of an argument first.
	numberOffset, archOffset, argumentsOffset = 0, 4, 16

	firstX32Call = 0x40000000
	openOnAMD64  = 2
	// maxSignalTargets keeps a filter within the kernel's 4096 instructions.
	maxSignalTargets = 1800
)

type filter []unix.SockFilter

func load(offset uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}
func argument(n uint32) filter   { return load(argumentsOffset + 8*n) }
func masked(bits uint32) filter  { return filter{{Code: unix.BPF_ALU | unix.BPF_AND, K: bits}} }
func result(code uint32) filter  { return filter{{Code: unix.BPF_RET, K: code}} }
func refuse(e unix.Errno) filter { return result(unix.SECCOMP_RET_ERRNO | uint32(e)) }

var allow = result(unix.SECCOMP_RET_ALLOW)

// when runs the parts if the loaded value passes a test, and else skips them.
func when(test uint16, value uint32, parts ...filter) filter {
	body := slices.Concat(parts...)
	return append(filter{{Code: unix.BPF_JMP | test, K: value, Jf: uint8(len(body))}}, body...)
}

func equals(value uint32, parts ...filter) filter { return when(unix.BPF_JEQ, value, parts...) }

// unless runs the parts if the loaded value differs.
func unless(value uint32, parts ...filter) filter {
	f := equals(value, parts...)
	f[0].Jt, f[0].Jf = f[0].Jf, 0
	return f
}

// onCall decides one system call: the parts may refuse it, and otherwise it is allowed.
func onCall(number uint32, parts ...filter) filter { return equals(number, append(parts, allow)...) }

// seccompFilter returns the filter for what Landlock does not stop at a version.
func (p *Policy) seccompFilter(abi int) ([]byte, error) {
	arch, known := architectures[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("there is no sandbox for %s processors", runtime.GOARCH)
	}
	f := slices.Concat(load(archOffset), unless(arch, refuse(unix.ENOSYS)), load(numberOffset), when(unix.BPF_JGE, firstX32Call, refuse(unix.ENOSYS)))
	// io_uring makes calls that no filter sees, and the kernel's keyrings hold credentials.
	f = append(f, missing(unix.SYS_IO_URING_SETUP, unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY)...)
	// clone3 can start a child in another cgroup, and package peer counts on a sandbox staying in its own.
	f = append(f, missing(unix.SYS_CLONE3)...)
	// These type into a terminal.
	f = append(f, onCall(unix.SYS_IOCTL, argument(1), equals(unix.TIOCSTI, refuse(unix.EPERM)), equals(unix.TIOCLINUX, refuse(unix.EPERM)))...)
	f = append(f, limitsFilter()...)
	if abi < abiTruncate {
		f = append(f, truncateFilter()...)
	}
	f = append(f, socketsFilter(abi >= abiSockets || len(p.Sockets) > 0)...)
	if abi < abiScopes {
		f = append(f, signalsFilter(runningProcesses())...)
	}
	return binary.Append(nil, binary.NativeEndian, append(f, allow...))
}

// missing makes calls fail as on a kernel without them, which programs know how to do without.
func missing(numbers ...uint32) (f filter) {
	for _, number := range numbers {
		f = append(f, equals(number, refuse(unix.ENOSYS))...)
	}
	return f
}

// limitsFilter keeps a process from changing its mark, or any limit of another process, which could end that.
func limitsFilter() filter {
	onlyReads := slices.Concat(argument(2), equals(0, load(argumentsOffset+8*2+4), equals(0, allow)))
	return slices.Concat(
		onCall(unix.SYS_SETRLIMIT, argument(0), equals(unix.RLIMIT_LOCKS, refuse(unix.EPERM))),
		onCall(unix.SYS_PRLIMIT64, onlyReads, argument(0), unless(0, refuse(unix.EPERM)), argument(1), equals(unix.RLIMIT_LOCKS, refuse(unix.EPERM))),
	)
}

// truncateFilter refuses the ways to empty a file without opening it for writing.
func truncateFilter() filter {
	byFlags := func(number, flags uint32) filter {
		return onCall(number, argument(flags), masked(unix.O_ACCMODE|unix.O_TRUNC),
			equals(unix.O_RDONLY|unix.O_TRUNC, refuse(unix.EACCES)), equals(unix.O_ACCMODE|unix.O_TRUNC, refuse(unix.EACCES)))
	}
	f := slices.Concat(equals(unix.SYS_TRUNCATE, refuse(unix.EACCES)), missing(unix.SYS_OPENAT2), byFlags(unix.SYS_OPENAT, 2))
	if runtime.GOARCH == "amd64" {
		f = append(f, byFlags(openOnAMD64, 1)...)
	}
	return f
}

// socketsFilter refuses Multipath TCP, which Landlock's rules for ports do not cover. Go listens with it, and falls back on TCP.
// Without withUnix it refuses Unix sockets, but for a connected pair. A pair of datagram sockets could still send to any path.
func socketsFilter(withUnix bool) filter {
	noMultipath := slices.Concat(argument(2), equals(unix.IPPROTO_MPTCP, refuse(unix.EPROTONOSUPPORT)))
	if withUnix {
		return onCall(unix.SYS_SOCKET, noMultipath)
	}
	const typeBits = 0xf
	return slices.Concat(
		onCall(unix.SYS_SOCKET, noMultipath, argument(0), equals(unix.AF_UNIX, refuse(unix.EACCES))),
		onCall(unix.SYS_SOCKETPAIR, argument(1), masked(typeBits), unless(unix.SOCK_STREAM, unless(unix.SOCK_SEQPACKET, refuse(unix.EACCES)))),
	)
}

// signalsFilter refuses signals to every process, and to some processes or their groups. It decides all calls, so it comes last.
func signalsFilter(pids []uint32) filter {
	f := missing(unix.SYS_PIDFD_SEND_SIGNAL)
	otherCalls := allow
	for _, number := range []uint32{unix.SYS_KILL, unix.SYS_TKILL, unix.SYS_TGKILL, unix.SYS_RT_SIGQUEUEINFO, unix.SYS_RT_TGSIGQUEUEINFO} {
		otherCalls = unless(number, otherCalls)
	}
	// A group is named by a negative number, and -1 becomes 1, which is always among the pids.
	f = slices.Concat(f, otherCalls, argument(0), when(unix.BPF_JGT, math.MaxInt32, filter{{Code: unix.BPF_ALU | unix.BPF_NEG}}))
	for _, pid := range pids {
		f = append(f, equals(pid, refuse(unix.EPERM))...)
	}
	return f
}

// runningProcesses returns 1, this process, its group, and the newest others.
func runningProcesses() []uint32 {
	entries, _ := os.ReadDir("/proc") // without it, only the first three are protected
	var others []uint32
	for _, entry := range entries {
		if pid, err := strconv.ParseUint(entry.Name(), 10, 32); err == nil {
			others = append(others, uint32(pid))
		}
	}
	slices.Sort(others)
	return append([]uint32{1, uint32(os.Getpid()), uint32(max(1, unix.Getpgrp()))}, others[max(0, len(others)-maxSignalTargets):]...)
}
