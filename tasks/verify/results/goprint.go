package results

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

// goPrinter prints the events of `go test -json` as go prints a run without that flag.
type goPrinter struct {
	options        goOptions
	stdout, stderr io.Writer
	// queue has the packages that are not yet wholly printed, in go's order.
	queue  []*packageText
	failed bool
}

// packageText is the output of one package.
type packageText struct {
	name  string
	text  bytes.Buffer
	tests map[string]*testText
	// current is the test that was last named in verbose output.
	current string
	// last is the latest line outside any test. In the end it is go's summary, such as "ok  \tpackage\t0.1s".
	last          string
	ended, passed bool
	inBenchmarks  bool
}

// testText is what go holds back until a test ends: its log, and its subtests' results.
type testText struct {
	held bytes.Buffer
	// inLog says that the last line of the log is not complete.
	inLog, ended bool
}

func newGoPrinter(options goOptions, stdout, stderr io.Writer) *goPrinter {
	return &goPrinter{options: options, stdout: stdout, stderr: stderr}
}

func (g *goPrinter) handle(e goEvent) {
	switch {
	case e.Action == "build-output":
		_, _ = io.WriteString(g.stderr, e.Output)
		return
	case e.Action == "text":
		g.failed = g.failed || strings.HasPrefix(e.Output, "FAIL\t")
		_, _ = io.WriteString(g.stdout, e.Output)
		return
	case e.Package == "":
		return
	}
	i := slices.IndexFunc(g.queue, func(p *packageText) bool { return p.name == e.Package && !p.ended })
	if i < 0 {
		i, g.queue = len(g.queue), append(g.queue, &packageText{name: e.Package, tests: map[string]*testText{}})
	}
	p := g.queue[i]
	_, ends := goStatuses[e.Action]
	switch {
	case e.Action == "run" && strings.HasPrefix(e.Test, "Benchmark"):
		p.inBenchmarks = true
	case e.Action == "run":
		p.tests[e.Test] = &testText{}
	case e.Action == "output":
		p.add(e.Test, e.Output, g.options.verbose)
	case ends && e.Test == "":
		p.ended, p.passed = true, e.Action != "fail"
		g.failed = g.failed || !p.passed
	}
	g.print()
}

// print prints as much as go's order allows.
func (g *goPrinter) print() {
	showsAll := g.options.verbose || g.options.bench || !g.options.hasPackages
	for len(g.queue) > 0 {
		p := g.queue[0]
		if p.ended && p.passed && !showsAll {
			_, _ = io.WriteString(g.stdout, p.last)
		} else if p.ended || showsAll {
			_, _ = p.text.WriteTo(g.stdout)
		}
		if !p.ended {
			return
		}
		g.queue = g.queue[1:]
	}
}

// finish prints what is left if go was stopped, and go's last line.
func (g *goPrinter) finish() {
	for _, p := range g.queue {
		p.ended = true
	}
	g.print()
	if g.failed && g.options.hasPackages {
		_, _ = io.WriteString(g.stdout, "FAIL\n")
	}
}

func (p *packageText) add(name, line string, verbose bool) {
	t := p.tests[name]
	switch {
	case t == nil:
		p.last = line
		namesBenchmark := p.inBenchmarks && (isGoProgress(line) || line == name+"\n")
		if !namesBenchmark || verbose && !isGoProgress(line) {
			p.text.WriteString(line)
		}
	case isGoResult(line) && strings.HasPrefix(line[len("--- PASS: "):], name+" ("):
		p.end(name, line, verbose)
	case isGoProgress(line) && slices.Contains(strings.Fields(line), name):
		if verbose {
			p.current = name
			p.text.WriteString(line)
		}
	case !t.ended && (t.inLog || strings.HasPrefix(line, "    ")):
		t.inLog = !strings.HasSuffix(line, "\n")
		if !verbose {
			t.held.WriteString(line)
			return
		}
		if p.current != name {
			p.current = name
			p.text.WriteString("=== NAME  " + name + "\n")
		}
		fallthrough
	default:
		p.text.WriteString(line)
	}
}

// end prints a test's result, or holds it back, indented, for its parent's.
func (p *packageText) end(name, result string, verbose bool) {
	t := p.tests[name]
	held := t.held.String()
	t.held, t.ended = bytes.Buffer{}, true
	if !verbose && !strings.HasPrefix(result, "--- FAIL") {
		return
	}
	parent, ok := parentOf(name, p.tests)
	if !ok || parent.ended {
		p.current = name
		p.text.WriteString(result + held)
		return
	}
	for line := range strings.Lines(result + held) {
		parent.held.WriteString("    " + line)
	}
}
