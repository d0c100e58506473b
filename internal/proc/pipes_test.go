package proc

import (
	"strings"
	"testing"
	"time"
)

func TestOutputThatWasWrittenOutlastsTheDeadline(t *testing.T) {
	for _, written := range []string{"", strings.Repeat("the last line\n", 500)} {
		var p pipes
		defer p.close()
		stdout := p.open(false)
		stdout.child.Fd() // as starting a process does; it stays open, as if that had escaped
		if _, err := stdout.child.WriteString(written); err != nil {
			t.Fatal(err)
		}
		p.setDeadline(time.Now())
		var read strings.Builder
		if stdout.drain(&read); read.String() != written {
			t.Errorf("read %d bytes of %d", read.Len(), len(written))
		}
	}
}
