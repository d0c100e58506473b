package custom

import (
	"cmp"
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/proc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/sandbox"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/internal/trust"
	"github.com/claudeflow/claude-flow/mcp/pipeline"
)

const maxResult = 8 << 20

// Runner runs handlers.
type Runner struct {
	Project  project.Project
	Settings *config.Live
	Trust    *trust.Guard
	Environ  []string
}

// Tools returns the tools of several files. If two have the same id, the first is used.
func (r Runner) Tools(files ...[]Tool) (tools []*pipeline.Tool) {
	for _, t := range merge(files) {
		effect, origin := pipeline.Reads, &pipeline.Origin{Server: Server, Name: t.ID, Category: t.Category}
		if !functionPattern().MatchString(t.Handler) {
			effect = pipeline.Executes
			origin.DescribeSandbox = func() string { return t.entry().Describe(r.Settings.Get().Sandbox) }
			origin.CheckAvailable = func(ctx context.Context) error {
				if !t.entry().ConfinesCall(ctx, r.Settings.Get().Sandbox) {
					return nil
				}
				return t.entry().Check()
			}
		}
		tools = append(tools, pipeline.NewGatewayTool(pipeline.Tool{
			Title: t.Name, Description: cmp.Or(t.Description, t.Name, t.ID), Effect: effect, Input: t.inputSchema(), Output: t.outputSchema(),
			Origin: origin,
		}, func(ctx context.Context, arguments json.RawMessage) (any, error) { return r.call(ctx, t, arguments) }))
	}
	return tools
}

type result struct {
	Result any `json:"result"`
}

func (r Runner) call(ctx context.Context, t Tool, params json.RawMessage) (out result, err error) {
	var arguments map[string]any
	if err := schema.Decode(params, &arguments); err != nil {
		return out, err
	}
	var inOrder []any
	for _, p := range t.Parameters {
		if arguments[p.Name] == nil && p.Default != nil {
			arguments[p.Name] = p.Default
		}
		inOrder = append(inOrder, arguments[p.Name])
	}
	switch function := functions[strings.ToLower(t.Handler)]; {
	case t.Handler == "":
		return out, fault.New(fault.Unavailable, "the tool %s has no handler; give it one in its file", t.ID)
	case function != nil:
		out.Result, err = calculate(function, inOrder)
	case functionPattern().MatchString(t.Handler):
		err = unknownFunction(t.Handler)
	default:
		out.Result, err = r.runScript(ctx, t, jsonrpc.Raw(arguments))
	}
	if err == nil && t.ReturnType != "" && len(schema.Check(&schema.Schema{Type: t.ReturnType}, out.Result).Problems) > 0 {
		err = fault.New(fault.Unavailable, "the handler of %s must return the type %s, but gave %s", t.ID, t.ReturnType, text.FirstLine(string(jsonrpc.Raw(out.Result)), 100))
	}
	return out, err
}

// runScript runs the handler in the project's root. The arguments go to its stdin, so no shell ever parses them.
func (r Runner) runScript(ctx context.Context, t Tool, arguments []byte) (any, error) {
	pipeline.Yield(ctx)
	if err := r.Trust.CheckUnchanged(t.HandlerFiles(r.Project.Root)...); err != nil {
		return nil, err
	}
	settings := r.Settings.Get()
	folder := filepath.Join(r.Project.WorkDir(), store.NewID("tool"))
	owner, release, err := proc.MakeOwner(folder)
	if err != nil {
		return nil, err
	}
	defer release()
	c := proc.Shell(t.Handler)
	for _, dir := range []string{".claude-flow", "."} {
		if path := filepath.Join(r.Project.Root, dir, t.Handler); filepath.IsLocal(t.Handler) {
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
				c = proc.Command{Path: path}
			}
		}
	}
	c.Dir, c.Stdin = r.Project.Root, string(arguments)+"\n"
	c.Env = settings.ChildEnv(r.Environ)
	confined := t.entry().ConfinesCall(ctx, settings.Sandbox)
	if confined {
		config := settings.SandboxFor(r.Project, r.Environ)
		var env []string
		if ctx, env, err = t.entry().For(config).Enter(ctx, folder, c.Dir, t.words(config)); err != nil {
			return nil, err
		}
		c.Env = append(c.Env, env...)
	}
	limited, cancel := context.WithTimeout(owner.Context(ctx), settings.Terminal.CommandTimeout.Std())
	defer cancel()
	ran, err := proc.Capture(limited, c, maxResult, io.Discard)
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case err != nil:
		return nil, fault.New(fault.Unavailable, "the handler of %s cannot be run: %v; a script must be executable and begin with #!", t.ID, err)
	case limited.Err() != nil:
		return nil, fault.New(fault.Unavailable, "the handler of %s ran past terminal.commandTimeout (%s)", t.ID, settings.Terminal.CommandTimeout)
	case ran.StatusCode != 0 && confined && sandbox.LooksRefused(ran.Stderr):
		return nil, fault.New(fault.Unavailable, "the handler of %s %s. %s", t.ID, ran.ExitSummary(), t.entry().Hint())
	case ran.StatusCode != 0:
		return nil, fault.New(fault.Unavailable, "the handler of %s %s", t.ID, ran.ExitSummary())
	case len(ran.Stdout) > maxResult:
		return nil, fault.New(fault.Unavailable, "the handler of %s printed more than the limit of 8 MiB", t.ID)
	}
	return t.parseOutput(strings.TrimRight(ran.Stdout, "\r\n")), nil
}

// words returns the words of a handler, with ~ expanded as its shell will.
func (t Tool) words(config sandbox.Config) []string {
	words, _ := shellquote.Split(t.Handler) // the shell reports an unclosed quote
	for i, word := range words {
		if strings.HasPrefix(word, "~/") {
			words[i] = config.Paths([]string{word})[0]
		}
	}
	return words
}

// parseOutput returns a handler's output as a JSON value, or else as text. A tool that returns a string keeps any other JSON as text.
func (t Tool) parseOutput(printed string) any {
	if !json.Valid([]byte(printed)) || schema.Depth([]byte(printed)) > schema.MaxDepth {
		return printed
	}
	value, _ := schema.Parse([]byte(printed))
	if wrapped, _ := value.(map[string]any); len(wrapped) == 1 && wrapped["result"] != nil && t.ReturnType != "object" {
		value = wrapped["result"]
	}
	if _, isText := value.(string); t.ReturnType == "string" && !isText {
		return printed
	}
	return value
}
