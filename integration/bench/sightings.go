package main

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
)

// sightings records when each thing was first seen on a watch.
type sightings struct {
	first sync.Map
	stop  func()
	ended atomic.Bool
}

func (s *sightings) saw(what string) { s.first.LoadOrStore(what, time.Now()) }

func (s *sightings) await(ctx context.Context, what string) (at time.Time, err error) {
	err = poll(ctx, 5*time.Millisecond, what, func() (bool, error) {
		value, seen := s.first.Load(what)
		at, _ = value.(time.Time)
		if !seen && s.ended.Load() {
			return false, fmt.Errorf("the watch ended before it showed %s", what)
		}
		return seen, nil
	})
	return at, err
}

// watchServers sees "NAME STATE".
func (b *bench) watchServers(ctx context.Context, g *group) (*sightings, error) {
	return b.watch(ctx, g, &agonesv1.GameServerList{}, func(object client.Object) string {
		return object.GetName() + " " + object.(*agonesv1.GameServer).Status.State
	})
}

// watchPods sees "Pod N", counting from 1.
func (b *bench) watchPods(ctx context.Context, g *group) (*sightings, error) {
	pods := map[string]bool{}
	return b.watch(ctx, g, &corev1.PodList{}, func(object client.Object) string {
		pods[object.GetName()] = true
		return fmt.Sprint("Pod ", len(pods))
	})
}

func (b *bench) watch(ctx context.Context, g *group, kind client.ObjectList, describe func(client.Object) string) (*sightings, error) {
	// From any version: a watch from the latest fails if the API server's cache of a quiet kind has not reached it.
	watch, err := b.client.Watch(ctx, kind, client.InNamespace(b.namespace), g.labels(), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}})
	if err != nil {
		return nil, err
	}
	s := &sightings{stop: watch.Stop}
	go func() {
		defer s.ended.Store(true)
		for event := range watch.ResultChan() {
			if object, ok := event.Object.(client.Object); ok {
				s.saw(describe(object))
			}
		}
	}()
	return s, nil
}
