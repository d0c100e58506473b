package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// canAsk reports whether a person is at the terminal. A job in the background would be stopped if it read from that.
func canAsk() bool {
	if !isTerminal(os.Stdin) || !isTerminal(os.Stderr) {
		return false
	}
	foreground, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return err != nil || foreground == unix.Getpgrp()
}

// confirm asks a question on the terminal. Any answer but yes is no.
func confirm(ctx context.Context, question string) bool {
	answer, _ := ask(ctx, question+" [y/N] ")
	return strings.EqualFold(answer, "y") || strings.EqualFold(answer, "yes")
}

// ask returns the line that is typed after a question, or false if the input or ctx ends first.
// It leaves no read in progress, which would take the answer to the next question.
func ask(ctx context.Context, question string) (answer string, ok bool) {
	fmt.Fprint(os.Stderr, question)
	var line []byte
	for next := make([]byte, 1); ctx.Err() == nil; {
		if !awaitInput(100 * time.Millisecond) {
			continue
		}
		if _, err := os.Stdin.Read(next); err != nil {
			break
		} else if next[0] == '\n' {
			return strings.TrimSpace(string(line)), true
		}
		line = append(line, next[0])
	}
	note("")
	return "", false
}

// discardTyped drops the lines that were typed before a question was shown.
func discardTyped() {
	for buffer := make([]byte, 4096); awaitInput(0); {
		if _, err := os.Stdin.Read(buffer); err != nil {
			return
		}
	}
}

// awaitInput reports whether a read of stdin would return at once. It uses select, since macOS cannot poll a terminal.
func awaitInput(limit time.Duration) bool {
	fd := int(os.Stdin.Fd())
	var readable unix.FdSet
	readable.Set(fd)
	n, err := unix.Select(fd+1, &readable, nil, nil, new(unix.NsecToTimeval(limit.Nanoseconds())))
	return n > 0 || err != nil && !errors.Is(err, unix.EINTR)
}
