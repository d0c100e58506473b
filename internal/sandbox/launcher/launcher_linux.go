package launcher

import (
	"syscall"
	"unsafe"
)

// These are not in package syscall. They are the same on amd64 and arm64.
const (
	sysMountSetattr, sysLandlockRestrictSelf = 442, 446

	prSetNoNewPrivs   = 38
	seccompModeFilter = 2
	rlimitLocks       = 10
	atRecursive       = 0x8000
	mountAttrReadOnly = 1
	capabilityVersion = 0x20080522
)

// keptCapabilities are those that a build run by root expects: CHOWN, DAC_OVERRIDE, FOWNER, FSETID, KILL, SETGID, SETUID and
// NET_BIND_SERVICE. The others, such as loading a module or reading all network traffic, would lead out of the sandbox.
const keptCapabilities = 1<<0 | 1<<1 | 1<<3 | 1<<4 | 1<<5 | 1<<6 | 1<<7 | 1<<10

// cannotRun is the status of a shell that cannot execute a program.
const cannotRun = 126

// Go initialises packages on the main thread. All that follows applies to that thread, which then replaces the process.
func init() {
	digits, isLauncher := syscall.Getenv(Variable)
	if !isLauncher {
		return
	}
	planFile := 0
	for _, digit := range digits {
		planFile = 10*planFile + int(digit-'0')
	}
	ruleset := planFile + 1
	syscall.CloseOnExec(planFile)
	syscall.CloseOnExec(ruleset)

	plan := readPlan(planFile)
	if len(plan.Mounts) > 0 {
		mount(plan)
	}
	_ = syscall.Setrlimit(rlimitLocks, &syscall.Rlimit{Cur: plan.Mark, Max: plan.Mark}) // inside another sandbox, that one's mark stays
	dropCapabilities()
	_, _, errno := syscall.RawSyscall6(syscall.SYS_PRCTL, prSetNoNewPrivs, 1, 0, 0, 0, 0)
	mustCall("give up new privileges", errno)
	_, _, errno = syscall.RawSyscall(sysLandlockRestrictSelf, uintptr(ruleset), 0, 0)
	mustCall("apply Landlock", errno)
	program := syscall.SockFprog{Len: uint16(len(plan.Filter) / syscall.SizeofSockFilter), Filter: (*syscall.SockFilter)(unsafe.Pointer(&plan.Filter[0]))}
	_, _, errno = syscall.RawSyscall(syscall.SYS_PRCTL, syscall.PR_SET_SECCOMP, seccompModeFilter, uintptr(unsafe.Pointer(&program)))
	mustCall("apply seccomp", errno)
	must("run "+plan.Path, syscall.Exec(plan.Path, plan.Args, plan.Env))
}

func readPlan(file int) Plan {
	var info syscall.Stat_t
	must("read its plan", syscall.Fstat(file, &info))
	data := make([]byte, info.Size)
	_, err := syscall.Pread(file, data, 0)
	must("read its plan", err)
	return decode(data)
}

func mount(plan Plan) {
	must("keep its mounts to itself", syscall.Mount("", "/", "", syscall.MS_REC|syscall.MS_SLAVE, ""))
	for _, m := range plan.Mounts {
		if m.Kind == Empty {
			must("hide "+m.Path, syscall.Mount("hidden", m.Path, "tmpfs", syscall.MS_RDONLY, "mode=0700"))
			continue
		}
		if m.Kind == Blank {
			_ = syscall.Mount("/dev/null", m.Path, "", syscall.MS_BIND, "") // without it the file is still unreadable
			continue
		}
		must("protect "+m.Path, syscall.Mount(m.Path, m.Path, "", syscall.MS_BIND|syscall.MS_REC, ""))
		if m.Kind == ReadOnly {
			path, attr := append([]byte(m.Path), 0), [4]uint64{mountAttrReadOnly}
			_, _, errno := syscall.RawSyscall6(sysMountSetattr, 0, uintptr(unsafe.Pointer(&path[0])), atRecursive, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr), 0)
			mustCall("protect "+m.Path, errno)
		}
	}
	if plan.Dir != "" { // the working directory may now be under a mount
		must("enter "+plan.Dir, syscall.Chdir(plan.Dir))
	}
}

// dropCapabilities lasts, since with no new privileges not even root gets them back by executing a program.
func dropCapabilities() {
	header := [2]uint32{capabilityVersion}
	var sets [2]struct{ effective, permitted, inheritable uint32 } // the low and the high 32 capabilities
	_, _, errno := syscall.RawSyscall(syscall.SYS_CAPGET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)
	mustCall("read its capabilities", errno)
	kept := sets[0].permitted & keptCapabilities
	clear(sets[:])
	sets[0].effective, sets[0].permitted = kept, kept
	_, _, errno = syscall.RawSyscall(syscall.SYS_CAPSET, uintptr(unsafe.Pointer(&header)), uintptr(unsafe.Pointer(&sets)), 0)
	mustCall("drop its capabilities", errno)
}

func mustCall(doing string, errno syscall.Errno) {
	if errno != 0 {
		must(doing, errno)
	}
}

func must(doing string, err error) {
	if err != nil {
		_, _ = syscall.Write(syscall.Stderr, []byte("the sandbox cannot "+doing+": "+err.Error()+"\n"))
		syscall.Exit(cannotRun)
	}
}
