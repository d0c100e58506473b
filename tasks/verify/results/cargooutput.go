package results

import (
	"io"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/text"
)

var cargoTarget = text.LazyRegexp(`^ +(?:Running (?:[^\s` + "`" + `].* \((.+)\))|Doc-tests (\S+))$`)

// cargoOutput reads a check's output, for a `cargo test` that ran without the shims: by its path, by an alias, or with its own runner.
type cargoOutput struct {
	mu     sync.Mutex
	out    lineWriter
	errOut lineWriter
	// suites are the targets that Cargo named, and runs what their harnesses printed. The two come in different streams.
	suites []string
	runs   []*libtestText
	kept   int
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func (c *cargoOutput) stdout() io.Writer { return c.writer(&c.out, true) }
func (c *cargoOutput) stderr() io.Writer { return c.writer(&c.errOut, false) }

func (c *cargoOutput) writer(lines *lineWriter, isStdout bool) io.Writer {
	handle := func(line string) { c.handle(line, isStdout) }
	return writerFunc(func(p []byte) (int, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		lines.handle = handle
		return lines.Write(p)
	})
}

func (c *cargoOutput) handle(line string, isStdout bool) {
	var last *libtestText
	if len(c.runs) > 0 {
		last = c.runs[len(c.runs)-1]
	}
	switch inRun := last != nil && (last.inResults || last.inOutput); {
	case c.kept > maxFileBytes:
		return
	case (!isStdout || !inRun) && (strings.Contains(line, "Running") || strings.Contains(line, "Doc-tests")):
		if match := cargoTarget().FindStringSubmatch(text.StripControls(strings.TrimRight(line, "\r\n"))); match == nil {
			return
		} else if match[1] != "" {
			c.suites = append(c.suites, targetName(match[1]))
		} else {
			c.suites = append(c.suites, match[2]+docSuffix)
		}
	case !isStdout:
		return
	case (last == nil || !last.inOutput) && strings.HasPrefix(line, "running ") && libtestStart().MatchString(strings.TrimSpace(line)):
		c.runs = append(c.runs, &libtestText{inResults: true}) // also after a harness that died
	case inRun:
		last.handle(line)
	default:
		return
	}
	c.kept += len(line) + 100
}

func (c *cargoOutput) tests() (tests []Test) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.out.flush()
	if len(c.suites) == 0 {
		return nil
	}
	for i, run := range c.runs {
		tests = append(tests, run.tests(c.suites[min(i, len(c.suites)-1)])...)
	}
	return tests
}
