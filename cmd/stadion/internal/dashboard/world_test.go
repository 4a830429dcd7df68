package dashboard

import (
	"fmt"
	"math/rand/v2"
	"time"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/fleets"
	"stadion.dev/stadion/cmd/stadion/internal/life"
)

func step(state string, at time.Time, cause string) life.Step {
	return life.Step{State: state, Phase: life.PhaseOf(state), At: at, Cause: cause, Failure: state == names.Unhealthy}
}

func server(name, fleet string, steps ...life.Step) *life.Server {
	last := steps[len(steps)-1]
	return &life.Server{
		Namespace: "default", Name: name, UID: "uid-" + name, Fleet: fleet, Created: steps[0].At, Steps: steps,
		State: last.State, Phase: last.Phase, Gone: last.Phase == life.Over,
	}
}

// busyWorld has that many present servers, in three fleets on 200 nodes, and half as many that have gone.
func busyWorld(present int, now time.Time) world {
	random := rand.New(rand.NewPCG(1, 2))
	w := world{problems: []string{}}
	for _, name := range []string{"arena", "duel", "lobby"} {
		w.fleets = append(w.fleets, fleets.Summary{Namespace: "default", Name: name, Desired: present / 3, Revision: 1, Status: "Settled"})
	}
	for i := range present * 3 / 2 {
		born := now.Add(-time.Minute - time.Duration(random.Int64N(int64(13*time.Minute))))
		steps := []life.Step{step(names.Creating, born, names.CauseCreated), step(names.Ready, born.Add(9*time.Second), names.CauseSDKReady)}
		if i%4 > 0 || i >= present {
			steps = append(steps, step(names.Allocated, born.Add(20*time.Second), names.CauseAllocation))
		}
		if end := born.Add(55 * time.Second); i >= present && i%10 == 0 {
			steps = append(steps, step(names.Unhealthy, end, names.CauseCrash))
		} else if i >= present {
			steps = append(steps, step(names.Shutdown, end, names.CauseSDKShutdown))
		}
		fleet := w.fleets[i%3].Name
		s := server(fmt.Sprintf("%s-%05d", fleet, i), fleet, steps...)
		s.Node, s.Address, s.Labels = fmt.Sprintf("node-%d", i%200), fmt.Sprintf("192.0.2.%d:%d", i%200, 7000+i/200), map[string]string{"match": fmt.Sprint("m", i)}
		w.servers = append(w.servers, s)
	}
	return w
}

// withFleets adds empty fleets, up to that many in all.
func withFleets(w world, total int) world {
	for i := len(w.fleets); i < total; i++ {
		w.fleets = append(w.fleets, fleets.Summary{Namespace: "default", Name: fmt.Sprintf("fleet-%03d", i)})
	}
	return w
}
