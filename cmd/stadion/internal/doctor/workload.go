package doctor

import (
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/cmd/stadion/internal/cluster"
	"stadion.dev/stadion/cmd/stadion/internal/fleets"
	"stadion.dev/stadion/cmd/stadion/internal/life"
	"stadion.dev/stadion/cmd/stadion/internal/term"
	"stadion.dev/stadion/internal/kube"
)

const (
	// slowStart is longer than most image pulls.
	slowStart = 10 * time.Minute
	// recently is how far back failures are reported.
	recently = 15 * time.Minute
)

func (p *patient) nodes(ctx context.Context, r *report) error {
	usable, err := cluster.List(ctx, p.client, &corev1.NodeList{}, func(n *corev1.Node) bool { return kube.IsReady(n) && !kube.IsDraining(n) })
	if err != nil {
		return err
	}
	all := len(usable)
	good := len(slices.DeleteFunc(usable, func(ok bool) bool { return !ok }))
	if good == 0 {
		r.add(Failure, `See "kubectl get nodes", and add or uncordon one.`, "none of %d can take a server", all)
	}
	r.otherwise("%d of %d can take servers", good, all)
	return nil
}

func askWhy(namespace, name string) string {
	return fmt.Sprintf("Run \"stadion why -n %s %s\".", namespace, name)
}

func (p *patient) fleets(ctx context.Context, r *report) error {
	summaries, err := cluster.List(ctx, p.client, &agonesv1.FleetList{}, fleets.Summarize, p.scope)
	if err != nil {
		return err
	}
	autoscalers, err := cluster.List(ctx, p.client, &autoscalingv1.FleetAutoscalerList{}, cluster.Whole[*autoscalingv1.FleetAutoscaler], p.scope)
	if err != nil {
		return err
	}
	byFleet, existing := fleets.ByFleet(autoscalers), sets.New[types.NamespacedName]()
	for _, s := range summaries {
		existing.Insert(s.Key())
		if s.Status == fleets.Stalled {
			r.add(Failure, askWhy(s.Namespace, "fleet/"+s.Name), "%s/%s is stalled by %s", s.Namespace, s.Name, s.Message)
		}
		s.Consider(byFleet)
		for _, warning := range s.Warnings {
			r.add(Warning, askWhy(s.Namespace, "fleet/"+s.Name), "%s/%s: %s", s.Namespace, s.Name, warning)
		}
	}
	for _, a := range autoscalers {
		if !existing.Has(types.NamespacedName{Namespace: a.Namespace, Name: a.Spec.FleetName}) {
			r.add(Warning, "Correct its spec.fleetName, or delete it.", "autoscaler %s/%s names the fleet %s, which does not exist", a.Namespace, a.Name, a.Spec.FleetName)
		}
	}
	r.otherwise("%d, and none is stalled", len(summaries))
	return nil
}

func (p *patient) servers(ctx context.Context, r *report) error {
	present, err := life.Present(ctx, p.client, p.scope)
	if err != nil {
		return err
	}
	endings, err := life.Endings(ctx, p.client, p.scope)
	if err != nil {
		return err
	}
	judgeServers(r, life.Merge(present, endings), time.Now())
	r.otherwise("%d, and none has failed in the last %s", len(present), term.Duration(recently))
	return nil
}

func judgeServers(r *report, servers []*life.Server, now time.Time) {
	warn := func(what string, keep func(*life.Server) bool) {
		if found := life.Where(servers, keep); len(found) > 0 {
			latest := slices.MinFunc(found, life.NewestFirst)
			r.add(Warning, askWhy(latest.Namespace, "server/"+latest.Name), "%d %s; the latest: %s", len(found), what, latest.Last().Reason())
		}
	}
	warn("not Ready after "+term.Duration(slowStart), func(s *life.Server) bool {
		return s.Phase == life.Starting && now.Sub(s.Created) > slowStart
	})
	warn("failed in the last "+term.Duration(recently), func(s *life.Server) bool {
		return s.Last().Failure && now.Sub(s.Last().At) < recently
	})
}
