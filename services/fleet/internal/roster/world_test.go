package roster_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/intstr"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

const fleetUID = types.UID("fleet")

// world is a cluster with one Fleet, as the roster's caller sees it: the truth, a queue for each watch, and requests
// that are under way. Nothing moves unless a test moves it.
type world struct {
	t       testing.TB
	now     time.Time
	serial  int
	roster  *roster.Roster
	changed bool
	alarm   time.Time

	fleet    *agonesv1.Fleet
	sets     map[types.UID]*agonesv1.GameServerSet
	servers  map[string]*roster.Facts
	draining map[string]bool

	// What the watches have delivered.
	seenFleet    *agonesv1.Fleet
	seenServers  map[string]*roster.Facts
	seenDraining map[string]bool
	watches      [4][]func()

	creating []*roster.Facts
	retiring []roster.Retirement
	created  int
	retired  []roster.Retirement
	// setsReadOnly fails each write of a report.
	setsReadOnly bool
}

const (
	fleetWatch = iota
	setWatch
	serverWatch
	nodeWatch
)

var nodes = []string{"a", "b", "c"}

func newWorld(t testing.TB, size int32, edits ...func(*agonesv1.Fleet)) *world {
	w := &world{
		t: t, now: time.Unix(1_800_000_000, 0),
		sets: map[types.UID]*agonesv1.GameServerSet{}, servers: map[string]*roster.Facts{}, draining: map[string]bool{},
		fleet: &agonesv1.Fleet{ObjectMeta: metav1.ObjectMeta{Namespace: "games", Name: "arena", UID: fleetUID}},
	}
	w.edit(append([]func(*agonesv1.Fleet){build("v1"), replicas(size)}, edits...)...)
	w.restart()
	return w
}

func build(name string) func(*agonesv1.Fleet) {
	return func(f *agonesv1.Fleet) { f.Spec.Template.Labels = map[string]string{"build": name} }
}

func replicas(n int32) func(*agonesv1.Fleet) { return func(f *agonesv1.Fleet) { f.Spec.Replicas = n } }

func rolling(surge, unavailable string) func(*agonesv1.Fleet) {
	return func(f *agonesv1.Fleet) {
		f.Spec.Strategy = agonesv1.Strategy{Type: agonesv1.RollingUpdate, RollingUpdate: &agonesv1.RollingUpdateBounds{
			MaxSurge: new(intstr.Parse(surge)), MaxUnavailable: new(intstr.Parse(unavailable)),
		}}
	}
}

func recreate(f *agonesv1.Fleet) { f.Spec.Strategy = agonesv1.Strategy{Type: agonesv1.Recreate} }

func (w *world) next() string {
	w.serial++
	return strconv.Itoa(w.serial)
}

// restart is a new leader, which lists everything afresh.
func (w *world) restart() {
	w.roster = roster.New(w.now, func(prefix string) string { return fmt.Sprintf("%s%05s", prefix, w.next()) },
		func(types.UID, roster.Change) { w.changed = true })
	w.watches, w.creating, w.retiring = [4][]func(){}, nil, nil
	w.seenFleet, w.seenServers, w.seenDraining = w.fleet, maps.Clone(w.servers), maps.Clone(w.draining)
	for _, s := range w.list(anyServer) {
		w.roster.SeeServer(s, false, w.now)
	}
	for _, uid := range slices.Sorted(maps.Keys(w.sets)) {
		w.roster.SeeSet(w.sets[uid], w.now)
	}
	for _, name := range nodes {
		w.roster.SeeNode(name, roster.NodeFacts{Draining: w.draining[name]}, w.now)
	}
	w.roster.SeeFleet(w.fleet, w.now)
}

func (w *world) queue(watch int, event func()) { w.watches[watch] = append(w.watches[watch], event) }

func (w *world) deliver(watch, n int) {
	for ; n > 0 && len(w.watches[watch]) > 0; n-- {
		event := w.watches[watch][0]
		w.watches[watch] = w.watches[watch][1:]
		event()
	}
}

func (w *world) deliverAll() {
	for watch := range w.watches {
		w.deliver(watch, len(w.watches[watch]))
	}
}

func (w *world) edit(edits ...func(*agonesv1.Fleet)) {
	fleet := w.fleet.DeepCopy()
	for _, edit := range edits {
		edit(fleet)
	}
	fleet.ResourceVersion, w.fleet = w.next(), fleet
	w.queue(fleetWatch, func() { w.seenFleet = fleet; w.roster.SeeFleet(fleet, w.now) })
}

func (w *world) drain(node string, draining bool) {
	w.draining[node] = draining
	w.queue(nodeWatch, func() {
		w.seenDraining[node] = draining
		w.roster.SeeNode(node, roster.NodeFacts{Draining: draining}, w.now)
	})
}

