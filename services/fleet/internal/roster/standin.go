package roster

import (
	"maps"
	"time"
)

// What a new leader could not learn from the servers is kept on the sets.
const (
	// provenAnnotation marks an old set that has had a Ready server, so that it can stand in even if it has none left.
	provenAnnotation = "stadion.dev/proven"
	// gaveWayAnnotation, on the current set, is when the last old Ready server was told to make room for it.
	gaveWayAnnotation = "stadion.dev/gave-way"
)

// giveWayTime covers an old Pod's grace period, and then the next try of the scheduler or of a set that backs off.
const giveWayTime = time.Minute

// givesWay ends a rollout that has no room for a second server: at the progress deadline the only idle one goes. The
// new template may fit nowhere, so the old revision soon stands in again, and is not asked a second time. For that to
// hold under any leader, it is at first only due, and under way once the stored sets say so.
func (f *fleet) givesWay(v survey, alarm *Alarm, now time.Time) (underWay, due bool) {
	if began, err := time.Parse(time.RFC3339, f.current.object.Annotations[gaveWayAnnotation]); err == nil {
		f.giveWayAt = time.Time{}
		return alarm.passed(began, now) && !alarm.passed(began.Add(giveWayTime), now), false
	}
	if !v.Cramped || v.Old.Ready == 0 || v.MaxSize-v.InUse != 1 {
		f.giveWayAt = time.Time{}
		return false, false
	}
	if f.giveWayAt.IsZero() {
		f.giveWayAt = now.Add(f.spec.deadline)
	}
	return false, alarm.passed(f.giveWayAt, now) && (v.standIn == nil || v.standIn.isStoredAsProven())
}

func (s *set) isStoredAsProven() bool { return s.object.Annotations[provenAnnotation] == "true" }

// annotations returns all that a live set of a Fleet should have.
func (f *fleet) annotations(s *set, alarm *Alarm, now time.Time) map[string]string {
	annotations := map[string]string{}
	maps.Copy(annotations, s.object.Annotations)
	switch {
	case s != f.current:
		delete(annotations, gaveWayAnnotation) // To come back to this set is another rollout.
		if s.proven {
			annotations[provenAnnotation] = "true"
		}
	case len(f.sets) > 1 && f.mayAct(alarm, now) && f.survey(alarm, now).giveWayDue:
		annotations[gaveWayAnnotation] = now.UTC().Format(time.RFC3339)
	}
	return annotations
}
