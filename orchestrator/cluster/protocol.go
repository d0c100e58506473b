package cluster

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/fault"
)

// WorkerRef names the worker that calls.
type WorkerRef struct {
	WorkerID string `json:"workerId" min:"1" max:"100" jsonschema:"The worker's id"`
	Version  string `json:"version" jsonschema:"Its version, which must be the daemon's"`
}

// JoinRequest is the input of fleet/join.
type JoinRequest struct {
	WorkerRef
	State    string   `json:"state" enum:"starting,ready,draining,gone" jsonschema:"Only one that is ready is sent work"`
	Name     string   `json:"name,omitempty" max:"1000" jsonschema:"Its machine and folder"`
	Runtimes []string `json:"runtimes,omitempty" jsonschema:"The runtimes whose programs it has"`
	Problem  string   `json:"problem,omitempty" max:"1000" jsonschema:"Why it is draining, unless it is stopping"`
	Places   int      `json:"places,omitempty" min:"1" max:"10000" jsonschema:"How many attempts it takes at once"`
}

// Parcel is the result of the methods that workers call.
type Parcel struct {
	Parcel string `json:"parcel" jsonschema:"For a worker of this version to read"`
}

// WorkerSettings is what a worker needs of the daemon's settings. None of the daemon's own credentials is among them.
type WorkerSettings struct {
	// Prefix begins the project's queues. Queue is the worker's, once it is ready.
	Namespace, Prefix, Queue string
	LeaseTime, ShutdownTime  time.Duration
	Runtimes                 map[string]config.Runtime
	// Secrets are the values in Runtimes to mask.
	PassEnv, Secrets []string
	// Remote is empty unless the project is a git repository.
	Remote string
	// Tips are the commits of that remote's branches. A starting worker compares them with its own remote's, to be sure that it has the same repository.
	Tips []string
	// Hooks and Signs are the git hooks of the daemon's clone, and its commit.gpgSign. Like Tips, they are only for a starting worker.
	Hooks []string
	Signs bool
}

// AttemptRef is the input of fleet/take.
type AttemptRef struct {
	WorkerRef
	AttemptID string `json:"attemptId" min:"1" max:"200" jsonschema:"What Temporal gave the worker"`
}

// ReportRequest is the input of fleet/report.
type ReportRequest struct {
	AttemptRef
	Parcel string `json:"parcel" jsonschema:"Part of the log, usage, a question or the result"`
}

// maxParcelSize bounds what a parcel unpacks to.
const maxParcelSize = 256 << 20

// Pack encodes a value as a parcel: the one string in which a daemon and a worker exchange it. Both are the same version, so the
// contents need no schema and are no part of the stable interface. It is compressed, so that the largest outcome fits in a message.
func Pack(value any) (string, error) {
	var text strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &text)
	zipper, _ := gzip.NewWriterLevel(encoder, gzip.BestSpeed) // it fails only for an unknown level
	err := errors.Join(json.NewEncoder(zipper).Encode(value), zipper.Close(), encoder.Close())
	return text.String(), fault.Wrap(err, "cannot encode a parcel")
}

// Unpack returns the value in a parcel.
func Unpack[T any](text string) (value T, err error) {
	unzipper, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(text)))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(unzipper, maxParcelSize)).Decode(&value)
	}
	if err != nil {
		return value, badParcel(err)
	}
	return value, nil
}

func badParcel(cause error) error {
	return fault.New(fault.Invalid, "that is no parcel of this version of claude-flow: %v", cause)
}
