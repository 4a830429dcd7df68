package simpod

import (
	"context"
	"time"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/deploy/dev/internal/kubelet"
)

// view is what a game knows at one moment.
type view struct {
	script
	sdk     sdk
	matches int
}

func (s *sandbox) view() (view, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	script, err := parseScript(s.annotations)
	return view{script: script, sdk: s.sdk, matches: s.matches}, err
}

func (s *sandbox) startGame(ctx context.Context, run int) (kubelet.Container, error) {
	now, err := s.view()
	if err != nil {
		return nil, &kubelet.WaitingError{Reason: "CreateContainerConfigError", Message: err.Error()}
	}
	if server := s.pod.Labels[names.GameServerLabel]; now.sdk == nil && server != "" {
		peer, err := s.peer()
		if err != nil {
			return nil, err
		}
		now.sdk = peer.attach(s.pod.Namespace, server, s.sawState)
		s.change(func() { s.sdk = now.sdk })
	}
	if run == 0 {
		if sleep(ctx, now.runDelay); ctx.Err() != nil {
			return nil, ctx.Err()
		}
	}
	return s.simulate(func(terminated, killed context.Context) kubelet.Exit { return s.play(terminated, killed, run, now) }), nil
}

// play is one run of the game. It reads its annotations again whenever they change.
func (s *sandbox) play(terminated, killed context.Context, run int, now view) kubelet.Exit {
	started := time.Now()
	var matchStarted time.Time
	calledReady, matchesEnded := false, now.matches
	for {
		if next, err := s.view(); err == nil {
			if next.matches > now.matches {
				matchStarted = time.Now()
			}
			now = next
		}
		exitIn, readyIn, matchEndIn := never, never, never
		if run < now.exitRuns {
			exitIn = left(started, now.exitAfter)
		}
		if !calledReady && now.sdk != nil {
			readyIn = left(started, now.readyDelay)
		}
		if now.matches > matchesEnded {
			matchEndIn = left(matchStarted, now.matchLength)
		}
		switch {
		case exitIn <= 0:
			return now.exit
		case readyIn <= 0:
			calledReady = true
			now.sdk.Ready(terminated)
		case matchEndIn <= 0 && now.reuse:
			matchesEnded = now.matches
			now.sdk.Ready(terminated)
		case matchEndIn <= 0:
			matchesEnded = now.matches
			now.sdk.Shutdown(terminated)
		}
		select {
		case <-s.changed:
		case <-after(min(exitIn, readyIn, matchEndIn)):
		case <-terminated.Done():
			sleep(killed, now.stopDelay)
			return kubelet.Exit{}
		}
	}
}

func left(since time.Time, duration time.Duration) time.Duration {
	if duration == never {
		return never
	}
	return duration - time.Since(since)
}
