package tools

import (
	"context"
	"encoding/json"

	"github.com/claudeflow/claude-flow/agents"
	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// TraceInput is the input of tools/trace.
type TraceInput struct {
	Name      string          `json:"name" min:"1" jsonschema:"The tool's name"`
	Arguments json.RawMessage `json:"arguments,omitempty" jsonschema:"What to call it with"`
	Mode      string          `json:"mode" enum:"info,dry-run,run" jsonschema:"Only describe it, also check the arguments, or also call it"`
	AgentID   string          `json:"agentId,omitempty" jsonschema:"Show the rule for this agent, and not for the caller. It cannot go with run"`
}

// Trace is its result.
type Trace struct {
	Tool      ToolInfo               `json:"tool" jsonschema:"The tool"`
	Spellings []string               `json:"spellings" jsonschema:"The names that a rule can match"`
	Rule      policy.Rule            `json:"rule" opaque:"true" jsonschema:"The level, and the pattern and place of the rule that gives it, if any does"`
	Sandbox   string                 `json:"sandbox,omitempty" jsonschema:"How attempts' calls of an upstream or custom tool run"`
	Result    json.RawMessage        `json:"result,omitempty" jsonschema:"What it returned. An upstream's is that of a tools/call"`
	Timing    []pipeline.StageTiming `json:"timing,omitempty" opaque:"true" jsonschema:"Each stage, with its milliseconds"`
}

func (ts *GatewayTools) toolsTrace() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tools/trace", Title: "Explain a call", Permission: "tools.invoke", Effect: pipeline.Executes, Unlisted: true, Exempt: true,
		Description: "Say which rule decides a tool's calls, and make one to show where its time goes. `claude-flow tools info` and `invoke` use it.",
		Errors:      "not_found, and those of the tool.",
		Example:     `{"name":"systemHealth","mode":"run"}`,
	}, func(ctx context.Context, in TraceInput) (Trace, error) {
		pipeline.Yield(ctx)
		tool, err := ts.findTool(ctx, in.Name)
		if err != nil {
			return Trace{}, err
		}
		if err := tool.Refusal(); err != nil {
			return Trace{}, err
		}
		asked, err := ts.onBehalfOf(ctx, in)
		if err != nil {
			return Trace{}, err
		}
		out := Trace{Tool: ts.describe(asked, tool), Spellings: tool.Aliases(), Rule: ts.Pipeline.Rule(asked, tool)}
		if tool.Origin != nil && tool.Origin.DescribeSandbox != nil {
			out.Sandbox = "attempts' calls " + tool.Origin.DescribeSandbox()
		}
		switch {
		case in.Mode == "run":
			out.Result, err = ts.Pipeline.Call(pipeline.WithTimings(ctx, &out.Timing), tool, in.Arguments)
		case in.Mode == "dry-run" && out.Rule.Level != policy.Deny:
			_, _, err = ts.Pipeline.Validate(auth.With(ctx, asked), tool, in.Arguments)
			if err == nil && tool.Relayed {
				err = checkArguments(out.Tool.InputSchema, in.Arguments)
			}
		}
		return out, err
	})
}

func (ts *GatewayTools) onBehalfOf(ctx context.Context, in TraceInput) (*auth.Caller, error) {
	asked := *auth.From(ctx)
	if in.AgentID == "" {
		return &asked, nil
	} else if in.Mode == "run" {
		return nil, fault.New(fault.Invalid, "a call is made as its caller, so agentId cannot go with run")
	}
	agent, err := getAgent(ctx, ts.DB, in.AgentID)
	if fault.Is(err, fault.NotFound) { // a workflow's agent exists only while the workflow runs
		agent, err = agents.Agent{ID: in.AgentID, Name: in.AgentID}, nil
	}
	asked.Agents = []policy.Agent{{ID: agent.ID, Name: agent.Name}}
	return &asked, err
}

// checkArguments checks arguments against an upstream's schema, which a real call leaves to the upstream.
// A schema that cannot be read passes them.
func checkArguments(shape, arguments json.RawMessage) error {
	var s schema.Schema
	var value any = map[string]any{}
	if json.Unmarshal(shape, &s) != nil || arguments != nil && json.Unmarshal(arguments, &value) != nil {
		return nil
	}
	s.Schema = ""
	if resolved, err := s.Resolve(nil); err == nil {
		if err := resolved.Validate(value); err != nil {
			return fault.New(fault.Invalid, "the arguments do not fit the tool's schema: %v", err)
		}
	}
	return nil
}
