// Package plan decides how many servers a Fleet creates and retires. It works on counts alone, and knows nothing of
// Kubernetes or of time.
//
// Matches are outside its reach: they use up part of the size, and the rest is the idle pool, which is all that a
// plan ever changes. Scaling, rollouts and drains are then one question: which idle servers is the pool made of?
package plan

// Pool counts idle servers.
type Pool struct {
	Starting, Ready int
}

// Total is the number of servers in the pool.
func (p Pool) Total() int { return p.Starting + p.Ready }

// Plus is the two pools together.
func (p Pool) Plus(other Pool) Pool {
	return Pool{Starting: p.Starting + other.Starting, Ready: p.Ready + other.Ready}
}

// Standing is how far the current revision can be relied on.
type Standing int

const (
	// Untried means that none of its servers has been Ready yet. Old servers stay until one has.
	Untried Standing = iota
	// Proven means that its servers become Ready.
	Proven
	// Doubted means that its servers fail, or that the first one is taking long. The last good revision stands in.
	Doubted
)

// Fleet is what a plan is made from.
type Fleet struct {
	// The Fleet grows to MinSize and shrinks to MaxSize. They differ while an autoscaler has news to answer.
	MinSize, MaxSize int
	Strategy         Strategy

	// InUse counts the Allocated and Reserved servers of every revision.
	InUse int
	// Returning counts those of them that are due to be replaced, and are expected back Ready.
	Returning int
	// Leaving counts servers that were asked to retire, with no answer yet. Any of them may have been allocated first,
	// so they still take up room, and any may be gone, so they don't count as Ready.
	Leaving int
	// Every other idle server is in one of these: on a node that is being drained, or else of the current revision or
	// of an old one.
	Current, Old, Draining Pool

	Standing Standing
	// Cramped says that new servers lack a node or quota, so that retiring others may be the only way forward.
	Cramped bool
	// GiveWay empties an idle pool of one of its old server, and starts no stand-in, so that a new one gets its room.
	GiveWay bool
	// HasStandIn says that an old revision is known to work.
	HasStandIn bool
}

// Steps is the work to do now. More may follow once it is done.
type Steps struct {
	// Create is of the current revision, and CreateStandIns of the last good one.
	Create, CreateStandIns                   int
	RetireCurrent, RetireOld, RetireDraining Pool
}

// Next plans the next steps. Whatever has happened before, they keep to these rules:
//
//   - Nothing is created beyond the size, plus the surge during a rollout. Draining servers take up no room.
//   - No Ready server is retired that is needed for the floor: the idle pool, less what may be unavailable.
//     GiveWay is the one exception.
//   - While new servers become Ready there is always a next step, until only the current revision is left.
func Next(f Fleet) Steps {
	steps := f.retirements()
	steps.Create, steps.CreateStandIns = f.creations()
	return steps
}

func (f Fleet) retirements() Steps {
	idle := f.idleAt(f.MaxSize)
	// Unavailability is spent only on a revision that works, or to make room for it.
	floor := idle
	if f.Cramped || (f.Standing == Proven && f.Old.Total() > 0) {
		floor = f.Strategy.Floor(idle)
	}

	if f.GiveWay && idle == 1 {
		floor = 0
	}

	lacking := max(0, floor-f.Current.Ready)
	var keptOld Pool
	if !f.Strategy.Recreate {
		keptOld.Ready = min(f.Old.Ready, lacking)
		lacking -= keptOld.Ready
		if f.Standing != Proven {
			keptOld.Starting = min(f.Old.Starting, lacking)
		}
	}

	// An old server that is allocated shrinks the pool. Leaving the surge to new servers spares the ones that were
	// started for it, since they will be wanted when that match ends.
	allowed := idle
	if keptOld.Total() > 0 {
		allowed += f.Strategy.surge(f.MaxSize) - keptOld.Total()
	}
	// A reused server can go only between two matches, and only if its replacement is Ready by then. Stand-ins come
	// first, since a replacement that may never start would take up their room.
	if f.standInsLacking() == 0 {
		allowed = max(allowed, f.idleAt(f.MaxSize+f.Returning))
	}
	surplus := max(0, f.Current.Total()-allowed)
	surplusStarting := min(surplus, f.Current.Starting)

	return Steps{
		RetireCurrent:  Pool{Starting: surplusStarting, Ready: surplus - surplusStarting},
		RetireOld:      Pool{Starting: f.Old.Starting - keptOld.Starting, Ready: f.Old.Ready - keptOld.Ready},
		RetireDraining: Pool{Starting: f.Draining.Starting, Ready: max(0, f.Draining.Ready-lacking)},
	}
}

// creations counts on no retirement: the room that one makes is used once it has happened.
func (f Fleet) creations() (current, standIns int) {
	idle := f.idleAt(f.MinSize)
	standIns = f.standInsLacking()

	room := idle - f.Current.Total() - f.Old.Total() - f.Leaving
	if standIns > 0 || f.Old.Total() > 0 {
		room += f.Strategy.surge(f.MinSize)
	}
	standIns = max(0, min(standIns, room))
	return max(0, min(idle-f.Current.Total(), room-standIns)), standIns
}

func (f Fleet) standInsLacking() int {
	idle := f.idleAt(f.MinSize)
	if f.Standing != Doubted || !f.HasStandIn || f.Strategy.Recreate || (f.GiveWay && idle <= 1) {
		return 0
	}
	return max(0, f.Strategy.Floor(idle)-f.Current.Ready-f.Old.Total())
}

func (f Fleet) idleAt(size int) int { return max(0, size-f.InUse) }
