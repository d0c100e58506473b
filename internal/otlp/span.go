package otlp

import (
	"encoding/hex"
	"encoding/json"
	"time"
)

// Span is one timed piece of work.
type Span struct {
	TraceID [16]byte
	// ParentID is zero for the root of a trace.
	ID, ParentID [8]byte
	Name         string
	Start, End   time.Time
	Attributes   []Attribute
	Failed       bool
}

// Attribute is a named value. String, Int, Float and Bool make one.
type Attribute struct {
	Key   string   `json:"key"`
	Value anyValue `json:"value"`
}

type anyValue struct {
	String *string  `json:"stringValue,omitempty"`
	Int    *int64   `json:"intValue,omitempty,string"`
	Float  *float64 `json:"doubleValue,omitempty"`
	Bool   *bool    `json:"boolValue,omitempty"`
}

// String returns an attribute with text.
func String(key, value string) Attribute { return Attribute{key, anyValue{String: &value}} }

// Int returns an attribute with a whole number.
func Int(key string, value int64) Attribute { return Attribute{key, anyValue{Int: &value}} }

// Float returns an attribute with a finite number.
func Float(key string, value float64) Attribute { return Attribute{key, anyValue{Float: &value}} }

// Bool returns an attribute that is true or false.
func Bool(key string, value bool) Attribute { return Attribute{key, anyValue{Bool: &value}} }

// These are the messages of opentelemetry/proto/trace/v1, with only the fields that we send.
type (
	exportRequest struct {
		ResourceSpans [1]resourceSpans `json:"resourceSpans"`
	}
	resourceSpans struct {
		Resource struct {
			Attributes []Attribute `json:"attributes"`
		} `json:"resource"`
		ScopeSpans [1]scopeSpans `json:"scopeSpans"`
	}
	scopeSpans struct {
		Scope struct {
			Name string `json:"name"`
		} `json:"scope"`
		Spans []encodedSpan `json:"spans"`
	}
	encodedSpan struct {
		TraceID    string      `json:"traceId"`
		ID         string      `json:"spanId"`
		ParentID   string      `json:"parentSpanId,omitempty"`
		Name       string      `json:"name"`
		Kind       int         `json:"kind"`
		Start      int64       `json:"startTimeUnixNano,string"`
		End        int64       `json:"endTimeUnixNano,string"`
		Attributes []Attribute `json:"attributes,omitempty"`
		Status     struct {
			Code int `json:"code"`
		} `json:"status,omitzero"`
	}
)

const (
	kindInternal = 1
	statusError  = 2
)

func encode(resource []Attribute, spans []Span) ([]byte, error) {
	var request exportRequest
	request.ResourceSpans[0].Resource.Attributes = resource
	scope := &request.ResourceSpans[0].ScopeSpans[0]
	scope.Scope.Name = "claude-flow"
	for _, s := range spans {
		encoded := encodedSpan{
			TraceID: hex.EncodeToString(s.TraceID[:]), ID: hex.EncodeToString(s.ID[:]), Name: s.Name, Kind: kindInternal,
			Start: s.Start.UnixNano(), End: s.End.UnixNano(), Attributes: s.Attributes,
		}
		if s.ParentID != [8]byte{} {
			encoded.ParentID = hex.EncodeToString(s.ParentID[:])
		}
		if s.Failed {
			encoded.Status.Code = statusError
		}
		scope.Spans = append(scope.Spans, encoded)
	}
	return json.Marshal(request)
}
