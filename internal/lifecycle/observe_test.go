package lifecycle_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
)

func exited(code int32, second float64, exits int32) func(*lifecycle.Pod) {
	return func(p *lifecycle.Pod) {
		p.Game = lifecycle.Container{Exits: exits, LastExit: &lifecycle.Exit{Code: code, At: at(second)}, Finished: code == 0}
	}
}

func restarted(second float64) func(*lifecycle.Pod) {
	return func(p *lifecycle.Pod) { p.Game.Running, p.Game.StartedAt = true, at(second) }
}

func TestVerdicts(t *testing.T) {
	type edits = []func(*lifecycle.Pod)
	terminating := func(p *lifecycle.Pod) { p.Terminating = true }
	evicted := func(p *lifecycle.Pod) { p.Disruption = "EvictionByEvictionAPI" }
	initFailed := func(exits int32) func(*lifecycle.Pod) {
		return func(p *lifecycle.Pod) {
			p.Game, p.FailingInit = lifecycle.Container{}, &lifecycle.InitFailure{Name: "maps", Exits: exits, LastCode: 2}
		}
	}
	otherAddress := func(since float64) func(*lifecycle.Pod) {
		return func(p *lifecycle.Pod) {
			p.Node.Addresses, p.Node.AddressesSince = []*healthv1.Address{{Type: "InternalIP", Address: "10.0.0.2"}}, at(since)
		}
	}
	for name, c := range map[string]struct {
		from        string
		pod         edits
		state, text string
	}{
		"a crash before Ready is forgiven":            {names.Scheduled, edits{exited(1, 5, 2)}, names.Scheduled, ""},
		"until the failure threshold":                 {names.Scheduled, edits{exited(7, 5, 3)}, names.Unhealthy, "Crash: the game exited with code 7, and has failed 3 times"},
		"or if it will not be started again":          {names.Scheduled, edits{exited(1, 5, 1), func(p *lifecycle.Pod) { p.Game.Finished = true }}, names.Unhealthy, "Crash"},
		"an init container is tried again":            {names.Scheduled, edits{initFailed(2)}, names.Scheduled, ""},
		"but not for ever":                            {names.Scheduled, edits{initFailed(3)}, names.Unhealthy, "PodFailed: the init container maps exited with code 2"},
		"and is named if it fails the Pod":            {names.Scheduled, edits{initFailed(1), func(p *lifecycle.Pod) { p.Failed = true }}, names.Unhealthy, "init container maps"},
		"a clean exit before Ready":                   {names.Scheduled, edits{exited(0, 5, 1)}, names.Shutdown, "CleanExit"},
		"a clean exit in a match":                     {names.Allocated, edits{exited(0, 20, 1)}, names.Shutdown, "CleanExit"},
		"a crash in a match":                          {names.Allocated, edits{exited(1, 20, 1)}, names.Unhealthy, "Crash: the game exited with code 1"},
		"a restart that we were away for":             {names.Allocated, edits{exited(1, 20, 1), restarted(21)}, names.Unhealthy, "Crash"},
		"a restart whose exit is not known":           {names.Ready, edits{func(p *lifecycle.Pod) { p.Game.Exits = 1 }, restarted(21)}, names.Unhealthy, "restarted"},
		"a crash in the second of Ready":              {names.Ready, edits{exited(1, 10, 1), restarted(10)}, names.Unhealthy, "Crash"},
		"a crash before Ready, reported after it":     {names.Allocated, edits{exited(1, 8, 1)}, names.Allocated, ""},
		"and its restart":                             {names.Allocated, edits{exited(1, 8, 1), restarted(9)}, names.Allocated, ""},
		"out of memory":                               {names.Allocated, edits{exited(137, 20, 1), func(p *lifecycle.Pod) { p.Game.LastExit.OOMKilled = true }}, names.Unhealthy, "OOMKilled"},
		"a deleted Pod, though the game exits 0":      {names.Allocated, edits{exited(0, 20, 1), terminating}, names.Unhealthy, "PodDeleted"},
		"a Pod that is gone":                          {names.Reserved, edits{func(p *lifecycle.Pod) { *p = lifecycle.Pod{Gone: true} }}, names.Unhealthy, "PodDeleted"},
		"an earlier Pod that never had a node":        {names.Allocated, edits{func(p *lifecycle.Pod) { *p = lifecycle.Pod{Terminating: true} }}, names.Allocated, ""},
		"an eviction":                                 {names.Allocated, edits{evicted, terminating}, names.Unhealthy, "Evicted: EvictionByEvictionAPI"},
		"an eviction that is only announced":          {names.Allocated, edits{evicted}, names.Allocated, ""},
		"a Pod that fails for its own reason":         {names.Scheduled, edits{func(p *lifecycle.Pod) { p.Failed, p.Reason = true, "OutOfcpu" }}, names.Unhealthy, "PodFailed: OutOfcpu"},
		"a node's address that has just changed":      {names.Ready, edits{otherAddress(99)}, names.Ready, ""},
		"a node's address that stays changed":         {names.Ready, edits{otherAddress(20)}, names.Unhealthy, "AddressChanged"},
		"which is still no reason to end a match":     {names.Allocated, edits{otherAddress(20)}, names.Allocated, ""},
		"a node of which nothing is known at present": {names.Ready, edits{func(p *lifecycle.Pod) { p.Node.Addresses = nil }}, names.Ready, ""},
	} {
		t.Run(name, func(t *testing.T) {
			s := lifecycle.Step(serverIn(c.from), runningPod(c.pod...), at(100)).Server
			require.Equal(t, c.state, s.State)
			require.Contains(t, last(s).Cause+": "+last(s).Message, c.text)
		})
	}
}

