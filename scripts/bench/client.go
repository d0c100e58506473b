package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"time"
)

// client is one keep-alive HTTP connection. net/http's client would use more CPU than the echo server, with which it shares cores.
type client struct {
	conn net.Conn
	in   *bufio.Reader
	// head is every line of a request up to its length.
	head      string
	out, body []byte
	// session is the last Mcp-Session-Id that the server sent.
	session string
}

func (s *server) dial(path string) (*client, error) {
	conn, err := net.Dial("tcp", s.address)
	if err != nil {
		return nil, err
	}
	return &client{conn: conn, in: bufio.NewReaderSize(conn, 1<<14), head: "POST " + path + " HTTP/1.1\r\nHost: " + s.address +
		"\r\nAuthorization: Bearer " + s.token + "\r\nContent-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"}, nil
}

func (c *client) close() { c.conn.Close() }

// post returns the body of a successful response, which is valid until the next post.
func (c *client) post(body []byte) ([]byte, error) {
	c.out = append(append(c.out[:0], c.head...), "Content-Length: "...)
	c.out = append(append(strconv.AppendInt(c.out, int64(len(body)), 10), "\r\n\r\n"...), body...)
	_ = c.conn.SetDeadline(time.Now().Add(waitTimeout))
	if _, err := c.conn.Write(c.out); err != nil {
		return nil, err
	}
	line, err := c.line()
	if err != nil {
		return nil, err
	}
	var badStatus string
	if !bytes.HasPrefix(line, []byte("HTTP/1.1 20")) {
		badStatus = string(line)
	}
	if err := c.readAnswer(); err != nil {
		return nil, err
	}
	if badStatus != "" {
		return nil, fmt.Errorf("%s: %.300s", badStatus, c.body)
	}
	return c.body, nil
}

func (c *client) line() ([]byte, error) {
	line, err := c.in.ReadSlice('\n')
	return bytes.TrimSpace(line), err
}

// readAnswer knows only the spelling of headers that Go's server uses.
func (c *client) readAnswer() error {
	c.body = c.body[:0]
	length, chunked := 0, false
	for {
		line, err := c.line()
		name, value, _ := bytes.Cut(line, []byte(": "))
		switch string(name) {
		case "Content-Length":
			length, err = strconv.Atoi(string(value))
		case "Transfer-Encoding":
			chunked = true
		case "Mcp-Session-Id":
			c.session = string(value)
		}
		switch {
		case err != nil:
			return err
		case len(line) == 0 && chunked:
			return c.readChunks()
		case len(line) == 0:
			return c.readBody(length)
		}
	}
}

func (c *client) readChunks() error {
	for {
		line, err := c.line()
		if err != nil {
			return err
		}
		size, err := strconv.ParseUint(string(line), 16, 31)
		if err != nil {
			return err
		}
		if err := c.readBody(int(size)); err != nil {
			return err
		}
		if _, err := c.line(); err != nil || size == 0 {
			return err
		}
	}
}

func (c *client) readBody(n int) error {
	start := len(c.body)
	c.body = slices.Grow(c.body, n)[:start+n]
	_, err := io.ReadFull(c.in, c.body[start:])
	return err
}

// check posts a request, and fails unless the answer is a result that holds want.
func (c *client) check(body, want []byte) error {
	answer, err := c.post(body)
	if err == nil && (!bytes.Contains(answer, []byte(`"result":`)) || !bytes.Contains(answer, want)) {
		err = fmt.Errorf("the answer is no result with %s: %.300s", want, answer)
	}
	return err
}

// timedCall is call, and also returns the round-trip time without local encoding and decoding.
func (c *client) timedCall(method string, params, result any) (time.Duration, error) {
	body := request(method, params)
	began := time.Now()
	answer, err := c.post(body)
	took := time.Since(began)
	if err == nil {
		err = decodeResult(answer, result)
	}
	if err != nil {
		return 0, fmt.Errorf("%s: %w", method, err)
	}
	return took, nil
}

func (c *client) call(method string, params, result any) error {
	_, err := c.timedCall(method, params, result)
	return err
}

// createdTask is the part of the answer to tasks/create that the peers imitate.
type createdTask struct {
	TaskID string `json:"taskId"`
}

func request(method string, params any) []byte {
	body, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		panic(err) // the params are all the benchmark's own
	}
	return body
}

func decodeResult(answer []byte, result any) error {
	var message struct{ Result json.RawMessage }
	if err := json.Unmarshal(answer, &message); err != nil || message.Result == nil {
		return fmt.Errorf("the answer is no result: %.300s", answer)
	}
	if result == nil {
		return nil
	}
	return json.Unmarshal(message.Result, result)
}
