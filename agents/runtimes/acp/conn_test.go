package acp

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// exitedAgent has said all that it will, and ended, before the write of a request returns.
type exitedAgent struct {
	conn   *connection
	output string
}

func (a *exitedAgent) Write(request []byte) (int, error) {
	return len(request), a.conn.read(strings.NewReader(a.output))
}

func callExitedAgent(output string) (string, error) {
	agent := &exitedAgent{output: output}
	agent.conn = newConn(agent, &turnStream{log: io.Discard}, nil)
	return call[string](agent.conn, "ask", struct{}{})
}

func TestAnswerCountsThoughTheAgentHasEnded(t *testing.T) {
	for name, output := range map[string]string{
		"alone":                   `{"jsonrpc":"2.0","id":1,"result":"mine"}`,
		"with its id as a float":  `{"jsonrpc":"2.0","id":1.0,"result":"mine"}`,
		"and then another":        `{"jsonrpc":"2.0","id":1,"result":"mine"}` + "\n" + `{"jsonrpc":"2.0","id":1,"result":"again"}`,
		"after one for no call":   `{"jsonrpc":"2.0","id":7,"result":"stray"}` + "\n" + `{"jsonrpc":"2.0","id":1,"result":"mine"}`,
		"before ones with no ids": `{"jsonrpc":"2.0","id":1,"result":"mine"}` + strings.Repeat("\n"+`{"jsonrpc":"2.0","id":null,"error":{"code":-32700}}`, 2),
	} {
		t.Run(name, func(t *testing.T) {
			answer, err := callExitedAgent(output)
			testkit.OK(t, err)
			testkit.Equal(t, answer, "mine")
		})
	}
}

func TestRefusalCountsThoughTheAgentHasEnded(t *testing.T) {
	// The words are those of a lost connection, but it is the agent that says them.
	_, err := callExitedAgent(`{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"peer disconnected"}}`)
	rpcErr, _ := errors.AsType[*acp.RequestError](err)
	testkit.Equal(t, rpcErr, &acp.RequestError{Code: codeAuthRequired, Message: "peer disconnected"})
}

func TestCallWithNoAnswerToUse(t *testing.T) {
	for _, id := range []string{`2`, `1.5`, `"1"`} {
		_, err := callExitedAgent(`{"jsonrpc":"2.0","id":` + id + `,"result":"stray"}`)
		testkit.Equal(t, err, errAgentExited)
	}
	for _, rest := range []string{`"result":5`, `"error":"no"`, `"method":5`} {
		_, err := callExitedAgent(`{"jsonrpc":"2.0","id":1,` + rest + `}`)
		testkit.Has(t, err.Error(), "its answer to ask cannot be read")
	}
}
