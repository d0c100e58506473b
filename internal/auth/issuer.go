package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/golang-jwt/jwt/v5"

	"github.com/claudeflow/claude-flow/internal/config"
)

const (
	// keyTTL is how long a key that the issuer has withdrawn may still be trusted.
	keyTTL = 5 * time.Minute
	// minFetchInterval is the least time between fetches, so that bad tokens cannot make us flood the issuer.
	minFetchInterval = 5 * time.Second
)

// keyCache fetches an issuer's keys on first use, so an issuer that is down cannot stop the daemon from starting.
// The keyfunc library is not used, since it has no limit on a key set's size and trusts stale keys in an outage.
type keyCache struct {
	mu             sync.Mutex // guards the fields below
	issuer         string
	fetched, tried time.Time
	keys           jwt.VerificationKeySet
	err            error
}

// get returns an issuer's keys, fetched at most maxAge ago.
func (k *keyCache) get(ctx context.Context, issuer string, maxAge time.Duration) (jwt.VerificationKeySet, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.issuer == issuer && time.Since(k.fetched) < maxAge && k.keys.Keys != nil {
		return k.keys, nil
	}
	if k.issuer == issuer && time.Since(k.tried) < minFetchInterval {
		return jwt.VerificationKeySet{}, k.err
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second) // other requests wait for this fetch too
	defer cancel()
	keys, err := fetchKeys(ctx, issuer)
	if err == nil || k.issuer != issuer {
		k.keys, k.fetched = keys, time.Now()
	}
	k.issuer = issuer
	k.tried, k.err = time.Now(), err
	return keys, err
}

// fetchKeys follows an issuer's metadata, which OpenID Connect and RFC 8414 put in different places.
func fetchKeys(ctx context.Context, issuer string) (keys jwt.VerificationKeySet, err error) {
	u, err := url.Parse(strings.TrimSuffix(issuer, "/"))
	if err != nil {
		return keys, err
	}
	var metadata struct {
		Issuer string `json:"issuer"`
		Keys   string `json:"jwks_uri"`
	}
	for _, path := range []string{u.Path + "/.well-known/openid-configuration", "/.well-known/oauth-authorization-server" + u.Path} {
		if err = fetchJSON(ctx, u.Scheme+"://"+u.Host+path, &metadata); err == nil {
			break
		}
	}
	if err != nil {
		return keys, err
	}
	if metadata.Issuer != issuer || !config.IsSecureURL(metadata.Keys) {
		return keys, errors.New("its metadata must have exactly that issuer name, and an https jwks_uri")
	}
	var set struct {
		Keys []json.RawMessage `json:"keys"`
	}
	err = fetchJSON(ctx, metadata.Keys, &set)
	for _, raw := range set.Keys { // decoded one by one, so that an unknown key type is skipped
		if key := new(jose.JSONWebKey); key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys.Keys = append(keys.Keys, key.Key)
		}
	}
	return keys, err
}

func fetchJSON(ctx context.Context, address string, into any) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return err
	}
	request.Close = true // the next fetch is minutes away
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", address, response.Status)
	}
	return json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(into)
}