func TestAFailedServerStaysSo(t *testing.T) {
	for _, pod := range []lifecycle.Observe{runningPod(exited(1, 20, 1)), {Pod: &lifecycle.Pod{Refused: "exceeded quota"}}} {
		failed := lifecycle.Step(serverIn(names.Ready), pod, at(30)).Server
		require.True(t, names.IsOver(failed.State))
		for _, input := range []lifecycle.Input{
			runningPod(exited(0, 40, 2)), call(ready()), call(&healthv1.Change{Kind: &healthv1.Change_Shutdown_{}}), lifecycle.Retire{Cause: names.CauseScaleDown},
		} {
			require.False(t, lifecycle.Step(failed, input, at(50)).Changed)
		}
	}
}

func TestTheAddressIsTheBestThatTheNodeHasAndThePodIPCanWait(t *testing.T) {
	node := func(p *lifecycle.Pod) {
		p.Node.Addresses = []*healthv1.Address{
			{Type: "Hostname", Address: "node-1"}, {Type: "InternalIP", Address: "10.0.0.1"},
			{Type: "ExternalIP", Address: "nonsense"}, {Type: "ExternalIP", Address: "203.0.113.5"},
		}
	}
	placed := lifecycle.Step(newServer(), runningPod(node), at(1))
	require.True(t, placed.Urgent)
	require.Equal(t, "203.0.113.5", placed.Server.Address)
	require.Equal(t, names.Scheduled, placed.Server.State)

	later := lifecycle.Step(placed.Server, runningPod(node, func(p *lifecycle.Pod) { p.IPs = []string{"10.244.0.9"} }), at(60))
	require.True(t, later.Changed)
	require.False(t, later.Urgent)
	require.Equal(t, "PodIP", later.Server.Addresses[4].Type)
}

func TestReadyWaitsForAnAddress(t *testing.T) {
	s := lifecycle.Step(newServer(), call(ready()), at(1)).Server
	require.Equal(t, names.RequestReady, s.State)
	s = lifecycle.Step(s, runningPod(), at(2)).Server
	require.Equal(t, names.Ready, s.State)
	require.Equal(t, names.CauseSDKReady, last(s).Cause)
}

func TestAStateWrittenFromOutsideIsHonoured(t *testing.T) {
	for written, want := range map[string]string{names.RequestReady: names.Ready, names.Reserved: names.Reserved, names.Shutdown: names.Shutdown} {
		edited := lifecycle.Copy(serverIn(names.Allocated))
		edited.State = written
		s := lifecycle.Step(edited, runningPod(), at(20)).Server
		require.Equal(t, want, s.State)
		require.Equal(t, names.CauseEdited, last(s).Cause)
		require.Len(t, s.History, len(edited.History)+1)
	}
}

