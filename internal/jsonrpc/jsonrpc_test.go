package jsonrpc_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestFramesThatAreNotRequests(t *testing.T) {
	request := `{"jsonrpc":"2.0","id":7,"method":"ping"}`
	withParams := func(params string) string { return request[:len(request)-1] + `,"params":` + params + "}" }
	for frame, want := range map[string]string{
		`{"jsonrpc":`: "null -32700", ``: "null -32700", request + request: "null -32700",
		`5`: "null -32600", `null`: "null -32600", `[]`: "null -32600",
		`{"id":7,"method":"ping"}`:                                    "7 -32600",
		`{"jsonrpc":"2.0","id":"a","method":5}`:                       `"a" -32600`,
		`{"jsonrpc":"2.0","id":{},"method":"ping"}`:                   "null -32600",
		`{"jsonrpc":"2.0","id":null,"method":"a"}`:                    "null -32600",
		"[" + strings.Repeat(request+",", 100) + request + "]":        "null -32600",
		withParams(strings.Repeat("[", 64) + strings.Repeat("]", 64)): "7 -32600",
		withParams(`"` + strings.Repeat("x", jsonrpc.MaxSize) + `"`):  "7 -32600",
	} {
		messages, batch := jsonrpc.Split([]byte(frame))
		reply := messages[0].Reply(nil, messages[0].Invalid)
		if batch || reply.Error == nil || fmt.Sprint(string(reply.ID), " ", reply.Error.Code) != want {
			t.Errorf("%.60s: got %s, want %s", frame, reply.Encode(), want)
		}
	}
	for _, frame := range []string{"\uFEFF" + request + "\r", withParams(strings.Repeat("[", 63) + strings.Repeat("]", 63)), withParams(`"\"` + strings.Repeat("{", 99) + `"`)} {
		messages, _ := jsonrpc.Split([]byte(frame))
		testkit.OK(t, messages[0].Invalid)
	}
}
