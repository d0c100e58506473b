package auth

import (
	"context"
	"crypto/sha256"
	"sync"

	"golang.org/x/crypto/bcrypt"

	"github.com/claudeflow/claude-flow/internal/config"
	"github.com/claudeflow/claude-flow/internal/store"
)

// passwordChecker checks basic authentication. bcrypt is slow on purpose and a client
// sends its password with every request, so matches are cached.
type passwordChecker struct {
	matched sync.Map // a digest of a hash and its password → true
	// hashing is a semaphore that keeps a flood of wrong passwords to one core. Cancelled requests stop waiting for it.
	hashing chan struct{}
	once    sync.Once
}

func (p *passwordChecker) identify(ctx context.Context, users []config.User, cred credential) (*Caller, error) {
	if cred.username == "" {
		return nil, authError("send a user name and password, with basic authentication")
	}
	// An unknown name is checked against someone's password too, so that it takes no less time.
	user, known := users[0], false
	for _, u := range users {
		if secretsEqual(cred.username, u.Username) {
			user, known = u, true
		}
	}
	correct := secretsEqual(cred.password, user.Password) || p.matches(ctx, user.PasswordHash, cred.password)
	if !correct || !known {
		return nil, authError("the user name or password is wrong")
	}
	return &Caller{Name: user.Username, allow: user.Permissions, grant: Grant{Method: "basic", Digest: passwordDigest(user)}}, nil
}

// passwordDigest changes with a user's password. It is stored, so it has too few digits to confirm a guess.
func passwordDigest(user config.User) string {
	return store.Hash(user.Password + user.PasswordHash)[:4]
}

func (p *passwordChecker) matches(ctx context.Context, hash, password string) bool {
	const bcryptMax = 72 // bcrypt ignores later bytes, so it would accept any longer text with this prefix
	if hash == "" || len(password) > bcryptMax {
		return false
	}
	digest := sha256.Sum256([]byte(hash + password))
	if _, ok := p.matched.Load(digest); ok {
		return true
	}
	p.once.Do(func() { p.hashing = make(chan struct{}, 1) })
	select {
	case p.hashing <- struct{}{}:
		defer func() { <-p.hashing }()
	case <-ctx.Done():
		return false
	}
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil {
		return false
	}
	p.matched.Store(digest, true)
	return true
}
