package keeper

import (
	"context"
	"errors"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/telemetry"
	"stadion.dev/stadion/services/health/internal/holder"
	"stadion.dev/stadion/services/health/internal/maker"
	"stadion.dev/stadion/services/health/internal/observe"
	"stadion.dev/stadion/services/health/internal/store"
	"stadion.dev/stadion/services/health/internal/world"
)

const (
	// cacheLag is how long a Pod that we created may be missing from the cache before we ask the API server.
	cacheLag = 5 * time.Second
	// podIPDelay gives a Pod's IP the chance to be stored along with the game's Ready.
	podIPDelay = 1500 * time.Millisecond
	// reconnectTime is how long after an outage sidecars may take to deliver what their games did meanwhile.
	reconnectTime = 10 * time.Second
	// silentTime is how long a game may run without a call reaching us before that is worth a warning.
	silentTime = 3 * time.Minute
)

// memo remembers what has been done to a server and is not in the cache yet. Losing it costs only repeated calls.
type memo struct {
	podCreatedAt   time.Time
	deletedPod     types.UID
	deletedVersion uint64
	driftingSince  time.Time
	plannedUntil   time.Time
	warnedOf       string
	closed         bool
	released       bool
}

// visit is one look at one server.
type visit struct {
	*Keeper
	holder.Snapshot
	held *holder.Held
	memo *memo
	now  time.Time
	// next is when to look again, even if nothing happens.
	next time.Time
}

func (v *visit) comeBack(at time.Time) {
	if v.next.IsZero() || at.Before(v.next) {
		v.next = at
	}
}

func (v *visit) reconcile(ctx context.Context) error {
	switch {
	case v.Gone:
		return v.afterRemoval(ctx)
	case v.Server.DeletedAt != nil:
		return v.finishDeletion(ctx)
	case v.Object.DecodeError != "":
		v.warnOnce("Unreadable", "Stadion leaves this server alone, because it cannot read it. Correct or delete it: "+v.Object.DecodeError)
		return nil
	}

	observe, err := v.tendPod(ctx)
	if err != nil {
		return err
	}
	settled := v.began.Add(reconnectTime)
	observe.HoldTimers = v.now.Before(settled) && v.Server.State != names.Reserved
	if err := v.apply(ctx, observe); err != nil {
		return err
	}
	if deadline, ok := lifecycle.NextDeadline(v.Server); ok && observe.HoldTimers && deadline.Before(settled) {
		v.comeBack(settled)
	} else if ok {
		v.comeBack(deadline)
	}
	v.warnOfSilence(observe.Pod)
	v.warnOfEnding()
	if v.Server.State == names.Shutdown {
		return v.startDeletion(ctx)
	}
	return nil
}

// tendPod makes sure that a server which should have a Pod has one, and returns what is known of it.
func (v *visit) tendPod(ctx context.Context) (lifecycle.Observe, error) {
	pod := v.World.PodOf(v.Object)
	if _, isDev := v.Object.DevAddress(); isDev || !lifecycle.IsLive(v.Server) {
		return v.World.ObservePod(v.Object, pod), nil
	}
	if err := v.Maker.EnsureBudget(ctx, v.Server.Namespace); store.IsRefusal(err) {
		v.warnOnce("Unprotected", "A drain can evict this server's Pod. Allow the budget to be made: "+err.Error())
		v.comeBack(v.now.Add(time.Minute))
	} else if err != nil && pod == nil {
		return lifecycle.Observe{}, err
	} else if err != nil {
		v.comeBack(v.now.Add(cacheLag))
	}
	if pod == nil {
		return v.replaceMissingPod(ctx)
	}

	v.memo.podCreatedAt = time.Time{}
	if node := v.World.Node(pod.NodeName); node != nil && v.Server.State == names.Ready && !lifecycle.ListsAddress(node.Addresses, v.Server.Address) {
		v.comeBack(v.now.Add(lifecycle.AddressGrace / 4))
	}
	if pod.LacksFreePort() && !pod.Facts.Terminating {
		busy, err := v.Maker.SurveyForeignPorts(ctx)
		if err != nil {
			return lifecycle.Observe{}, err
		}
		if busy {
			// Spread out, so that those who come back do not keep meeting each other.
			v.comeBack(v.now.Add(wait.Jitter(time.Second, 2)))
		} else if v.Maker.Book.HasBetter(v.Object.UID, pod.Ports) {
			// The version guards against deleting a Pod that has just been given a node.
			return lifecycle.Observe{}, v.deletePod(ctx, pod, &pod.ResourceVersion)
		}
		v.comeBack(v.now.Add(maker.SurveyInterval))
	}
	return v.World.ObservePod(v.Object, pod), nil
}

