package forge

import (
	"testing"

	"github.com/claudeflow/claude-flow/internal/testkit"
)

func TestMain(m *testing.M) { testkit.Main(m) }
