package cli

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

func TestExportJoinsPagesIntoOneDocument(t *testing.T) {
	for _, c := range []struct {
		format, first, last, want string
		count                     int
	}{
		{"json", `"[\n1\n]\n"`, `"[\n2\n]\n","count":1`, "[\n1,\n2\n]\n", 2},
		{"json", `"[\n1\n]\n"`, `"[\n]\n","count":0`, "[\n1\n]\n", 1},
		{"csv", `"id\n1\n"`, `"id\n2\n","count":1`, "id\n1\n2\n", 2},
	} {
		pages := &answers{`{"total":2}`, `{"cursor":"next","count":1,"data":` + c.first + `}`, `{"data":` + c.last + `}`}
		var out strings.Builder
		count, err := export(t.Context(), pages, memorydb.ExportRequest{Format: c.format}, &out, &progress{})
		testkit.OK(t, err)
		testkit.Equal(t, out.String(), c.want)
		testkit.Equal(t, count, c.count)
	}
}
