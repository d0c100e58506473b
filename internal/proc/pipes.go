package proc

import (
	"errors"
	"io"
	"os"
	"syscall"
	"time"
)

const (
	// maxPipe is the most that an ordinary process can make a pipe hold.
	maxPipe     = 1 << 20
	quietOutput = 2 << 10
)

// pipes replaces os/exec's pipes, whose Wait blocks while a grandchild holds one
// open, and so would keep us from ending the process tree.
type pipes struct {
	all []pipe
	err error
}

type pipe struct{ parent, child *os.File }

func (p *pipes) open(toChild bool) pipe {
	r, w, err := os.Pipe()
	if err != nil {
		p.err = err
		return pipe{}
	}
	made := pipe{parent: r, child: w}
	if toChild {
		made = pipe{parent: w, child: r}
	}
	p.all = append(p.all, made)
	return made
}

func (p *pipes) closeChildEnds() {
	for _, one := range p.all {
		one.child.Close()
	}
}

func (p *pipes) setDeadline(at time.Time) {
	for _, one := range p.all {
		_ = one.parent.SetDeadline(at) // fails only on a pipe that is finished
	}
}

func (p *pipes) close() {
	p.closeChildEnds()
	for _, one := range p.all {
		one.parent.Close()
	}
}

// feed writes the child's whole input. The child is free not to read it.
func (p pipe) feed(input io.Reader) {
	_, _ = io.Copy(p.parent, input)
	p.parent.Close()
}

// drain copies the child's output, and keeps reading if w fails so that the child never blocks.
func (p pipe) drain(w io.Writer) {
	if w == nil {
		w = io.Discard
	}
	// io.CopyN sizes its buffer by the limit, so a process that prints little costs little memory while it runs.
	_, err := io.CopyN(w, p.parent, quietOutput)
	if err == nil {
		_, err = io.Copy(w, p.parent)
	} else if errors.Is(err, io.EOF) {
		return
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_, _ = w.Write(p.readBuffered()) // a slow w may have used up the time
	} else if err != nil {
		_, _ = io.Copy(io.Discard, p.parent)
	}
}

// readBuffered returns what the pipe holds, without blocking and regardless of its deadline.
func (p pipe) readBuffered() []byte {
	held, n := make([]byte, maxPipe), 0
	if raw, err := p.parent.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), held) })
	}
	return held[:max(n, 0)]
}
