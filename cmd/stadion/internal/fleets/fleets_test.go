package fleets

import (
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/cmd/stadion/internal/life"
)

func TestAStallOfAnEarlierSpecSaysNothingOfThisOne(t *testing.T) {
	fleet := &agonesv1.Fleet{ObjectMeta: metav1.ObjectMeta{Generation: 2}, Status: agonesv1.FleetStatus{
		ObservedGeneration: 2,
		Conditions:         []metav1.Condition{{Type: agonesv1.ConditionStalled, Status: metav1.ConditionTrue, Reason: "CrashLoop"}},
	}}
	require.Equal(t, Stalled, Summarize(fleet).Status)
	fleet.Generation++
	require.Equal(t, Pending, Summarize(fleet).Status)
	require.False(t, Summarize(fleet).RolledOut())

	fleet.Status.Decision = &agonesv1.SizeDecision{Autoscaler: "buffer"}
	require.Equal(t, Stalled, Summarize(fleet).Status, "an autoscaler's steady changes do not hide a stall")
}

func TestTheVerdictSaysWhyAFleetIsNotAtItsSize(t *testing.T) {
	for want, summary := range map[string]Summary{
		"It is at its size of 3.":                     {Desired: 3, Counts: life.Counts{Ready: 1, Allocated: 2}},
		"1 of 3 servers are up, and 2 are starting.":  {Desired: 3, Counts: life.Counts{Ready: 1, Starting: 2}},
		"above its size of 1 because 2 servers are":   {Desired: 1, Counts: life.Counts{Reserved: 1, Allocated: 1}},
		"is removing idle ones":                       {Desired: 1, Counts: life.Counts{Ready: 2}},
		"stalled by PodRefused: exceeded quota":       {Desired: 1, Status: Stalled, Message: "PodRefused: exceeded quota"},
		"revision 2 is rolling out: 1 have it, 4 do ": {Status: agonesv1.ReasonRollingOut, Revision: 2, Updated: 1, Old: 4},
	} {
		require.Contains(t, Explain(summary, nil).Verdict, want)
	}
}

func TestUndoChoosesTheNewestRevisionThatIsNotCurrent(t *testing.T) {
	history := []Revision{{Number: 1}, {Number: 3}, {Number: 4, Current: true}}
	chosen, err := Choose(history, 0)
	require.NoError(t, err)
	require.EqualValues(t, 3, chosen.Number)
	_, err = Choose(history, 2)
	require.ErrorContains(t, err, "no revision 2: it keeps [4 3 1]")
	_, err = Choose(history[2:], 0)
	require.ErrorContains(t, err, "no earlier revision")
}