func TestTimers(t *testing.T) {
	limited := func(state, annotation, value string) *healthv1.Server {
		s := lifecycle.Copy(serverIn(state))
		s.Annotations = map[string]string{annotation: value}
		return s
	}
	reserve := call(&healthv1.Change{Kind: &healthv1.Change_Reserve_{Reserve: &healthv1.Change_Reserve{Duration: durationpb.New(5 * time.Second)}}})
	for cause, c := range map[string]struct {
		server *healthv1.Server
		due    float64
		state  string
	}{
		names.CauseReserveEnded:     {lifecycle.Step(serverIn(names.Ready), reserve, at(20.5)).Server, 26, names.Ready},
		names.CauseReadyTimeout:     {limited(names.Scheduled, names.ReadyTimeoutAnnotation, "1m"), 60, names.Unhealthy},
		names.CauseAllocatedTimeout: {limited(names.Allocated, names.AllocatedTimeoutAnnotation, "1m"), 71, names.Shutdown},
	} {
		t.Run(cause, func(t *testing.T) {
			deadline, _ := lifecycle.NextDeadline(c.server)
			require.WithinDuration(t, at(c.due), deadline, 0)
			require.False(t, lifecycle.Step(c.server, lifecycle.Observe{}, at(c.due-0.01)).Changed)
			require.False(t, lifecycle.Step(c.server, lifecycle.Observe{HoldTimers: true}, at(c.due)).Changed)
			s := lifecycle.Step(c.server, lifecycle.Observe{}, at(c.due)).Server
			require.Equal(t, []string{c.state, cause}, []string{s.State, last(s).Cause})
			require.Nil(t, s.ReservedUntil)
		})
	}
	for _, s := range []*healthv1.Server{
		serverIn(names.Scheduled), serverIn(names.Allocated), serverIn(names.Reserved),
		limited(names.Allocated, names.AllocatedTimeoutAnnotation, "soon"), limited(names.Allocated, names.ReadyTimeoutAnnotation, "1s"),
	} {
		_, limited := lifecycle.NextDeadline(s)
		require.False(t, limited)
	}
}

func TestMissedPings(t *testing.T) {
	missed := func(since float64, game lifecycle.Container) lifecycle.SDKCall {
		c := call(&healthv1.Change{Kind: &healthv1.Change_MissedPings_{MissedPings: &healthv1.Change_MissedPings{GameStartedAt: timestamppb.New(at(since))}}})
		c.Game = &game
		return c
	}
	secondRun := lifecycle.Container{Running: true, StartedAt: at(9), Exits: 1}
	require.Equal(t, names.CauseMissedPings, last(lifecycle.Step(serverIn(names.Scheduled), missed(9, secondRun), at(30)).Server).Cause)
	require.False(t, lifecycle.Step(serverIn(names.Scheduled), missed(1, secondRun), at(30)).Changed, "they were an earlier run's")
	require.False(t, lifecycle.Step(serverIn(names.Ready), missed(1, secondRun), at(30)).Changed, "also if the next run has called Ready")
	require.Equal(t, names.Unhealthy, lifecycle.Step(serverIn(names.Ready), missed(9, secondRun), at(30)).Server.State)

	disabled := lifecycle.Copy(serverIn(names.Allocated))
	disabled.Health = &healthv1.HealthPolicy{Disabled: true}
	require.False(t, lifecycle.Step(disabled, missed(9, secondRun), at(30)).Changed)
}

func TestClosingNamesWhatEndedTheServer(t *testing.T) {
	crashed := lifecycle.Copy(lifecycle.Step(serverIn(names.Ready), runningPod(exited(1, 20, 1)), at(20)).Server)
	crashed.State = names.Shutdown
	retired := lifecycle.Step(serverIn(names.Ready), lifecycle.Retire{Cause: names.CauseRollout, Message: strings.Repeat("é", 5000)}, at(20)).Server
	for cause, s := range map[string]*healthv1.Server{
		names.CauseCrash: crashed, names.CauseRollout: retired, names.CauseDeleted: serverIn(names.Allocated), names.CauseOwnerDeleted: newServer(),
	} {
		history, ending := lifecycle.Close(s, cause == names.CauseOwnerDeleted, at(30))
		require.Equal(t, cause, ending.Cause)
		require.Less(t, len(ending.Message), 400)
		require.Equal(t, names.CauseCreated, history[0].Cause)
		require.Equal(t, names.Gone, history[len(history)-1].State)
	}
}
