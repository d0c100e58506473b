package definition

// MayHoldTests judges a file by its path alone. Any Rust source may have tests inline.
func MayHoldTests(name string) bool {
	return testName(name) != notTest || languageOf(name) == rust || isSource(name) && inFolder(name, sureFolders+" "+suiteFolders+" spec specs t")
}

// IsSource reports whether a file's name is that of source code.
func IsSource(name string) bool { return isSource(name) }
