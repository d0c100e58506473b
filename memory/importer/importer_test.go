package importer_test

import (
	"encoding/csv"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/store"
	"github.com/claudeflow/claude-flow/internal/store/storetest"
	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/memory"
	"github.com/claudeflow/claude-flow/memory/importer"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

func load(t *testing.T, db *store.DB, data, strategy string) (memorydb.ImportCounts, error) {
	t.Helper()
	file, err := importer.Read(t.Context(), iotest.HalfReader(strings.NewReader(data)), "")
	if err != nil {
		return memorydb.ImportCounts{}, err
	}
	defer file.Close()
	return file.Import(t.Context(), db, strategy, memorydb.Author{})
}

func export(t *testing.T, db *store.DB, format string) string {
	t.Helper()
	page, err := store.View(t.Context(), db, func(tx *store.Tx) (memorydb.ExportPage, error) {
		return memorydb.Export(tx, memorydb.ExportRequest{Format: format}, nil)
	})
	testkit.OK(t, err)
	return page.Data
}

var pieces = []string{
	"=", "+", "-", "@", "'", `"`, ",", ";", " ", "\t", "\r", "\n", "\r\n", `\`, `\.`, "[", "{", "null", "1", "a", "content", "é", "ÿ", "猫", "😀", "\uFEFF", "\u00A0", "\u2028", "\x1b", "<",
}

func TestExportThenImportGivesTheSameEntries(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	awkward := func(more ...string) (s string) {
		for range random.IntN(6) {
			all := append(more, pieces...)
			s += all[random.IntN(len(all))]
		}
		return s
	}
	const entries = 260 // more than one batch
	source := storetest.SQLite(t)
	testkit.OK(t, source.Write(t.Context(), func(tx *store.Tx) error {
		for range entries {
			spec := memory.Spec{Content: awkward("\x00") + "x" + awkward(), Key: awkward(), AgentID: awkward(), SessionID: awkward()}
			if random.IntN(2) == 0 {
				spec.Namespace, spec.Tags, spec.TTL = awkward(), []string{awkward(), awkward()}, schema.Duration(time.Hour)
				spec.Context = testkit.JSON(`{"z":%s,"a":[1.50,12345678901234567890]}`, awkward())
			}
			if _, err := memorydb.Store(tx, spec, memorydb.Author{}); err != nil {
				return err
			}
		}
		return nil
	}))
	exported := map[string]string{"json": export(t, source, "json"), "csv": export(t, source, "csv")}
	for _, data := range exported {
		storetest.Each(t, func(t *testing.T, db *store.DB) {
			done, err := load(t, db, data, "")
			testkit.OK(t, err)
			testkit.Equal(t, done, memorydb.ImportCounts{Imported: entries})
			for format, want := range exported {
				got := strings.Split(export(t, db, format), "\n")
				for i, line := range strings.Split(want, "\n") {
					testkit.Equal(t, got[i], line)
				}
			}
		})
	}
	rows, err := csv.NewReader(strings.NewReader(exported["csv"])).ReadAll()
	testkit.OK(t, err)
	for _, cell := range slices.Concat(rows...) {
		if strings.IndexAny(cell, "=+-@\t\r") == 0 || strings.IndexAny(strings.TrimLeft(cell, " \n"), "=+-@") == 0 {
			t.Errorf("a spreadsheet would evaluate %q", cell)
		}
	}
}

func TestFilesReadAlikeHoweverTheyWereSaved(t *testing.T) {
	const entry = `{"namespace":"n","key":"k","content":"é\nb","tags":["x","y"],"timestamp":"2026-01-31T09:00:00Z"}`
	const table = "namespace,key,content,tags,timestamp\nn,k,\"é\nb\",\"x, y\",2026-01-31T09:00:00Z\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(table)
	testkit.OK(t, err)
	for _, data := range []string{
		entry, "[" + entry + "]", "\uFEFF\n" + entry + "\r\n\r\n", `{"count":1,"entries":[` + entry + `]}`,
		`{"tags":["x","y"],"Name Space":"n","KEY":"k","value":"é\nb","timestamp":"2026-01-31 10:00+01:00"}`,
		`{"empty": [], "n" : [{"key":"k","value":"é\nb","tags":"x;y","timestamp":1769850000000}]}`,
		table, utf16, strings.ReplaceAll(table, "\n", "\r"), strings.Replace(table, "n,k,", " n , k ,", 1),
		strings.ReplaceAll(table, "\n", "\r\n"), "My notes\n\n" + table + ",,,,\n\n" + strings.Split(table, "\n")[0],
		"sep=;\nNamespace; Key; Content; Tags; Timestamp;\nn; k; \"é\nb\"; x,y; 31.01.2026 09:00;", "value\tkey\tnamespace\ttags\ttimestamp\n\"é\nb\"\tk\tn\tx;y\tJan 31, 2026 9:00 am",
	} {
		file, err := importer.Read(t.Context(), strings.NewReader(data), "")
		testkit.OK(t, err)
		var got string
		testkit.OK(t, errors.Join(file.Batches(func(lines []byte, _ int) error { got = string(lines); return nil }), file.Close()))
		testkit.Equal(t, got, `{"id":"","namespace":"n","key":"k","type":"observation","content":"é\nb","tags":["x","y"],"version":1,"timestamp":"2026-01-31T09:00:00Z"}`+"\n")
	}
}

func TestABadRowIsNamedAndNothingIsImported(t *testing.T) {
	storetest.Each(t, func(t *testing.T, db *store.DB) {
		good := strings.Repeat(`{"content":"fine"}`+"\n", 1000)
		for data, want := range map[string]string{
			good + `{"key":"k"}`: "line 1001: the entry has no content", good + "\n" + `{"content":"x","type":"memo"}`: "line 1002: type must be",
			good + `{"content":`: "line 1001: the file ends", good + "{\"content\":\"caf\xe9\"}": "line 1001: it is not UTF-8",
			"[\n{\"content\":\"a\"},\n{\"content\":\n\"b\" x}]": "line 4: this is not valid JSON", "[\n{\"content\":\"a\"},\n7]": "line 3: an entry must be",
			"{\"n\":[\n{\"value\":\"a\"},\n{\"key\":\"b\"}]}": "line 3: the entry has no content", `{"content":"a","value":"b"}`: "two fields",
			"title\ncontent,timestamp\n\"a\nb\",\nc,01/02/2026": "line 5: timestamp is", "content,timestamp\na,1769850000": "milliseconds",
			"key,content\nk,a,b": "line 2: cell 3", "key,content\nk,5\" nail": "line 2: bare \"", "content\ncaf\xe9 \xff": "line 2: it is not UTF-8",
			`{"comments":[{"content":"a"}],"content":"b"}`: "also has a list of entries", "{\"n\":[\n{\"key\":\"b\"},\n{\"value\":\"a\"}]}": "line 2: the entry has no content",
			"key,text\nk,a": "names a column content", " \n": "empty", "```json\n[]": "fence", "content\n" + strings.Repeat("x", 1<<20+1): "1 MiB",
		} {
			_, err := load(t, db, data, "")
			testkit.Fails(t, err, want)
		}
		testkit.Equal(t, export(t, db, "json"), "[\n]\n")
	})
}

