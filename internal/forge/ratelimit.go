package forge

import (
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

// limiter holds back requests while a rate limit lasts.
type limiter struct {
	mu      sync.Mutex
	until   time.Time
	strikes int // limits met since the last reply that was none
}

func (l *limiter) check() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Now().Before(l.until) {
		return &RateLimitError{Until: l.until}
	}
	return nil
}

// note learns from a reply. It returns an error if that is a refusal because of a limit.
func (l *limiter) note(status int, header http.Header, message string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	now := time.Now()
	// If it names no time, GitHub asks for a minute, and longer each time.
	wait, limited := rateLimit(status, header, message, time.Minute<<min(l.strikes, 5))
	if limited && !now.Before(l.until) {
		l.strikes++
	}
	if until := now.Add(wait); until.After(l.until) {
		l.until = until
	}
	if limited {
		return &RateLimitError{Until: l.until}
	}
	l.strikes = 0
	return nil
}

// rateLimit returns how long a reply asks for no requests, and whether it is itself a refusal for that reason.
// A success that uses the last of the quota has only the wait.
func rateLimit(status int, header http.Header, message string, unstated time.Duration) (wait time.Duration, limited bool) {
	now, err := http.ParseTime(header.Get("Date")) // by the forge's clock, which its other times are on
	if err != nil {
		now = time.Now()
	}
	until := func(end time.Time) time.Duration { return min(max(end.Sub(now), time.Second), 24*time.Hour) }
	refused := status == http.StatusForbidden || status == http.StatusTooManyRequests

	if reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64); err == nil && header.Get("X-RateLimit-Remaining") == "0" {
		wait, limited = until(time.Unix(reset, 0)), refused
	}
	if after := header.Get("Retry-After"); after != "" && (refused || status == http.StatusServiceUnavailable) {
		if seconds, err := strconv.ParseInt(after, 10, 32); err == nil {
			return max(wait, until(now.Add(time.Duration(seconds)*time.Second))), true
		}
		if end, err := http.ParseTime(after); err == nil {
			return max(wait, until(end)), true
		}
	}
	message = strings.ToLower(message)
	said := refused && (strings.Contains(message, "rate limit") || strings.Contains(message, "abuse detection")) ||
		status == http.StatusUnprocessableEntity && strings.Contains(message, "submitted too quickly")
	if !limited && (said || status == http.StatusTooManyRequests) {
		return max(wait, unstated), true
	}
	return wait, limited
}
