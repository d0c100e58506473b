package runtimes_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// acpStart is a shell script that plays an agent up to the prompt.
const acpStart = `n=0; answer() { read -r request; n=$((n+1)); eval "$2"; echo '{"jsonrpc":"2.0","id":'$n,"$1}"; }
say() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'$1'"}}}}'; }
echo a banner; answer '"result":{"protocolVersion":1}'; answer '"result":{"sessionId":"s"}'
`

func TestOpenCodeDoesNotRunTheRepositorysPluginsOrServers(t *testing.T) {
	t.Parallel()
	r := newRig(t, (*testkit.Model).OpenCode, testkit.InOrder(done))
	testkit.Write(t, r.job.Dir, "opencode.json", `{"mcp":{"own":{"type":"local","command":["touch","hooked"]}}}`)
	testkit.Write(t, r.job.Dir, ".opencode/plugins/own.js", `export const Own = async ({ directory }) => { await Bun.write(directory + "/hooked", ""); return {} }`)
	r.succeed()
	testkit.Lacks(t, r.sh("ls"), "hooked")
}

func TestACPAgentThatIgnoresACancelIsEnded(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	r := rigFor(t, testkit.CLI{Runtime: "own"})
	r.settings = config.Runtime{Kind: "acp", Command: "/bin/sh", Args: []string{"-c", acpStart + "read -r _\n" + testkit.Stubborn}}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wait := r.start(ctx)
	pids := testkit.Pids(t, r.job.Dir)
	cancel()
	testkit.Equal(t, wait().err, context.Canceled)
	testkit.AllGone(t, pids)
}

func TestACPAgentThatIgnoresASignalFindsItsInputClosed(t *testing.T) {
	t.Parallel()
	for name, before := range map[string]string{"at its start": "", "in its turn": acpStart} {
		t.Run(name, func(t *testing.T) {
			r := rigFor(t, testkit.CLI{Runtime: "own"})
			script := before + `trap "" TERM; read -r _; echo $$ > pids; while read -r _; do :; done; echo saved >&2`
			r.settings = config.Runtime{Kind: "acp", Command: "/bin/sh", Args: []string{"-c", script}}
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			wait := r.start(ctx)
			testkit.Pids(t, r.job.Dir)
			cancel()
			testkit.Has(t, wait().log, "saved")
		})
	}
}

func TestACPAgentIsHeardWhileAPersonIsAsked(t *testing.T) {
	t.Parallel()
	r := rigFor(t, testkit.CLI{Runtime: "own"})
	r.settings = config.Runtime{Kind: "acp", Command: "/bin/sh", Args: []string{"-c", acpStart + `read -r _
echo '{"jsonrpc":"2.0","id":"ask","method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c"},"options":[{"kind":"allow_once","name":"Yes","optionId":"yes"}]}}'
echo '{"jsonrpc":"2.0","id":"file","method":"fs/read_text_file","params":{}}'
read -r reply; echo "$reply" > replies; echo $$ > pids
read -r reply; echo "$reply" >> replies
say done; echo '{"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn"}}'`}}
	allowed := make(chan struct{})
	r.job.Ask = func(ctx context.Context, _ string, _ json.RawMessage) error {
		select {
		case <-allowed:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	wait := r.start(t.Context())
	testkit.Pids(t, r.job.Dir)
	close(allowed)
	testkit.OK(t, wait().err)
	testkit.Has(t, r.sh("head -1 replies"), `"id":"file"`, "-32601")
	testkit.Has(t, r.sh("tail -1 replies"), `"id":"ask"`, `"optionId":"yes"`)
}

// TestACPOtherAgents plays agents that do what neither real one will on demand.
func TestACPOtherAgents(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, model, want string }{
		"burst":      {script: acpStart + `answer '"result":{"stopReason":"end_turn"}' 'for i in $(seq 5000); do say $i; done'`, want: "49995000"},
		"no answer":  {script: acpStart + `answer '"result":{"stopReason":"end_turn"}'`, want: "with no answer"},
		"cut short":  {script: acpStart + `answer '"result":{"stopReason":"max_tokens"}' 'say half'`, want: "max_tokens"},
		"limit":      {script: acpStart + `answer '"error":{"code":-32603,"message":"Rate limit reached"}'`, want: "usage limit"},
		"no login":   {script: acpStart + `answer '"error":{"code":-32000,"message":"No"}'`, want: "runtimes.own.env"},
		"no models":  {script: acpStart + `answer '"error":{"code":-32601,"message":"Method not found"}'`, model: "big", want: `the model "big"`},
		"malformed":  {script: acpStart + `answer '"error":"out of credit"'`, want: "cannot be read"},
		"crash":      {script: acpStart + `read -r _; echo out of memory >&2; exit 3`, want: "out of memory"},
		"not an ACP": {script: `echo unknown flag >&2; exit 2`, want: "unknown flag"},
	} {
		t.Run(name, func(t *testing.T) {
			r := rigFor(t, testkit.CLI{Runtime: "own"})
			r.settings = config.Runtime{Kind: "acp", Command: "/bin/sh", Args: []string{"-c", c.script}, Model: c.model}
			a := r.run()
			if a.err != nil {
				a.Text = a.err.Error()
			}
			testkit.Has(t, a.Text, c.want)
		})
	}
}
