package attempt

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestARehearsalHasEveryStageButThoseOfTheWork(t *testing.T) {
	names := func(stages []Stage, without ...string) (list []string) {
		for _, stage := range stages {
			name := runtime.FuncForPC(reflect.ValueOf(stage).Pointer()).Name()
			if name = name[strings.LastIndexByte(name, '.')+1:]; strings.HasSuffix(name, "Stage") && !slices.Contains(without, name) {
				list = append(list, name)
			}
		}
		return list
	}
	testkit.Equal(t, names(rehearsalStages(newRecorder())), names(workStages, "syncStage", "baseStage", "workStage", "commitStage", "historyStage"))
}
