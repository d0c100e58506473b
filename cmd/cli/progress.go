package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// progress draws a bar on a terminal. Elsewhere, and as its zero value, it does nothing.
type progress struct {
	live  bool
	drawn time.Time
}

func canRedraw() bool { return isTerminal(os.Stderr) && os.Getenv("TERM") != "dumb" }

func newProgress() *progress { return &progress{live: canRedraw()} }

func (p *progress) show(what string, done, total int64) {
	const width = 30
	if !p.live || total == 0 || time.Since(p.drawn) < redrawInterval && done < total {
		return
	}
	done = min(done, total)
	p.drawn = time.Now()
	fmt.Fprintf(os.Stderr, "\r\x1b[K%-9s [%-*s] %3d%%", what, width, strings.Repeat("#", int(done*width/total)), done*100/total)
}

func (p *progress) clear() {
	if !p.drawn.IsZero() {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}

type byteCounter struct {
	*progress
	what        string
	done, total int64
}

// counter returns a writer that shows how many of total bytes it has been given.
func (p *progress) counter(what string, total int64) io.Writer {
	return &byteCounter{p, what, 0, total}
}

func (c *byteCounter) Write(data []byte) (int, error) {
	c.done += int64(len(data))
	c.show(c.what, c.done, c.total)
	return len(data), nil
}