func (w *world) write(s *roster.Facts, change func(*roster.Facts)) {
	written := *s
	change(&written)
	written.ResourceVersion, w.servers[s.Name] = w.next(), &written
	w.queue(serverWatch, func() { w.seenServers[s.Name] = &written; w.roster.SeeServer(&written, true, w.now) })
}

func (w *world) enter(s *roster.Facts, state, cause string) {
	w.write(s, func(s *roster.Facts) { s.State, s.Cause = state, cause })
}

// start makes a server Ready on a node that is not being drained.
func (w *world) start(s *roster.Facts) {
	open := slices.DeleteFunc(slices.Clone(nodes), func(node string) bool { return w.draining[node] })
	w.write(s, func(s *roster.Facts) {
		if s.State, s.Cause = names.Ready, ""; s.Node == "" {
			s.Node = open[w.serial%len(open)]
		}
	})
}

func (w *world) remove(s *roster.Facts) {
	delete(w.servers, s.Name)
	w.queue(serverWatch, func() { delete(w.seenServers, s.Name); w.roster.ForgetServer(roster.RefOf(s), w.now) })
}

func anyServer(*roster.Facts) bool    { return true }
func isStarting(s *roster.Facts) bool { return names.IsStarting(s.State) }
func isLive(s *roster.Facts) bool     { return !names.IsOver(s.State) }
func isInUse(s *roster.Facts) bool    { return names.IsInUse(s.State) }

func in(state string) func(*roster.Facts) bool {
	return func(s *roster.Facts) bool { return s.State == state }
}

func of(build string) func(*roster.Facts) bool {
	return func(s *roster.Facts) bool { return s.Labels["build"] == build }
}

func (w *world) list(tests ...func(*roster.Facts) bool) (found []*roster.Facts) {
	for _, s := range w.servers {
		if !slices.ContainsFunc(tests, func(test func(*roster.Facts) bool) bool { return !test(s) }) {
			found = append(found, s)
		}
	}
	slices.SortFunc(found, func(a, b *roster.Facts) int { return compareNames(a.Name, b.Name) })
	return found
}

func (w *world) count(tests ...func(*roster.Facts) bool) int { return len(w.list(tests...)) }

func (w *world) allocate(n int) {
	for _, s := range w.list(in(names.Ready))[:n] {
		w.enter(s, names.Allocated, "")
	}
}

func (w *world) status() agonesv1.FleetStatus { return w.roster.Report(fleetUID, w.now).Status }

func (w *world) setAlarm(alarm roster.Alarm) {
	if !alarm.At.IsZero() && (w.alarm.IsZero() || alarm.At.Before(w.alarm)) {
		w.alarm = alarm.At
	}
}

// addSet stores a set with the Fleet's template as it was last seen.
func (w *world) addSet(fleet *agonesv1.Fleet) *agonesv1.GameServerSet {
	id := w.next()
	set := &agonesv1.GameServerSet{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: fleet.Namespace, Name: "arena-" + id, UID: types.UID("set-" + id), ResourceVersion: id,
			CreationTimestamp: metav1.NewTime(w.now), Annotations: map[string]string{agonesv1.RevisionAnnotation: id},
			OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(fleet, agonesv1.GroupVersion.WithKind("Fleet"))},
		},
		Spec: agonesv1.GameServerSetSpec{Template: fleet.Spec.Template},
	}
	w.sets[set.UID] = set
	w.queue(setWatch, func() { w.roster.SeeSet(set, w.now) })
	return set
}

// grow starts the next creations, and returns how many.
func (w *world) grow() int {
	g := w.roster.Grow(fleetUID, w.now)
	w.setAlarm(g.Alarm)
	switch rollout := g.Rollout; {
	case rollout == nil:
	case rollout.Set == nil:
		for _, set := range w.sets {
			require.NotEqual(w.t, set.Spec.Template.Labels, rollout.Fleet.Spec.Template.Labels, "a second set for one template")
		}
		w.roster.MadeSet(w.addSet(rollout.Fleet), w.now)
	default:
		set := rollout.Set.DeepCopy()
		set.ResourceVersion = w.next()
		set.Annotations[agonesv1.RevisionAnnotation], w.sets[set.UID] = set.ResourceVersion, set
		w.queue(setWatch, func() { w.roster.SeeSet(set, w.now) })
		w.roster.WroteSet(set, w.now)
	}
	for _, ref := range g.FindServers {
		if w.servers[ref.Name] == nil {
			w.roster.NeverCreated(ref.NamespacedName, w.now)
		}
	}
	for _, creation := range g.Create {
		model := creation.Set.NewGameServer()
		prototype := roster.FactsOf(model)
		prototype.Labels = model.Labels // The tests tell builds apart by them.
		for _, name := range creation.Names {
			s := *prototype
			s.Name, s.UID = name, types.UID(name)
			w.creating = append(w.creating, &s)
		}
	}
	return len(w.creating)
}

