package schema

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"
)

// Parse decodes JSON into the generic form that Check takes, keeping numbers as they were written.
func Parse(data []byte) (any, error) {
	var value any
	err := Decode(data, &value)
	return value, err
}

// Decode is json.Unmarshal, except that a number in a field of any type stays as it was written.
func Decode(data []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// Encode is json.Marshal without the escapes meant for HTML, which cost a model tokens.
func Encode(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	data := bytes.TrimSuffix(out.Bytes(), []byte("\n"))
	if !utf8.Valid(data) { // a json.RawMessage is copied as it is, and one bad byte ends a WebSocket
		data = bytes.ToValidUTF8(data, []byte("\uFFFD"))
	}
	return data, err
}

// EncodeIndented is Encode for a person to read. It ends with a newline.
func EncodeIndented(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return out.Bytes(), err
}

// Convert fills the struct at into from a value that passed Check.
func Convert(value, into any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return Decode(data, into)
}

// MaxDepth is the limit on the nesting of JSON from outside.
const MaxDepth = 64

// Depth returns how deeply objects and lists nest in a JSON text, without decoding it.
func Depth(data []byte) int {
	deepest, _ := Measure(data)
	return deepest
}

// Measure is Depth that also counts about how many values there are.
func Measure(data []byte) (deepest, values int) {
	depth, inText := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inText = !inText
		case inText && c == '\\':
			i++
		case inText:
		case c == '{' || c == '[':
			depth++
			values++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		case c == ',':
			values++
		}
	}
	return deepest, values
}

// RepeatsKey reports whether an object in a JSON text has a key twice. value is what Parse made of the text.
func RepeatsKey(data []byte, value any) bool { return countKeysInText(data) != countKeysInValue(value) }

func countKeysInText(data []byte) (n int) {
	inText := false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inText = !inText
		case c == '\\':
			i++
		case c == ':' && !inText:
			n++
		}
	}
	return n
}

func countKeysInValue(value any) (n int) {
	switch v := value.(type) {
	case map[string]any:
		for _, item := range v {
			n += 1 + countKeysInValue(item)
		}
	case []any:
		for _, item := range v {
			n += countKeysInValue(item)
		}
	}
	return n
}
