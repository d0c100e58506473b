package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"

	"github.com/claudeflow/claude-flow/internal/document"
)

// login is what a sign-in leaves in an account's file.
type login struct {
	// URL is that of the server, and Resource is the audience that the tokens were asked for.
	URL      string  `json:"url"`
	Resource string  `json:"resource"`
	Network  network `json:"network"`

	TokenURL     string           `json:"tokenUrl"`
	ClientID     string           `json:"clientId"`
	ClientSecret string           `json:"clientSecret,omitempty"`
	AuthStyle    oauth2.AuthStyle `json:"authStyle"`

	AccessToken  string `json:"accessToken,omitempty"`
	RefreshToken string `json:"refreshToken,omitempty"`
	// The times are in UTC, so that == compares them. They are zero if the server gave the token no lifetime.
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
	RenewAt   time.Time `json:"renewAt,omitzero"`
	// Lapsed, if set, says why there are no tokens any more.
	Lapsed string `json:"lapsed,omitempty"`
}

// maxMargin is how long before its end a token is renewed. One with a short life is renewed after three quarters of it.
const maxMargin = 5 * time.Minute

func (l login) with(token *oauth2.Token) login {
	l.AccessToken, l.RefreshToken = token.AccessToken, token.RefreshToken // oauth2 keeps the old refresh token if there is no new one
	l.ExpiresAt, l.RenewAt = token.Expiry.UTC(), token.Expiry.UTC()
	if l.RefreshToken != "" && !l.ExpiresAt.IsZero() {
		l.RenewAt = l.ExpiresAt.Add(-min(time.Until(l.ExpiresAt)/4, maxMargin))
	}
	return l
}

// lapsed keeps no secret, only where the client signed in.
func (l login) lapsed(why string) login {
	return login{URL: l.URL, TokenURL: l.TokenURL, ClientID: l.ClientID, Lapsed: why}
}

func (l login) expired() bool { return !l.ExpiresAt.IsZero() && !time.Now().Before(l.ExpiresAt) }

func (l login) lapseError() error {
	if l.Lapsed == "" {
		return nil
	}
	return fmt.Errorf("%w: %s", ErrLapsed, l.Lapsed)
}

func (a *Account) path() string { return filepath.Join(a.Dir, a.ID+".json") }

// read returns the saved login, or the zero one if there is none for the account's URL.
func (a *Account) read() (saved login, err error) {
	data, err := os.ReadFile(a.path())
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return login{}, nil
	case err != nil:
		return login{}, fmt.Errorf("cannot read its tokens: %w", err)
	case json.Unmarshal(data, &saved) != nil:
		return login{URL: a.URL, Lapsed: a.path() + " is damaged"}, nil
	case saved.URL != a.URL:
		return login{}, nil
	}
	return saved, nil
}

// load takes up the saved login, if someone else has changed that. The caller holds a.renewing.
func (a *Account) load() error {
	saved, err := a.read()
	if err != nil {
		return err
	}
	switch saved {
	case a.onDisk:
	case login{}:
		a.use(nil)
	default:
		a.use(&saved)
	}
	a.onDisk, a.loaded = saved, true
	return nil
}

// Check returns an error that wraps ErrLapsed if the saved login is known to be of no more use. It sends nothing.
func (a *Account) Check() error {
	saved, _ := a.read() // a file that cannot be read is reported when it is needed
	if saved.expired() && saved.RefreshToken == "" {
		saved, _ = a.refresh(saved) // which cannot fail without a refresh token
	}
	return saved.lapseError()
}

// lock keeps other processes, and other Accounts of this server, from changing the file.
func (a *Account) lock() (unlock func(), err error) {
	if err := os.MkdirAll(a.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("cannot create the folder for tokens: %w", err)
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*requestTimeout)
	defer cancel()
	lock := flock.New(filepath.Join(a.Dir, a.ID+".lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("cannot lock its tokens: %w", err)
	}
	return func() { lock.Close() }, nil
}

// write saves a login so that it survives a power cut. The caller holds the lock.
func (a *Account) write(l login) error {
	err := document.ReplaceDurably(a.path(), 0o600, func(out io.Writer) error { return json.NewEncoder(out).Encode(l) })
	if err != nil {
		return fmt.Errorf("cannot save its tokens: %w", err)
	}
	return nil
}

// Delete removes the saved login, whatever URL it is for, and reports whether there was one.
func (a *Account) Delete() (found bool, err error) {
	if _, err := os.Lstat(a.path()); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	unlock, err := a.lock()
	if err != nil {
		return false, err
	}
	defer unlock()
	if err := os.Remove(a.path()); err != nil {
		return false, fmt.Errorf("cannot delete its tokens: %w", err)
	}
	return true, nil
}
