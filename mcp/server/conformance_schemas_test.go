package server

import (
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// addSchemas adds the tools whose input schemas have keywords that no Go type derives.
func (f sdkFixtures) addSchemas() {
	accept := f.fixed(&sdk.TextContent{Text: "Accepted."})
	f.server.AddTool(&sdk.Tool{
		Name: "json_schema_2020_12_tool", Description: "Tool with JSON Schema 2020-12 features",
		InputSchema: json.RawMessage(`{
			"$schema": "https://json-schema.org/draft/2020-12/schema",
			"type": "object",
			"$defs": {"address": {
				"$anchor": "addressDef", "type": "object",
				"properties": {"street": {"type": "string"}, "city": {"type": "string"}}
			}},
			"properties": {
				"name": {"type": "string"},
				"address": {"$ref": "#/$defs/address"},
				"contactMethod": {"type": "string", "enum": ["phone", "email"]},
				"phone": {"type": "string"},
				"email": {"type": "string"}
			},
			"allOf": [{"anyOf": [{"required": ["phone"]}, {"required": ["email"]}]}],
			"if": {"properties": {"contactMethod": {"const": "phone"}}, "required": ["contactMethod"]},
			"then": {"required": ["phone"]},
			"else": {"required": ["email"]},
			"additionalProperties": false
		}`),
	}, accept)
	f.server.AddTool(&sdk.Tool{
		Name: "test_header_argument", Description: "Has an argument that is repeated in an Mcp-Param header.",
		InputSchema: json.RawMessage(`{"type": "object", "properties": {"label": {"type": "string", "x-mcp-header": "Label"}}}`),
	}, accept)
}
