package policy_test

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// load reads a policy with one rule on each line, starting at line 2.
func load(t *testing.T, rules ...string) (policy.Rules, []string, error) {
	t.Helper()
	content := "permissions:\n  - {" + strings.Join(rules, "}\n  - {") + "}\n"
	return policy.Load(testkit.Write(t, t.TempDir(), "permissions.yaml", content))
}

func TestTheFirstMatchingRuleDecides(t *testing.T) {
	rules, warnings, err := load(t,
		`pattern: "git:push", level: allow, agent_id: Releaser`,
		`pattern: "git:push", level: deny, agent_id: "ABCDEF"`,
		`pattern: "git:p*", level: ask`,
		`pattern: "db:v?", level: deny`)
	testkit.OK(t, err)
	testkit.Equal(t, warnings, nil)
	releaser, intern, other := policy.Agent{ID: "agent_1", Name: "releaser"}, policy.Agent{ID: "agent_0ABCDEF"}, policy.Agent{ID: "agent_2"}
	for _, c := range []struct {
		names  string
		agents []policy.Agent
		want   string
	}{
		{"git:push", nil, "ask permissions.yaml:4"},
		{"gitPull GIT:PULL", nil, "ask permissions.yaml:4"},
		{"git:log", nil, "allow "},
		{"db:v1", nil, "deny permissions.yaml:5"},
		{"db:v10", nil, "allow "},
		{"git:push", []policy.Agent{releaser}, "allow permissions.yaml:2"},
		{"git:push", []policy.Agent{intern}, "deny permissions.yaml:3"},
		// A child task gets the strictest of its own rule and its ancestors'.
		{"git:push", []policy.Agent{releaser, other}, "ask permissions.yaml:4"},
		{"git:push", []policy.Agent{other, intern, releaser}, "deny permissions.yaml:3"},
	} {
		rule := rules.Decide(strings.Fields(c.names), c.agents)
		if got := string(rule.Level) + " " + rule.Where; got != c.want {
			t.Errorf("%s by %v: got %q, want %q", c.names, c.agents, got, c.want)
		}
	}
}

func TestARuleThatCouldBeMisreadIsRefused(t *testing.T) {
	for rule, want := range map[string]string{
		`pattern: "git.*", level: deny`:           "no regular expression",
		`pattern: "a|b", level: deny`:             "no regular expression",
		`pattern: a, level: block`:                "must be one of",
		`pattern: a`:                              "Missing required field",
		`pattern: a, level: deny, agent_id: null`: "agent_id is empty",
		`pattern: a, level: deny, agent_id: "*"`:  "one agent's id or name",
		`pattern: a, level: deny, unless: x`:      "is not a key",
	} {
		_, _, err := load(t, rule)
		testkit.Fails(t, err, "permissions.yaml:2", want)
	}
	_, _, err := policy.Load(testkit.Write(t, t.TempDir(), "permissions.yaml", "- {pattern: a, level: deny}"))
	testkit.Fails(t, err, "must begin with permissions:")
}

func TestAShadowedRuleGetsAWarning(t *testing.T) {
	for _, c := range []struct {
		first, second string
		shadowed      bool
	}{
		{`"git:*"`, `"git:push"`, true},
		{`"git:*"`, `"git:p*", agent_id: a`, true},
		{`"git:push"`, `"git:*"`, false},
		{`"git:?"`, `"git:*"`, false},
		{`"git:*", agent_id: a`, `"git:push"`, false},
	} {
		_, warnings, err := load(t, "level: allow, pattern: "+c.first, "level: deny, pattern: "+c.second)
		testkit.OK(t, err)
		if (len(warnings) > 0) != c.shadowed {
			t.Errorf("%s then %s: warnings are %q", c.first, c.second, warnings)
		}
	}
}
