package gateway

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// prompt returns the getting of one prompt, as the pipeline takes it.
func (u *upstream) prompt(name string, arguments map[string]string) *pipeline.Tool {
	origin := u.contentOrigin(pipeline.PromptKind + name)
	return pipeline.NewGatewayContent(origin.Qualified(), origin, func(ctx context.Context, _ json.RawMessage) (any, error) {
		return u.relayContent(ctx, func(ctx context.Context, session *sdk.ClientSession, progressToken string) (sdk.Result, error) {
			params := &sdk.GetPromptParams{Name: name, Arguments: arguments}
			params.SetProgressToken(progressToken)
			return session.GetPrompt(ctx, params)
		})
	})
}

// namedPrompt is a server's prompt with the name that clients see.
type namedPrompt struct {
	server *upstream
	prompt *sdk.Prompt
	name   string
}

func (p namedPrompt) qualified() string { return p.server.ID + ":" + p.prompt.Name }

// namePrompts calls each prompt PREFIX-NAME or ID-NAME, or ID:NAME if that is taken.
func (g *Gateway) namePrompts(ctx context.Context, awaitStart bool) (all []namedPrompt) {
	claims := map[string]int{}
	for _, builtIn := range g.Pipeline.Prompts {
		claims[builtIn.Name]++
	}
	for _, o := range g.offers(ctx, awaitStart) {
		for _, p := range o.content.prompts {
			name := cmp.Or(o.Prefix, o.ID) + "-" + p.Name
			claims[name]++
			all = append(all, namedPrompt{o.upstream, p, name})
		}
	}
	for i, p := range all {
		if claims[p.name] > 1 {
			all[i].name = p.qualified()
		}
	}
	return all
}

// Prompts lists the servers' prompts that the caller in ctx may get.
func (g *Gateway) Prompts(ctx context.Context) (list []*sdk.Prompt) {
	for _, p := range g.namePrompts(ctx, false) {
		if p.server.allows(ctx, p.server.prompt(p.prompt.Name, nil)) {
			listed := *p.prompt
			listed.Name = p.name
			list = append(list, &listed)
		}
	}
	return list
}

// GetPrompt gets a server's prompt for the caller in ctx. It returns nil and no error if the name is no server's.
func (g *Gateway) GetPrompt(ctx context.Context, name string, arguments map[string]string) (*sdk.GetPromptResult, error) {
	all := g.namePrompts(ctx, true)
	i := slices.IndexFunc(all, func(p namedPrompt) bool { return p.name == name || p.qualified() == name })
	if i < 0 {
		return nil, nil
	}
	if arguments == nil {
		arguments = map[string]string{}
	}
	result, err := callContent[sdk.GetPromptResult](ctx, g, all[i].server.prompt(all[i].prompt.Name, arguments), struct {
		Arguments map[string]string `json:"arguments"`
	}{arguments})
	if err != nil {
		return nil, err
	}
	return &sdk.GetPromptResult{Description: result.Description, Messages: append([]*sdk.PromptMessage{}, result.Messages...)}, nil
}
