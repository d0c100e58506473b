package schema

// keysWritten counts the keys in a JSON text, without decoding it.
func keysWritten(data []byte) (n int) {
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

// keysHeld counts the keys in a value that Parse returned.
func keysHeld(value any) (n int) {
	switch v := value.(type) {
	case map[string]any:
		for _, item := range v {
			n += 1 + keysHeld(item)
		}
	case []any:
		for _, item := range v {
			n += keysHeld(item)
		}
	}
	return n
}
