package dashboard

import (
	"cmp"
	"context"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/store"
)

const (
	linkPrefix = "cfo_"
	linkLife   = 5 * time.Minute
	// tokenLife takes a page that was opened in the evening past the next morning.
	tokenLife = 24 * time.Hour
)

// Pass is a secret that lapses: the code of a one-time link, or the token that a page got for it.
// Only its hash is stored, in a row, so it outlives a restart and is good with every daemon of the store.
type Pass struct {
	Secret    string    `json:"secret" jsonschema:"What follows #link= in the dashboard's address"`
	ExpiresAt time.Time `json:"expiresAt" jsonschema:"When it lapses"`
}

// NewLink returns the code of a one-time link.
func NewLink(tx *store.Tx) (Pass, error) { return issue(tx, linkPrefix, linkLife) }

func issue(tx *store.Tx, prefix string, life time.Duration) (Pass, error) {
	pass := Pass{auth.NewToken(prefix), tx.Now.Add(life)}
	tx.Subject = auth.DashboardName
	return pass, cmp.Or(
		tx.Exec("DELETE FROM passes WHERE expires_at <= ?", tx.Now.UnixMilli()),
		tx.Exec("INSERT INTO passes (hash, expires_at) VALUES (?, ?)", store.Hash(pass.Secret), pass.ExpiresAt.UnixMilli()))
}

// expiry returns the zero time for a secret that is not, or no longer, good.
func expiry(tx *store.Tx, secret string) (time.Time, error) {
	return store.First(store.Rows(tx, func(t *time.Time) []any { return []any{store.Millis{T: t}} },
		"SELECT expires_at FROM passes WHERE hash = ? AND expires_at > ?", store.Hash(secret), tx.Now.UnixMilli()))
}

func revoke(tx *store.Tx, secret string) error {
	return tx.Exec("DELETE FROM passes WHERE hash = ?", store.Hash(secret))
}

// Caller returns the page that holds a token, or nil.
func (d Dashboard) Caller(ctx context.Context, token string) (*auth.Caller, error) {
	until, err := store.View(ctx, d.DB, func(tx *store.Tx) (time.Time, error) { return expiry(tx, token) })
	if until.IsZero() {
		return nil, err
	}
	return auth.Dashboard(store.Hash(token), until), nil
}
