package life

import "stadion.dev/stadion/api/names"

// Phase groups the states that mean the same to someone who runs a fleet.
type Phase string

// The phases.
const (
	Starting  Phase = "starting"
	Ready     Phase = "ready"
	Reserved  Phase = "reserved"
	Allocated Phase = "allocated"
	Over      Phase = "over"
)

// PhaseOf returns a state's phase.
func PhaseOf(state string) Phase {
	switch {
	case state == names.Ready:
		return Ready
	case state == names.Reserved:
		return Reserved
	case state == names.Allocated:
		return Allocated
	case state == Deleted || names.IsOver(state):
		return Over
	}
	return Starting
}

// Counts is the number of servers in each phase of life.
type Counts struct {
	Starting  int `json:"starting"`
	Ready     int `json:"ready"`
	Reserved  int `json:"reserved"`
	Allocated int `json:"allocated"`
}

// Add counts n more servers in a phase. Those that are over are not counted.
func (c *Counts) Add(phase Phase, n int) {
	switch phase {
	case Starting:
		c.Starting += n
	case Ready:
		c.Ready += n
	case Reserved:
		c.Reserved += n
	case Allocated:
		c.Allocated += n
	}
}

// Plus is the sum of two counts.
func (c Counts) Plus(d Counts) Counts {
	return Counts{c.Starting + d.Starting, c.Ready + d.Ready, c.Reserved + d.Reserved, c.Allocated + d.Allocated}
}

// Total is the number of servers in all.
func (c Counts) Total() int { return c.Starting + c.Ready + c.Reserved + c.Allocated }
