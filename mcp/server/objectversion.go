package server

import (
	"encoding/json"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// objectVersionKey marks, in _meta, an initialize whose version came as an object.
const objectVersionKey = "claude-flow/objectVersion"

// version is a revision as the TypeScript Claude-Flow's clients write it.
type version struct {
	Major int `json:"major"`
	Minor int `json:"minor"`
	Patch int `json:"patch"`
}

// withStringVersion returns m's params with an object protocolVersion as the string that the SDK needs.
func withStringVersion(m *jsonrpc.Message) json.RawMessage {
	var params map[string]json.RawMessage
	var v *version
	if m.Method != initializeMethod || json.Unmarshal(m.Params, &params) != nil || json.Unmarshal(params["protocolVersion"], &v) != nil || v == nil {
		return m.Params
	}
	params["protocolVersion"] = jsonrpc.Raw(fmt.Sprintf("%04d-%02d-%02d", v.Major, v.Minor, v.Patch))
	params["_meta"] = jsonrpc.Raw(map[string]bool{objectVersionKey: true})
	return jsonrpc.Raw(params)
}

func withObjectVersion(r *sdk.InitializeResult) sdk.Result {
	answer := &struct {
		*sdk.InitializeResult
		ProtocolVersion version `json:"protocolVersion"`
	}{InitializeResult: r}
	v := &answer.ProtocolVersion
	_, _ = fmt.Sscanf(r.ProtocolVersion, "%d-%d-%d", &v.Major, &v.Minor, &v.Patch) // the SDK answers with a date
	return answer
}
