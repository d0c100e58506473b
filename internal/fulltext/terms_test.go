package fulltext

import (
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

// FuzzShortcuts checks that the quick ways through ASCII give what the general way does, which is what stored indexes hold.
func FuzzShortcuts(f *testing.F) {
	for _, text := range []string{"", "Plain words, 2 of them", "parseHTTPServer __snake__Case_ URLs OAuth2 _", "Cafe\u0301 ﬁ—Straße’s <\u0338x 数据a库 \xff"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var quick sequence
		quick.read(text)
		byTokens, general := sequence{[]byte(" "), []byte(" ")}, sequence{[]byte(" "), []byte(" ")}
		tokens(text)(byTokens.addToken)
		yieldTokens(text, general.addToken)
		for _, s := range []sequence{quick, byTokens} {
			testkit.Equal(t, string(s.parts), string(general.parts))
			testkit.Equal(t, string(s.whole), string(general.whole))
		}
	})
}

func TestEachPrefixOfAWordMatchesIt(t *testing.T) {
	for word := range strings.FieldsSeq("configuration running deploying libraries happiness serialization databases dependencies carefully stopped oauth2 availability") {
		for end := minPrefix; end <= len(word); end++ {
			if w := Parse(word[:end], true).Words[0]; w.Term != stem(word) && !w.HasVariant(stem(word)) {
				t.Errorf("%s does not find %s", word[:end], word)
			}
		}
	}
}
