package proc

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

// maxPipe is the most that an ordinary process can make a pipe hold.
const maxPipe = 1 << 20

// pipes are made here and not by os/exec, whose Wait would not return, and so
// not let us end the tree, while a grandchild still holds one open.
type pipes struct {
	all []pipe
	err error
}

type pipe struct{ ours, theirs *os.File }

func (p *pipes) open(toChild bool) pipe {
	r, w, err := os.Pipe()
	if err != nil {
		p.err = err
		return pipe{}
	}
	made := pipe{ours: r, theirs: w}
	if toChild {
		made = pipe{ours: w, theirs: r}
	}
	p.all = append(p.all, made)
	return made
}

// handOver closes our copies of the child's ends.
func (p *pipes) handOver() {
	for _, one := range p.all {
		one.theirs.Close()
	}
}

func (p *pipes) deadline(at time.Time) {
	for _, one := range p.all {
		_ = one.ours.SetDeadline(at) // fails only on a pipe that is finished
	}
}

func (p *pipes) close() {
	p.handOver()
	for _, one := range p.all {
		one.ours.Close()
	}
}

// feed writes the child's whole input. The child is free not to read it.
func (p pipe) feed(input io.Reader) {
	_, _ = io.Copy(p.ours, input)
	p.ours.Close()
}

// drain copies the child's output, and keeps reading if w fails so that the child never blocks.
func (p pipe) drain(w io.Writer) {
	if w == nil {
		w = io.Discard
	}
	_, err := io.Copy(w, p.ours)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_, _ = w.Write(p.unread()) // a slow w may have used up the time
	} else if err != nil {
		_, _ = io.Copy(io.Discard, p.ours)
	}
}

// unread returns what the pipe holds, without waiting and whatever its deadline.
func (p pipe) unread() []byte {
	held, n := make([]byte, maxPipe), 0
	if raw, err := p.ours.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), held) })
	}
	return held[:max(n, 0)]
}
