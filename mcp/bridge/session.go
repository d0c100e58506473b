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

// replayID is the prefix of a replayed request's id. The client must not see the response to such a request.
const replayID = "claude-flow/replay/"

const (
	initializeMethod          = "initialize"
	setLevelMethod            = "logging/setLevel"
	subscribeEventsMethod     = "events/subscribe"
	subscribeResourceMethod   = "resources/subscribe"
	unsubscribeResourceMethod = "resources/unsubscribe"
	listenMethod              = "subscriptions/listen"
	cancelledMethod           = "notifications/cancelled"
	initializedMethod         = "notifications/initialized"
)

// session is what the bridge knows of the conversation.
type session struct {
	sentCount int
	inFlight  map[string]request
	// setUp holds the successful requests that a new daemon must be sent again, keyed by what they set.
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
	_ = json.Unmarshal(data, &f) // the daemon validates the message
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
	if m.Method == cancelledMethod {
		delete(s.inFlight, (&jsonrpc.Message{ID: fieldsOf(m.Params).RequestID}).Key())
	}
}

// received records a frame from the daemon, and returns any frames to send.
func (s *session) received(frame []byte) (toClient, toDaemon []byte) {
	list := frame
	if frame[0] != '[' {
		list = slices.Concat([]byte("["), frame, []byte("]"))
	}
	var messages []*jsonrpc.Message
	_ = fastjson.Unmarshal(list, &messages) // the daemon wrote it
	for _, m := range messages {
		key, replayed := strings.CutPrefix(m.Key(), `"`+replayID)
		switch pending, ok := s.inFlight[m.Key()]; {
		case m.Method == "notifications/event":
			s.lastSeq = new(fieldsOf(m.Params).Seq)
		case m.Method != "":
		case replayed:
			return s.handleReplayResponse(key, m)
		case ok:
			delete(s.inFlight, m.Key())
			if m.Error == nil {
				s.succeeded(pending, m.Result)
			}
		}
	}
	return frame, nil
}

func (s *session) handleReplayResponse(key string, answer *jsonrpc.Message) (toClient, toDaemon []byte) {
	switch r, ok := s.setUp[key]; {
	case !ok:
	case answer.Error != nil && key == subscribeEventsMethod && s.lastSeq != nil: // the new daemon has a different event log
		s.lastSeq = nil
		return nil, s.replayFrame(key)
	case answer.Error != nil:
		return notification("notifications/message", struct {
			Level string `json:"level"`
			Data  string `json:"data"`
		}{"error", "the daemon has restarted, and " + r.Method + " must be sent again: " + answer.Error.Message}), nil
	case key == subscribeEventsMethod && s.lastSeq == nil:
		s.lastSeq = new(fieldsOf(answer.Result).Since)
	case r.Method == subscribeResourceMethod: // it may have changed while nobody was watching
		return notification("notifications/resources/updated", map[string]string{"uri": fieldsOf(r.Params).URI}), nil
	}
	return nil, nil
}

func notification(method string, params any) []byte {
	return (&jsonrpc.Message{Method: method, Params: jsonrpc.Raw(params)}).Encode()
}

func (s *session) succeeded(r request, result json.RawMessage) {
	switch r.Method {
	case subscribeEventsMethod:
		s.lastSeq = new(fieldsOf(result).Since)
		s.setUp[r.Method] = r
	case initializeMethod, setLevelMethod:
		s.setUp[r.Method] = r
	case subscribeResourceMethod:
		s.setUp[subscribeResourceMethod+fieldsOf(r.Params).URI] = r
	case unsubscribeResourceMethod:
		delete(s.setUp, subscribeResourceMethod+fieldsOf(r.Params).URI)
	}
}

func inOrder(requests map[string]request) []request {
	return slices.SortedFunc(maps.Values(requests), func(a, b request) int { return cmp.Compare(a.order, b.order) })
}

// abandon removes and returns the requests that a lost daemon will never answer. A subscriptions/listen is kept, to be replayed.
func (s *session) abandon() (lost []request) {
	for _, r := range inOrder(s.inFlight) {
		if r.Method != listenMethod {
			delete(s.inFlight, r.Key())
			lost = append(lost, r)
		}
	}
	return lost
}

// hasSubscriptions reports whether the client expects notifications.
func (s *session) hasSubscriptions() bool {
	_, hasSession := s.setUp[initializeMethod]
	return len(s.setUp) > 1 || len(s.setUp) == 1 && !hasSession ||
		slices.ContainsFunc(inOrder(s.inFlight), func(r request) bool { return r.Method == listenMethod })
}

// replayFrame returns the frame that repeats a set-up request. Events resume after the last one seen.
func (s *session) replayFrame(key string) []byte {
	r := s.setUp[key]
	m := jsonrpc.Message{ID: jsonrpc.Raw(replayID + key), Method: r.Method, Params: r.Params}
	if key == subscribeEventsMethod {
		var params struct {
			Types []string `json:"types"`
			Since *int64   `json:"since"`
		}
		_ = json.Unmarshal(r.Params, &params) // a daemon has accepted them before
		params.Since = s.lastSeq
		m.Params = jsonrpc.Raw(params)
	}
	return m.Encode()
}

// replay returns the frames that restore the session on a new connection.
func (s *session) replay() (frames [][]byte) {
	for _, key := range slices.SortedFunc(maps.Keys(s.setUp), func(a, b string) int { return s.setUp[a].order - s.setUp[b].order }) {
		frames = append(frames, s.replayFrame(key))
		if key == initializeMethod {
			frames = append(frames, notification(initializedMethod, struct{}{}))
		}
	}
	for _, r := range inOrder(s.inFlight) {
		frames = append(frames, r.Encode())
	}
	return frames
}
