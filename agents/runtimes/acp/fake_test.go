package acp_test

import (
	"cmp"
	"context"
	"errors"
	"testing"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks"
)

// TestElicitationBecomesAQuestion has agents that do and do not end their turn when they are told to.
func TestElicitationBecomesAQuestion(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		fields, ending string
		want           tasks.Question
	}{
		"one field": {
			fields: `"db":{"type":"string","oneOf":[{"const":"pg","title":"Postgres"},{"const":"lite","title":"SQLite"}]}`,
			ending: `echo '{"jsonrpc":"2.0","id":3,"result":{"stopReason":"cancelled"}}'`,
			want:   tasks.Question{Text: "Which store?", Options: []string{"Postgres", "SQLite"}},
		},
		"several fields": {
			fields: `"a":{"type":"array","title":"Kinds","items":{"enum":["x","y"]}},"b":{"type":"integer","description":"How large?"}`,
			ending: `read -r _`,
			want:   tasks.Question{Text: "Which store?\nKinds (x / y)\nHow large?"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := runtimetest.Fake(t, "acp", handshake+"read -r _\n"+elicit(c.fields)+`read -r one; read -r two; echo "$one $two" > heard; `+c.ending)
			asked := make(chan tasks.Question, 1)
			r.Job.Question = func(_ context.Context, question tasks.Question) error { asked <- question; return nil }
			r.MustRun()
			testkit.Equal(t, <-asked, c.want)
			testkit.Has(t, r.Shell("cat heard"), "session/cancel", `"result":{"action":"cancel"}`)
		})
	}
}

func elicit(fields string) string {
	return `echo '{"jsonrpc":"2.0","id":"e","method":"elicitation/create","params":{"sessionId":"s","mode":"form","message":"Which store?",` +
		`"requestedSchema":{"properties":{` + fields + `}}}}'` + "\n"
}

func TestElicitationIsDeclinedIfNobodyCanAnswer(t *testing.T) {
	t.Parallel()
	r := runtimetest.Fake(t, "acp", handshake+"read -r _\n"+elicit("")+`answer '"result":{"stopReason":"end_turn"}' 'echo "$request" > heard; say done'`)
	r.MustRun()
	testkit.Has(t, r.Shell("cat heard"), `"result":{"action":"decline"}`)
}

func TestProvidersErrorsInAnAgentsWords(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ code, message, want string }{
		{"529", "Busy", "outage"},
		{"500", "exception TypeError: fetch failed sending request", "outage"},
		{"-32603", "API Error: 503 upstream is down", "outage"},
		{"-32603", "Internal error: Cannot connect to API", "outage"},
		{"500", "Cannot read properties of undefined", "runtime"},
		{"500", "Could not load the default credentials", "auth"},
		{"402", "Pay up", "noCredit"},
		{"-32603", "Your credit balance is too low", "noCredit"},
		{"429", "You exceeded your current quota, please check your plan and billing details", "limit"},
		{"-32603", "Prompt is too long", "too long"},
		{"400", "Unknown field at line 500", "runtime"},
		{"-32603", "Internal error", "runtime"},
	} {
		t.Run(c.message, func(t *testing.T) {
			a := runtimetest.Fake(t, "acp", handshake+`answer '"error":{"code":`+c.code+`,"message":"`+c.message+`"}'`).Run()
			got := string(runtimetest.KindOf(a.Err))
			if limit, ok := errors.AsType[*agents.LimitError](a.Err); ok {
				got = cmp.Or(string(limit.Cause), "limit")
			} else if errors.Is(a.Err, agents.ErrConversationTooLong) {
				got = "too long"
			}
			testkit.Equal(t, got, c.want)
			testkit.Has(t, a.Err.Error(), c.message)
			testkit.Equal(t, a.Metered, true)
		})
	}
}

func TestUsageOfOtherAgents(t *testing.T) {
	t.Parallel()
	const updates = `update() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":'"$1}}}"; }
cost() { update '"usage_update","used":1,"size":2,"cost":{"currency":"USD","amount":'$1}; }
tool() { update '"tool_call","toolCallId":"c","title":"ls"'; }
`
	for name, c := range map[string]struct {
		script          string
		usage, reported tasks.Usage
		metered         bool
	}{
		"crash at the start":   {script: "exit 1", metered: true},
		"crash after a reply":  {script: handshake + "read -r _; say half; exit 1"},
		"an answer, no totals": {script: handshake + `answer '"result":{"stopReason":"end_turn"}' 'say done'`},
		"cost and totals": {
			script: handshake + updates + `answer '"result":{"stopReason":"end_turn","usage":{"inputTokens":40,"cachedReadTokens":60,"outputTokens":10,"totalTokens":110}}' 'cost 1; tool; say done; cost 3'`,
			usage:  tasks.Usage{InputTokens: 100, CachedTokens: 60, OutputTokens: 10, USD: 3}, reported: tasks.Usage{USD: 1}, metered: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			a := runtimetest.Fake(t, "acp", c.script).Run()
			testkit.Equal(t, a.Usage, c.usage)
			testkit.Equal(t, a.Reported.Usage, c.reported)
			testkit.Equal(t, a.Metered, c.metered)
		})
	}
}
