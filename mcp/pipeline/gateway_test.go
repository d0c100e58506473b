package pipeline

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestAGatewayToolGetsTheShortestNameThatIsItsAlone(t *testing.T) {
	p, _, _, _ := newPipeline(t, func(*config.LoadBalancer) {})
	var tools []*Tool
	for _, origin := range []Origin{
		{Server: "a", Name: "alone"}, {Server: "a", Name: "echo"}, {Server: "b", Name: "echo"},
		{Server: "c", Name: "echo", Prefix: "db"}, {Server: "a", Name: "testProbe"}, {Server: "a", Name: "two words"},
	} {
		tools = append(tools, NewGatewayTool(Tool{Origin: &origin}, nil))
	}
	_, changed := p.GatewayTools()
	p.SetGatewayTools(tools, nil)
	<-changed
	tools, _ = p.GatewayTools()
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
		testkit.Equal(t, p.Resolve(tool.Origin.Qualified()).Name, tool.Name)
	}
	testkit.Equal(t, names, []string{"alone", "a-echo", "b-echo", "db-echo", "a-testProbe", "a-two_words"})
	testkit.Equal(t, p.Resolve("testProbe").Name, "test/probe")
	testkit.Fails(t, p.Resolve("echo").Refusal(), "a:echo or b:echo")
}

func TestThePolicyIsCheckedAgainAfterAnApproval(t *testing.T) {
	p, run, _, _ := newPipeline(t, func(*config.LoadBalancer) {})
	setLevel := func(level string) {
		rules, _, err := policy.Load(testkit.Write(t, t.TempDir(), "permissions.yaml", "permissions: [{pattern: test_probe, level: "+level+"}]"))
		testkit.OK(t, err)
		p.SetGatewayTools(nil, rules)
	}
	setLevel("ask")
	p.Approve = func(context.Context, *Tool, json.RawMessage) error {
		setLevel("deny")
		return nil
	}
	testkit.Fails(t, run(""), "test/probe is denied")
}
