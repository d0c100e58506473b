package memorydb

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/secret"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/text"
	"github.com/claudeflow/claude-flow/memory"
)

// A page of an export ends at about pageBytes, or at pageEntries.
const pageBytes, pageEntries = 512 << 10, 2000

// ExportRequest asks for a page of an export. It is the input of memory/export.
type ExportRequest struct {
	Format string `json:"format,omitempty" enum:"json,csv,markdown" jsonschema:"Default json. Markdown is one-way"`
	Filter
	Cursor string `json:"cursor,omitempty" jsonschema:"From the last page"`
}

// ExportPage is a page of an export. Each is a whole document.
type ExportPage struct {
	Data   string `json:"data" jsonschema:"The document"`
	Count  int    `json:"count" jsonschema:"How many entries it has, counting each version"`
	Cursor string `json:"cursor,omitempty" jsonschema:"Set if there is another page"`
}

// Export returns a page of entries with their earlier versions, in the order that they were stored, and with secrets masked.
func Export(tx *store.Tx, s ExportRequest, secrets *secret.Set) (page ExportPage, err error) {
	from, err := strconv.Atoi(cmp.Or(s.Cursor, "0"))
	if err != nil {
		return page, fault.New(fault.Invalid, "cursor must be one that this tool returned")
	}
	where := s.where()
	where.And("NOT "+expiredSQL, tx.Now.UnixMilli(), tx.Now.UnixMilli())
	where.And("seq >= ?", from)
	seqs, err := store.Column[int](tx, "SELECT seq FROM entries"+where.SQL()+" ORDER BY seq LIMIT ?", append(where.Args, pageEntries+1)...)
	if err != nil {
		return page, err
	}
	var entries []*memory.Entry
	size := 0
	for _, seq := range seqs {
		if size > pageBytes || len(entries) == pageEntries {
			page.Cursor = strconv.Itoa(seq)
			break
		}
		e, err := entryAt(tx, seq)
		if err == nil {
			e, err = masked(e, secrets)
		}
		if err != nil {
			return page, err
		}
		entries = append(entries, e)
		size += len(indexedText(e)) + len(e.Context) + 200
	}
	page.Count = len(entries)
	switch s.Format {
	case "csv":
		page.Data, err = asCSV(entries)
	case "markdown":
		page.Data = asMarkdown(entries)
	default:
		page.Data, err = asJSON(entries)
	}
	return page, err
}

// masked goes by way of JSON, which reaches every field and every earlier version.
func masked(e *memory.Entry, secrets *secret.Set) (*memory.Entry, error) {
	plain, err := schema.Encode(e)
	hidden := secrets.MaskJSON(plain)
	if err != nil || bytes.Equal(hidden, plain) {
		return e, err
	}
	e = &memory.Entry{}
	return e, json.Unmarshal(hidden, e)
}

// asJSON writes a list with an entry on each line.
func asJSON(entries []*memory.Entry) (string, error) {
	var lines []string
	for _, e := range entries {
		line, err := schema.Encode(e)
		if err != nil {
			return "", err
		}
		lines = append(lines, "\n"+string(line))
	}
	return "[" + strings.Join(lines, ",") + "\n]\n", nil
}

// columns are the names of an entry's fields, in the order of a CSV export.
var columns = strings.Fields("id namespace key version type content tags context agentId sessionId taskId parentId timestamp expiresAt")

// formula matches a cell that a spreadsheet would evaluate, or that looks like such a cell escaped.
var formula = text.LazyRegexp(`^'*(\s*[=+\-@]|[\t\r])`)

// FromCell undoes the escaping of a formula in an exported CSV cell.
func FromCell(cell string) string {
	if rest, marked := strings.CutPrefix(cell, "'"); marked && formula().MatchString(rest) {
		return rest
	}
	return cell
}

func asCSV(entries []*memory.Entry) (string, error) {
	rows := [][]string{columns}
	for _, e := range entries {
		var tags []byte
		if len(e.Tags) > 0 {
			tags, _ = schema.Encode(e.Tags) // they are only text
		}
		row := []string{
			e.ID, e.Namespace, e.Key, strconv.Itoa(e.Version), e.Type, e.Content, string(tags), string(e.Context),
			e.AgentID, e.SessionID, e.TaskID, e.ParentID, formatTime(e.Timestamp), formatTime(e.ExpiresAt),
		}
		for i, cell := range row {
			if formula().MatchString(cell) {
				row[i] = "'" + cell
			}
		}
		rows = append(rows, row)
	}
	var out strings.Builder
	err := csv.NewWriter(&out).WriteAll(rows)
	return out.String(), err
}

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.RFC3339Nano)
}

// asMarkdown puts all that a user wrote inside fences, so none of it is markup.
func asMarkdown(entries []*memory.Entry) string {
	var out strings.Builder
	for _, e := range entries {
		about := "namespace: " + e.Namespace
		for _, field := range [][2]string{
			{"key", e.Key}, {"tags", strings.Join(e.Tags, ", ")}, {"agent", e.AgentID}, {"task", e.TaskID}, {"session", e.SessionID}, {"context", string(e.Context)},
		} {
			if field[1] != "" {
				about += "\n" + field[0] + ": " + field[1]
			}
		}
		fmt.Fprintf(&out, "## `%s`\n\n%s, version %d, %s\n\n%s\n\n%s\n\n", e.ID, e.Type, e.Version, formatTime(e.Timestamp), text.Fence(about), text.Fence(e.Content))
	}
	return out.String()
}
