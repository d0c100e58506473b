package tools

import (
	"encoding/json"
	"fmt"
)

// listing ends the result of every list.
type listing struct {
	Count int `json:"count" jsonschema:"How many are here"`
	Total int `json:"total" jsonschema:"How many match in all"`
}

type warned struct {
	Warnings []string `json:"warnings" jsonschema:"What you should know about it"`
}

func warn(warnings ...string) warned { return warned{append([]string{}, warnings...)} }

// briefText is what a list shows of a long text.
const briefText = 200

func briefJSON(object json.RawMessage) json.RawMessage {
	if len(object) <= briefText {
		return object
	}
	return fmt.Appendf(nil, `{"…":"[%d bytes left out]"}`, len(object))
}