func TestStrategies(t *testing.T) {
	for strategy, want := range map[string]string{"skip": "{1 1 0 1} old:1 other:1", "overwrite": "{1 0 1 0} new:1 other:1", "version": "{1 0 1 0} old:1 new:2 other:1"} {
		storetest.Each(t, func(t *testing.T, db *store.DB) {
			_, err := load(t, db, "key,content\nk,old", "")
			testkit.OK(t, err)
			done, err := load(t, db, "key,content,source\nk,new\nj,other,wiki", strategy)
			testkit.OK(t, err)
			got, entries := fmt.Sprint(done), testkit.Parse(export(t, db, "json")).List()
			for _, e := range entries {
				got += " " + e.Text("content") + ":" + e.Text("version")
			}
			testkit.Equal(t, got, want)
			testkit.Equal(t, entries[len(entries)-1].Text("context.source"), "wiki")
		})
	}
}

func TestWhatAnImportLeaves(t *testing.T) {
	const past = `,"expiresAt":"2020-01-01"`
	version := func(n int, content, more string) string {
		return fmt.Sprintf(`{"id":"e","namespace":"n","key":"k","version":%d,"content":%q%s}`, n, content, more)
	}
	history := version(1, "a", "") + version(2, "b", "")
	for files, want := range map[[2]string]string{
		{version(1, "a", "") + version(2, "b", past)}:                       "",
		{version(1, "a", "") + version(2, "b", past) + version(3, "c", "")}: "n/k:a n/k:c ",
		{history, history}:                                              "n/k:a n/k:b ",
		{history, `{"id":"e","content":"c"}`}:                           "n/k:a n/k:b n/k:c ",
		{`{"key":"k","comments":[{"content":"me too"}],"content":"a"}`}: "default/k:a ",
		{`{"key":"k","value":[{"value":1}]}`}:                           `default/k:[{"value":1}] `,
		{`{"links":[{"url":"x"}],"content":"a"}`}:                       "default/:a ",
		{"| key | content |\n|---|---|\n| k | a|", "key,content\nk,a"}:  "default/k:a ",
	} {
		storetest.Each(t, func(t *testing.T, db *store.DB) {
			for _, data := range slices.DeleteFunc(files[:], func(data string) bool { return data == "" }) {
				_, err := load(t, db, data, "version")
				testkit.OK(t, err)
			}
			got := ""
			for _, e := range testkit.Parse(export(t, db, "json")).List() {
				got += e.Text("namespace") + "/" + e.Text("key") + ":" + e.Text("content") + " "
			}
			testkit.Equal(t, got, want)
		})
	}
}
