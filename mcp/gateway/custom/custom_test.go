package custom

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/project"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

const adder = `# Ours

## Adder
- **ID**: add
- **Handler**: math::sum
### Parameters
- **a** (number, required): The first
- **b** (number, default: 10): The second
### Returns
number

## Notes
Only prose.
`

func TestMarkdownGivesWhatJSONWould(t *testing.T) {
	tools, warnings, err := LoadMarkdown(testkit.Write(t, t.TempDir(), "custom-tools.md", adder))
	testkit.OK(t, err)
	testkit.Equal(t, warnings, nil)
	testkit.Equal(t, tools, []Tool{{ID: "add", Name: "Adder", Handler: "math::sum", ReturnType: "number", Parameters: []parameter{
		{Name: "a", Type: "number", Description: "The first", Required: true},
		{Name: "b", Type: "number", Description: "The second", Default: json.Number("10")},
	}}})
}

func TestAMistakeInMarkdownIsNamedWithItsLine(t *testing.T) {
	for _, c := range []struct{ old, mistake, line, want string }{
		{"Parameters", "Params", ":7", "not under the heading ### Parameters"},
		{"required", "needed", ":7", "must be required, optional or default"},
		{"default: 10", "default: ten", ":8", "must be of the type number"},
		{"**b**", "**a**", ":8", "needs a name of its own"},
		{"**Handler**", "**ID**", ":5", "has a second ID"},
		{"**Handler**: math::sum", "**Sandbox**: off", ":5", "must be written as"},
		{"**Handler**: math::sum", "**Sandbox**: {hide: [a]}", ":5", "sandbox.hide is not a key"},
		{"**Handler**: math::sum", "**Sandbox**: {read: [$HOME]}", ":5", "takes plain paths"},
	} {
		_, _, err := LoadMarkdown(testkit.Write(t, t.TempDir(), "custom-tools.md", strings.Replace(adder, c.old, c.mistake, 1)))
		testkit.Fails(t, err, "custom-tools.md"+c.line, c.want)
	}
}

func TestAnAttemptsCallRunsInASandbox(t *testing.T) {
	t.Setenv("XDG_STATE_HOME", t.TempDir())
	p, err := project.Find(t.Context(), t.TempDir(), "")
	testkit.OK(t, err)
	home := t.TempDir()
	testkit.Write(t, home, "save", "cat > out/saved")
	testkit.Write(t, p.Root, "out/saved", "")
	runner := Runner{Project: p, Settings: config.NewLive(config.Default()), Environ: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home}}
	call := func(caller *auth.Caller, bullet string) error {
		tools, _, err := LoadMarkdown(testkit.Write(t, t.TempDir(), "custom-tools.md", "## Save\n- **ID**: save\n- **Handler**: `sh ~/save`\n"+bullet))
		testkit.OK(t, err)
		_, err = runner.call(auth.With(t.Context(), caller), tools[0], json.RawMessage("{}"))
		return err
	}
	attempt := auth.Attempt("task", "agent", "session")
	testkit.Fails(t, call(attempt, ""), "out/saved", "sandbox.write", "the entry of the tool save")
	testkit.OK(t, call(auth.Owner(), ""))
	testkit.OK(t, call(attempt, "- **Sandbox**: `{write: [out]}`"))
	testkit.OK(t, call(attempt, "- **Sandbox**: {mode: off}"))

	off := config.Default()
	off.Sandbox.Mode = "off"
	runner.Settings.Set(off)
	testkit.OK(t, call(attempt, ""))
}

func TestHandlers(t *testing.T) {
	p, err := project.Find(t.Context(), t.TempDir(), t.TempDir())
	testkit.OK(t, err)
	testkit.Write(t, p.Root, ".claude-flow/hello", "#!/bin/sh\necho hello")
	runner := Runner{Project: p, Settings: config.NewLive(config.Default()), Environ: []string{"PATH=" + os.Getenv("PATH")}}
	for _, c := range []struct{ handler, returns, arguments, want, wantErr string }{
		{handler: "math::sum", arguments: `{"a":[1,[2.5]]}`, want: "3.5"},
		{handler: "math::mean", wantErr: "at least one number"},
		{handler: "math::max", arguments: `{"a":"x"}`, wantErr: "works on numbers"},
		{handler: "math::product", arguments: `{"a":[1e300,1e300]}`, wantErr: "too large"},
		{handler: "math::median", wantErr: "no built-in function"},
		{handler: "", wantErr: "has no handler"},
		{handler: "hello", want: `"hello"`},
		{handler: "cat", returns: "object", arguments: `{"a":"$(exit 1)'"}`, want: `{"a":"$(exit 1)'"}`},
		{handler: `echo '{"result":5}'`, returns: "number", want: "5"},
		{handler: "echo 5", returns: "string", want: `"5"`},
		{handler: "echo many", returns: "number", wantErr: "must return the type number"},
		{handler: "sh -c 'echo no disk >&2; exit 4'", wantErr: "no disk"},
	} {
		t.Run(c.handler, func(t *testing.T) {
			tool := Tool{ID: "tool", Handler: c.handler, ReturnType: c.returns, Parameters: []parameter{{Name: "a"}}}
			out, err := runner.call(t.Context(), tool, json.RawMessage(cmp.Or(c.arguments, "{}")))
			if c.wantErr != "" {
				testkit.Fails(t, err, c.wantErr)
				return
			}
			testkit.OK(t, err)
			testkit.Equal(t, string(jsonrpc.Raw(out.Result)), c.want)
		})
	}
}
