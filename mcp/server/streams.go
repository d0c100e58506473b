package server

import (
	"container/list"
	"context"
	"iter"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// What is kept, over all sessions of /mcp, for clients whose streams break.
const (
	maxStreams     = 2048
	maxStreamBytes = 4 << 20
	// maxEvents bounds one stream, such as the one that a session listens on for days.
	maxEvents = 256
)

// streams is an sdk.EventStore that forgets whole streams, the least recently written first.
// The SDK's own keeps an entry for every request until its session ends, so a long session would grow for good.
type streams struct {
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

func (s *streams) Open(_ context.Context, session, id string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := streamKey{session, id}
	if s.byKey[key] == nil {
		s.byKey[key] = s.order.PushBack(&stream{streamKey: key})
	}
	s.trim()
	return nil
}

// Append keeps nothing of a stream that has been forgotten, since it no longer knows the index.
func (s *streams) Append(_ context.Context, session, id string, data []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	element := s.byKey[streamKey{session, id}]
	if element == nil {
		return nil
	}
	one := element.Value.(*stream)
	one.events, s.bytes = append(one.events, data), s.bytes+len(data)
	if s.shorten(one, maxEvents); len(data) > maxStreamBytes/4 { // which must not push out all the others
		s.shorten(one, 0)
	}
	s.order.MoveToBack(element)
	s.trim()
	return nil
}

func (s *streams) shorten(one *stream, keep int) {
	for len(one.events) > keep {
		s.bytes -= len(one.events[0])
		one.first, one.events[0], one.events = one.first+1, nil, one.events[1:]
	}
}

// trim spares the place of a stream that a session listens on, whose id is empty, and takes only its events.
func (s *streams) trim() {
	for n := s.order.Len() - 1; n > 0 && (s.bytes > maxStreamBytes || s.order.Len() > maxStreams); n-- {
		if oldest := s.order.Front(); oldest.Value.(*stream).id == "" {
			s.shorten(oldest.Value.(*stream), 0)
			s.order.MoveToBack(oldest)
		} else {
			s.forget(oldest)
		}
	}
}

func (s *streams) forget(element *list.Element) {
	one := s.order.Remove(element).(*stream)
	s.shorten(one, 0)
	delete(s.byKey, one.streamKey)
}

func (s *streams) After(_ context.Context, session, id string, index int) iter.Seq2[[]byte, error] {
	s.mu.Lock()
	defer s.mu.Unlock()
	element := s.byKey[streamKey{session, id}]
	if element != nil && id == "" && index < 0 { // a new listener, which resumes nothing and is numbered from what it is given
		element.Value.(*stream).first = 0
	}
	if element == nil || index+1 < element.Value.(*stream).first {
		return func(yield func([]byte, error) bool) { yield(nil, sdk.ErrEventsPurged) }
	}
	one := element.Value.(*stream)
	events := slices.Clone(one.events[min(index+1-one.first, len(one.events)):])
	return func(yield func([]byte, error) bool) {
		for _, data := range events {
			if !yield(data, nil) {
				return
			}
		}
	}
}

func (s *streams) SessionClosed(_ context.Context, session string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for key, element := range s.byKey {
		if key.session == session {
			s.forget(element)
		}
	}
	return nil
}
