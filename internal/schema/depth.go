package schema

// MaxDepth is the limit on the nesting of JSON from outside.
const MaxDepth = 64

// Depth returns how deeply objects and lists nest in a JSON text, without decoding it.
func Depth(data []byte) int {
	depth, deepest, inText := 0, 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '"':
			inText = !inText
		case inText && c == '\\':
			i++
		case inText:
		case c == '{' || c == '[':
			depth++
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		}
	}
	return deepest
}
