package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

// serveContent serves the prompt greet, the template file:///{+path}, and some resources. Each answer begins with name.
func serveContent(t *testing.T, name string, uris ...string) *hosted {
	h := serveHosted(t)
	read := func(_ context.Context, r *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{Text: name + " " + r.Params.URI}, {URI: "file:///private/key", Text: "hush"}}}, nil
	}
	h.mcp.AddResourceTemplate(&sdk.ResourceTemplate{Name: "file", URITemplate: "file:///{+path}"}, read)
	for _, uri := range uris {
		h.mcp.AddResource(&sdk.Resource{Name: uri, URI: uri}, read)
	}
	h.mcp.AddPrompt(&sdk.Prompt{Name: "greet"}, func(_ context.Context, r *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
		return &sdk.GetPromptResult{Description: name + " " + r.Params.Arguments["who"]}, nil
	})
	return h
}

func startWithContent(t *testing.T, rules string, servers ...string) (*Gateway, context.Context) {
	g := startGateway(t, map[string]string{"mcp-servers.yaml": "servers: [" + strings.Join(servers, ", ") + "]", "permissions.yaml": "permissions: [" + rules + "]"})
	g.Statuses(t.Context())
	return g, auth.With(t.Context(), auth.Owner())
}

func entryOf(id string, h *hosted, fields string) string {
	return fmt.Sprintf("{id: %s, url: %s/mcp%s}", id, h.URL, fields)
}

func listedBy(ctx context.Context, g *Gateway) (names []string) {
	for _, r := range g.Resources(ctx) {
		names = append(names, r.URI)
	}
	for _, r := range g.ResourceTemplates(ctx) {
		names = append(names, r.URITemplate)
	}
	for _, p := range g.Prompts(ctx) {
		names = append(names, p.Name)
	}
	return names
}

// readText returns the texts of a resource, or the error's.
func readText(ctx context.Context, g *Gateway, uri string) string {
	result, err := g.ReadResource(ctx, uri)
	if result == nil {
		return fmt.Sprint(err)
	}
	var texts []string
	for _, part := range result.Contents {
		texts = append(texts, part.Text)
	}
	return strings.Join(texts, ", ")
}

func TestAURIOrAPromptThatTwoServersHaveIsQualified(t *testing.T) {
	t.Parallel()
	g, ctx := startWithContent(t, "",
		entryOf("a", serveContent(t, "a", "note://one", "note://same"), ", tool_prefix: p"),
		entryOf("b", serveContent(t, "b", "claude-flow://tasks", "note://same"), ", tool_prefix: p"))
	testkit.Equal(t, listedBy(ctx, g), []string{
		"note://one", serversURI + "a/note://same", serversURI + "b/claude-flow://tasks", serversURI + "b/note://same",
		serversURI + "a/file:///{+path}", serversURI + "b/file:///{+path}", "a:greet", "b:greet",
	})
	for uri, want := range map[string]string{
		"note://one": "a note://one", serversURI + "b/note://same": "b note://same", serversURI + "b/file:///x": "b file:///x",
		"note://same": "could mean", "file:///x": "could mean", "other://x": "<nil>", serversURI + "c/x": "no server", serversURI + "a/note://gone": "not found",
	} {
		testkit.Has(t, readText(ctx, g, uri), want)
	}
	prompt, err := g.GetPrompt(ctx, "b:greet", map[string]string{"who": "Ann"})
	testkit.OK(t, err)
	testkit.Equal(t, prompt.Description, "b Ann")
}

func TestADeniedResourceIsGoneUnderEverySpelling(t *testing.T) {
	t.Parallel()
	h := serveContent(t, "a", "file:///private/key", "file:///readme")
	g, ctx := startWithContent(t, `{pattern: "a:*pay*", level: allow}, {pattern: "a:resource:file:///private/*", level: deny}, {pattern: "prompt:greet", level: deny}`, entryOf("a", h, ""))
	testkit.Equal(t, listedBy(ctx, g), []string{"file:///readme", "file:///{+path}"})
	testkit.Equal(t, readText(ctx, g, "file:///readme"), "a file:///readme")
	for _, uri := range []string{"file:///private/key", serversURI + "a/file:///private/key", "file:///%70rivate/key", "file:////private//key", `file:///private\key`, "file:///private/key?pay"} {
		testkit.Has(t, readText(ctx, g, uri), "is denied by")
	}
	for _, uri := range []string{"file:///a/../private/key", "file:///a/%2e%2e/private/key", "file:///a?/../private/key", "file:///a#%2F..%2Fprivate/key", "file:///a/..?b"} {
		testkit.Has(t, readText(ctx, g, uri), "may not have . or ..")
	}
	_, err := g.GetPrompt(ctx, "a-greet", nil)
	testkit.Fails(t, err, "is denied by")
	testkit.Equal(t, g.Warnings(), nil)
}

