package proc

import (
	"os"

	"golang.org/x/sys/unix"
)

// awaitExit returns once a child has exited, or at once if the kernel cannot say when. Unlike Wait, it takes no thread meanwhile.
func awaitExit(child *os.Process) {
	fd, err := unix.PidfdOpen(child.Pid, unix.PIDFD_NONBLOCK)
	if err != nil {
		return
	}
	handle := os.NewFile(uintptr(fd), "process")
	defer handle.Close()
	if conn, err := handle.SyscallConn(); err == nil {
		_ = conn.Read(func(uintptr) (done bool) { // after an error, Wait waits
			ready, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
			return ready > 0 || err != nil
		})
	}
}
