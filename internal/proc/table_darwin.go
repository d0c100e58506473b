package proc

import "golang.org/x/sys/unix"

// mark has nothing to add on macOS, where the variable is the only mark.
func (Owner) mark(int) {}

func ownerTags(pid int) []uint64 {
	arguments, _ := unix.SysctlRaw("kern.procargs2", pid) // unreadable if another user's
	return tagsInEnviron(arguments)
}

func pids() (list []int) {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	for i := range all {
		list = append(list, int(all[i].Proc.P_pid))
	}
	return list
}

func inspect(pid int) (process, bool) {
	info, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if err != nil {
		return process{}, false
	}
	const zombie = 5 // SZOMB
	return process{
		pid:     int(info.Proc.P_pid),
		parent:  int(info.Eproc.Ppid),
		group:   int(info.Eproc.Pgid),
		started: uint64(info.Proc.P_starttime.Nano()),
	}, info.Proc.P_stat != zombie
}

// lastPID is not known here.
func lastPID() int { return 0 }
