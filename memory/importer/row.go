package importer

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

// row is an entry as a file has it, by the names that it uses.
type row map[string]json.RawMessage

// fields maps the folded names that a file may use to an entry's own.
var fields = map[string]string{
	"id": "id", "entryid": "id", "namespace": "namespace", "key": "key", "version": "version", "type": "type", "content": "content", "value": "content",
	"tags": "tags", "context": "context", "agentid": "agentId", "sessionid": "sessionId", "taskid": "taskId", "parentid": "parentId",
	"timestamp": "timestamp", "expiresat": "expiresAt", "score": "score",
}

func fieldOf(name string) string { return fields[schema.Fold(strings.Join(strings.Fields(name), ""))] }

func (r row) has(field string) bool {
	for name := range r {
		if fieldOf(name) == field {
			return true
		}
	}
	return false
}

// asText returns a JSON string's content, nothing for null, and any other value as JSON.
func asText(value json.RawMessage) string {
	var s string
	if json.Unmarshal(value, &s) == nil {
		return s
	}
	compact, _ := schema.Encode(value) // it is valid
	return string(compact)
}

// toEntry converts the row, and adds to unknown the names that are not fields of an entry.
func (r row) toEntry(unknown map[string]bool) (*memory.Entry, error) {
	known, other := map[string]string{}, map[string]json.RawMessage{}
	for name, value := range r {
		switch field, s := fieldOf(name), asText(value); {
		case s == "":
		case field == "":
			other[name], unknown[name] = value, true
		case known[field] != "":
			return nil, fmt.Errorf("it has two fields for the %s; keep one", field)
		default:
			known[field] = s
		}
	}
	word := func(field string) string { return strings.TrimSpace(known[field]) }
	e := &memory.Entry{
		ID: word("id"), Namespace: known["namespace"], Key: known["key"], Type: strings.ToLower(word("type")), Content: known["content"],
		AgentID: known["agentId"], SessionID: known["sessionId"], TaskID: word("taskId"), ParentID: word("parentId"),
	}
	var err error
	if e.Version, err = parseVersion(word("version")); err != nil {
		return nil, err
	}
	if e.Tags, err = parseTags(word("tags")); err != nil {
		return nil, err
	}
	if e.Context, err = parseContext(word("context"), other); err != nil {
		return nil, err
	}
	if e.Timestamp, err = parseTime("timestamp", word("timestamp")); err != nil {
		return nil, err
	}
	if e.ExpiresAt, err = parseTime("expiresAt", word("expiresAt")); err != nil {
		return nil, err
	}
	return e, memorydb.Normalize(e)
}

func parseVersion(s string) (int, error) {
	n, err := strconv.ParseFloat(cmp.Or(s, "1"), 64)
	if whole := n >= 1 && n < math.MaxInt32 && n == math.Trunc(n); err != nil || !whole {
		return 0, fmt.Errorf("version must be a whole number from 1, not %q", text.FirstLine(s, 40))
	}
	return int(n), nil
}

func parseTags(s string) (tags []string, err error) {
	if !strings.HasPrefix(s, "[") {
		for tag := range strings.FieldsFuncSeq(s, func(r rune) bool { return r == ',' || r == ';' }) {
			if tag = strings.TrimSpace(tag); tag != "" {
				tags = append(tags, tag)
			}
		}
		return tags, nil
	}
	var list []json.RawMessage
	if json.Unmarshal([]byte(s), &list) != nil {
		return nil, fmt.Errorf(`tags must be a list such as ["a","b"], or words with commas, not %q`, text.FirstLine(s, 40))
	}
	for _, tag := range list {
		tags = append(tags, asText(tag))
	}
	return tags, nil
}

func parseContext(s string, other map[string]json.RawMessage) (json.RawMessage, error) {
	var own map[string]json.RawMessage
	if s != "" && (json.Unmarshal([]byte(s), &own) != nil || own == nil) {
		return nil, fmt.Errorf(`context must be a JSON object such as {"file":"a.go"}, not %q`, text.FirstLine(s, 40))
	}
	if len(other) == 0 && s != "" {
		return json.RawMessage(s), nil // with its keys in their order
	} else if len(other) == 0 {
		return nil, nil
	}
	for name, value := range own {
		if other[name] != nil {
			return nil, fmt.Errorf("%s is both a field and in its context; keep one", name)
		}
		other[name] = value
	}
	return schema.Encode(other)
}

var (
	dates  = []string{"2006-1-2", "2006/1/2", "2.1.2006", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "Jan 2 2006", "January 2 2006", "Mon 2 Jan 2006"}
	clocks = []string{"T15:04:05", " 15:04:05", "T15:04", " 15:04", " 3:04:05 PM", " 3:04 PM", ""}
	zones  = []string{"Z07:00", "Z0700", "Z07", " Z07:00", " Z0700", " UTC", " GMT", ""}
)

// parseTime reads milliseconds since 1970, or a date in a spelling that has one meaning. With no zone it is in UTC.
func parseTime(field, s string) (time.Time, error) {
	const earliest, latest = 1e11, 2e14 // a smaller number could be seconds, or a spreadsheet's days
	if s == "" {
		return time.Time{}, nil
	} else if ms, err := strconv.ParseInt(strings.TrimSuffix(s, ".0"), 10, 64); err == nil && ms >= earliest && ms < latest {
		return time.UnixMilli(ms).UTC(), nil
	}
	spelled := strings.ToUpper(strings.Join(strings.Fields(strings.ReplaceAll(s, ", ", " ")), " "))
	for _, date := range dates {
		for _, clock := range clocks {
			for _, zone := range zones {
				if t, err := time.Parse(date+clock+zone, spelled); err == nil && t.UTC().Year() < 10_000 && t.Year() > 0 {
					return t.UTC(), nil
				}
			}
		}
	}
	return time.Time{}, fmt.Errorf("%s is %q, which is no time or could mean more than one; write it as 2026-01-31T09:00:00Z, or as whole milliseconds since 1970", field, text.FirstLine(s, 40))
}
