package definition

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/claudeflow/claude-flow/internal/text"
)

// A rustToken is a word, literal, punctuation mark or doc comment, or a bracket with all that it encloses.
type rustToken struct {
	span
	// text is only the opening bracket for a group.
	text     string
	children []rustToken
}

// A rustItem is a file, or an item, field or variant in it.
type rustItem struct {
	// span includes the attributes and doc comments.
	span
	// key tells the item from its siblings, as in "fn add" or "impl Display for Point".
	key string
	// attributes have no spaces, as in "cfg(test)".
	attributes []string
	// docs are the doc comments before the item, and innerDocs those at the start of its body.
	docs, innerDocs []rustToken
	tokens          []rustToken
	// body is what is between the braces, for an item that holds others.
	body     span
	children []rustItem
}

var (
	rustRawString = text.LazyRegexp(`^[bc]?r(#*)"`)
	errUnbalanced = errors.New("unbalanced brackets")
)

func isWordByte(b byte) bool {
	return b == '_' || b >= utf8.RuneSelf || b >= '0' && b <= '9' || b|0x20 >= 'a' && b|0x20 <= 'z'
}

// rustTokenEnd returns the index after the token or comment at i.
func rustTokenEnd(source string, i int) int {
	rest := source[i:]
	switch {
	case strings.HasPrefix(rest, "//"):
		if end := strings.IndexByte(rest, '\n'); end >= 0 {
			return i + end
		}
		return len(source)
	case strings.HasPrefix(rest, "/*"):
		for depth := 0; i+1 < len(source); i++ {
			if pair := source[i : i+2]; pair == "/*" {
				depth, i = depth+1, i+1
			} else if pair == "*/" {
				if depth, i = depth-1, i+1; depth == 0 {
					return i + 1
				}
			}
		}
		return len(source)
	case rest[0] == '"':
		return endOfString(source, i+1, `"`)
	case rest[0] == '\'':
		if _, size := utf8.DecodeRuneInString(rest[1:]); strings.HasPrefix(rest, `'\`) || strings.HasPrefix(rest[1+size:], "'") {
			return endOfString(source, i+1, "'") // a character, and not a lifetime
		}
	case isWordByte(rest[0]):
		if rest[0] == 'r' || rest[0] == 'b' || rest[0] == 'c' {
			if match := rustRawString().FindStringSubmatch(rest[:min(len(rest), 260)]); match != nil {
				_, after, _ := strings.Cut(rest[len(match[0]):], `"`+match[1])
				return len(source) - len(after)
			}
		}
		for i < len(source) && isWordByte(source[i]) {
			i++
		}
		return i
	}
	return i + 1
}

func isOuterDoc(token string) bool {
	return strings.HasPrefix(token, "///") && !strings.HasPrefix(token, "////") || strings.HasPrefix(token, "/**") && len(token) > 4 && token[3] != '*'
}

func isInnerDoc(token string) bool {
	return strings.HasPrefix(token, "//!") || strings.HasPrefix(token, "/*!")
}

func lexRust(source string) ([]rustToken, error) {
	const deepest = 1000
	stack := []rustToken{{}}
	for i := 0; i < len(source); {
		end := rustTokenEnd(source, i)
		token := rustToken{span: span{i, end}, text: source[i:end]}
		i = end
		switch token.text {
		case " ", "\t", "\r", "\n":
			continue
		case "(", "[", "{":
			if stack = append(stack, token); len(stack) > deepest {
				return nil, errUnbalanced
			}
			continue
		case ")", "]", "}":
			if len(stack) == 1 {
				return nil, errUnbalanced
			}
			token, stack = stack[len(stack)-1], stack[:len(stack)-1]
			token.end = end
		}
		if isComment := strings.HasPrefix(token.text, "//") || strings.HasPrefix(token.text, "/*"); !isComment || isOuterDoc(token.text) || isInnerDoc(token.text) {
			stack[len(stack)-1].children = append(stack[len(stack)-1].children, token)
		}
	}
	if len(stack) > 1 {
		return nil, errUnbalanced
	}
	return stack[0].children, nil
}

