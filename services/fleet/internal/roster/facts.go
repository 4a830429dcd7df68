package roster

import (
	"cmp"
	"crypto/sha256"
	"slices"

	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/stored"
)

// Facts is all that is kept of a GameServer. It is never changed once made. Only an Allocated server has labels and
// annotations here, to be compared with the overflow marks.
type Facts struct {
	metav1.ObjectMeta
	// Set is the UID of the GameServerSet that controls the server, if one does.
	Set                types.UID
	Fleet, State, Node string
	// Outdated is set if its sidecar is not the current one.
	Outdated bool
	// Cause and Message say why the server is waiting for a node, or has ended.
	Cause, Message string
	// Values are sorted by key.
	Values []Value
}

// FactsOf reads a GameServer.
func FactsOf(gs *agonesv1.GameServer) *Facts {
	facts := &Facts{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: gs.Namespace, Name: gs.Name, UID: gs.UID, ResourceVersion: gs.ResourceVersion,
			CreationTimestamp: gs.CreationTimestamp, DeletionTimestamp: gs.DeletionTimestamp,
		},
		Set: controllerOf(gs, "GameServerSet"), State: gs.Status.State, Node: gs.Status.NodeName,
		Fleet: gs.Labels[names.FleetLabel], Outdated: metav1.HasAnnotation(gs.ObjectMeta, names.OutdatedAnnotation),
		Values: valuesOf(&gs.Status),
	}
	if facts.State == names.Allocated {
		facts.Labels = gs.Labels
		for key, value := range gs.Annotations {
			if key != names.HistoryAnnotation && key != names.LedgerAnnotation {
				metav1.SetMetaDataAnnotation(&facts.ObjectMeta, key, condense(value))
			}
		}
	}
	if facts.State == names.Starting || names.IsOver(facts.State) {
		if history := stored.History(gs.Annotations); len(history) > 0 && history[len(history)-1].State == facts.State {
			facts.Cause, facts.Message = history[len(history)-1].Cause, history[len(history)-1].Message
		}
	}
	return facts
}

func valuesOf(status *agonesv1.GameServerStatus) []Value {
	var values []Value
	add := func(kind, name string, count, capacity int64) {
		values = append(values, Value{ValueKey{kind, name}, Amount{max(0, count), max(0, capacity)}})
	}
	for name, counter := range status.Counters {
		add(Counter, name, counter.Count, counter.Capacity)
	}
	for name, list := range status.Lists {
		add(List, name, int64(len(list.Values)), list.Capacity)
	}
	if players := status.Players; players != nil {
		add(Players, "", players.Count, players.Capacity)
	}
	slices.SortFunc(values, func(a, b Value) int { return a.compare(b.ValueKey) })
	return values
}

// Amount returns one of the server's values, and whether it has it.
func (f *Facts) Amount(key ValueKey) (Amount, bool) {
	i, found := slices.BinarySearchFunc(f.Values, key, Value.compare)
	if !found {
		return Amount{}, false
	}
	return f.Values[i].Amount, true
}

func (k ValueKey) compare(other ValueKey) int {
	return cmp.Or(cmp.Compare(k.Kind, other.Kind), cmp.Compare(k.Name, other.Name))
}

func (f *Facts) carries(marks *agonesv1.AllocationOverflow) bool {
	return contains(f.Labels, marks.Labels) && contains(f.Annotations, marks.Annotations)
}

func contains(have, want map[string]string) bool {
	for key, value := range want {
		if found, ok := have[key]; !ok || found != condense(value) {
			return false
		}
	}
	return true
}

// condense stands a digest in for a value that is longer than any label's.
func condense(value string) string {
	if len(value) <= content.LabelValueMaxLength {
		return value
	}
	sum := sha256.Sum256([]byte(value))
	return string(sum[:])
}

// RefOf names an object.
func RefOf(object metav1.Object) Ref {
	return Ref{types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}, object.GetUID()}
}

func controllerOf(object metav1.Object, kind string) types.UID {
	owner := metav1.GetControllerOfNoCopy(object)
	if owner == nil || owner.Kind != kind || owner.APIVersion != agonesv1.GroupVersion.String() {
		return ""
	}
	return owner.UID
}
