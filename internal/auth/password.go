package auth

import (
	"crypto/sha256"
	"sync"

	"golang.org/x/crypto/bcrypt"

	"github.com/claudeflow/claude-flow/internal/config"
)

// passwords checks basic authentication. bcrypt is slow on purpose and a client
// sends its password with every request, so a match is remembered.
type passwords struct {
	matched sync.Map   // a digest of a hash and its password → true
	hashing sync.Mutex // keeps a flood of wrong passwords to one core
}

func (p *passwords) identify(users []config.User, shown credential) (*Caller, error) {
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
	if right := same(shown.password, user.Password) || p.matches(user.PasswordHash, shown.password); !right || !known {
		return nil, refuse("the user name or password is wrong")
	}
	return &Caller{Name: user.Username, allow: user.Permissions}, nil
}

func (p *passwords) matches(hash, password string) bool {
	const bcryptReads = 72 // it would take any longer text that begins with the password
	if hash == "" || len(password) > bcryptReads {
		return false
	}
	digest := sha256.Sum256([]byte(hash + password))
	if _, ok := p.matched.Load(digest); ok {
		return true
	}
	p.hashing.Lock()
	defer p.hashing.Unlock()
	if bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil {
		return false
	}
	p.matched.Store(digest, true)
	return true
}
