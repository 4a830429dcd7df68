package fleets

import (
	"fmt"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/cmd/stadion/internal/life"
)

// Explanation is a Fleet with the answer to "why is it not at its size?".
type Explanation struct {
	Summary
	Verdict string `json:"verdict"`
	// Starting counts the servers that are not yet Ready by how far they have come, and Endings those that are over.
	Starting []life.Tally `json:"starting"`
	Endings  []life.Tally `json:"endings"`
}

// Explain judges a Fleet by its status and by its servers, present and gone.
func Explain(s Summary, servers []*life.Server) Explanation {
	in := func(phase life.Phase) []life.Tally {
		return life.ByCause(life.Where(servers, func(s *life.Server) bool { return s.Phase == phase }))
	}
	return Explanation{Summary: s, Verdict: verdict(s), Starting: in(life.Starting), Endings: in(life.Over)}
}

func verdict(s Summary) string {
	up, inUse := s.Counts.Total()-s.Counts.Starting, s.Counts.Allocated+s.Counts.Reserved
	size := fmt.Sprintf("%d of %d servers are up", up, s.Desired)
	switch {
	case s.Status == Pending:
		return size + `, and ` + s.Message + `. If this lasts, run "stadion doctor".`
	case s.Status == Deleting:
		return "It is being deleted."
	case s.Status == Stalled:
		return size + ", and it is stalled by " + s.Message
	case s.Status == agonesv1.ReasonRollingOut:
		return fmt.Sprintf("%s, and revision %d is rolling out: %d have it, %d do not.", size, s.Revision, s.Updated, s.Old)
	case inUse > s.Desired:
		return fmt.Sprintf("It is above its size of %d because %d servers are in use, and a match is never ended.", s.Desired, inUse)
	case up < s.Desired:
		return fmt.Sprintf("%s, and %d are starting.", size, s.Counts.Starting)
	case up > s.Desired:
		return fmt.Sprintf("It is above its size of %d, with %d servers, and is removing idle ones.", s.Desired, up)
	}
	return fmt.Sprintf("It is at its size of %d.", s.Desired)
}
