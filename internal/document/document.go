// Package document reads and rewrites the text, JSON and YAML files that people write.
//
// Read gives either format in the generic form of package schema, within bounds that a hostile file cannot get around.
// Diagnostics then decodes that into a struct, and gives each problem its line. Edit, Write and Rewrite replace a file atomically.
package document

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml"
	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/claudeflow/claude-flow/internal/schema"
)

const maxSize = 16 << 20

// ErrNotAFile is the error for a folder, a pipe or a device.
var ErrNotAFile = errors.New("not a regular file")

// UTF8Reader returns r as UTF-8, converting it if a byte-order mark names another encoding.
func UTF8Reader(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}

// ReadAllText reads all of r as UTF-8, up to maxSize.
func ReadAllText(r io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(UTF8Reader(r), maxSize+1))
	if len(data) > maxSize {
		return nil, errors.New("it is larger than the limit of 16 MiB")
	}
	return data, err
}

// ReadText reads a regular file as UTF-8, up to maxSize.
func ReadText(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is %w", path, ErrNotAFile)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := ReadAllText(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return data, nil
}

// HasExtension reports whether a path has the extension of a JSON or YAML file.
func HasExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

var pasteArtifact = regexp.MustCompile("\\A\\s*```|(?m:^[ -]*\\w+:\u00a0)")

// Read returns a JSON or YAML file in the generic form of schema.Parse. An empty file gives nil.
func Read(path string) (any, error) {
	data, err := ReadText(path)
	if err != nil {
		return nil, err
	}
	if at := pasteArtifact.FindIndex(data); at != nil && !json.Valid(data) {
		return nil, fmt.Errorf("%s:%d has what copying from a page leaves, a no-break space after a key or a ``` fence; type a plain space, or delete the fence",
			path, 1+bytes.Count(data[:at[1]], []byte("\n")))
	}
	value, err := Parse(data)
	if _, syntax := errors.AsType[yaml.Error](err); err != nil && !syntax {
		return nil, fmt.Errorf("%s: %w", path, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not valid JSON or YAML: %s (indent with spaces, and quote text that holds \": \" or begins with a bracket)",
			path, yaml.FormatError(err, false, false))
	}
	return value, nil
}

// Parse is Read for text that is not a file.
func Parse(data []byte) (any, error) {
	if err := CheckUTF8(data); err != nil {
		return nil, err
	}
	if !json.Valid(data) {
		if err := checkTokenCount(data); err != nil {
			return nil, err
		}
	}
	standard, ok := asJSON(data)
	if !ok {
		return parseYAML(data)
	}
	if depth, values := schema.Measure(standard); depth > schema.MaxDepth {
		return nil, errTooDeep
	} else if values > maxValues {
		return nil, fmt.Errorf("it holds more than the limit of %d values", maxValues)
	}
	value, err := schema.Parse(standard)
	if err == nil && schema.RepeatsKey(standard, value) {
		return nil, findRepeat(func(visit visitor) { visit.walkJSON(standard) })
	}
	return value, err
}

// asJSON blanks out comments, which YAML would take for part of a key, and trailing commas. The lines stay as they are.
func asJSON(data []byte) (standard []byte, ok bool) {
	if json.Valid(data) {
		return data, true
	}
	standard, err := hujson.Standardize(append(bytes.Clone(data), '\n'))
	return standard, err == nil && json.Valid(standard)
}

// IsUTF8 reports whether a text is UTF-8. It takes a NUL, which no file of text holds, for a sign of UTF-16.
func IsUTF8(text string) bool { return utf8.ValidString(text) && !strings.Contains(text, "\x00") }

// CheckUTF8 names the first line that is not UTF-8. A parser would replace its bytes without a word.
func CheckUTF8(data []byte) error {
	number := 0
	for line := range strings.Lines(string(data)) {
		if number++; !IsUTF8(line) {
			return fmt.Errorf("line %d is not UTF-8 text; save the file as UTF-8", number)
		}
	}
	return nil
}
