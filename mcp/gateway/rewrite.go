package gateway

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
	"github.com/claudeflow/claude-flow/internal/secret"
)

// minTokenPart is the shortest part of a token that is masked. A shorter one could match the protocol's own words.
const minTokenPart = 12

// rewrite returns a line of a server's answer as the SDK is to read it.
func (u *upstream) rewrite(line []byte) []byte {
	return renumberError(maskTokens(line, slices.Concat(u.Credentials, u.account.Secrets())))
}

// maskTokens masks credentials in a line of JSON, since a server may quote its variables or its request's headers in a result or an error.
// It changes nothing else, whereas package secret would also mask what only looks like a key.
func maskTokens(line []byte, tokens []string) []byte {
	for _, token := range tokens {
		for _, form := range tokenForms(token) {
			if len(form) >= minTokenPart && bytes.Contains(line, []byte(form)) {
				line = bytes.ReplaceAll(line, []byte(form), []byte(secret.Placeholder))
			}
		}
	}
	return line
}

// tokenForms returns the texts by which a token can be found in JSON, the longest first.
func tokenForms(token string) []string {
	escape := func(s string) string {
		quoted := jsonrpc.Raw(s)
		return string(quoted[1 : len(quoted)-1])
	}
	if escaped := escape(token); escaped != token { // as a key file's content is, whose parts may be ordinary words
		return []string{escape(escaped), escaped} // a result's text is often JSON itself
	}
	return append([]string{token}, strings.FieldsFunc(token, func(r rune) bool { return strings.ContainsRune("/+=<>&", r) })...) // which some encoders escape
}

// renumberError gives an error response with the code -32004 another code. The SDK takes that one for its own, and drops the message.
// line is a message, or the data line of an event.
func renumberError(line []byte) []byte {
	const sdkClosing = -32004
	if !bytes.Contains(line, []byte("-32004")) {
		return line
	}
	data := bytes.TrimSpace(bytes.TrimPrefix(line, []byte("data:")))
	var message jsonrpc.Message
	if json.Unmarshal(data, &message) != nil || message.Error == nil || message.Error.Code != sdkClosing {
		return line
	}
	message.Error.Code = sdkrpc.CodeInternalError
	before, after, _ := bytes.Cut(line, data)
	return slices.Concat(before, bytes.TrimSpace(message.Encode()), after)
}

// lineRewriter passes each line of a stream, with its ending, through rewrite.
type lineRewriter struct {
	source  *bufio.Reader
	rewrite func([]byte) []byte
	unread  []byte
	err     error
}

func rewriteLines(body io.ReadCloser, rewrite func([]byte) []byte) io.ReadCloser {
	return readCloser{&lineRewriter{source: bufio.NewReader(body), rewrite: rewrite}, body}
}

func (r *lineRewriter) Read(p []byte) (int, error) {
	if len(r.unread) == 0 && r.err == nil {
		var line []byte
		line, r.err = r.readLine()
		r.unread = r.rewrite(line)
	}
	if len(r.unread) == 0 {
		return 0, r.err
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}

func (r *lineRewriter) readLine() (line []byte, err error) {
	for len(line) <= maxMessage {
		part, err := r.source.ReadSlice('\n')
		if line = append(line, part...); !errors.Is(err, bufio.ErrBufferFull) {
			return line, err
		}
	}
	return nil, fmt.Errorf("its message is larger than %d MiB", maxMessage>>20)
}
