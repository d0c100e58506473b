package proc

import "os"

// awaitExit leaves the waiting to Wait.
func awaitExit(*os.Process) {}