// fate is what becomes of a request.
type fate int

const (
	answered fate = iota
	replyLost
	requestLost
	refused
)

func (w *world) finishCreations(fate func() fate) {
	for _, s := range w.creating {
		key, outcome := roster.RefOf(s).NamespacedName, fate()
		if outcome == answered || outcome == replyLost {
			require.Contains(w.t, w.sets, s.Set, "a server for a set that has been deleted")
			w.created++
			w.write(s, func(s *roster.Facts) { s.CreationTimestamp = metav1.NewTime(w.now) })
		}
		switch outcome {
		case answered:
			w.roster.Created(roster.RefOf(s), w.now)
		case refused:
			w.roster.CreationRefused(key, "forbidden", w.now)
		default:
			w.roster.CreationInDoubt(key, "timeout", w.now)
		}
	}
	w.creating = nil
}

// shrink starts the next retirements, and does the rest of the work at once.
func (w *world) shrink() {
	work := w.roster.Shrink(fleetUID, w.now)
	w.setAlarm(work.Alarm)
	w.retiring = slices.SortedFunc(slices.Values(work.Retire), func(a, b roster.Retirement) int { return compareNames(a.Name, b.Name) })
	for _, ref := range work.Mark {
		if s := w.servers[ref.Name]; s != nil && s.State == names.Allocated {
			w.write(s, func(s *roster.Facts) {
				s.Labels = maps.Clone(s.Labels)
				maps.Copy(s.Labels, work.Marks.Labels)
			})
		}
		w.roster.Marked(ref, w.now)
	}
	for _, ref := range work.DeleteSets {
		require.Zero(w.t, w.count(func(s *roster.Facts) bool { return s.Set == ref.UID }), "a set that is not empty would be deleted")
		delete(w.sets, ref.UID)
		w.queue(setWatch, func() { w.roster.ForgetSet(ref, w.now) })
	}
}

func (w *world) finishRetirements(fate func() fate) {
	for _, retirement := range w.retiring {
		outcome, s, ends := roster.Done, w.servers[retirement.Name], fate()
		switch {
		case ends == requestLost || ends == refused || s == nil:
		case isInUse(s):
			outcome = roster.InUse
		case isLive(s):
			w.enter(s, names.Shutdown, retirement.Cause)
			w.retired = append(w.retired, retirement)
		default:
			w.remove(s)
		}
		if ends != answered {
			outcome, w.changed = roster.Unknown, true
		}
		w.roster.Retired(retirement.Ref, outcome, w.now)
	}
	w.retiring = nil
}

// work does all that the service would do at this moment. Like it, it acts only on a change or an alarm.
func (w *world) work() {
	always := func() fate { return answered }
	for rounds := 0; ; rounds++ {
		require.Less(w.t, rounds, 1000, "the work never ends")
		w.finishCreations(always)
		w.finishRetirements(always)
		for _, s := range w.list(in(names.Shutdown)) {
			w.remove(s)
		}
		w.deliverAll()
		if !w.changed && (w.alarm.IsZero() || w.alarm.After(w.now)) {
			return
		}
		w.changed, w.alarm = false, time.Time{}
		w.grow()
		w.shrink()
		w.publish()
	}
}

// publish stores the sets' annotations, which are the part of a report that a plan depends on.
func (w *world) publish() {
	report := w.roster.Report(fleetUID, w.now)
	w.setAlarm(report.Alarm)
	for _, wanted := range report.Sets {
		if w.setsReadOnly || w.sets[wanted.Set.UID] == nil || maps.Equal(wanted.Set.Annotations, wanted.Annotations) {
			continue
		}
		set := wanted.Set.DeepCopy()
		set.ResourceVersion, set.Annotations, w.sets[set.UID] = w.next(), wanted.Annotations, set
		w.queue(setWatch, func() { w.roster.SeeSet(set, w.now) })
		w.roster.WroteSet(set, w.now)
	}
}

// run lets time pass. Each second, the servers that are starting meet their fate.
func (w *world) run(d time.Duration, fate func(*roster.Facts)) {
	for end := w.now.Add(d); ; w.now = w.now.Add(time.Second) {
		if w.work(); !w.now.Before(end) {
			return
		}
		for _, s := range w.list(isStarting) {
			fate(s)
		}
	}
}

// settle runs until every server is Ready and nothing is left to wait for.
func (w *world) settle() {
	for rounds := 0; ; rounds++ {
		require.Less(w.t, rounds, 500, "the Fleet never settles")
		w.work()
		starting := w.list(isStarting)
		for _, s := range starting {
			w.start(s)
		}
		if len(starting) == 0 {
			if w.alarm.IsZero() {
				return
			}
			w.now = w.alarm
		}
	}
}

func compareNames(a, b string) int { return slices.Compare([]byte(a[len(a)-5:]), []byte(b[len(b)-5:])) }
