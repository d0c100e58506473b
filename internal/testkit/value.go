package testkit

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Value is JSON that a test looks into by path.
type Value struct{ Raw json.RawMessage }

// Parse wraps a JSON text.
func Parse[T ~string | ~[]byte](data T) Value { return Value{json.RawMessage(data)} }

// At returns the value at a path such as "task.attempts.0". It is empty if there is none.
func (v Value) At(path string) Value {
	for key := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(key); err == nil {
			if items := v.List(); i < len(items) {
				v = items[i]
				continue
			}
		}
		var object map[string]json.RawMessage
		_ = json.Unmarshal(v.Raw, &object)
		v = Value{object[key]}
	}
	return v
}

// List returns the items of a list.
func (v Value) List() (items []Value) {
	var list []json.RawMessage
	_ = json.Unmarshal(v.Raw, &list)
	for _, item := range list {
		items = append(items, Value{item})
	}
	return items
}

// Text returns the string at a path, or any other value there as JSON.
func (v Value) Text(path string) string {
	var s string
	v = v.At(path)
	if json.Unmarshal(v.Raw, &s) != nil {
		return string(v.Raw)
	}
	return s
}

// Time returns the time at a path. Compare times with this, not as text: their JSON drops trailing zeros, so it does not sort.
func (v Value) Time(t testing.TB, path string) time.Time {
	t.Helper()
	at, err := time.Parse(time.RFC3339, v.Text(path))
	OK(t, err)
	return at
}

// Column returns a field of each item of the list at a path.
func (v Value) Column(path, field string) (texts []string) {
	for _, item := range v.At(path).List() {
		texts = append(texts, item.Text(field))
	}
	return texts
}

func (v Value) String() string { return string(v.Raw) }

// JSON formats JSON, with each argument encoded in place of a %s.
func JSON(format string, args ...any) json.RawMessage {
	if len(args) == 0 {
		return json.RawMessage(format)
	}
	encoded := make([]any, len(args))
	for i, arg := range args {
		encoded[i], _ = json.Marshal(arg)
	}
	return fmt.Appendf(nil, format, encoded...)
}

// InitializeParams is the params of an MCP initialize request.
const InitializeParams = `{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"test","version":"1"}}`

// ModernMeta is the member of params by which a request names the revision 2026-07-28.
const ModernMeta = `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},` +
	`"io.modelcontextprotocol/clientInfo":{"name":"test","version":"1"}}`

// Request returns a JSON-RPC request.
func Request(id any, method string, params json.RawMessage) string {
	return string(JSON(`{"jsonrpc":"2.0","id":%s,"method":%s,"params":`, id, method)) + string(params) + "}"
}
