package main

import (
	"os"
	"runtime"
	"runtime/debug"
)

// keepSmall tunes Go for a process that is nearly always idle. Go's own variables, if set, have the last word.
func keepSmall() {
	if os.Getenv("GOMAXPROCS") == "" {
		// Each processor has caches of its own, and one is plenty for one game.
		runtime.GOMAXPROCS(1)
	}
	if os.Getenv("GOGC") == "" {
		// By default the heap grows to 4 MiB before it is first collected. That floor shrinks with the percentage.
		debug.SetGCPercent(25)
	}
}
