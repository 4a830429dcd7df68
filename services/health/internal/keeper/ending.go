package keeper

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/stored"
	"stadion.dev/stadion/services/health/internal/store"
	"stadion.dev/stadion/services/health/internal/world"
)

func (v *visit) startDeletion(ctx context.Context) error {
	if v.memo.deletedVersion == v.Server.Version {
		return nil
	}
	if err := v.Store.Delete(ctx, v.Object); err != nil {
		return fmt.Errorf("delete the server: %w", err)
	}
	v.memo.deletedVersion = v.Server.Version
	return nil
}

// finishDeletion keeps the server, and so its SDK, until its Pod is gone.
func (v *visit) finishDeletion(ctx context.Context) error {
	if !slices.Contains(v.Object.Finalizers, metav1.FinalizerOrphanDependents) {
		if pod := v.World.PodOf(v.Object); pod != nil {
			v.memo.podCreatedAt = time.Time{}
			return v.deletePod(ctx, pod, nil)
		}
		if v.isAwaitingPod() {
			return nil
		}
	}
	if v.memo.released || !store.IsHeldBack(v.Object) {
		return nil
	}
	if err := v.leaveClosingEvent(ctx); err != nil {
		return err
	}
	if err := v.Store.Release(ctx, v.Object); err != nil {
		return fmt.Errorf("remove the finalizer: %w", err)
	}
	v.memo.released = true
	return nil
}

// afterRemoval also covers a server whose finalizer somebody else removed.
func (v *visit) afterRemoval(ctx context.Context) error {
	if v.World.PodOf(v.Object) == nil {
		v.Maker.Book.Hold(v.Object.UID, nil)
	}
	return v.leaveClosingEvent(ctx)
}

// leaveClosingEvent stores the server's history where it outlives the server. It does so before the finalizer goes,
// and under a fixed name, so that a change of leader neither loses nor repeats it.
func (v *visit) leaveClosingEvent(ctx context.Context) error {
	if v.memo.closed {
		return nil
	}
	history, ending := lifecycle.Close(v.Server, v.World.IsDisowned(v.Object), v.now)
	err := v.Client.Create(ctx, closingEvent(v.Object, history, ending, v.now))
	switch {
	case apierrors.IsAlreadyExists(err):
	case err == nil, store.IsRefusal(err), apierrors.IsNotFound(err):
		// A namespace that is being deleted takes no more Events, and must not wait for one.
		v.Observer.Ended(v.Server, history, ending)
	default:
		return fmt.Errorf("write the closing Event: %w", err)
	}
	v.memo.closed = true
	return nil
}

func closingEvent(gs *agonesv1.GameServer, history []*healthv1.Transition, ending *healthv1.Transition, now time.Time) *corev1.Event {
	kind := corev1.EventTypeNormal
	if ending.State == names.Unhealthy || ending.State == names.Error {
		kind = corev1.EventTypeWarning
	}
	return &corev1.Event{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: gs.Namespace, Name: fmt.Sprintf("%s.%.8s", gs.Name, gs.UID),
			Labels:      map[string]string{names.EndingLabel: ending.Cause, names.FleetLabel: gs.Labels[names.FleetLabel]},
			Annotations: map[string]string{names.HistoryAnnotation: stored.EncodeHistory(history)},
		},
		InvolvedObject: corev1.ObjectReference{
			APIVersion: agonesv1.GroupVersion.String(), Kind: "GameServer", Namespace: gs.Namespace, Name: gs.Name, UID: gs.UID,
		},
		Type: kind, Reason: ending.Cause,
		Message: fmt.Sprintf("Ended after %s: %s", ending.At.AsTime().Sub(gs.CreationTimestamp.Time).Round(time.Second), ending.Message),
		Source:  corev1.EventSource{Component: names.HealthService, Host: gs.Status.NodeName},
		Count:   1, FirstTimestamp: metav1.NewTime(now), LastTimestamp: metav1.NewTime(now),
	}
}

// warnOfEnding speaks up for a failed server that no set will clear away, and that so gets no closing Event for now.
func (v *visit) warnOfEnding() {
	s := v.Server
	if s.State != names.Unhealthy && s.State != names.Error || world.SetOf(v.Object) != "" || len(s.History) == 0 {
		return
	}
	if last := s.History[len(s.History)-1]; v.now.Sub(last.At.AsTime()) < time.Minute {
		v.warnOnce(s.State, fmt.Sprintf("%s: %s. The server stays, for you to look at its Pod, until you delete it.", last.Cause, last.Message))
	}
}
