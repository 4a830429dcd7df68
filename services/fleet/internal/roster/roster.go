// Package roster is the fleet service's picture of the cluster, and every decision that rests on it. It is told what
// the watches see and how each piece of work turned out, and it hands out the next work. It does no I/O, reads no
// clock and takes no lock.
//
// Work is booked as it is handed out, so that a watch that lags never causes it twice. All counts are kept up to date
// event by event: only the choice of servers to remove looks at more than one server.
package roster

import (
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// Ref names an object.
type Ref struct {
	types.NamespacedName
	UID types.UID
}

// Change says what has become out of date about a Fleet.
type Change int

const (
	// Values means that only its totals have changed.
	Values Change = iota
	// Makeup means that it may also have work to do.
	Makeup
)

// Roster holds every Fleet, set, server and node.
type Roster struct {
	fleets  map[types.UID]*fleet
	sets    map[setKey]*set
	servers map[types.NamespacedName]*server
	nodes   map[string]*node

	revision uint64
	changed  func(fleet types.UID, change Change)
	newName  func(prefix string) string
}

// New returns an empty roster. It calls changed, which must not call back, with the UID of a Fleet or of a set that
// has none. Tallies are numbered from the start time, so that they outrank those of an earlier leader.
func New(start time.Time, newName func(prefix string) string, changed func(types.UID, Change)) *Roster {
	return &Roster{
		fleets:  map[types.UID]*fleet{},
		sets:    map[setKey]*set{},
		servers: map[types.NamespacedName]*server{},
		nodes:   map[string]*node{},

		revision: uint64(start.UnixNano()),
		changed:  changed,
		newName:  newName,
	}
}

func (r *Roster) touch(f *fleet, change Change) {
	if f == nil {
		return
	}
	r.revision++
	f.revision = r.revision
	r.changed(f.ref.UID, change)
}

// Alarm is when to ask again even though nothing has happened. The zero value is never.
type Alarm struct {
	At time.Time
}

// passed reports whether a moment has come, and sets the alarm for it if not.
func (a *Alarm) passed(moment, now time.Time) bool {
	if !moment.After(now) {
		return true
	}
	if a.At.IsZero() || moment.Before(a.At) {
		a.At = moment
	}
	return false
}

// members is a set of servers that costs nothing while it is empty.
type members map[*server]struct{}

func (m *members) put(s *server, in bool) {
	switch {
	case !in:
		if delete(*m, s); len(*m) == 0 {
			*m = nil
		}
	case *m == nil:
		*m = members{s: {}}
	default:
		(*m)[s] = struct{}{}
	}
}
