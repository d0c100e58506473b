package bridge

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/claudeflow/claude-flow/internal/jsonrpc"
)

// replayID begins the id of a replayed request, whose answer the client must not see.
const replayID = "claude-flow/replay/"

const (
	initialize  = "initialize"
	setLevel    = "logging/setLevel"
	subscribe   = "events/subscribe"
	watch       = "resources/subscribe"
	unwatch     = "resources/unsubscribe"
	listen      = "subscriptions/listen"
	cancelled   = "notifications/cancelled"
	initialized = "notifications/initialized"
)

// session is what the bridge knows of the conversation.
type session struct {
	sentCount int
	inFlight  map[string]request
	// setUp holds the requests that succeeded and that a new daemon must be sent again, by what they set.
	setUp   map[string]request
	lastSeq *int64
}

type request struct {
	*jsonrpc.Message
	order int
}

func newSession() session {
	return session{inFlight: map[string]request{}, setUp: map[string]request{}}
}

// fields are the few values that the bridge reads from params and results.
type fields struct {
	RequestID json.RawMessage `json:"requestId"`
	URI       string          `json:"uri"`
	Seq       int64           `json:"seq"`
	Since     int64           `json:"since"`
}

func fieldsOf(data json.RawMessage) (f fields) {
	_ = json.Unmarshal(data, &f) // the daemon judges the message
	return f
}

func (s *session) sent(m *jsonrpc.Message) {
	s.cancel(m)
	if _, taken := s.inFlight[m.Key()]; m.ID != nil && m.IsRequest() && !taken {
		s.sentCount++
		s.inFlight[m.Key()] = request{m, s.sentCount}
	}
}

// cancel forgets a request that m cancels, since it gets no answer.
func (s *session) cancel(m *jsonrpc.Message) {
	if m.Method == cancelled {
		delete(s.inFlight, (&jsonrpc.Message{ID: fieldsOf(m.Params).RequestID}).Key())
	}
}

// received takes note of a frame from the daemon. It returns what the client should be sent, and what the daemon should.
func (s *session) received(frame []byte) (toClient, toDaemon []byte) {
	list := frame
	if frame[0] != '[' {
		list = slices.Concat([]byte("["), frame, []byte("]"))
	}
	var messages []*jsonrpc.Message
	_ = fastjson.Unmarshal(list, &messages) // the daemon wrote it
	for _, m := range messages {
		key, replayed := strings.CutPrefix(m.Key(), `"`+replayID)
		switch asked, ok := s.inFlight[m.Key()]; {
		case m.Method == "notifications/event":
			s.lastSeq = new(fieldsOf(m.Params).Seq)
		case m.Method != "":
		case replayed:
			return s.replayed(key, m)
		case ok:
			if delete(s.inFlight, m.Key()); m.Error == nil {
				s.succeeded(asked, m.Result)
			}
		}
	}
	return frame, nil
}

// replayed takes the answer to a request that was sent again.
func (s *session) replayed(key string, answer *jsonrpc.Message) (toClient, toDaemon []byte) {
	switch r, ok := s.setUp[key]; {
	case !ok:
	case answer.Error != nil && key == subscribe && s.lastSeq != nil: // the new daemon has another log
		s.lastSeq = nil
		return nil, s.again(key)
	case answer.Error != nil:
		return notification("notifications/message", struct {
			Level string `json:"level"`
			Data  string `json:"data"`
		}{"error", "the daemon has restarted, and " + r.Method + " must be sent again: " + answer.Error.Message}), nil
	case key == subscribe && s.lastSeq == nil:
		s.lastSeq = new(fieldsOf(answer.Result).Since)
	case r.Method == watch: // it may have changed while nobody was watching
		return notification("notifications/resources/updated", map[string]string{"uri": fieldsOf(r.Params).URI}), nil
	}
	return nil, nil
}

func notification(method string, params any) []byte {
	return (&jsonrpc.Message{Method: method, Params: jsonrpc.Raw(params)}).Encode()
}

func (s *session) succeeded(r request, result json.RawMessage) {
	switch r.Method {
	case subscribe:
		s.lastSeq = new(fieldsOf(result).Since)
		s.setUp[r.Method] = r
	case initialize, setLevel:
		s.setUp[r.Method] = r
	case watch:
		s.setUp[watch+fieldsOf(r.Params).URI] = r
	case unwatch:
		delete(s.setUp, watch+fieldsOf(r.Params).URI)
	}
}

func inOrder(requests map[string]request) []request {
	return slices.SortedFunc(maps.Values(requests), func(a, b request) int { return cmp.Compare(a.order, b.order) })
}

// abandon returns the requests that a lost daemon will never answer. A listen stays open, to be sent again.
func (s *session) abandon() (lost []request) {
	for _, r := range inOrder(s.inFlight) {
		if r.Method != listen {
			delete(s.inFlight, r.Key())
			lost = append(lost, r)
		}
	}
	return lost
}

// listening reports whether the client expects to hear something unasked.
func (s *session) listening() bool {
	_, initialized := s.setUp[initialize]
	return len(s.setUp) > 1 || len(s.setUp) == 1 && !initialized ||
		slices.ContainsFunc(inOrder(s.inFlight), func(r request) bool { return r.Method == listen })
}

// again returns the frame that repeats a request of the set-up. Events go on from the last one seen.
func (s *session) again(key string) []byte {
	r := s.setUp[key]
	m := jsonrpc.Message{ID: jsonrpc.Raw(replayID + key), Method: r.Method, Params: r.Params}
	if key == subscribe {
		var params struct {
			Types []string `json:"types"`
			Since *int64   `json:"since"`
		}
		_ = json.Unmarshal(r.Params, &params) // a daemon took them before
		params.Since = s.lastSeq
		m.Params = jsonrpc.Raw(params)
	}
	return m.Encode()
}

// replay returns the frames that bring a new connection to where the last one was.
func (s *session) replay() (frames [][]byte) {
	for _, key := range slices.SortedFunc(maps.Keys(s.setUp), func(a, b string) int { return s.setUp[a].order - s.setUp[b].order }) {
		if frames = append(frames, s.again(key)); key == initialize {
			frames = append(frames, notification(initialized, struct{}{}))
		}
	}
	for _, r := range inOrder(s.inFlight) {
		frames = append(frames, r.Encode())
	}
	return frames
}
