package config

import "sync"

// Live holds the settings in force. A Config that it has handed out never changes.
type Live struct {
	mu      sync.RWMutex // guards the fields below
	current *Config
	changed chan struct{}
}

// NewLive puts c in force.
func NewLive(c *Config) *Live { return &Live{current: c, changed: make(chan struct{})} }

// Get returns the settings in force.
func (l *Live) Get() *Config {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.current
}

// Changed returns a channel that is closed by the next Set.
func (l *Live) Changed() <-chan struct{} {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.changed
}

// Set puts c in force.
func (l *Live) Set(c *Config) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.current = c
	close(l.changed)
	l.changed = make(chan struct{})
}
