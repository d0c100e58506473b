package idle_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/claudeflow/claude-flow/internal/idle"
	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestTheWaitBeginsWhenTheLastHoldIsReleased(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start, fired := time.Now(), make(chan time.Time, 2)
		timer := idle.New(func() time.Duration { return time.Minute }, func() { fired <- time.Now() })
		for _, held := range []time.Duration{time.Hour, 2 * time.Hour} {
			release, ok := timer.Hold()
			testkit.Equal(t, ok, true)
			time.AfterFunc(held, release)
		}
		testkit.Equal(t, (<-fired).Sub(start), 2*time.Hour+time.Minute)
		_, ok := timer.Hold()
		testkit.Equal(t, ok, false)
	})
}