// replaceMissingPod creates the Pod of a server that has never run. For one that has, it finds out whether the Pod is
// really gone: a cache is no grounds for a verdict.
func (v *visit) replaceMissingPod(ctx context.Context) (lifecycle.Observe, error) {
	if v.isAwaitingPod() {
		return lifecycle.Observe{}, nil
	}
	if v.Server.NodeName == "" {
		err := observe.Trace(v.Server, telemetry.SpanCreatePod, func() error { return v.Maker.Create(ctx, v.Object) })
		if refused := (maker.RefusedError{}); errors.As(err, &refused) {
			return lifecycle.Observe{Pod: &lifecycle.Pod{Refused: refused.Error()}}, nil
		}
		if !apierrors.IsAlreadyExists(err) {
			if err == nil {
				v.memo.podCreatedAt = v.now
				v.comeBack(v.now.Add(cacheLag))
			}
			return lifecycle.Observe{}, err
		}
	}

	var found corev1.Pod
	err := v.APIReader.Get(ctx, client.ObjectKeyFromObject(v.Object), &found)
	if client.IgnoreNotFound(err) != nil {
		return lifecycle.Observe{}, err
	}
	switch pod := world.SummarizePod(&found); {
	case pod.Server == v.Object.UID:
		// The cache lags, or somebody took off the label that it selects by.
		v.comeBack(v.now.Add(cacheLag))
		return v.World.ObservePod(v.Object, pod), nil
	case v.Server.NodeName != "":
		return lifecycle.Observe{Pod: &lifecycle.Pod{Gone: true}}, nil
	case err == nil && !pod.Facts.Terminating && found.Labels[names.RoleLabel] != names.GameServerRole:
		return lifecycle.Observe{Pod: &lifecycle.Pod{Refused: "another Pod has this server's name; delete it, or rename the server"}}, nil
	default:
		// The Pod of an earlier server of this name is on its way out.
		v.comeBack(v.now.Add(time.Second))
		return lifecycle.Observe{}, nil
	}
}

func (v *visit) isAwaitingPod() bool {
	until := v.memo.podCreatedAt.Add(cacheLag)
	if v.now.After(until) {
		return false
	}
	v.comeBack(until)
	return true
}

// apply has the holder apply the observation, if it would change anything.
func (v *visit) apply(ctx context.Context, observe lifecycle.Observe) error {
	outlook := lifecycle.Step(v.Server, observe, v.now)
	if !outlook.Changed {
		v.memo.driftingSince = time.Time{}
		return nil
	}
	if !outlook.Urgent {
		if v.memo.driftingSince.IsZero() {
			v.memo.driftingSince = v.now
		}
		if due := v.memo.driftingSince.Add(podIPDelay); v.now.Before(due) {
			v.comeBack(due)
			return nil
		}
	}
	result, err := v.held.Do(ctx, observe, 0)
	if err != nil {
		return err
	}
	if result.Refusal != nil {
		return errors.New(result.Refusal.Message)
	}
	latest := v.held.Snapshot()
	v.Object, v.Server = latest.Object, latest.Server
	return nil
}

func (v *visit) deletePod(ctx context.Context, pod *world.Pod, version *string) error {
	if v.memo.deletedPod == pod.UID || pod.Facts.Terminating {
		return nil
	}
	err := v.Client.Delete(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name}},
		client.Preconditions{UID: &pod.UID, ResourceVersion: version})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("delete the Pod: %w", err)
	}
	v.memo.deletedPod = pod.UID
	return nil
}

// warnOfSilence speaks up for a server that would otherwise wait for ever without a word.
func (v *visit) warnOfSilence(pod *lifecycle.Pod) {
	if pod == nil || !pod.Game.Running || v.Server.State != names.Scheduled || v.Server.Ledger.GetEpoch() != 0 || v.Session {
		return
	}
	if due := pod.Game.StartedAt.Add(silentTime); v.now.Before(due) {
		v.comeBack(due)
		return
	}
	v.warnOnce("NeverHeard", fmt.Sprintf("The game has run for %s, and no SDK call has arrived. Either it has not called Ready, or its sidecar "+
		"cannot reach %s: see the log of container %s, and the chart's value sidecar.egress.namespaces.", silentTime, names.HealthService, names.SidecarContainer))
}

func (v *visit) warnOnce(reason, message string) {
	if v.memo.warnedOf != reason {
		v.memo.warnedOf = reason
		v.Events.Event(v.Object, corev1.EventTypeWarning, reason, message)
	}
}
