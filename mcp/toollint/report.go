package toollint

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/claudeflow/claude-flow/internal/text"
)

var writers = map[string]func(*Linter, io.Writer, Report) error{
	"text":  (*Linter).writeText,
	"json":  func(_ *Linter, w io.Writer, r Report) error { return writeJSON(w, r) },
	"junit": (*Linter).writeJUnit,
	"sarif": (*Linter).writeSARIF,
}

// Write prints a report in the Linter's format.
func (l *Linter) Write(w io.Writer, r Report) error { return writers[l.format](l, w, r) }

func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

func (f Finding) line(source string) string {
	// Quoted, since the name is another server's text and this goes to a terminal.
	return fmt.Sprintf("%s:%d: %s: %s: %s [%s]", source, f.Line, f.Severity, strconv.Quote(f.Tool), text.StripControls(f.Message), f.Rule)
}

func (*Linter) writeText(w io.Writer, r Report) error {
	counts := map[severity]int{}
	for _, f := range r.Findings {
		counts[f.Severity]++
		fmt.Fprintln(w, f.line(r.Source))
	}
	_, err := fmt.Fprintf(w, "%d tools: %d errors, %d warnings, %d info\n", len(r.Tools), counts[fail], counts[warning], counts[info])
	return err
}

// writeJUnit writes a test case for each tool. Findings below --fail-on become the case's output.
func (l *Linter) writeJUnit(w io.Writer, r Report) error {
	type failure struct {
		Message string `xml:"message,attr"`
		Detail  string `xml:",chardata"`
	}
	type testCase struct {
		Name    string   `xml:"name,attr"`
		Class   string   `xml:"classname,attr"`
		Failure *failure `xml:"failure"`
		Output  string   `xml:"system-out,omitempty"`
	}
	suite := struct {
		XMLName  xml.Name   `xml:"testsuite"`
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Cases    []testCase `xml:"testcase"`
	}{Name: "tools lint"}
	failing, others, names := map[string][]string{}, map[string][]string{}, slices.Clone(r.Tools)
	for _, f := range r.Findings {
		into := others
		if l.fails(f.Severity) {
			into = failing
		}
		into[f.Tool] = append(into[f.Tool], f.line(r.Source))
		names = append(names, f.Tool)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		c := testCase{Name: name, Class: r.Source, Output: strings.Join(others[name], "\n")}
		if lines := failing[name]; lines != nil {
			c.Failure = &failure{lines[0], strings.Join(lines, "\n")}
			suite.Failures++
		}
		suite.Cases = append(suite.Cases, c)
		suite.Tests++
	}
	data, err := xml.MarshalIndent(suite, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	return err
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID          string    `json:"id"`
	Description sarifText `json:"shortDescription"`
}

type sarifLocation struct {
	Physical struct {
		Artifact struct {
			URI string `json:"uri"`
		} `json:"artifactLocation"`
		Region struct {
			Line int `json:"startLine"`
		} `json:"region"`
	} `json:"physicalLocation"`
}

type sarifResult struct {
	Rule      string          `json:"ruleId"`
	Level     string          `json:"level"`
	Message   sarifText       `json:"message"`
	Locations []sarifLocation `json:"locations"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name  string      `json:"name"`
			Rules []sarifRule `json:"rules,omitempty"`
		} `json:"driver"`
	} `json:"tool"`
	Results []sarifResult `json:"results"`
}

func (l *Linter) writeSARIF(w io.Writer, r Report) error {
	run := sarifRun{Results: []sarifResult{}}
	run.Tool.Driver.Name = "claude-flow tools lint"
	for _, rule := range l.rules {
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, sarifRule{rule.id, sarifText{rule.about}})
	}
	levels := map[severity]string{info: "note", warning: "warning", fail: "error"}
	for _, f := range r.Findings {
		var at sarifLocation
		at.Physical.Artifact.URI = (&url.URL{Path: r.Source}).String()
		at.Physical.Region.Line = f.Line
		run.Results = append(run.Results, sarifResult{f.Rule, levels[f.Severity], sarifText{f.Tool + ": " + f.Message}, []sarifLocation{at}})
	}
	return writeJSON(w, struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}{"https://json.schemastore.org/sarif-2.1.0.json", "2.1.0", []sarifRun{run}})
}
