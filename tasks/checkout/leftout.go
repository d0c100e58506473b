package checkout

// Limits bound what an attempt may add to its branch. A field that is zero sets no limit.
type Limits struct {
	FileBytes int64
	NewFiles  int
}

// leftOut is what a checkout knows of the work that is not to be committed.
type leftOut struct{ limits Limits }
