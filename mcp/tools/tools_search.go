package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/fulltext"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/mcp/gateway"
	"github.com/claudeflow/claude-flow/mcp/gateway/custom"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// ToolQuery is the input of tools/search.
type ToolQuery struct {
	Query    string `json:"query,omitempty" max:"1000" jsonschema:"Words for what you want to do"`
	Server   string `json:"server,omitempty" jsonschema:"Only this server's, or custom, or built-in"`
	Category string `json:"category,omitempty" jsonschema:"Only this category's"`
	Pattern  string `json:"pattern,omitempty" max:"200" jsonschema:"Only names such as db-*"`
	Limit    int    `json:"limit,omitempty" min:"1" max:"10000" jsonschema:"How many (default 10)"`
	Offset   int    `json:"offset,omitempty" min:"0" jsonschema:"How many to skip"`
}

// ToolInfo is a tool, as a caller may use it.
type ToolInfo struct {
	Name        string          `json:"name" jsonschema:"What to call it"`
	Server      string          `json:"server" jsonschema:"Where it comes from"`
	Category    string          `json:"category,omitempty" jsonschema:"Its category"`
	Description string          `json:"description" jsonschema:"What it does"`
	Level       policy.Level    `json:"level" jsonschema:"allow, or ask if a person must allow each call"`
	InputSchema json.RawMessage `json:"inputSchema" jsonschema:"Its arguments"`
}

// ToolSearchResult is the result of tools/search.
type ToolSearchResult struct {
	Tools []ToolInfo `json:"tools" jsonschema:"The best matches first"`
	pageCounts
	warningList
}

func (ts *GatewayTools) describe(caller *auth.Caller, tool *pipeline.Tool) ToolInfo {
	o := ToolInfo{
		Name: tool.StyledName(ts.Settings.Get().MCP.ToolNaming), Server: "built-in", Category: tool.Toolset, Description: tool.Description,
		Level: ts.Pipeline.Rule(caller, tool).Level, InputSchema: jsonrpc.Raw(tool.Input),
	}
	if origin := tool.Origin; origin != nil {
		o.Server, o.Category = origin.Server, origin.Category
		_ = json.Unmarshal(origin.Listing, &struct{ InputSchema *json.RawMessage }{&o.InputSchema}) // a custom tool has no listing
	}
	return o
}

func (ts *GatewayTools) toolsSearch() *pipeline.Tool {
	return pipeline.Define(pipeline.Tool{
		Name: "tools/search", Title: "Search the project's tools", Permission: auth.Anyone, Effect: pipeline.Reads, Standin: true, Exempt: true,
		Description: "Search the tools of the project's MCP servers, which are too many to list. Use it when no listed tool does what you need, and then call toolsInvoke.",
		Returns:     "tools with their input schemas.",
		Errors:      "not_found.",
		Example:     `{"query":"read a file"}`,
	}, func(ctx context.Context, in ToolQuery) (ToolSearchResult, error) {
		local := strings.EqualFold(in.Server, "built-in") || strings.EqualFold(in.Server, custom.Server)
		named := func(s gateway.State) bool { return strings.EqualFold(s.ID, in.Server) }
		ts.Gateway.AwaitServers(ctx, func() bool {
			return local || slices.ContainsFunc(ts.Gateway.States(), func(s gateway.State) bool { return named(s) && s.Tools > 0 })
		})
		if in.Server != "" && !local && !slices.ContainsFunc(ts.Gateway.States(), named) {
			return ToolSearchResult{}, fault.New(fault.NotFound, "there is no server %q in mcp-servers.yaml", text.FirstLine(in.Server, 80))
		}
		attached, _ := ts.Pipeline.GatewayTools()
		caller := auth.From(ctx)
		all, scores := []ToolInfo{}, map[string]int{}
		terms, matches := fulltext.Terms(in.Query), policy.Matcher(cmp.Or(in.Pattern, "*"))
		fits := func(wanted, has string) bool { return wanted == "" || strings.EqualFold(wanted, has) }
		for _, tool := range slices.Concat(attached, ts.Pipeline.Tools) {
			if tool.Unlisted || tool.Standin || !ts.Pipeline.Allows(caller, tool) {
				continue
			}
			o := ts.describe(caller, tool)
			scores[o.Name] = relevance(in.Query, terms, o)
			if fits(in.Server, o.Server) && fits(in.Category, o.Category) && scores[o.Name] > 0 && matches(tool.Aliases()) {
				all = append(all, o)
			}
		}
		slices.SortStableFunc(all, func(a, b ToolInfo) int { return scores[b.Name] - scores[a.Name] })
		page := pageOf(all, in.Offset, cmp.Or(in.Limit, 10))
		out := ToolSearchResult{page, pageCounts{len(page), len(all)}, newWarnings()}
		if caller.TaskID != "" || caller.Can("tools.invoke") {
			out.Warnings = append(out.Warnings, serverOutages(ts.Gateway, in.Server)...)
		}
		return out, nil
	})
}

// relevance scores a tool: 3 for each wanted term in its name, and 1 for each in the rest. An empty query gives every tool 1.
func relevance(query string, wanted []string, o ToolInfo) (score int) {
	if len(wanted) == 0 {
		return store.BoolToInt(strings.TrimSpace(query) == "")
	}
	name, about := fulltext.Terms(o.Name), fulltext.Terms(o.Server+" "+o.Category+" "+o.Description)
	for _, term := range wanted {
		score += 3*store.BoolToInt(slices.Contains(name, term)) + store.BoolToInt(slices.Contains(about, term))
	}
	return score
}
