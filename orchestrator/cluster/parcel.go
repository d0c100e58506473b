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

// This file wraps what a daemon and its workers send each other as one piece of text.
//
// Both are the same version, so the contents need no schema, and are no part of the stable interface. A parcel
// is compressed, so that the largest result still fits in a message however much of it JSON must escape.

// maxParcelSize bounds what one unpacks to.
const maxParcelSize = 256 << 20

// Pack wraps a value.
func Pack(value any) (string, error) {
	var text strings.Builder
	encoder := base64.NewEncoder(base64.StdEncoding, &text)
	zipper, _ := gzip.NewWriterLevel(encoder, gzip.BestSpeed) // which is a level
	err := errors.Join(json.NewEncoder(zipper).Encode(value), zipper.Close(), encoder.Close())
	return text.String(), err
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
