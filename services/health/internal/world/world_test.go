package world

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func TestANodesPodsAreKnownFromSchedulingToDeletion(t *testing.T) {
	w := New()
	pod := func(name, node string) *Pod { return &Pod{ObjectMeta: metav1.ObjectMeta{Name: name}, NodeName: node} }
	w.setPod(pod("a", ""), false)
	w.setPod(pod("b", "two"), false)
	require.Empty(t, w.PodsOn("one"))
	w.setPod(pod("a", "one"), false)
	require.Equal(t, []types.NamespacedName{{Name: "a"}}, w.PodsOn("one"))
	w.setPod(pod("a", "one"), true)
	w.setPod(pod("b", ""), true)
	require.Empty(t, w.onNode)
}

func TestAFleetsSetsAreFound(t *testing.T) {
	w := New()
	for uid, parent := range map[types.UID]types.UID{"fleet": "", "old": "fleet", "new": "fleet", "other": "another"} {
		w.setOwner(&owner{ObjectMeta: metav1.ObjectMeta{UID: uid}, parent: parent}, false)
	}
	require.ElementsMatch(t, []types.UID{"old", "new"}, w.SetsOf("fleet"))
}
