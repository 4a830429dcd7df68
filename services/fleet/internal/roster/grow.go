package roster

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/services/fleet/internal/plan"
)

const (
	// batchSize bounds the work that is booked at once, so that a change of mind takes effect soon.
	batchSize = 64
	// maxStarting bounds the servers of a set that are not Ready yet.
	maxStarting = 5000
	// doubtfulCreationLife is how long we wait for the watch before looking up a creation that may not have happened.
	doubtfulCreationLife = 5 * time.Second
)

// Growth is the work that adds to a Fleet.
type Growth struct {
	Alarm
	Fleet Ref
	// Why says who chose the size. It is set if there are creations.
	Why string
	// Rollout is set if the Fleet's template lacks a set or a revision.
	Rollout *Rollout
	// Create is booked already. Report each outcome to Created, CreationRefused, CreationInDoubt or NeverCreated.
	Create []Creation
	// FindServers and FindSets are ours, and overdue on the watch. Look them up, and forget those that don't exist.
	FindServers, FindSets []Ref
}

// Creation is a batch of servers to create from one set.
type Creation struct {
	Set        *agonesv1.GameServerSet
	Scheduling string
	Names      []string
}

// Grow hands out a Fleet's next creations.
func (r *Roster) Grow(uid types.UID, now time.Time) (g Growth) {
	f := r.managed(uid)
	if f == nil {
		return g
	}
	g.Fleet = f.ref
	for _, s := range f.sets {
		r.endProbations(s, &g.Alarm, now)
		r.expireAssumptions(s, &g, now)
	}
	if !f.mayAct(&g.Alarm, now) {
		return g
	}
	g.Rollout = f.rollout(&g.Alarm, now)

	v := f.survey(&g.Alarm, now)
	steps := plan.Next(v.Fleet)
	r.book(f.current, steps.Create, &g, now)
	r.book(v.standIn, steps.CreateStandIns, &g, now)
	if len(g.Create) > 0 {
		g.Why = f.whoSized()
	}
	return g
}

func (r *Roster) book(s *set, wanted int, g *Growth, now time.Time) {
	if s == nil || wanted == 0 {
		return
	}
	granted, retry := s.backoff.Take(max(0, min(wanted, batchSize, maxStarting-s.size(starting))), now)
	g.passed(retry, now)
	if granted == 0 {
		return
	}
	creation := Creation{Set: s.object, Scheduling: s.fleet.spec.scheduling}
	for len(creation.Names) < granted {
		facts := *s.prototype
		facts.Name, facts.CreationTimestamp.Time = r.newName(s.object.Name+"-"), now
		if r.servers[RefOf(&facts).NamespacedName] == nil {
			r.insert(&facts, isCreated, now)
			creation.Names = append(creation.Names, facts.Name)
		}
	}
	g.Create = append(g.Create, creation)
}

func (r *Roster) expireAssumptions(set *set, g *Growth, now time.Time) {
	if !set.unseenUntil.IsZero() && g.passed(set.unseenUntil, now) {
		set.unseenUntil = now.Add(assumptionLife)
		g.passed(set.unseenUntil, now)
		g.FindSets = append(g.FindSets, RefOf(set.object))
	}
	if len(set.assumed) == 0 {
		return
	}
	// Looking at them all for each event would be quadratic in a large scale-up.
	if !g.passed(set.nextSweep, now) {
		return
	}
	set.nextSweep = now.Add(doubtfulCreationLife)
	g.passed(set.nextSweep, now)
	for _, s := range set.assumed.list() {
		switch {
		case s.due.After(now):
		case s.assumed == isCreated && len(g.FindServers) < batchSize:
			s.due = now.Add(assumptionLife)
			g.FindServers = append(g.FindServers, RefOf(s))
		case s.assumed != isCreated:
			r.assume(s, nothing, now, now)
		}
	}
}

// Created records that a booked server has been stored.
func (r *Roster) Created(ref Ref, now time.Time) {
	if s := r.find(ref); s != nil && s.set != nil {
		r.reach(s, gotStored, now)
	}
}

// CreationRefused records that a booked server has certainly not been stored.
func (r *Roster) CreationRefused(name types.NamespacedName, message string, now time.Time) {
	if s := r.servers[name]; s != nil && s.assumed == isCreated {
		s.set.fail(gotStored, agonesv1.ReasonCreateRefused, message, now)
		r.remove(s, now)
	}
}

// CreationInDoubt records that a booked server may or may not have been stored. It counts until we know.
func (r *Roster) CreationInDoubt(name types.NamespacedName, message string, now time.Time) {
	if s := r.servers[name]; s != nil && s.assumed == isCreated {
		s.due, s.doubt = now.Add(doubtfulCreationLife), message
	}
}

// NeverCreated records that a booked server was not sent, or was looked up and does not exist. That is a failure
// of its set only if its creation was in doubt.
func (r *Roster) NeverCreated(name types.NamespacedName, now time.Time) {
	if s := r.servers[name]; s != nil && s.doubt != "" {
		r.CreationRefused(name, s.doubt, now)
	} else if s != nil && s.assumed == isCreated {
		r.remove(s, now)
	}
}
