package dashboard

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/claudeflow/claude-flow/internal/auth"
	"github.com/claudeflow/claude-flow/internal/fault"
	"github.com/claudeflow/claude-flow/internal/store"
)

const (
	linkPrefix = "cfo_"
	// permissionsMark cannot occur in the random part, which has no underscore.
	permissionsMark = "_may_"
	linkLifetime    = 5 * time.Minute
	// tokenLifetime keeps a page that was opened in the evening signed in the next morning.
	tokenLifetime = 24 * time.Hour
)

// Pass is a secret that expires: the code of a one-time link, or the token that a page got for it.
// Only its hash is kept, in the store, so it outlives a restart and is valid with every daemon of that store.
// Unless its maker has every permission, the secret ends with theirs. The hash covers that part too, so it cannot be changed.
type Pass struct {
	Secret    string    `json:"secret" jsonschema:"What follows #link= in the dashboard's address"`
	ExpiresAt time.Time `json:"expiresAt" jsonschema:"When it lapses"`
}

// NewLink returns the code of a one-time link, whose page gets no more than permissions.
func NewLink(tx *store.Tx, permissions []string) (Pass, error) {
	return issue(tx, linkPrefix, permissions, linkLifetime)
}

// permissionsOf returns the permissions of a secret that the store has accepted.
func permissionsOf(secret string) (permissions []string) {
	_, encoded, limited := strings.Cut(secret, permissionsMark)
	if !limited {
		return []string{"*"}
	}
	decoded, _ := hex.DecodeString(encoded)
	_ = json.Unmarshal(decoded, &permissions) // issue wrote it
	return permissions
}

func issue(tx *store.Tx, prefix string, permissions []string, life time.Duration) (Pass, error) {
	pass := Pass{auth.NewToken(prefix), tx.Now.Add(life)}
	if !slices.Contains(permissions, "*") {
		encoded, _ := json.Marshal(permissions) // a list of texts
		pass.Secret += permissionsMark + hex.EncodeToString(encoded)
	}
	tx.Subject = auth.DashboardName
	if err := tx.Exec("DELETE FROM passes WHERE expires_at <= ?", tx.Now.UnixMilli()); err != nil {
		return Pass{}, fault.Wrap(err, "cannot delete the expired passes")
	}
	err := tx.Exec("INSERT INTO passes (hash, expires_at) VALUES (?, ?)", store.Hash(pass.Secret), pass.ExpiresAt.UnixMilli())
	return pass, fault.Wrap(err, "cannot save the pass")
}

// expiry returns the zero time for a secret that is unknown or has expired.
func expiry(tx *store.Tx, secret string) (time.Time, error) {
	return store.First(store.Rows(tx, func(t *time.Time) []any { return []any{store.Millis{T: t}} },
		"SELECT expires_at FROM passes WHERE hash = ? AND expires_at > ?", store.Hash(secret), tx.Now.UnixMilli()))
}

func revoke(tx *store.Tx, secret string) error {
	return tx.Exec("DELETE FROM passes WHERE hash = ?", store.Hash(secret))
}

// Caller returns the signed-in page that holds a token, or nil.
func (d Dashboard) Caller(ctx context.Context, token string) (*auth.Caller, error) {
	until, err := store.View(ctx, d.DB, func(tx *store.Tx) (time.Time, error) { return expiry(tx, token) })
	if until.IsZero() {
		return nil, err
	}
	return auth.Dashboard(store.Hash(token), permissionsOf(token), until), nil
}
