package schema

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
			depth, values = depth+1, values+1
			deepest = max(deepest, depth)
		case c == '}' || c == ']':
			depth--
		case c == ',':
			values++
		}
	}
	return deepest, values
}
