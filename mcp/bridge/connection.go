package bridge

import (
	"time"

	"github.com/gorilla/websocket"
)

// connection reads and writes a WebSocket on goroutines of its own, so that
// neither direction can block the other. Its methods take a nil receiver for no connection.
type connection struct {
	ws *websocket.Conn
	// queue holds the frames still to be written. A nil frame marks the end of the client's input.
	queue  [][]byte
	outbox chan []byte
	frames chan []byte
	closed chan struct{}
}

func newConnection(ws *websocket.Conn) *connection {
	c := &connection{ws: ws, outbox: make(chan []byte), frames: make(chan []byte), closed: make(chan struct{})}
	go c.read()
	go c.write()
	return c
}

func (c *connection) read() {
	defer close(c.frames)
	for {
		_, frame, err := c.ws.ReadMessage()
		if err != nil {
			return
		}
		select {
		case c.frames <- frame:
		case <-c.closed:
			return
		}
	}
}

// write ignores errors, since read fails too, after it has delivered the responses that did arrive.
func (c *connection) write() {
	for frame := range c.outbox {
		if frame == nil {
			_ = c.ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), time.Time{})
		} else {
			_ = c.ws.WriteMessage(websocket.TextMessage, frame)
		}
	}
}

// nextWrite returns the first queued frame and the channel to send it on, or a nil channel if there is none.
func (c *connection) nextWrite() (outbox chan<- []byte, frame []byte) {
	if c == nil || len(c.queue) == 0 {
		return nil, nil
	}
	return c.outbox, c.queue[0]
}

func (c *connection) endInput() {
	if c != nil {
		c.queue = append(c.queue, nil)
	}
}

func (c *connection) inbox() <-chan []byte {
	if c == nil {
		return nil
	}
	return c.frames
}

func (c *connection) close() {
	if c != nil {
		close(c.closed)
		close(c.outbox)
		c.ws.Close()
	}
}
