package install

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"stadion.dev/stadion/api/names"
)

const (
	sdkRole = "agones-sdk"
	// purgeWriters is how many GameServers are released, or Pods deleted, at once.
	purgeWriters = 32
)

var ownServices = []string{names.HealthService, names.FleetService, names.AutoscalerService, names.AllocatorService}

// PlanPurge returns the steps that end every match and remove all that an uninstall from the namespace has kept.
func PlanPurge(ctx context.Context, cluster client.Reader, namespace string) ([]Step, error) {
	if err := checkUninstalled(ctx, cluster); err != nil {
		return nil, err
	}
	if err := checkNamespace(ctx, cluster, namespace); err != nil {
		return nil, err
	}
	present, err := presentDefinitions(ctx, cluster)
	if err != nil {
		return nil, err
	}
	servers, matches, err := findServers(ctx, cluster)
	if err != nil {
		return nil, err
	}
	games, err := findGamePods(ctx, cluster)
	if err != nil {
		return nil, err
	}
	leftovers, err := findLeftovers(ctx, cluster, namespace)
	if err != nil {
		return nil, err
	}

	// The CRDs go first, so that no server can be made behind the step that ends them.
	steps := removeAll(present)
	if len(present) > 0 {
		end := Step{fmt.Sprintf("end %d GameServers and their Pods, %d of them with a match", len(servers), matches), endServers}
		steps = append(steps, end, awaitDefinitionsGone(present))
	} else if len(games) > 0 {
		// A run that was interrupted can leave Pods that have outlived their CRD.
		steps = append(steps, Step{fmt.Sprintf("end %d Pods whose GameServers are gone", len(games)), endServers})
	}
	return append(steps, removeAll(leftovers)...), nil
}

// checkUninstalled refuses a cluster in which Stadion or Agones still runs. Their webhooks also give away an Agones
// whose chart was given another name, and a Stadion whose services run outside the cluster.
func checkUninstalled(ctx context.Context, cluster client.Reader) error {
	var running []object
	for _, labels := range []client.MatchingLabels{{"app.kubernetes.io/part-of": "stadion"}, agonesLabels} {
		found, err := list(ctx, cluster, kinds(deployments), labels)
		if err != nil {
			return err
		}
		running = append(running, found...)
	}
	webhooks, err := listNamed(ctx, cluster, kinds(validatingWebhooks), append([]string{"agones-validation-webhook"}, ownServices...))
	if running = append(running, webhooks...); len(running) > 0 {
		return fmt.Errorf("%s is still installed: purge removes only what an uninstall has left", describe(running[0]))
	}
	return err
}

// checkNamespace refuses a namespace that Stadion was not installed in. Whoever names one may believe that the
// matches of all others are spared.
func checkNamespace(ctx context.Context, cluster client.Reader, namespace string) error {
	published, err := listNamed(ctx, cluster, kinds(configMaps), suffixed(ownServices, "-ca"))
	if len(published) > 0 && !slices.ContainsFunc(published, func(o object) bool { return o.GetNamespace() == namespace }) {
		return fmt.Errorf("purge ends the matches of every namespace, and --namespace only says where Stadion was installed: that is %q, not %q",
			published[0].GetNamespace(), namespace)
	}
	return err
}

func presentDefinitions(ctx context.Context, cluster client.Reader) ([]object, error) {
	own, err := ownDefinitions()
	if err != nil {
		return nil, err
	}
	return listNamed(ctx, cluster, kinds(definitions), slices.Sorted(maps.Keys(own)))
}

func awaitDefinitionsGone(present []object) Step {
	return Step{"wait for the CRDs to go", func(ctx context.Context, cluster client.Client) error {
		for _, definition := range present {
			if err := awaitNone(ctx, cluster, definitions, named(definition.GetName())); err != nil {
				return err
			}
		}
		return nil
	}}
}

func findServers(ctx context.Context, cluster client.Reader) (servers []object, matches int, err error) {
	err = each(ctx, cluster, gameServers, func(server object) {
		servers = append(servers, reference(server))
		if state, _, _ := unstructured.NestedString(server.Object, "status", "state"); names.IsInUse(state) {
			matches++
		}
	})
	return servers, matches, err
}

// findGamePods returns the Pods of GameServers. The label alone does not make a Pod one: others may wear it to share a
// network policy or a budget. Those that are stopping count too, since a delete that was cut off may only have marked one.
func findGamePods(ctx context.Context, cluster client.Reader) (games []object, err error) {
	err = each(ctx, cluster, pods, func(pod object) {
		owner := metav1.GetControllerOf(&pod)
		if owner != nil && schema.FromAPIVersionAndKind(owner.APIVersion, owner.Kind) == gameServers {
			games = append(games, reference(pod))
		}
	}, client.MatchingLabels{names.RoleLabel: names.GameServerRole})
	return games, err
}

// endServers does for each server what health would. It does not leave the Pod to the garbage collector, which cannot
// look up an owner whose CRD is gone.
func endServers(ctx context.Context, cluster client.Client) error {
	games, err := findGamePods(ctx, cluster)
	if err != nil {
		return err
	}
	servers, _, err := findServers(ctx, cluster)
	if err != nil {
		return err
	}
	steps := removeAll(games)
	for _, server := range servers {
		steps = append(steps, change("release "+describe(server), server, dropFinalizers))
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(purgeWriters)
	for _, step := range steps {
		group.Go(func() error { return step.Run(ctx, cluster) })
	}
	return group.Wait()
}

func dropFinalizers(server *object) error {
	controllerutil.RemoveFinalizer(server, names.Finalizer)
	controllerutil.RemoveFinalizer(server, names.LegacyFinalizer)
	return nil
}

func removeAll(objects []object) (steps []Step) {
	for _, o := range objects {
		steps = append(steps, remove(o))
	}
	return steps
}

// findLeftovers returns what the charts keep beside the CRDs, and what the services made for themselves.
func findLeftovers(ctx context.Context, cluster client.Reader, namespace string) ([]object, error) {
	var all []object
	for _, wanted := range []struct {
		kind      kind
		namespace string
		names     []string
	}{
		{budgets, "", []string{names.DisruptionBudget}},
		{clusterRoles, "", []string{sdkRole}},
		{secrets, "", []string{"allocator-client.default"}},
		{secrets, namespace, append(suffixed(ownServices, "-tls"), "allocator-tls", "allocator-tls-ca", "allocator-client-ca", "stadion-redis")},
		{leases, namespace, ownServices},
		{services, namespace, []string{names.HealthService}},
		// These go last, since they tell a later run which namespace is meant.
		{configMaps, namespace, suffixed(ownServices, "-ca")},
	} {
		found, err := listNamed(ctx, cluster, kinds(wanted.kind), wanted.names, client.InNamespace(wanted.namespace))
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func suffixed(names []string, suffix string) (all []string) {
	for _, name := range names {
		all = append(all, name+suffix)
	}
	return all
}
