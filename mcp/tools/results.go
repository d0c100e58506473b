package tools

import (
	"encoding/json"
	"fmt"
)

// pageCounts ends the result of every list.
type pageCounts struct {
	Count int `json:"count" jsonschema:"How many are here"`
	Total int `json:"total" jsonschema:"How many match in all"`
}

type warningList struct {
	Warnings []string `json:"warnings" jsonschema:"What you should know about it"`
}

func newWarnings(warnings ...string) warningList { return warningList{append([]string{}, warnings...)} }

// briefText is what a list shows of a long text.
const briefText = 200

func briefJSON(object json.RawMessage) json.RawMessage {
	if len(object) <= briefText {
		return object
	}
	return fmt.Appendf(nil, `{"…":"[%d bytes left out]"}`, len(object))
}

// pageOf returns up to limit items from offset on.
func pageOf[T any](all []T, offset, limit int) []T {
	rest := all[min(offset, len(all)):]
	return rest[:min(limit, len(rest))]
}
