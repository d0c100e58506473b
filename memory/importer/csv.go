package importer

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/memory/memorydb"
)

// maxPreamble is how many lines may come before the header.
const maxPreamble = 20

// findHeader reads up to the line that names the columns, and returns them with the separator.
func findHeader(in *bufio.Reader) (header []string, separator rune, line int, crlf bool) {
	for line = 1; line <= maxPreamble; line++ {
		text, err := in.ReadString('\n')
		for _, separator := range ",;\t|" {
			r := csv.NewReader(strings.NewReader(text))
			r.Comma, r.TrimLeadingSpace = separator, separator != '\t'
			if cells, _ := r.Read(); slices.ContainsFunc(cells, func(name string) bool { return fieldOf(name) == "content" }) {
				return cells, separator, line, strings.HasSuffix(text, "\r\n")
			}
		}
		if err != nil {
			break
		}
	}
	return nil, 0, 0, false
}

// crPlaceholder is a byte that no UTF-8 text has.
const crPlaceholder = 0xFF

// crPreserver hides each carriage return in a quoted cell from encoding/csv, which would drop one that is before a line feed.
type crPreserver struct {
	io.Reader
	quoted bool
}

func (k *crPreserver) Read(p []byte) (int, error) {
	n, err := k.Reader.Read(p)
	for i, b := range p[:n] {
		switch {
		case b == '"':
			k.quoted = !k.quoted
		case b == crPlaceholder:
			p[i]-- // still invalid UTF-8, but not the placeholder
		case b == '\r' && k.quoted:
			p[i] = crPlaceholder
		}
	}
	return n, err
}

type crToLF struct{ io.Reader }

func (l crToLF) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func (f *File) readCSV(in *bufio.Reader) error {
	if start, _ := in.Peek(in.Size()); !bytes.Contains(start, []byte("\n")) && bytes.Contains(start, []byte("\r")) { // Excel's "Macintosh" CSV
		in = bufio.NewReader(crToLF{in})
	}
	header, separator, above, crlf := findHeader(in)
	if header == nil {
		return f.problem(1, "this is neither JSON nor CSV with a header: no line near the top names a column content (or value); a Markdown export is only for reading")
	}
	for i, name := range header {
		header[i] = strings.TrimSpace(name)
		if header[i] != "" && slices.Contains(header[:i], header[i]) {
			return f.problem(above, "two columns are named %q; rename one", name)
		}
	}
	r := csv.NewReader(&crPreserver{Reader: in})
	r.Comma, r.TrimLeadingSpace, r.FieldsPerRecord = separator, separator != '\t', -1
	for {
		cells, err := r.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return f.problem(above+bad.StartLine, "%v; put a cell that has a quote inside quotes, and double that quote", bad.Err)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		line, _ := r.FieldPos(0)
		for i, cell := range cells {
			cells[i] = strings.ReplaceAll(cell, string([]byte{crPlaceholder}), "\r")
			if crlf { // whatever changed the line ends changed those in cells too
				cells[i] = strings.ReplaceAll(cells[i], "\r\n", "\n")
			}
		}
		if separator == '|' && strings.Trim(strings.Join(cells, ""), "-: ") == "" { // the rule in a Markdown table
			continue
		} else if err := f.addCells(above+line, header, cells); err != nil {
			return err
		}
	}
}

func (f *File) addCells(line int, header, cells []string) error {
	if strings.TrimSpace(strings.Join(cells, "")) == "" || len(header) > 1 && slices.Equal(cells, header) {
		return nil // an empty row, or the header of another page
	}
	r := row{}
	for i, cell := range cells {
		switch {
		case !utf8.ValidString(cell):
			_ = f.problem(line, notUTF8)
			return errStopReading
		case i < len(header) && header[i] != "":
			r[header[i]], _ = schema.Encode(memorydb.FromCell(cell)) // it is only text
		case strings.TrimSpace(cell) != "":
			return f.problem(line, "cell %d has no name in the header; name its column, or put a cell that has the separator inside quotes", i+1)
		}
	}
	return f.add(line, r)
}
