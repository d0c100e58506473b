package results

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"io"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/claudeflow/claude-flow/internal/filetree"
	"github.com/claudeflow/claude-flow/internal/text"
)

// readJUnitReports reads the reports that were written in the checkout after started. known are the tests that were read in other ways.
func readJUnitReports(top *untrusted, started int64, known []Test) (tests []Test) {
	fresh, stale := findXML(top, started)
	if len(fresh) == 0 {
		return nil
	}
	names := nameSet(known)
	for _, file := range fresh {
		if !bytes.Contains(top.read(file.name, 4096), []byte("<testsuite")) {
			continue
		}
		data := top.read(file.name, maxFileBytes)
		// A build copies the tests' data, which may include reports.
		if slices.ContainsFunc(stale[file.size], func(name string) bool { return bytes.Equal(top.read(name, maxFileBytes), data) }) {
			continue
		}
		if report := parseJUnit(data, top, maxTests-len(tests)); !repeats(report, names) {
			tests = append(tests, report...)
		}
	}
	return tests
}

type xmlFile struct {
	name string
	size int64
}

// findXML returns the XML files that were written after started, and the others by their size.
func findXML(top *untrusted, started int64) (fresh []xmlFile, stale map[int64][]string) {
	stale = map[int64][]string{}
	files := filetree.Search{Wants: func(name string, isFolder bool) bool {
		if isFolder {
			return path.Base(name) != ".git" && path.Base(name) != "node_modules"
		}
		return strings.EqualFold(path.Ext(name), ".xml")
	}}.In(top.path + "/") // which may be a symlink
	for _, f := range files {
		switch {
		case f.Err != nil || !f.Mode.IsRegular():
		case min(f.Modified, f.Changed) > started: // a file that was only moved or linked has an old Modified. One that was dated ahead has an old Changed
			fresh = append(fresh, xmlFile{f.Name, f.Size})
		default:
			stale[f.Size] = append(stale[f.Size], f.Name)
		}
	}
	slices.SortFunc(fresh, func(a, b xmlFile) int { return strings.Compare(a.name, b.name) })
	return fresh, stale
}

// repeats reports whether a report is a runner's own, of tests that its hook has recorded too.
func repeats(report []Test, known map[string]bool) bool {
	same := 0
	for _, t := range report {
		if known[comparableName(t.Name)] {
			same++
		}
	}
	return 2*same > len(report)
}

// nameSet has each test's name with and without its groups, since reporters differ in that.
func nameSet(tests []Test) map[string]bool {
	names := map[string]bool{}
	for _, t := range tests {
		names[comparableName(t.Name)] = true
		for _, separator := range []string{" > ", "::"} {
			if i := strings.LastIndex(t.Name, separator); i >= 0 {
				names[comparableName(t.Name[i:])] = true
			}
		}
	}
	return names
}

// comparableName keeps only letters and digits, since reporters join the parts of a name in their own ways.
func comparableName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return -1
	}, name)
}

type junitCase struct {
	Class    string         `xml:"classname,attr"`
	Name     string         `xml:"name,attr"`
	File     string         `xml:"file,attr"`
	Status   string         `xml:"status,attr"`
	Failures []junitProblem `xml:"failure"`
	Errors   []junitProblem `xml:"error"`
	Skipped  *struct{}      `xml:"skipped"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Text    string `xml:",chardata"`
}

// controlReference matches a reference to a control character, which runners write and XML forbids.
var controlReference = text.LazyRegexp(`&#(?:0*(?:[0-8]|1[124-9]|2[0-9]|3[01])|x0*(?:[0-8bBcCeEfF]|1[0-9a-fA-F]));`)

const maxSuiteDepth = 1000

// parseJUnit returns every testcase at any depth, up to the first error in the XML.
func parseJUnit(data []byte, top *untrusted, limit int) (tests []Test) {
	if len(data) == 0 {
		return nil
	}
	decoder := xml.NewDecoder(strings.NewReader(text.StripControls(controlReference().ReplaceAllString(string(data), ""))))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, r io.Reader) (io.Reader, error) { return r, nil }
	var suites []string // the names of the open elements
	for len(tests) < limit && len(suites) < maxSuiteDepth {
		token, err := decoder.Token()
		if err != nil {
			break
		}
		switch element := token.(type) {
		case xml.EndElement:
			suites = suites[:max(0, len(suites)-1)]
		case xml.StartElement:
			switch kind := element.Name.Local; {
			case kind == "testsuites" || kind == "testsuite":
				suites = append(suites, attribute(element, "name"))
			case len(suites) == 0:
				return tests
			case kind == "testcase":
				var c junitCase
				if err := decoder.DecodeElement(&c, &element); err != nil {
					return tests
				}
				if t := c.test(suites[len(suites)-1], top); t.Name != "" || t.Status == Failed {
					tests = append(tests, t)
				}
			default:
				_ = decoder.Skip() // the next token has the error
			}
		}
	}
	return tests
}

func attribute(element xml.StartElement, name string) string {
	for _, a := range element.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (c junitCase) test(suite string, top *untrusted) Test {
	t := Test{Suite: cmp.Or(c.Class, suite), Name: c.Name, File: c.File, Status: Passed}
	if problems := slices.Concat(c.Failures, c.Errors); len(problems) > 0 {
		t.Status, t.Message = Failed, cmp.Or(problems[0].Message, problems[0].Text)
	} else if c.Skipped != nil || slices.Contains([]string{"notrun", "disabled", "skipped"}, c.Status) {
		t.Status = Skipped
	}
	if suite == "pytest" {
		return renameFromPytestJUnit(t, c.Class, top)
	}
	return t
}
