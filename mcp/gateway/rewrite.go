package gateway

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	sdkrpc "github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// rewrite returns a line of a server's answer as the SDK is to read it.
func (u *upstream) rewrite(line []byte) []byte {
	return renumberError(maskCredentials(line, slices.Concat(u.Credentials, u.account.Secrets())))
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
