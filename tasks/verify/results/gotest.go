package results

import (
	"cmp"
	"encoding/json"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"
)

// runGo runs `go test` with -json, records the events, and prints what go would have printed. It does not return.
func runGo(scratch string, args []string) {
	options, ok := parseGoTest(args, os.Getenv("GOFLAGS"))
	if !ok {
		replaceProcess("go", args, os.Environ())
	}
	recorder := goRecorder{report: createReport(scratch), packages: map[string]*goPackage{}, builds: map[string]*excerpt{}}
	printer := newGoPrinter(options, os.Stdout, os.Stderr)
	lines := &lineWriter{handle: func(line string) {
		var event goEvent
		if !strings.HasPrefix(line, "{") || json.Unmarshal([]byte(line), &event) != nil {
			event = goEvent{Action: "text", Output: line}
		}
		recorder.handle(event)
		if options.json {
			os.Stdout.WriteString(line)
		} else {
			printer.handle(event)
		}
	}}
	cmd := command("go", options.args, withoutHooks(os.Environ(), scratch))
	cmd.Stdout = lines
	state := run(cmd)
	lines.flush()
	printer.finish()
	exitLike(state)
}

// goOptions is what a `go test` command line asks for.
type goOptions struct {
	// args is the command line with -json.
	args                              []string
	json, verbose, bench, hasPackages bool
}

// goValueFlags are the flags of `go test` that may have their value in the next argument.
var goValueFlags = strings.Fields(`C asmflags bench benchtime blockprofile blockprofilerate buildmode compiler count covermode coverpkg
	coverprofile cpu cpuprofile exec fuzz fuzzminimizetime fuzztime gccgoflags gcflags installsuffix ldflags list memprofile memprofilerate
	mod modfile mutexprofile mutexprofilefraction o outputdir overlay p parallel pgo pkgdir run shuffle skip tags timeout toolexec trace vet`)

// parseGoTest returns false for a command that is not `go test`, or that runs no tests, or that fuzzes.
func parseGoTest(args []string, goflags string) (o goOptions, ok bool) {
	start := skipChdir(args, 0)
	if start >= len(args) || args[start] != "test" {
		return o, false
	}
	start = min(skipChdir(args, start+1), len(args))
	o.args = append(slices.Clone(args[:start]), "-json")
	flags, _ := shellquote.Split(goflags)
	for _, flag := range flags {
		if name, value := splitFlag(flag); !o.apply(name, value) {
			return o, false
		}
	}
	packagesEnded := false
	for i := start; i < len(args); i++ {
		name, value := splitFlag(args[i])
		switch {
		case args[i] == "--" || name == "args":
			o.args = append(o.args, args[i:]...)
			return o, true
		case name == "":
			o.hasPackages = o.hasPackages || !packagesEnded
		case !o.apply(name, value):
			return o, false
		case name == "v" || name == "json":
			continue // -v would turn off the marks that tell the testing package's lines from a test's
		case slices.Contains(goValueFlags, name) && !strings.Contains(args[i], "=") && i+1 < len(args):
			o.args = append(o.args, args[i])
			i++
		case !slices.Contains(goValueFlags, name) && !slices.Contains(goSwitches, name):
			packagesEnded = true // go takes what follows a flag of the test's own as arguments of the test
		}
		o.args = append(o.args, args[i])
	}
	return o, true
}

// goSwitches are the other flags of `go test`.
var goSwitches = strings.Fields("a artifacts asan benchmem buildvcs c cover failfast fullpath linkshared modcacherw msan n race short trimpath work x")

// skipChdir returns the position after a -C flag at i, which go accepts only before all others.
func skipChdir(args []string, i int) int {
	if i >= len(args) {
		return i
	}
	switch name, _ := splitFlag(args[i]); {
	case name != "C":
		return i
	case strings.Contains(args[i], "="):
		return i + 1
	}
	return i + 2
}

// splitFlag returns no name for an argument that is not a flag.
func splitFlag(arg string) (name, value string) {
	if !strings.HasPrefix(arg, "-") {
		return "", ""
	}
	name, value, _ = strings.Cut(strings.TrimLeft(arg, "-"), "=")
	return strings.TrimPrefix(name, "test."), value
}

// apply notes a flag, and returns false if the command must be left alone.
func (o *goOptions) apply(name, value string) bool {
	on, err := strconv.ParseBool(value)
	on = on || err != nil
	switch name {
	case "json":
		o.json = on
	case "v":
		o.verbose = on
	case "bench":
		o.bench = true
	case "c", "n":
		return !on
	case "list", "fuzz", "h", "help":
		return false
	}
	return true
}

// goEvent is a line of `go test -json`. A line that is not JSON has the Action "text".
type goEvent struct {
	Action, Package, Test, Output string
	// ImportPath names a build, and FailedBuild the one that kept a package's tests from running.
	ImportPath, FailedBuild string
}

var goStatuses = map[string]Status{"pass": Passed, "fail": Failed, "skip": Skipped}

// isGoFraming reports whether the testing package printed a line to say that a test starts, goes on or ends.
func isGoFraming(line string) bool {
	return isGoProgress(line) || isGoResult(line)
}

