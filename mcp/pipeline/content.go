package pipeline

import (
	"context"
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/policy"
	"github.com/claudeflow/claude-flow/internal/text"
)

// The Origin.Name of an upstream's resource or prompt is its kind, and then its URI or name.
const (
	ResourceKind = "resource:"
	PromptKind   = "prompt:"
)

// NewGatewayContent returns an upstream's resource or prompt as a Tool, so that reading it passes the same checks as a call.
// It is in no list. name becomes a metric's label, so it must not come from the caller.
func NewGatewayContent(name string, origin *Origin, handle func(context.Context, json.RawMessage) (any, error)) *Tool {
	t := NewGatewayTool(Tool{Effect: Reads, Unlisted: true, Relayed: true, Origin: origin, content: true}, handle)
	t.Name, t.aliases = name, origin.contentNames(origin.Name)
	return t
}

// contentNames returns the spellings of a resource's or a prompt's name, which are those of a tool's.
func (o *Origin) contentNames(name string) []string {
	names := []string{name, o.Server + "-" + name, o.Server + ":" + name}
	if o.Prefix != "" {
		names[0] = o.Prefix + "-" + name
		names = append(names, name)
	}
	return names
}

// decideContent is Rules.Decide for a resource or a prompt. The caller chooses a URI, and may spell it to fit a rule or to miss one.
// So a rule allows a URI only if it is about resources or about the whole server, and the stricter of two spellings decides.
func decideContent(rules policy.Rules, caller *auth.Caller, tool *Tool) policy.Rule {
	uri, isResource := strings.CutPrefix(tool.Origin.Name, ResourceKind)
	if !isResource {
		return rules.Decide(tool.aliases, caller.Agents)
	}
	anyResource := tool.Origin.contentNames(ResourceKind)
	rules = slices.DeleteFunc(slices.Clone(rules), func(r policy.Rule) bool {
		return r.Level == policy.Allow && !strings.Contains(strings.ToLower(r.Pattern), ResourceKind) && !r.Covers(anyResource)
	})
	written, plain := rules.Decide(tool.aliases, caller.Agents), rules.Decide(tool.Origin.contentNames(ResourceKind+PlainURI(uri)), caller.Agents)
	if plain.Level == policy.Deny || written.Level == policy.Allow {
		return plain
	}
	return written
}

var (
	percentEscape = text.LazyRegexp(`%[0-9a-fA-F]{2}`)
	extraSlashes  = text.LazyRegexp(`([^:/])/{2,}|(:///)/+`)
)

// PlainURI returns a URI as a lenient server reads it: with its escapes decoded, and with no query, fragment, blank control character or doubled slash.
func PlainURI(uri string) string {
	if end := strings.IndexAny(uri, "?#"); end >= 0 {
		uri = uri[:end]
	}
	uri = strings.NewReplacer("\t", "", "\r", "", "\n", "").Replace(strings.TrimFunc(uri, func(r rune) bool { return r <= ' ' }))
	uri = percentEscape().ReplaceAllStringFunc(uri, func(escape string) string {
		decoded, _ := url.PathUnescape(escape) // the pattern matches only valid ones
		return decoded
	})
	return extraSlashes().ReplaceAllStringFunc(strings.ReplaceAll(uri, `\`, "/"), func(run string) string {
		if strings.HasPrefix(run, ":") {
			return ":///"
		}
		return strings.TrimRight(run, "/") + "/"
	})
}
