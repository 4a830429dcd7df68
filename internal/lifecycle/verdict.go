package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	"stadion.dev/stadion/api/names"
)

// defaultCrashLimit stands in for the failure threshold, which has no default when health checks are disabled.
const defaultCrashLimit = 3

// judge ends the server if its Pod or its game has really died.
func (d *draft) judge(pod *Pod) {
	ending := pod.Terminating || pod.Failed || pod.Succeeded
	switch {
	case pod.Refused != "":
		d.enter(names.Error, names.CausePodRefused, pod.Refused)
		d.Server.Annotations = with(d.Server.Annotations, names.ErroredAtAnnotation, d.now.UTC().Format(time.RFC3339))
	case pod.Gone && d.Server.NodeName == "", pod.Terminating && pod.Node == nil:
		// It never ran, so another can take its place.
	case ending && pod.Disruption != "":
		d.enter(names.Unhealthy, names.CauseEvicted, pod.Disruption)
	case pod.Gone || pod.Terminating:
		d.enter(names.Unhealthy, names.CausePodDeleted, "its Pod was deleted, and not by Stadion")
	case d.hasDied(pod.Game):
		d.endByExit(pod.Game)
	case pod.Succeeded:
		d.enter(names.Shutdown, names.CauseCleanExit, "its Pod succeeded")
	case pod.FailingInit != nil && d.Server.Ledger.ReadyAt == nil && (pod.Failed && pod.Reason == "" || pod.FailingInit.Exits >= d.crashLimit()):
		// The kubelet would try it for ever, and no ping is missed by a game that has not started.
		d.enter(names.Unhealthy, names.CausePodFailed, fmt.Sprintf(
			"the init container %s exited with code %d on attempt %d; its log says why", pod.FailingInit.Name, pod.FailingInit.LastCode, pod.FailingInit.Exits))
	case pod.Failed:
		d.enter(names.Unhealthy, names.CausePodFailed, cmp.Or(pod.Reason, "its Pod failed before the game ran; see the Pod's init containers"))
	}
}

// crashLimit is how many failures before Ready end a server.
func (d *draft) crashLimit() int32 {
	return cmp.Or(d.Server.GetHealth().GetFailureThreshold(), defaultCrashLimit)
}

// hasDied reports whether an exit of the game is the end of the server.
func (d *draft) hasDied(game Container) bool {
	if game.Exits == 0 || game.Finished {
		return game.Finished
	}
	ledger, exit := d.Server.Ledger, game.LastExit
	if ledger.ReadyAt == nil {
		return exit != nil && (exit.Code == 0 || game.Exits >= d.crashLimit())
	}

	// A Pod's status lags, so an exit may be reported after the next run has called Ready. Times tell which came
	// first; within the same second, only whether the exit was known at that call does.
	readyAt := ledger.ReadyAt.AsTime()
	if game.Running && game.StartedAt.After(readyAt) {
		return true
	}
	return exit != nil && (exit.At.After(readyAt) ||
		exit.At.Add(time.Second).After(readyAt) && game.Exits > ledger.ExitsBeforeReady)
}

func (d *draft) endByExit(game Container) {
	exit := game.LastExit
	if exit == nil {
		d.enter(names.Unhealthy, names.CauseCrash, "the game was restarted")
		return
	}
	if exit.Code == 0 && !exit.OOMKilled {
		d.enter(names.Shutdown, names.CauseCleanExit, "the game exited with code 0")
		return
	}

	cause, message := names.CauseCrash, fmt.Sprintf("the game exited with code %d", exit.Code)
	if exit.OOMKilled {
		cause, message = names.CauseOOMKilled, message+", out of memory"
	}
	if d.Server.Ledger.ReadyAt == nil && game.Exits > 1 {
		message += fmt.Sprintf(", and has failed %d times before Ready", game.Exits)
	}
	if exit.Detail != "" {
		message += ": " + exit.Detail
	}
	d.enter(names.Unhealthy, cause, message)
}
