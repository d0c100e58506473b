package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/schema"
	"github.com/claudeflow/claude-flow/internal/text"
)

const notUTF8 = "it is not UTF-8 text; save the file as UTF-8"

// jsonReader reads any number of JSON values: entries, lists of them, and objects that hold such lists.
type jsonReader struct {
	*File
	decoder *json.Decoder

	in *bufio.Reader
	// newlines has the offsets of the line breaks that the decoder has read ahead, and line is the one before those.
	newlines []int64
	read     int64
	line     int
}

func (j *jsonReader) Read(p []byte) (int, error) {
	n, err := j.in.Read(p)
	for i, b := range p[:n] {
		if b == '\n' {
			j.newlines = append(j.newlines, j.read+int64(i))
		}
	}
	j.read += int64(n)
	return n, err
}

// lineAt must be called with offsets in ascending order.
func (j *jsonReader) lineAt(offset int64) int {
	for len(j.newlines) > 0 && j.newlines[0] < offset {
		j.newlines, j.line = j.newlines[1:], j.line+1
	}
	return j.line
}

func (f *File) readJSON(in *bufio.Reader) (err error) {
	j := &jsonReader{File: f, in: in, line: 1}
	j.decoder = json.NewDecoder(j)
	j.decoder.UseNumber()
	for err == nil {
		j.decoder.More() // which moves to where the next value begins
		line := j.lineAt(j.decoder.InputOffset())
		var token json.Token
		token, err = j.decoder.Token()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
		case token == json.Delim('['):
			_, err = j.readList("", func(row) bool { return true })
		case token == json.Delim('{'):
			err = j.readObject(line)
		default:
			err = j.problem(line, `an entry must be an object such as {"content":"…"}`)
		}
	}
	if _, malformed := errors.AsType[*json.SyntaxError](err); malformed {
		return j.problem(j.syntaxErrorLine(), "this is not valid JSON: %v (it can have no comment, and no comma after the last item)", err)
	} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return j.problem(j.lineAt(j.read-1), "the file ends in the middle of its JSON")
	}
	return err
}

// syntaxErrorLine finds a syntax error in the value that the decoder has stopped at, since the error's own offset is not the file's.
func (j *jsonReader) syntaxErrorLine() int {
	rest, _ := io.ReadAll(j.decoder.Buffered())
	offset := j.decoder.InputOffset()
	if syntax, ok := errors.AsType[*json.SyntaxError](json.NewDecoder(bytes.NewReader(rest)).Decode(new(json.RawMessage))); ok {
		offset += syntax.Offset - 1
	}
	return j.lineAt(offset)
}

func (j *jsonReader) readValue() (value json.RawMessage, line int, err error) {
	if err := j.decoder.Decode(&value); err != nil {
		return nil, 0, err
	}
	line = j.lineAt(j.decoder.InputOffset() - int64(len(value)))
	if !utf8.Valid(value) {
		_ = j.problem(line, notUTF8)
		err = errStopReading
	}
	return value, line, err
}

// readList reads the rest of a list. Objects that isEntry accepts become entries, by default in namespace. It returns the other items.
func (j *jsonReader) readList(namespace string, isEntry func(row) bool) (others []json.RawMessage, err error) {
	for j.decoder.More() {
		item, line, err := j.readValue()
		if err != nil {
			return nil, err
		}
		var r row
		_ = json.Unmarshal(item, &r) // r stays nil for anything but an object
		switch {
		case !isEntry(r):
			others = append(others, item)
		case r == nil:
			err = j.problem(line, `an entry must be an object such as {"content":"…"}, not %s`, text.FirstLine(string(item), 40))
		default:
			if namespace != "" && !r.has("namespace") {
				r["namespace"], _ = schema.Encode(namespace)
			}
			err = j.add(line, r)
		}
		if err != nil {
			return nil, err
		}
	}
	_, err = j.decoder.Token()
	return others, err
}

// readObject reads the rest of a top-level object, which turns out to be either an entry or a container of lists of entries.
func (j *jsonReader) readObject(line int) error {
	own, hasEntries := row{}, false
	stray := 0 // the line of an object that is in a list, but has no content
	for j.decoder.More() {
		token, err := j.decoder.Token()
		if err != nil {
			return err
		}
		name, _ := token.(string)
		if own.has("content") || own.has("key") || !j.listFollows() {
			if own[name], _, err = j.readValue(); err != nil {
				return err
			}
			continue
		}
		if _, err := j.decoder.Token(); err != nil {
			return err
		}
		namespace := name
		if name == "entries" {
			namespace = ""
		}
		others, err := j.readList(namespace, func(r row) bool {
			hasEntries = hasEntries || r.has("content")
			if !hasEntries && r != nil && fieldOf(name) == "" {
				stray = cmp.Or(stray, j.line)
			}
			return hasEntries
		})
		if err != nil {
			return err
		} else if len(others) > 0 {
			own[name], _ = schema.Encode(others)
		}
	}
	_, err := j.decoder.Token()
	switch {
	case err != nil || len(own) == 0:
		return err
	case hasEntries && (own.has("content") || own.has("key")):
		return j.problem(line, "this object is an entry, and also has a list of entries; put its content first, or make it one or the other")
	case stray > 0 && !own.has("content"):
		return j.problem(stray, "the entry has no content")
	case !hasEntries:
		return j.add(line, own)
	}
	for _, name := range slices.Sorted(maps.Keys(own)) {
		if bytes.IndexAny(own[name], "[{") == 0 && len(j.Warnings) < maxProblems {
			j.Warnings = append(j.Warnings, fmt.Sprintf("%q is no list of entries, so it is left out", text.FirstLine(name, 80)))
		}
	}
	return nil
}

// listFollows looks past the colon after a key.
func (j *jsonReader) listFollows() bool {
	j.decoder.More()
	ahead := make([]byte, 256)
	n, _ := j.decoder.Buffered().Read(ahead)
	more, _ := j.in.Peek(len(ahead) - n)
	return bytes.HasPrefix(bytes.TrimLeft(append(ahead[:n], more...), ": \t\r\n"), []byte("["))
}