func isGoProgress(line string) bool {
	return hasAnyPrefix(line, "=== RUN   ", "=== PAUSE ", "=== CONT  ", "=== NAME  ", "=== ATTR  ", "=== ARTIFACTS ")
}

func isGoResult(line string) bool {
	return hasAnyPrefix(line, "--- PASS: ", "--- FAIL: ", "--- SKIP: ")
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

// goRecorder turns events into records.
type goRecorder struct {
	report   report
	packages map[string]*goPackage
	builds   map[string]*excerpt
	started  int
}

type goPackage struct {
	// tests has the latest run of each test. With -count there are several.
	tests  map[string]*goTest
	output excerpt
	// crash is the output from a panic on.
	crash excerpt
}

type goTest struct {
	id     string
	status Status
	// logged is what went through t.Log and t.Error, and printed is the rest.
	logged, printed excerpt
	// cause is the message of the first subtest that failed, or the test's panic.
	cause string
}

func (r *goRecorder) handle(e goEvent) {
	switch {
	case e.Action == "build-output":
		r.builds[e.ImportPath] = cmp.Or(r.builds[e.ImportPath], &excerpt{})
		if !strings.HasPrefix(e.Output, "# ") {
			r.builds[e.ImportPath].add(e.Output)
		}
		return
	case e.Action == "text": // before Go 1.24: "FAIL\tpackage [build failed]"
		if fields := strings.Fields(e.Output); len(fields) == 4 && fields[0] == "FAIL" {
			r.report.write(fields[1], Test{Suite: fields[1], Status: Failed, Message: e.Output})
		}
		return
	case e.Package == "":
		return
	}
	p := r.packages[e.Package]
	if p == nil {
		p = &goPackage{tests: map[string]*goTest{}}
		r.packages[e.Package] = p
		r.report.write(e.Package, Test{Suite: e.Package, Status: running}) // until a test starts
	}
	status, ends := goStatuses[e.Action]
	switch t := p.tests[e.Test]; {
	case e.Action == "output":
		p.addOutput(t, e.Output)
	case e.Action == "run" && !strings.HasPrefix(e.Test, "Benchmark"): // a benchmark that passes has no event for its end
		if len(p.tests) == 0 {
			r.report.write(e.Package, Test{Status: withdrawn})
		}
		r.started++
		p.tests[e.Test] = &goTest{id: strconv.Itoa(r.started)}
		r.write(e.Package, e.Test, running)
	case ends && e.Test == "":
		r.endPackage(e)
	case ends && t != nil && t.status != Failed:
		r.write(e.Package, e.Test, status)
	}
}

func (p *goPackage) addOutput(t *goTest, line string) {
	if p.crash.text != "" || hasAnyPrefix(line, "panic: ", "fatal error: ") {
		p.crash.add(line)
	}
	switch {
	case isGoFraming(line):
	case t == nil:
		if line != "PASS\n" && line != "FAIL\n" {
			p.output.add(line)
		}
	case strings.HasPrefix(line, "    "):
		t.logged.add(line[4:])
	default:
		t.printed.add(line)
	}
}

func (r *goRecorder) write(pkg, name string, status Status) {
	p := r.packages[pkg]
	t := p.tests[name]
	t.status = status
	result := Test{Suite: pkg, Name: name, Status: status}
	if status == Failed {
		result.Message = cmp.Or(t.cause, t.logged.text, t.printed.text, p.crash.text)
		if strings.Contains(t.printed.text, "panic: ") {
			result.Message = t.printed.text[strings.Index(t.printed.text, "panic: "):]
		}
		if parent, ok := parentOf(name, p.tests); ok {
			parent.cause = cmp.Or(parent.cause, result.Message)
		}
	}
	r.report.write(t.id, result)
}

// parentOf returns the nearest test above a subtest, whose own name may have slashes in it.
func parentOf[T any](name string, tests map[string]T) (parent T, ok bool) {
	for i := strings.LastIndexByte(name, '/'); i > 0 && !ok; i = strings.LastIndexByte(name[:i], '/') {
		parent, ok = tests[name[:i]]
	}
	return parent, ok
}

func (r *goRecorder) endPackage(e goEvent) {
	p := r.packages[e.Package]
	explained := false
	for name, t := range p.tests {
		if t.status == running {
			r.report.write(t.id, Test{Suite: e.Package, Name: name, Status: running, Message: p.crash.text})
		} else if t.status == Failed && t.cause+t.logged.text+t.printed.text == "" { // a subtest's panic is printed after its end
			r.write(e.Package, name, Failed)
		}
		explained = explained || t.status == running || t.status == Failed
	}
	if e.Action == "fail" && !explained {
		build := cmp.Or(r.builds[e.FailedBuild], &excerpt{})
		r.report.write(e.Package, Test{Suite: e.Package, Status: Failed, Message: cmp.Or(build.text, p.crash.text, p.output.text)})
	} else {
		r.report.write(e.Package, Test{Status: withdrawn})
	}
	delete(r.packages, e.Package)
}
