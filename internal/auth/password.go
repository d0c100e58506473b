package auth

import (
	"context"
	"crypto/sha256"
	"sync"

	"golang.org/x/crypto/bcrypt"

	"github.com/claudeflow/claude-flow/internal/config"
)

// passwords checks basic authentication. bcrypt is slow on purpose and a client
// sends its password with every request, so a match is remembered.
type passwords struct {
	matched sync.Map // a digest of a hash and its password → true
	// hashing keeps a flood of wrong passwords to one core. Those who give up leave the line.
	hashing chan struct{}
	once    sync.Once
}

func (p *passwords) identify(ctx context.Context, users []config.User, shown credential) (*Caller, error) {
	if shown.username == "" {
		return nil, refuse("send a user name and password, with basic authentication")
	}
	// An unknown name is checked against someone's password too, so that it takes no less time.
	user, known := users[0], false
	for _, u := range users {
		if same(shown.username, u.Username) {
			user, known = u, true
		}
	}
	if right := same(shown.password, user.Password) || p.matches(ctx, user.PasswordHash, shown.password); !right || !known {
		return nil, refuse("the user name or password is wrong")
	}
	return &Caller{Name: user.Username, allow: user.Permissions}, nil
}

func (p *passwords) matches(ctx context.Context, hash, password string) bool {
	const bcryptReads = 72 // it would take any longer text that begins with the password
	if hash == "" || len(password) > bcryptReads {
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
