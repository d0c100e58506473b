package jsonrpc_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

// FuzzFrames checks that any frame gives messages, and that each request gets a reply that its sender can read and match.
func FuzzFrames(f *testing.F) {
	for _, frame := range []string{
		`{"jsonrpc":"2.0","id":1,"method":"tasks/list","params":{"limit":5}}`,
		"\uFEFF [{\"jsonrpc\":\"2.0\",\"id\":\"\\u0061\",\n\"method\":\"ping\"}, {\"jsonrpc\":\"2.0\",\"method\":\"note\"}, 1, null]",
		`{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"m","data":[1]}}`,
		`{"jsonrpc":"2.0","id":-1.5e3,"result":null}`, `{"id":{},"method":7}`, `[]`, `{"id":2,`,
		`{"id":3,"params":` + strings.Repeat("[", 65),
	} {
		f.Add([]byte(frame))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		messages, batch := jsonrpc.Split(frame)
		if n := len(messages); n == 0 || n > jsonrpc.MaxBatch || n > 1 && !batch {
			t.Fatalf("the frame gave %d messages", n)
		}
		var replies []*jsonrpc.Message
		for _, m := range messages {
			if m.IsRequest() {
				replies = append(replies, m.Reply(json.RawMessage("{}"), m.Invalid))
			}
			if m.Invalid == nil { // so it can be passed on
				again, _ := jsonrpc.Split(m.Encode())
				testkit.OK(t, again[0].Invalid)
				testkit.Equal(t, string(again[0].Encode()), string(m.Encode()))
			}
		}
		if len(replies) == 0 {
			return
		}
		sent := jsonrpc.Join(replies, batch)
		if !utf8.Valid(sent) || bytes.ContainsAny(sent, "\r\n") {
			t.Fatalf("the answer is not one line of text: %q", sent)
		}
		read, readBatch := jsonrpc.Split(sent)
		testkit.Equal(t, readBatch, batch)
		testkit.Equal(t, len(read), len(replies))
		for i, reply := range read {
			testkit.OK(t, reply.Invalid)
			testkit.Equal(t, reply.Error == nil, reply.Result != nil)
			if id := replies[i].ID; !strings.ContainsAny(string(id[:1]), `"-0123456789n`) {
				t.Errorf("a reply has the id %s", id)
			} else if utf8.Valid(id) {
				testkit.Equal(t, reply.Key(), replies[i].Key())
			}
		}
	})
}
