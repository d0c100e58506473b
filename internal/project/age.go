package project

import (
	"os"
	"slices"
)

// asksTrustFile marks a state folder made by a release that asks before it trusts a repository.
const asksTrustFile = "asks-trust"

func (p Project) has(name string) bool {
	_, err := os.Lstat(p.File(name))
	return err == nil
}

// isUsed reports whether a daemon or a worker has had the state folder.
func (p Project) isUsed() bool { return p.has(lockFile) || p.has(Database) }

// PredatesTrust reports whether the state folder was used by a release that ran a repository's settings without asking.
func (p Project) PredatesTrust() bool { return p.isUsed() && !p.has(asksTrustFile) }

// IsLaunchFile reports whether a file of the state folder is one that a client makes before the daemon runs.
func IsLaunchFile(name string) bool {
	return slices.Contains([]string{".gitignore", asksTrustFile, startLock, LogFile}, name)
}
