package plan

// Strategy says how old servers give way to new ones.
type Strategy struct {
	// Recreate retires all old idle servers at once, and has no surge.
	Recreate bool
	// MaxSurge is a share of the size, rounded up.
	MaxSurge Share
	// MaxUnavailable is a share of the idle pool, rounded down: matches are neither available nor replaceable.
	MaxUnavailable Share
}

// Share is a number of servers, or a percentage. Either way it comes to at least one server, so that a rollout moves.
type Share struct {
	Value   int
	Percent bool
}

func (s Share) of(total int, roundUp bool) int {
	switch {
	case !s.Percent:
		return max(1, s.Value)
	case roundUp:
		return max(1, (total*s.Value+99)/100)
	default:
		return max(1, total*s.Value/100)
	}
}

func (s Strategy) surge(size int) int {
	if s.Recreate {
		return 0
	}
	return s.MaxSurge.of(size, true)
}

// Floor is how many servers of an idle pool must be Ready for it to count as available. It is never none of them.
func (s Strategy) Floor(idle int) int {
	return max(idle-s.MaxUnavailable.of(idle, false), min(idle, 1))
}
