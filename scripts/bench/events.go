package main

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/gorilla/websocket"
)

const (
	subscribers   = 1000
	eventInterval = time.Second / 50
	// eventGrace is how late an event may be before it counts as lost.
	eventGrace = 5 * time.Second
)

type subscriber struct {
	socket   *websocket.Conn
	received map[string]time.Time
}

// listen returns after n events, or when the socket fails. A repeated event takes the place of another, and so shows as a loss.
func (s subscriber) listen(n int) {
	var frame bytes.Buffer
	for range n {
		_, message, err := s.socket.NextReader()
		if err != nil {
			return
		}
		frame.Reset()
		if _, err := frame.ReadFrom(message); err != nil {
			return
		}
		_, rest, _ := bytes.Cut(frame.Bytes(), []byte(`"subject":"`))
		id, _, _ := bytes.Cut(rest, []byte(`"`))
		s.received[string(id)] = time.Now()
	}
}

// measureEvents times each delivery from when its tasks/create was scheduled. That includes the commit, and any wait
// behind an earlier call.
func measureEvents(ctx context.Context, t *trial) (readings, error) {
	s, err := startOurs(ctx, t)
	if err != nil {
		return nil, err
	}
	defer s.stop()
	n := int(3 * t.window / eventInterval)
	var all []subscriber
	var listening sync.WaitGroup
	closeAll := func() {
		for _, sub := range all {
			sub.socket.Close()
		}
	}
	defer closeAll()
	for range subscribers {
		socket, answer, err := new(websocket.Dialer).DialContext(ctx, "ws://"+s.address+"/ws?types=task:created", http.Header{"Authorization": {"Bearer " + s.token}})
		if err != nil {
			return nil, err
		}
		answer.Body.Close()
		sub := subscriber{socket, make(map[string]time.Time, n)}
		all = append(all, sub)
		listening.Go(func() { sub.listen(n) })
	}
	due, err := t.publish(ctx, s, n)
	if err != nil {
		return nil, err
	}
	giveUp := time.AfterFunc(eventGrace, closeAll)
	listening.Wait()
	giveUp.Stop()

	var delays []float64
	for _, sub := range all {
		for id, at := range due {
			if received, ok := sub.received[id]; ok {
				delays = append(delays, millis(received.Sub(at)))
			}
		}
	}
	if len(delays) == 0 {
		return nil, errors.New("no event arrived")
	}
	return readings{"lost": float64(n*subscribers - len(delays)), "p99": quantile(delays, 0.99)}, nil
}

// publish creates n tasks on a timetable, and returns when each was due.
func (t *trial) publish(ctx context.Context, s *server, n int) (map[string]time.Time, error) {
	due := map[string]time.Time{}
	first := time.Now().Add(200 * time.Millisecond) // for the last subscribers to settle
	for i := range n {
		at := first.Add(time.Duration(i) * eventInterval)
		if err := sleep(ctx, time.Until(at)); err != nil {
			return nil, err
		}
		var task createdTask
		if err := s.control.call("tasks/create", t.corpus.task(i, s.agent), &task); err != nil {
			return nil, err
		}
		due[task.TaskID] = at
	}
	return due, nil
}
