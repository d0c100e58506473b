package dashboard

import (
	"context"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
)

const (
	linkPrefix   = "cfo_"
	linkLifetime = 5 * time.Minute
	// tokenLifetime keeps a page that was opened in the evening signed in the next morning.
	tokenLifetime = 24 * time.Hour
)

// Pass is a secret that expires: the code of a one-time link, or the token that a page got for it.
// Only its hash is kept, in the store, so it outlives a restart and is valid with every daemon that accepts its maker's credential.
type Pass struct {
	Secret    string    `json:"secret" jsonschema:"What follows #link= in the dashboard's address"`
	ExpiresAt time.Time `json:"expiresAt" jsonschema:"When it lapses"`
}

// NewLink returns the code of a one-time link, whose page can do no more than its maker.
func NewLink(tx *store.Tx, maker auth.Grant) (Pass, error) {
	return issue(tx, linkPrefix, maker, linkLifetime)
}

func issue(tx *store.Tx, prefix string, maker auth.Grant, life time.Duration) (Pass, error) {
	pass := Pass{auth.NewToken(prefix), tx.Now.Add(life)}
	if !maker.Expires.IsZero() && maker.Expires.Before(pass.ExpiresAt) {
		pass.ExpiresAt = maker.Expires
	}
	tx.Subject = auth.DashboardName
	if err := tx.Exec("DELETE FROM passes WHERE expires_at <= ?", tx.Now.UnixMilli()); err != nil {
		return Pass{}, fault.Wrap(err, "cannot delete the expired passes")
	}
	err := tx.Exec("INSERT INTO passes (hash, expires_at, maker) VALUES (?, ?, ?)", store.Hash(pass.Secret), pass.ExpiresAt.UnixMilli(), store.JSON{V: maker})
	return pass, fault.Wrap(err, "cannot save the pass")
}

// holder returns the caller that a secret stands for, and who made its link.
// The caller is nil if the secret is unknown, has expired, or has ended with its maker's credential.
func (d Dashboard) holder(tx *store.Tx, secret string) (*auth.Caller, auth.Grant, error) {
	type row struct {
		expires time.Time
		maker   auth.Grant
	}
	hash := store.Hash(secret)
	saved, err := store.First(store.Rows(tx, func(r *row) []any { return []any{store.Millis{T: &r.expires}, store.JSON{V: &r.maker}} },
		"SELECT expires_at, maker FROM passes WHERE hash = ? AND expires_at > ?", hash, tx.Now.UnixMilli()))
	if saved.expires.IsZero() {
		return nil, auth.Grant{}, fault.Wrap(err, "cannot read the pass")
	}
	return auth.Dashboard(hash, saved.maker, saved.expires, d.Settings.Get().MCP.Auth, d.Project), saved.maker, nil
}

func revoke(tx *store.Tx, secret string) error {
	return tx.Exec("DELETE FROM passes WHERE hash = ?", store.Hash(secret))
}

// Caller returns the signed-in page that holds a token, or nil.
func (d Dashboard) Caller(ctx context.Context, token string) (*auth.Caller, error) {
	return store.View(ctx, d.DB, func(tx *store.Tx) (*auth.Caller, error) {
		page, _, err := d.holder(tx, token)
		return page, err
	})
}
