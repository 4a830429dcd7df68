package roster_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/internal/fuzzcap"
	"stadion.dev/stadion/services/fleet/internal/roster"
)

// FuzzStoredObjects gives the roster a Fleet, a set and a server that no admission has seen.
func FuzzStoredObjects(f *testing.F) {
	f.Add(`{"metadata":{"annotations":{"stadion.dev/progress-deadline":"1ns"}},"spec":{"replicas":2147483647,
		"strategy":{"rollingUpdate":{"maxSurge":"-5%","maxUnavailable":-1}},"allocationOverflow":{"labels":{"a":"b"}}},
		"status":{"revision":9223372036854775807,"decision":{"replicas":-1}}}`,
		`{"metadata":{"annotations":{"stadion.dev/revision":"9223372036854775807","stadion.dev/template":"x"}}}`,
		`{"status":{"state":"Allocated","counters":{"a":{"count":-1,"capacity":9223372036854775807}}}}`)
	f.Add(`{"spec":{"replicas":3,"priorities":[{"type":"List","key":"a"}]}}`, `{}`,
		`{"metadata":{"annotations":{"stadion.dev/history":"[{}]","stadion.dev/outdated":""}},"status":{"state":"Error","lists":{"a":{}}}}`)
	f.Add(`{"spec":7}`, `{"spec":7}`, `{"status":7}`)
	f.Fuzz(func(t *testing.T, fleetJSON, setJSON, serverJSON string) {
		fuzzcap.Run(t, func() {
			var fleet agonesv1.Fleet
			var set agonesv1.GameServerSet
			var server agonesv1.GameServer
			if json.Unmarshal([]byte(fleetJSON), &fleet) != nil || json.Unmarshal([]byte(setJSON), &set) != nil || json.Unmarshal([]byte(serverJSON), &server) != nil {
				return
			}
			fleet.UID, set.UID, server.UID, set.Namespace, server.Namespace = fleetUID, "set", "server", fleet.Namespace, fleet.Namespace
			set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&fleet, agonesv1.GroupVersion.WithKind("Fleet"))}
			server.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(&set, agonesv1.GroupVersion.WithKind("GameServerSet"))}

			w := newWorld(t, 0)
			w.roster.ForgetFleet(fleetUID, w.now)
			facts := roster.FactsOf(&server)
			w.roster.SeeFleet(&fleet, w.now)
			w.roster.SeeSet(&set, w.now)
			w.roster.SeeServer(facts, true, w.now)
			for range 2 {
				w.roster.Grow(fleetUID, w.now)
				for _, retirement := range w.roster.Shrink(fleetUID, w.now).Retire {
					require.False(t, retirement.UID == server.UID && isInUse(facts), "a match was asked to retire")
					assert.NotEmpty(t, retirement.Message)
				}
				w.roster.Tally(fleetUID)
				for _, condition := range w.status().Conditions[len(fleet.Status.Conditions):] {
					assert.NotEmpty(t, condition.Reason)
				}
				w.now = w.now.Add(time.Minute)
			}
		})
	})
}
