package server

import (
	"container/list"
	"context"
	"iter"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// Limits, over all sessions of /mcp, on the events kept for resuming broken streams.
const (
	maxStreams     = 2048
	maxStreamBytes = 4 << 20
	// maxEvents bounds one stream, such as the one that a session listens on for days.
	maxEvents = 256
)

// eventStore is an sdk.EventStore that evicts whole streams, the least recently written first.
// The SDK's own store keeps an entry for every request until its session ends, so a long session would grow without limit.
type eventStore struct {
	mu    sync.Mutex // guards the fields below
	byKey map[streamKey]*list.Element
	order list.List // of *stream
	bytes int
}

type streamKey struct{ session, id string }

type stream struct {
	streamKey
	// first is the index of events[0].
	first  int
	events [][]byte
}

func (s *eventStore) Open(_ context.Context, session, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := streamKey{session, id}
	if s.byKey[key] == nil {
		s.byKey[key] = s.order.PushBack(&stream{streamKey: key})
	}
	s.trim()
	return nil
}

// Append ignores a stream that has been evicted, since its next index is no longer known.
func (s *eventStore) Append(_ context.Context, session, id string, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	element := s.byKey[streamKey{session, id}]
	if element == nil {
		return nil
	}
	st := element.Value.(*stream)
	st.events = append(st.events, data)
	s.bytes += len(data)
	s.shorten(st, maxEvents)
	if len(data) > maxStreamBytes/4 { // one large event must not evict all the others
		s.shorten(st, 0)
	}
	s.order.MoveToBack(element)
	s.trim()
	return nil
}

func (s *eventStore) shorten(st *stream, keep int) {
	for len(st.events) > keep {
		s.bytes -= len(st.events[0])
		st.events[0] = nil
		st.events = st.events[1:]
		st.first++
	}
}

// trim evicts streams until the store is within its limits. A session's listening stream, whose id is empty, loses only its events.
func (s *eventStore) trim() {
	for n := s.order.Len() - 1; n > 0 && (s.bytes > maxStreamBytes || s.order.Len() > maxStreams); n-- {
		oldest := s.order.Front()
		if st := oldest.Value.(*stream); st.id == "" {
			s.shorten(st, 0)
			s.order.MoveToBack(oldest)
		} else {
			s.evict(oldest)
		}
	}
}

func (s *eventStore) evict(element *list.Element) {
	st := s.order.Remove(element).(*stream)
	s.shorten(st, 0)
	delete(s.byKey, st.streamKey)
}

func (s *eventStore) After(_ context.Context, session, id string, index int) iter.Seq2[[]byte, error] {
	s.mu.Lock()
	defer s.mu.Unlock()
	element := s.byKey[streamKey{session, id}]
	if element != nil && id == "" && index < 0 { // a new listener resumes nothing, and numbers the events it gets from 0
		element.Value.(*stream).first = 0
	}
	if element == nil || index+1 < element.Value.(*stream).first {
		return func(yield func([]byte, error) bool) { yield(nil, sdk.ErrEventsPurged) }
	}
	st := element.Value.(*stream)
	events := slices.Clone(st.events[min(index+1-st.first, len(st.events)):])
	return func(yield func([]byte, error) bool) {
		for _, data := range events {
			if !yield(data, nil) {
				return
			}
		}
	}
}

func (s *eventStore) SessionClosed(_ context.Context, session string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, element := range s.byKey {
		if key.session == session {
			s.evict(element)
		}
	}
	return nil
}
