package auth

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestKeysAreFetchedSeldomButNotTrustedForEver(t *testing.T) {
	var fetches atomic.Int64
	var down atomic.Bool
	issuer := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/keys" {
			fetches.Add(1)
		}
		if down.Load() {
			w.WriteHeader(http.StatusBadGateway)
		}
		fmt.Fprintf(w, `{"issuer":"http://%s","jwks_uri":"http://%[1]s/keys","keys":[{"kty":"new"},{"kty":"OKP","crv":"Ed25519","x":%q}]}`,
			r.Host, base64.RawURLEncoding.EncodeToString(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))[ed25519.SeedSize:]))
	}))
	defer issuer.Close()
	var k keyCache
	get := func(passed, maxAge time.Duration) error {
		k.fetched, k.tried = k.fetched.Add(-passed), k.tried.Add(-passed)
		keys, err := k.get(t.Context(), issuer.URL, maxAge)
		testkit.Equal(t, len(keys.Keys) == 1, err == nil)
		return err
	}
	testkit.OK(t, errors.Join(get(0, keyTTL), get(0, minFetchInterval), get(time.Minute, keyTTL)))
	testkit.Equal(t, fetches.Load(), 1)
	testkit.OK(t, get(0, minFetchInterval))
	testkit.Equal(t, fetches.Load(), 2)

	down.Store(true)
	testkit.Fails(t, get(time.Minute, minFetchInterval), "502")
	testkit.OK(t, get(0, keyTTL)) // a failed look for a new key does not lose the known ones
	testkit.Fails(t, get(keyTTL, keyTTL), "502")
}
