package acp_test

import (
	"context"
	"encoding/json"
	"testing"

	"github.com/claudeflow/claude-flow/agents/runtimes/runtimetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestMain(m *testing.M) { runtimetest.Main(m) }

// handshake is a shell script that plays an agent up to the prompt.
const handshake = `n=0; answer() { read -r request; n=$((n+1)); eval "$2"; echo '{"jsonrpc":"2.0","id":'$n,"$1}"; }
say() { echo '{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'$1'"}}}}'; }
echo a banner; answer '"result":{"protocolVersion":1}'; answer '"result":{"sessionId":"s"}'
`

func TestAgentThatIgnoresACancelIsEnded(t *testing.T) {
	t.Parallel()
	testkit.NeedLinux(t)
	r := runtimetest.Fake(t, "acp", handshake+"read -r _\n"+testkit.HardToKill)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	wait := r.Start(ctx)
	pids := testkit.AwaitPids(t, r.Job.Dir)
	cancel()
	testkit.Equal(t, wait().Err, context.Canceled)
	testkit.AllGone(t, pids)
}

func TestAgentThatIgnoresASignalFindsItsInputClosed(t *testing.T) {
	t.Parallel()
	for name, startCost := range map[string]string{"at its start": "", "in its turn": handshake} {
		t.Run(name, func(t *testing.T) {
			script := startCost + `trap "" TERM; read -r _; echo $$ > pids; while read -r _; do :; done; echo saved >&2`
			r := runtimetest.Fake(t, "acp", script)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			wait := r.Start(ctx)
			testkit.AwaitPids(t, r.Job.Dir)
			cancel()
			testkit.Has(t, wait().Log, "saved")
		})
	}
}

func TestAgentIsHeardWhileAPersonIsAsked(t *testing.T) {
	t.Parallel()
	r := runtimetest.Fake(t, "acp", handshake+`read -r _
echo '{"jsonrpc":"2.0","id":"ask","method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c"},"options":[{"kind":"allow_once","name":"Yes","optionId":"yes"}]}}'
echo '{"jsonrpc":"2.0","id":"file","method":"fs/read_text_file","params":{}}'
read -r reply; echo "$reply" > replies; echo $$ > pids
read -r reply; echo "$reply" >> replies
say done; echo '{"jsonrpc":"2.0","id":3,"result":{"stopReason":"end_turn"}}'`)
	allowed := make(chan struct{})
	r.Job.Ask = func(ctx context.Context, _ string, _ json.RawMessage) error {
		select {
		case <-allowed:
		case <-ctx.Done():
		}
		return ctx.Err()
	}
	wait := r.Start(t.Context())
	testkit.AwaitPids(t, r.Job.Dir)
	close(allowed)
	testkit.OK(t, wait().Err)
	testkit.Has(t, r.Shell("head -1 replies"), `"id":"file"`, "-32601")
	testkit.Has(t, r.Shell("tail -1 replies"), `"id":"ask"`, `"optionId":"yes"`)
}

// TestOtherAgents plays agents that do what neither real one will on demand.
func TestOtherAgents(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ script, model, want string }{
		"burst":      {script: handshake + `answer '"result":{"stopReason":"end_turn"}' 'for i in $(seq 5000); do say $i; done'`, want: "49995000"},
		"no answer":  {script: handshake + `answer '"result":{"stopReason":"end_turn"}'`, want: "with no answer"},
		"cut short":  {script: handshake + `answer '"result":{"stopReason":"max_tokens"}' 'say half'`, want: "max_tokens"},
		"too long":   {script: handshake + `answer '"result":{"stopReason":"max_tokens"}'`, want: "too long"},
		"no request": {script: handshake + `answer '"result":{"stopReason":"end_turn","usage":{"inputTokens":0,"outputTokens":0,"totalTokens":0}}' 'say help'`, want: "without asking its model"},
		"limit":      {script: handshake + `answer '"error":{"code":-32603,"message":"Rate limit reached"}'`, want: "usage limit"},
		"no login":   {script: handshake + `answer '"error":{"code":-32000,"message":"No"}'`, want: "runtimes.own.env"},
		"no models":  {script: handshake + `answer '"error":{"code":-32601,"message":"Method not found"}'`, model: "big", want: `the model "big"`},
		"malformed":  {script: handshake + `answer '"error":"no"'`, want: "cannot be read"},
		"crash":      {script: handshake + `read -r _; echo out of memory >&2; exit 3`, want: "out of memory"},
		"not an ACP": {script: `echo unknown flag >&2; exit 2`, want: "unknown flag"},
	} {
		t.Run(name, func(t *testing.T) {
			r := runtimetest.Fake(t, "acp", c.script)
			r.Settings.Model = c.model
			a := r.Run()
			if a.Err != nil {
				a.Text = a.Err.Error()
			}
			testkit.Has(t, a.Text, c.want)
		})
	}
}
