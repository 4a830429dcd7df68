package roster

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

const rolloutRetryDelay = 5 * time.Second

// Rollout is what begins the move to a Fleet's template: the newest revision for it, and a set. Report the sets that
// result to MadeSet or WroteSet, and any failure to RolloutFailed.
type Rollout struct {
	Fleet *agonesv1.Fleet
	// Template is the hash of the Fleet's template.
	Template string
	// Set already has the template, if it is not nil. Otherwise create one, with these Replicas.
	Set      *agonesv1.GameServerSet
	Replicas int32
	// LastRevision is the highest number in use, as far as the sets show.
	LastRevision int64
	// Unnumbered are the old sets that have no revision, oldest first. Agones makes its sets so.
	Unnumbered []*agonesv1.GameServerSet
}

func (f *fleet) rollout(alarm *Alarm, now time.Time) *Rollout {
	numbered := f.current != nil && f.lastRevision > 0 && agonesv1.RevisionOf(f.current.object) == f.lastRevision
	if f.object == nil || numbered || !alarm.passed(f.retryRollout, now) {
		return nil
	}
	rollout := &Rollout{Fleet: f.object, Template: f.spec.template, Replicas: int32(f.size()), LastRevision: f.lastRevision}
	for _, s := range f.liveSets() {
		switch {
		case s == f.current:
			rollout.Set = s.object
		case agonesv1.RevisionOf(s.object) == 0 && s.object.DecodeError == "" && !s.serves(f.spec.template):
			rollout.Unnumbered = append(rollout.Unnumbered, s.object)
		}
		rollout.Replicas = 0
	}
	return rollout
}

// RolloutFailed records why a rollout could not be begun in full. It is handed out again after a pause.
func (r *Roster) RolloutFailed(uid types.UID, message string, now time.Time) {
	if f := r.managed(uid); f != nil {
		if f.retryRollout = now.Add(rolloutRetryDelay); f.current == nil {
			f.setFault = message
		}
		r.touch(f, Makeup)
	}
}
