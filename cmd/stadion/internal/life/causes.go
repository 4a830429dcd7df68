package life

import (
	"cmp"
	"slices"

	"stadion.dev/stadion/api/names"
)

type cause struct {
	// meaning completes "it is in this state because".
	meaning string
	failure bool
	advice  string
}

var causes = map[string]cause{
	names.CauseCreated:       {meaning: "it was created"},
	names.CauseUnschedulable: {meaning: "no node can take its Pod", advice: "Add nodes, or lower the template's resource requests."},
	names.CausePodScheduled:  {meaning: "its Pod was given a node"},
	names.CauseDevAddress:    {meaning: "it has a development address"},
	names.CauseSDKReady:      {meaning: "the game called Ready"},
	names.CauseSDKReserve:    {meaning: "the game called Reserve"},
	names.CauseSDKAllocate:   {meaning: "the game called Allocate"},
	names.CauseReserveEnded:  {meaning: "its reservation ran out"},
	names.CauseAllocation:    {meaning: "an allocator gave it out"},
	names.CauseEdited:        {meaning: "the state was written through the Kubernetes API"},

	names.CauseSDKShutdown:      {meaning: "the game called Shutdown"},
	names.CauseCleanExit:        {meaning: "the game exited by itself"},
	names.CauseAllocatedTimeout: {meaning: "its match reached the time limit"},
	names.CauseScaleDown:        {meaning: "its fleet was scaled down"},
	names.CauseRollout:          {meaning: "a rollout replaced it"},
	names.CauseNodeDrain:        {meaning: "its node was being drained"},
	names.CauseSidecarUpgrade:   {meaning: "it was replaced to get a newer sidecar"},
	names.CauseDeleted:          {meaning: "somebody deleted it"},
	names.CauseOwnerDeleted:     {meaning: "its Fleet or GameServerSet was deleted"},

	names.CauseCrash:          {"the game crashed", true, "The game's log from just before this time should say why."},
	names.CauseOOMKilled:      {"the game ran out of memory", true, "Raise the container's memory limit, or find what grew."},
	names.CauseMissedPings:    {"the game stopped sending health pings", true, "Look for a blocked main loop, or allow more time in spec.health."},
	names.CauseEvicted:        {"its Pod was evicted", true, "Check the node for pressure or preemption, and the server's eviction.safe."},
	names.CausePodDeleted:     {"somebody deleted its Pod", true, "The cluster's audit log names who did."},
	names.CausePodFailed:      {"its Pod failed", true, "Check the template's init containers, and the node."},
	names.CausePodRefused:     {"Kubernetes refused its Pod", true, "Change the template, or the quota or policy that refused it."},
	names.CauseAddressChanged: {"its node's address changed", true, ""},
	names.CauseReadyTimeout:   {"it was not Ready in time", true, "Check that the image can be pulled and that the game calls Ready."},
}

// Tally counts the servers that have one cause for their state.
type Tally struct {
	Cause   string `json:"cause"`
	Meaning string `json:"meaning"`
	Failure bool   `json:"failure"`
	Count   int    `json:"count"`
	// Latest names the last server that it happened to, and Message is what that one says.
	Latest  string `json:"latest"`
	Message string `json:"message,omitempty"`
}

// ByCause counts servers by the cause of their last step, the commonest first.
func ByCause(servers []*Server) []Tally {
	latest, counts := map[string]*Server{}, map[string]int{}
	for _, s := range servers {
		cause := s.Last().Cause
		if counts[cause]++; latest[cause] == nil || NewestFirst(s, latest[cause]) < 0 {
			latest[cause] = s
		}
	}
	tallies := []Tally{}
	for cause, s := range latest {
		last := s.Last()
		tallies = append(tallies, Tally{cause, last.Meaning, last.Failure, counts[cause], s.Name, last.Message})
	}
	slices.SortFunc(tallies, func(a, b Tally) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Cause, b.Cause)) })
	return tallies
}