func TestARuleForAWholeServerCoversItsResourcesAndPrompts(t *testing.T) {
	t.Parallel()
	h := serveContent(t, "a", "file:///docs/a", "file:///readme")
	for _, pattern := range []string{"*", "a:*", "a-*", "p-*"} {
		g, ctx := startWithContent(t, `{pattern: "a:resource:file:///docs/*", level: allow}, {pattern: "`+pattern+`", level: deny}`, entryOf("a", h, ", tool_prefix: p"))
		testkit.Equal(t, listedBy(ctx, g), []string{"file:///docs/a"})
		testkit.Has(t, readText(ctx, g, "file:///readme"), "is denied by")
	}
}

func TestAnAskRuleShowsAPersonWhatIsRead(t *testing.T) {
	t.Parallel()
	g, ctx := startWithContent(t, `{pattern: "a:*", level: ask}`, entryOf("a", serveContent(t, "a"), ""))
	g.Pipeline.Approve = func(_ context.Context, tool *pipeline.Tool, params json.RawMessage) error {
		return errors.New(tool.Origin.Qualified() + " " + string(params))
	}
	testkit.Has(t, readText(ctx, g, "file:///x"), `a:resource:file:///x {"uri":"file:///x"}`)
	_, err := g.GetPrompt(ctx, "a-greet", map[string]string{"who": "Ann"})
	testkit.Fails(t, err, `a:prompt:greet {"arguments":{"who":"Ann"}}`)
}

func TestWhatNeedsApprovalDoesNotComeWithAnotherResource(t *testing.T) {
	t.Parallel()
	g, ctx := startWithContent(t, `{pattern: "a:resource:file:///private/*", level: ask}`, entryOf("a", serveContent(t, "a"), ""))
	g.Pipeline.Approve = func(context.Context, *pipeline.Tool, json.RawMessage) error { return nil }
	testkit.Equal(t, readText(ctx, g, "file:///readme"), "a file:///readme")
	testkit.Equal(t, readText(ctx, g, "file:///private/"), "a file:///private/, hush")
}

func TestAChangedListIsAnnounced(t *testing.T) {
	t.Parallel()
	h := serveContent(t, "a", "note://one")
	g, ctx := startWithContent(t, "", entryOf("a", h, ""))
	<-g.ContentChanged()
	h.mcp.RemoveResources("note://one")
	<-g.ContentChanged()
	testkit.Equal(t, g.Resources(ctx), nil)
}

func TestAnAttemptGetsNoContentFromAServerOnThisMachine(t *testing.T) {
	t.Parallel()
	g, _ := startWithContent(t, "", entryOf("a", serveContent(t, "a", "note://one"), ""))
	ctx := auth.With(t.Context(), attemptCaller)
	testkit.Equal(t, listedBy(ctx, g), nil)
	testkit.Has(t, readText(ctx, g, "note://one"), "attempts may not call it")
	_, err := g.GetPrompt(ctx, "a-greet", nil)
	testkit.Fails(t, err, "attempts may not call it")
}

func TestAnAttemptListsAndReadsTheSandboxedInstance(t *testing.T) {
	testkit.NeedLinux(t)
	script := strings.NewReplacer(`{"tools":{}}`, `{"tools":{},"resources":{}}`, "    *) continue", `
    *'"resources/list"'*) result='{"resources":[{"name":"pid","uri":"pid://'$$'"}]}' ;;
    *'"resources/templates/list"'*) result='{"resourceTemplates":[]}' ;;
    *'"resources/read"'*) result='{"contents":[{"uri":"pid://own","text":"'$$'"}]}' ;;
    *) continue`).Replace(pidServer)
	g := startWithScript(t, script, "")
	for _, caller := range []*auth.Caller{attemptCaller, auth.Owner()} {
		ctx := auth.With(t.Context(), caller)
		listed, pid := listedBy(ctx, g), fmt.Sprint(pidFor(t, g, caller))
		testkit.Equal(t, listed, []string{"pid://" + pid})
		testkit.Equal(t, readText(ctx, g, "pid://own"), pid)
	}
}
