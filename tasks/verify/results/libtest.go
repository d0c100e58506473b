package results

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

// docSuffix ends the Suite of a package's doc tests.
const docSuffix = " (doc tests)"

var (
	libtestStart  = text.LazyRegexp(`^running \d+ tests?$`)
	libtestResult = text.LazyRegexp(`^test (.+?)( - should panic| - compile fail| - compile)? \.\.\. (.*)$`)
	logEntry      = text.LazyRegexp(`(?m)^(ok|failed|ignored)[: ]`)
	loggedName    = text.LazyRegexp(`(\S+ - (?:.* )?\(line \d+\)|\S+)(?: <[\d.]+s>)?\n$`)
	docTestName   = text.LazyRegexp(`^(.+?) - (.*?) ?\(line \d+\)$`)
	threadID      = text.LazyRegexp(`' \(\d+\) panicked`)
	binaryHash    = text.LazyRegexp(`-[0-9a-f]{16}$`)
)

var libtestStatuses = map[string]Status{"ok": Passed, "FAILED": Failed, "failed": Failed, "ignored": Skipped}

// targetName returns the name of the target that a test binary was built from.
func targetName(binary string) string {
	return binaryHash().ReplaceAllString(filepath.Base(binary), "")
}

// libtestText reads what Rust's test harness prints.
type libtestText struct {
	results []Test // with libtest's names
	// open says that the last of results was named, and its status is still to come. That is so when tests run one at a time.
	open bool
	// inResults is false once the output of tests is shown, in which any line may be a test's own.
	inResults, inOutput bool
	messages            map[string]*excerpt
	message             *excerpt
	onlyCompiled        map[string]bool
}

func (l *libtestText) handle(line string) {
	line = text.StripControls(strings.TrimRight(line, "\r\n"))
	switch {
	case strings.HasPrefix(line, "test result: "):
		l.inResults, l.inOutput, l.message = false, false, nil
	case (l.inResults || l.inOutput) && (line == "failures:" || line == "successes:"):
		l.inResults, l.inOutput, l.message = false, true, nil
	case l.inOutput:
		l.addOutput(line)
	case l.inResults:
		l.addResult(line)
	case libtestStart().MatchString(line):
		l.inResults = true
	}
}

func (l *libtestText) addResult(line string) {
	if match := libtestResult().FindStringSubmatch(line); match != nil && !l.open && len(l.results) < maxTests {
		l.results, l.open, line = append(l.results, Test{Name: match[1], Status: running}), true, match[3]
		if match[2] == " - compile" {
			if l.onlyCompiled == nil {
				l.onlyCompiled = map[string]bool{}
			}
			l.onlyCompiled[match[1]] = true
		}
	}
	if !l.open {
		return
	}
	word, rest, _ := strings.Cut(line, " ")
	word, hasReason := strings.CutSuffix(word, ",")
	if status, ok := libtestStatuses[word]; ok && (rest == "" || hasReason || hasAnyPrefix(rest, "<", "(")) {
		l.results[len(l.results)-1].Status, l.open = status, false
	} else if word == "bench:" {
		l.results, l.open = l.results[:len(l.results)-1], false
	}
}

func (l *libtestText) addOutput(line string) {
	if name, ok := strings.CutSuffix(line, " stdout ----"); ok && strings.HasPrefix(name, "---- ") && len(l.messages) < maxEntries {
		if l.messages == nil {
			l.messages = map[string]*excerpt{}
		}
		l.message = &excerpt{}
		l.messages[name[len("---- "):]] = l.message
		return
	}
	if l.message == nil || strings.HasPrefix(line, "note: run with `RUST_BACKTRACE") {
		return
	}
	if strings.HasPrefix(line, "thread '") && strings.Contains(line, " panicked at ") { // which says more than what was printed before
		*l.message, line = excerpt{}, threadID().ReplaceAllString(line, "' panicked")
	}
	l.message.add(line + "\n")
}

// replaceResults takes the results from libtest's log. Only a test that never ended is still taken from the text.
func (l *libtestText) replaceResults(log string) {
	logged := parseLibtestLog(log)
	if last := len(l.results) - 1; l.open && !slices.ContainsFunc(logged, func(t Test) bool { return t.Name == l.results[last].Name }) {
		logged = append(logged, l.results[last])
	}
	l.results = logged
}

// parseLibtestLog reads entries such as "ok NAME" and "failed: REASON NAME". A reason may have several lines.
func parseLibtestLog(log string) (tests []Test) {
	starts := logEntry().FindAllStringSubmatchIndex(log, maxTests)
	for i, start := range starts {
		end := len(log)
		if i+1 < len(starts) {
			end = starts[i+1][0]
		}
		if name := loggedName().FindStringSubmatch(log[start[1]:end]); name != nil {
			tests = append(tests, Test{Name: name[1], Status: libtestStatuses[log[start[2]:start[3]]]})
		}
	}
	return tests
}

func (l *libtestText) tests(suite string) (tests []Test) {
	for _, t := range l.results {
		t.Suite, t.Message = suite, cmp.Or(l.messages[t.Name], &excerpt{}).text
		if t.Status == running {
			t.Status, t.Message = Failed, neverEnded
		} else if t.Status == Passed && l.onlyCompiled[t.Name] { // a doc test that is marked no_run
			t.Status = Skipped
		}
		if match := docTestName().FindStringSubmatch(t.Name); match != nil {
			t.Name = strings.TrimSpace(match[2] + " (doc test)")
		}
		tests = append(tests, t)
	}
	slices.SortStableFunc(tests, func(a, b Test) int { return strings.Compare(a.Name, b.Name) }) // they end in any order
	return tests
}
