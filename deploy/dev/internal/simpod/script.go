package simpod

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/deploy/dev/internal/kubelet"
	"stadion.dev/stadion/internal/devenv"
)

const never = time.Duration(math.MaxInt64)

// script is what a Pod's annotations tell its game to do.
type script struct {
	runDelay, readyDelay, matchLength, exitAfter, stopDelay time.Duration
	// reuse makes a match end with Ready instead of Shutdown.
	reuse    bool
	exit     kubelet.Exit
	exitRuns int
}

func parseScript(annotations map[string]string) (script, error) {
	var errs []error
	invalid := func(key, want string) {
		errs = append(errs, fmt.Errorf("annotation %s: %q is not %s", key, annotations[key], want))
	}
	duration := func(key string, absent time.Duration) time.Duration {
		switch annotations[key] {
		case "":
			return absent
		case "never":
			return never
		}
		value, err := time.ParseDuration(annotations[key])
		if err != nil || value < 0 {
			invalid(key, `a duration such as "500ms", or "never"`)
		}
		return value
	}
	number := func(key string, absent int, want string) int {
		if annotations[key] == "" {
			return absent
		}
		value, err := strconv.Atoi(annotations[key])
		if err != nil || value < 0 {
			invalid(key, want)
		}
		return value
	}
	s := script{
		runDelay:    duration(devenv.RunDelay, 0),
		readyDelay:  duration(devenv.ReadyDelay, 0),
		matchLength: duration(devenv.MatchLength, never),
		exitAfter:   duration(devenv.ExitAfter, 0),
		stopDelay:   duration(devenv.StopDelay, 0),
		exitRuns:    number(devenv.ExitRuns, math.MaxInt, "a count"),
		reuse:       annotations[devenv.MatchEnd] == names.Ready,
	}
	if end := annotations[devenv.MatchEnd]; end != "" && end != names.Ready && end != names.Shutdown {
		invalid(devenv.MatchEnd, "Ready or Shutdown")
	}
	switch annotations[devenv.Exit] {
	case "":
		s.exitRuns = 0
	case "OOMKilled":
		s.exit = kubelet.Exit{Code: killedCode, Reason: "OOMKilled"}
	default:
		s.exit.Code = number(devenv.Exit, 0, "an exit code or OOMKilled")
	}
	return s, errors.Join(errs...)
}
