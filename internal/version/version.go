// Package version holds the release that a program was built as.
package version

// Version is set by the linker.
var Version = "0.0.0-dev"
