// Package toollint checks a list of MCP tools for what makes clients reject them, or models misuse them.
//
// It reads the list as a tree of nodes, which keeps the lines and the repeated keys that decoding would lose.
// Start at the table in rules.go, where a new rule is one more row.
package toollint

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

type severity string

const (
	off     severity = "off"
	info    severity = "info"
	warning severity = "warning"
	fail    severity = "error"
	never   severity = "never"
)

func (s severity) rank() int { return slices.Index([]severity{off, info, warning, fail, never}, s) }

// Linter is a configured set of rules.
type Linter struct {
	naming, format string
	failOn         severity
	rules          []rule
}

// New returns a Linter. Each override is a rule's id, "=", and its new severity or "off".
func New(naming, failOn, format string, overrides []string) (*Linter, error) {
	l := &Linter{naming: naming, format: format, failOn: severity(failOn), rules: slices.Clone(rules)}
	switch {
	case styles[naming] == nil:
		return nil, fmt.Errorf("--naming is camel or snake, not %q", naming)
	case l.failOn.rank() <= off.rank():
		return nil, fmt.Errorf("--fail-on is info, warning, error or never, not %q", failOn)
	case writers[format] == nil:
		return nil, fmt.Errorf("--format is text, json, junit or sarif, not %q", format)
	}
	for _, override := range overrides {
		id, level, _ := strings.Cut(override, "=")
		i := slices.IndexFunc(l.rules, func(r rule) bool { return r.id == id })
		if i < 0 {
			return nil, fmt.Errorf("there is no rule %q", id)
		}
		if severity(level).rank() < 0 || severity(level) == never {
			return nil, fmt.Errorf("--rule takes a rule's id, =, and off, info, warning or error, not %q", override)
		}
		l.rules[i].severity = severity(level)
	}
	l.rules = slices.DeleteFunc(l.rules, func(r rule) bool { return r.severity == off })
	return l, nil
}

// Help lists the rules.
func Help() string {
	var lines []string
	for _, r := range rules {
		lines = append(lines, fmt.Sprintf("  %-21s %-8s %s", r.id, r.severity, r.about))
	}
	return strings.Join(lines, "\n")
}

// Report is what was found in one list.
type Report struct {
	Source   string    `json:"source"`
	Tools    []string  `json:"tools"`
	Findings []Finding `json:"findings"`
	// Failed is set if a finding is at least as severe as --fail-on.
	Failed bool `json:"failed"`
}

// Finding is one breach of one rule.
type Finding struct {
	Rule     string   `json:"rule"`
	Severity severity `json:"severity"`
	Tool     string   `json:"tool"`
	Path     string   `json:"path"`
	Line     int      `json:"line"`
	Message  string   `json:"message"`
}

// checker holds the state of one Check.
type checker struct {
	*Linter
	report Report
	rule   rule
	tool   string
	names  map[string]bool
}

func (c *checker) expect(ok bool, at *node, format string, args ...any) {
	if !ok {
		c.report.Findings = append(c.report.Findings, Finding{c.rule.id, c.rule.severity, c.tool, at.path, at.line, fmt.Sprintf(format, args...)})
		c.report.Failed = c.report.Failed || c.fails(c.rule.severity)
	}
}

func (l *Linter) fails(s severity) bool { return s.rank() >= l.failOn.rank() }

// Check lints a tools/list result, the response that holds one, or a bare list of tools.
func (l *Linter) Check(source string, data []byte) (Report, error) {
	root, err := parse(data)
	if err != nil {
		return Report{}, err
	}
	list := cmp.Or(root.get("result").get("tools"), root.get("tools"), root)
	if !list.isList() {
		return Report{}, errors.New(`it holds no list of tools; a tools/list result looks like {"tools": [...]}`)
	}
	c := &checker{Linter: l, report: Report{Source: source, Tools: []string{}, Findings: []Finding{}}, names: map[string]bool{}}
	c.checkWrappers(root, root.get("result"))
	for i, tool := range list.children {
		c.tool = cmp.Or(tool.get("name").text(), fmt.Sprintf("(tool %d)", i+1))
		c.report.Tools = append(c.report.Tools, c.tool)
		for _, c.rule = range l.rules {
			c.rule.check(c, tool)
		}
	}
	return c.report, nil
}

// checkWrappers looks for repeated keys in the objects around the list. No other rule applies to those objects.
func (c *checker) checkWrappers(wrappers ...*node) {
	i := slices.IndexFunc(c.rules, func(r rule) bool { return r.id == "duplicate-key" })
	for _, wrapper := range wrappers {
		if i >= 0 && wrapper.isObject() {
			c.rule, c.tool = c.rules[i], "(the list)"
			c.checkKeys(wrapper)
		}
	}
}