// spell writes tokens without their layout, comments and trailing commas, so that formatting makes no difference.
func spell(tokens []rustToken, separator string) string {
	var parts []string
	for i, token := range tokens {
		if closing := strings.Index("([{", token.text); closing >= 0 && len(token.text) == 1 {
			parts = append(parts, token.text+spell(token.children, separator)+")]}"[closing:closing+1])
		} else if token.text != "," || i < len(tokens)-1 {
			parts = append(parts, token.text)
		}
	}
	return strings.Join(parts, separator)
}

func parseRust(source string) (rustItem, error) {
	tokens, err := lexRust(source)
	file := rustItem{span: span{0, len(source)}, body: span{0, len(source)}}
	file.parseBody(tokens, false)
	return file, err
}

// parseBody splits tokens into items. In a struct or enum, commas end them.
func (item *rustItem) parseBody(tokens []rustToken, hasFields bool) {
	textAt := func(i int) string {
		if i < len(tokens) {
			return tokens[i].text
		}
		return ""
	}
	for len(tokens) > 0 {
		if isInnerDoc(tokens[0].text) {
			item.innerDocs, tokens = append(item.innerDocs, tokens[0]), tokens[1:]
			continue
		}
		var child rustItem
		i := 0
		for {
			if isOuterDoc(textAt(i)) {
				child.docs, i = append(child.docs, tokens[i]), i+1
			} else if textAt(i) == "#" && textAt(i+1) == "[" {
				child.attributes, i = append(child.attributes, spell(tokens[i+1].children, "")), i+2
			} else {
				break
			}
		}
		from := i
		if textAt(i) == "#" && textAt(i+1) == "!" && textAt(i+2) == "[" {
			i += 3
			child.key = spell(tokens[from:i], "")
		} else {
			for i < len(tokens) {
				last := tokens[i].text
				if i++; hasFields && last == "," || !hasFields && (last == ";" || last == "{" && !slices.Contains([]string{";", ".", "else", ">", ","}, textAt(i))) {
					break
				}
			}
			child.describe(tokens[from:i])
		}
		if hasFields {
			child.attributes = nil // a field that only tests have must stay, as the code that sets it does
		}
		child.tokens, child.span = tokens[:i], span{tokens[0].start, tokens[i-1].end}
		item.children, tokens = append(item.children, child), tokens[i:]
	}
}

// describe sets an item's key, and parses its body if that holds items.
func (item *rustItem) describe(tokens []rustToken) {
	for len(tokens) > 1 && (oneOf(tokens[0].text, "pub ( async unsafe default extern") || tokens[0].text[0] == '"' || tokens[0].text == "const" && oneOf(tokens[1].text, "fn unsafe async extern")) {
		tokens = tokens[1:]
	}
	if len(tokens) == 0 {
		return
	}
	keyword, last := tokens[0].text, tokens[len(tokens)-1]
	switch {
	case len(tokens) > 1 && oneOf(keyword, "fn mod struct enum union trait type const static"):
		item.key = keyword + " " + tokens[1].text
	case len(tokens) > 2 && keyword == "macro_rules":
		item.key = "macro " + tokens[2].text
	case keyword == "use":
		item.key = spell(tokens, " ")
	case last.text == "{":
		item.key = spell(tokens[:len(tokens)-1], " ")
	default:
		item.key = keyword
	}
	isMacroCall := len(tokens) > 2 && tokens[len(tokens)-2].text == "!"
	if last.text == "{" && (isMacroCall || oneOf(keyword, "mod impl trait struct enum union")) {
		item.body = span{last.start + 1, last.end - 1}
		item.parseBody(last.children, oneOf(keyword, "struct enum union"))
	}
}
