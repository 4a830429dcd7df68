package devenv

// Pod annotations that direct a simulated game. Durations are Go's, such as "500ms". With none of them, a Pod runs at
// once, and its game calls Ready at once and plays until it is stopped.
const (
	// RunDelay is the time from binding to the start of the game container, as for an image pull.
	RunDelay = "dev.stadion.dev/run-delay"
	// ReadyDelay is the time from the game's start to its call of Ready, or "never".
	ReadyDelay = "dev.stadion.dev/ready-delay"
	// MatchLength is the time from the game seeing Allocated to the end of the match.
	MatchLength = "dev.stadion.dev/match-length"
	// MatchEnd is what the game then calls: "Shutdown" (the default) or "Ready".
	MatchEnd = "dev.stadion.dev/match-end"
	// Exit makes the game exit with a code, or as "OOMKilled". It can also be put on a Pod that is running.
	Exit = "dev.stadion.dev/exit"
	// ExitAfter is the least time from the game's start to that exit.
	ExitAfter = "dev.stadion.dev/exit-after"
	// ExitRuns limits Exit to the first so many runs of the container.
	ExitRuns = "dev.stadion.dev/exit-runs"
	// StopDelay is how long the game plays on after SIGTERM, within the grace period.
	StopDelay = "dev.stadion.dev/stop-delay"
)

// ListenHostEnv is given to each game that runs as a process. It holds the loopback address, for games that would
// otherwise listen on every interface.
const ListenHostEnv = "STADION_LISTEN_HOST"
