package cluster

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"errors"
	"io"
	"strings"

	"github.com/claudeflow/claude-flow/internal/fault"
)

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
		return value, fault.New(fault.Invalid, "that is no parcel of this version of claude-flow: %v", err)
	}
	return value, nil
}
