package tracing

import (
	"testing"
	"time"

	"github.com/claudeflow/claude-flow/internal/testkit"
	"github.com/claudeflow/claude-flow/tasks/attempt"
)

func TestStagesByAWrongClockStayInsideTheirAttempt(t *testing.T) {
	at := func(second int64) time.Time { return time.Unix(second, 0) }
	for reported, want := range map[[3]int64][3]int64{
		{101, 102, 105}: {101, 102, 105},
		{1, 2, 5}:       {100, 101, 104},
		{901, 902, 905}: {106, 107, 110},
		{1, 2, 50}:      {100, 101, 110},
	} {
		got := fit([]attempt.StageTime{{Start: at(reported[0]), End: at(reported[1])}, {Start: at(reported[1]), End: at(reported[2])}}, at(100), at(110))
		testkit.Equal(t, [3]int64{got[0].Start.Unix(), got[1].Start.Unix(), got[1].End.Unix()}, want)
	}
}
