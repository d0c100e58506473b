// Package launcher is the first code of a sandboxed process on Linux. It confines the process, and executes the real program.
//
// It runs as the package is initialised, so any program that links it can be its own launcher, a test or an embedder too.
// It imports next to nothing, so that Go initialises it before packages that are slow to, or that have effects.
package launcher
