package acp

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// hastyAgent has said all that it will, and ended, before the write of a request returns.
type hastyAgent struct {
	conn   *acpConn
	output string
}

func (a *hastyAgent) Write(request []byte) (int, error) {
	return len(request), a.conn.read(strings.NewReader(a.output))
}

func askHastyAgent(output string) (string, error) {
	agent := &hastyAgent{output: output}
	agent.conn = newACPConn(agent, &acpStream{log: io.Discard}, nil)
	return acpCall[string](agent.conn, "ask", struct{}{})
}

func TestACPAnswerCountsThoughTheAgentHasEnded(t *testing.T) {
	for name, output := range map[string]string{
		"alone":                   `{"jsonrpc":"2.0","id":1,"result":"mine"}`,
		"with its id as a float":  `{"jsonrpc":"2.0","id":1.0,"result":"mine"}`,
		"and then another":        `{"jsonrpc":"2.0","id":1,"result":"mine"}` + "\n" + `{"jsonrpc":"2.0","id":1,"result":"again"}`,
		"after one for no call":   `{"jsonrpc":"2.0","id":7,"result":"stray"}` + "\n" + `{"jsonrpc":"2.0","id":1,"result":"mine"}`,
		"before ones with no ids": `{"jsonrpc":"2.0","id":1,"result":"mine"}` + strings.Repeat("\n"+`{"jsonrpc":"2.0","id":null,"error":{"code":-32700}}`, 2),
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := askHastyAgent(output)
			testkit.OK(t, err)
			testkit.Equal(t, answer, "mine")
		})
	}
}

func TestACPRefusalCountsThoughTheAgentHasEnded(t *testing.T) {
	// The words are those of a lost connection, but it is the agent that says them.
	_, err := askHastyAgent(`{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"peer disconnected"}}`)
	refusal, _ := errors.AsType[*acp.RequestError](err)
	testkit.Equal(t, refusal, &acp.RequestError{Code: acpAuthRequired, Message: "peer disconnected"})
}

func TestACPCallWithNoAnswerToUse(t *testing.T) {
	for _, id := range []string{`2`, `1.5`, `"1"`} {
		_, err := askHastyAgent(`{"jsonrpc":"2.0","id":` + id + `,"result":"stray"}`)
		testkit.Equal(t, err, errACPGone)
	}
	for _, rest := range []string{`"result":5`, `"error":"no"`, `"method":5`} {
		_, err := askHastyAgent(`{"jsonrpc":"2.0","id":1,` + rest + `}`)
		testkit.Has(t, err.Error(), "its answer to ask cannot be read")
	}
}
