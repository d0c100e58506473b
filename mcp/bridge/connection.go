package bridge

import (
	"time"

	"github.com/gorilla/websocket"
)

// connection reads and writes a WebSocket on goroutines of its own, so that
// neither direction can block the other. Its methods take a nil receiver for no connection.
type connection struct {
	ws *websocket.Conn
	// queue is what is still to be written. A nil frame says that the input has ended.
	queue  [][]byte
	outbox chan []byte
	frames chan []byte
	closed chan struct{}
}

func open(ws *websocket.Conn) *connection {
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

// write ignores errors: the reader finds out too, after it has taken the answers that did arrive.
func (c *connection) write() {
	for frame := range c.outbox {
		if frame == nil {
			_ = c.ws.WriteControl(websocket.CloseMessage, websocket.FormatCloseMessage(websocket.CloseNormalClosure, ""), time.Time{})
		} else {
			_ = c.ws.WriteMessage(websocket.TextMessage, frame)
		}
	}
}

func (c *connection) outboxIfDue() chan<- []byte {
	if c == nil || len(c.queue) == 0 {
		return nil
	}
	return c.outbox
}

func (c *connection) next() []byte {
	if c == nil || len(c.queue) == 0 {
		return nil
	}
	return c.queue[0]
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
