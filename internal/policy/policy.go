// Package policy reads permissions.yaml, and says which of its rules decides a call.
//
// A rule allows, denies or asks about the tools whose names match its pattern. The first that matches decides,
// and with none the call is allowed. The pipeline in package call enforces that. Start at Rules.Decide.
package policy

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/claudeflow/claude-flow/internal/text"

	"github.com/claudeflow/claude-flow/internal/document"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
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

type written struct {
	Pattern     string `json:"pattern" min:"1" max:"200"`
	Level       Level  `json:"level" enum:"allow,ask,deny"`
	AgentID     string `json:"agent_id,omitempty" min:"1"`
	Description string `json:"description,omitempty"`
}

// Rule is a line of the policy.
type Rule struct {
	Level Level `json:"level"`
	// Pattern and Where, which is its file and line, are empty for what holds where no rule matches.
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
	Permissions []written `json:"permissions,omitempty" max:"10000"`
}

var (
	shape = sync.OnceValue(func() *schema.Schema { return schema.Must(schema.Input[file]()) })
	// plain is all that a pattern may hold. Anything else is likely meant as a kind of pattern that would silently match nothing.
	plain = text.Pattern(`^[\pL\pN_./:*?@-]+$`)
)

// Load reads a policy. Nothing in it is passed over, since a rule that is misread would allow what it should not.
func Load(path string) (rules Rules, warnings []string, err error) {
	read, err := document.Read(path)
	if read == nil || err != nil {
		return nil, nil, err
	}
	remarks := &document.Remarks{Path: path}
	tree, _ := read.(map[string]any)
	if tree == nil {
		remarks.Problem("", "the file must begin with permissions: and then list the rules")
		return nil, nil, remarks.Err()
	}
	list, _ := schema.Loosen(shape(), tree).(map[string]any)["permissions"].([]any)
	for i, item := range list {
		fields, _ := item.(map[string]any)
		if agent, given := fields["agent_id"]; given && agent == nil {
			remarks.Problem(fmt.Sprintf("permissions[%d].agent_id", i), "agent_id is empty; name an agent, or take the key out to mean every caller")
		}
	}
	var f file
	remarks.Decode(shape(), tree, &f, true)
	for i, w := range f.Permissions {
		at := fmt.Sprintf("permissions[%d]", i)
		rule := Rule{Level: w.Level, Pattern: strings.TrimSpace(w.Pattern), AgentID: strings.TrimSpace(w.AgentID), Where: remarks.At(at)}
		if w.Pattern != "" && (!plain().MatchString(rule.Pattern) || strings.Contains(rule.Pattern, ".*") || strings.HasSuffix(rule.Pattern, ".")) {
			remarks.Problem(at+".pattern", "the pattern %q must be one tool's name, with * for any text and ? for one character; it is no regular expression or list", w.Pattern)
		} else if strings.ContainsAny(rule.AgentID, "*?,") {
			remarks.Problem(at+".agent_id", "agent_id must be one agent's id or name, not %q; leave it out to mean every caller", rule.AgentID)
		}
		rule.matcher = compile(rule.Pattern)
		if j := slices.IndexFunc(rules, rule.hiddenBy); j >= 0 {
			remarks.Warn(at, "the rule %q never decides, since %s comes first and covers it; move it above that", rule.Pattern, rules[j])
		}
		rules = append(rules, rule)
	}
	return rules, remarks.Warnings, remarks.Err()
}

func compile(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?is)^` + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "?"))) + `$`)
}

// Matcher returns what reports whether a pattern such as a rule has matches any of a tool's spellings.
func Matcher(pattern string) func(names []string) bool { return Rule{matcher: compile(pattern)}.Covers }

// hiddenBy takes the rule's wildcards for text, which only the other's can match. A ? in that would match too much of a *.
func (r Rule) hiddenBy(other Rule) bool {
	return (other.AgentID == "" || strings.EqualFold(other.AgentID, r.AgentID)) && other.matcher.MatchString(r.Pattern) &&
		(other.Pattern == r.Pattern || !strings.Contains(other.Pattern, "?") || !strings.Contains(r.Pattern, "*"))
}

// Covers reports whether the pattern matches any of a tool's spellings.
func (r Rule) Covers(names []string) bool { return slices.ContainsFunc(names, r.matcher.MatchString) }

// Agent is one that a call is made for.
type Agent struct{ ID, Name string }

func (a Agent) is(ref string) bool {
	return a.ID != "" && (strings.EqualFold(ref, a.Name) || ref == a.ID || store.EndsWith(a.ID, ref))
}

// Decide returns the first rule that matches a call. For a child task's agent and those of its ancestors, it is the strictest of theirs.
func (rules Rules) Decide(names []string, agents []Agent) Rule {
	decided := Rule{Level: Allow}
	if len(agents) == 0 {
		agents = []Agent{{}}
	}
	for n, agent := range agents {
		i := slices.IndexFunc(rules, func(r Rule) bool { return (r.AgentID == "" || agent.is(r.AgentID)) && r.Covers(names) })
		if i >= 0 && (n == 0 || strictness[rules[i].Level] > strictness[decided.Level]) {
			decided = rules[i]
		}
	}
	return decided
}
