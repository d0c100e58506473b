// Package policy reads permissions.yaml, and says which of its rules decides a call.
//
// A rule allows, denies or asks about the tools whose names match its pattern. The first that matches decides,
// and with none the call is allowed. Package mcp/pipeline enforces that. Start at Rules.Decide.
package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
)

// Level is what a rule does with a call.
type Level string

// The levels.
const (
	Allow Level = "allow"
	Ask   Level = "ask"
	Deny  Level = "deny"
)

var strictness = map[Level]int{Ask: 1, Deny: 2}

type ruleSpec struct {
	Pattern     string `json:"pattern" min:"1" max:"200"`
	Level       Level  `json:"level" enum:"allow,ask,deny"`
	AgentID     string `json:"agent_id,omitempty" min:"1"`
	Description string `json:"description,omitempty"`
}

// Rule is a line of the policy.
type Rule struct {
	Level Level `json:"level"`
	// Pattern and Where (the file and line) are empty for the default that applies when no rule matches.
	Pattern string `json:"pattern,omitempty"`
	AgentID string `json:"agentId,omitempty"`
	Where   string `json:"where,omitempty"`

	matcher *regexp.Regexp
}

func (r Rule) String() string {
	if r.Pattern == "" {
		return "no rule"
	}
	return fmt.Sprintf("the rule %q at %s", r.Pattern, r.Where)
}

// Rules are in the order of their file.
type Rules []Rule

type file struct {
	Permissions []ruleSpec `json:"permissions,omitempty" max:"10000"`
}

var (
	fileSchema = sync.OnceValue(func() *schema.Schema { return schema.Must(schema.Input[file]()) })
	// validPattern rejects other characters, which suggest a regular expression or list that would silently match nothing.
	validPattern = text.LazyRegexp(`^[\pL\pN_./:*?@-]+$`)
)

// Load reads a policy file. It ignores nothing, since a misread rule could allow what it should deny.
func Load(path string) (rules Rules, warnings []string, err error) {
	read, err := document.Read(path)
	if read == nil || err != nil {
		return nil, nil, err
	}
	report := &document.Diagnostics{Path: path}
	tree, _ := read.(map[string]any)
	if tree == nil {
		report.Problem("", "the file must begin with permissions: and then list the rules")
		return nil, nil, report.Err()
	}
	list, _ := schema.Coerce(fileSchema(), tree).(map[string]any)["permissions"].([]any)
	for i, item := range list {
		fields, _ := item.(map[string]any)
		if agent, given := fields["agent_id"]; given && agent == nil {
			report.Problem(fmt.Sprintf("permissions[%d].agent_id", i), "agent_id is empty; name an agent, or take the key out to mean every caller")
		}
	}
	var f file
	report.Decode(fileSchema(), tree, &f, true)
	for i, w := range f.Permissions {
		at := fmt.Sprintf("permissions[%d]", i)
		rule := Rule{Level: w.Level, Pattern: strings.TrimSpace(w.Pattern), AgentID: strings.TrimSpace(w.AgentID), Where: report.At(at)}
		if w.Pattern != "" && (!validPattern().MatchString(rule.Pattern) || strings.Contains(rule.Pattern, ".*") || strings.HasSuffix(rule.Pattern, ".")) {
			report.Problem(at+".pattern", "the pattern %q must be one tool's name, with * for any text and ? for one character; it is no regular expression or list", w.Pattern)
		} else if strings.ContainsAny(rule.AgentID, "*?,") {
			report.Problem(at+".agent_id", "agent_id must be one agent's id or name, not %q; leave it out to mean every caller", rule.AgentID)
		}
		rule.matcher = compile(rule.Pattern)
		if j := slices.IndexFunc(rules, rule.shadowedBy); j >= 0 {
			report.Warn(at, "the rule %q never decides, since %s comes first and covers it; move it above that", rule.Pattern, rules[j])
		}
		rules = append(rules, rule)
	}
	return rules, report.Warnings, report.Err()
}

func compile(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)^` + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))) + `$`)
}

// Matcher returns a function that reports whether a rule pattern matches any of a tool's spellings.
func Matcher(pattern string) func(names []string) bool { return Rule{matcher: compile(pattern)}.Covers }

// shadowedBy reports whether other matches every call that r does. It matches r's pattern as plain
// text, so a ? in other's pattern must not be allowed to match a * in r's.
func (r Rule) shadowedBy(other Rule) bool {
	return (other.AgentID == "" || strings.EqualFold(other.AgentID, r.AgentID)) && other.matcher.MatchString(r.Pattern) &&
		(other.Pattern == r.Pattern || !strings.Contains(other.Pattern, "?") || !strings.Contains(r.Pattern, "*"))
}

// Covers reports whether the pattern matches any of a tool's spellings.
func (r Rule) Covers(names []string) bool { return slices.ContainsFunc(names, r.matcher.MatchString) }

// Agent is an agent on whose behalf a call is made.
type Agent struct{ ID, Name string }

func (a Agent) matches(ref string) bool {
	return a.ID != "" && (strings.EqualFold(ref, a.Name) || ref == a.ID || store.MatchesShortID(a.ID, ref))
}

// Decide returns the first rule that matches a call. Given several agents (a child task's and its ancestors'), it returns the strictest.
func (rules Rules) Decide(names []string, agents []Agent) Rule {
	decided := Rule{Level: Allow}
	if len(agents) == 0 {
		agents = []Agent{{}}
	}
	for n, agent := range agents {
		i := slices.IndexFunc(rules, func(r Rule) bool { return (r.AgentID == "" || agent.matches(r.AgentID)) && r.Covers(names) })
		if i >= 0 && (n == 0 || strictness[rules[i].Level] > strictness[decided.Level]) {
			decided = rules[i]
		}
	}
	return decided
}
