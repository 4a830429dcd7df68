package install

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"stadion.dev/stadion/api/names"
)

const (
	sdkRole    = "agones-sdk"
	gameBudget = "agones-gameserver-safe-to-evict-false"
	// purgeWriters is how many GameServers are released at once.
	purgeWriters = 32
)

// PlanPurge returns the steps that end every match and remove all that an uninstall from the namespace has kept.
func PlanPurge(ctx context.Context, cluster client.Reader, namespace string) ([]Step, error) {
	if err := checkUninstalled(ctx, cluster); err != nil {
		return nil, err
	}
	steps, err := planDefinitionsRemoval(ctx, cluster)
	if err != nil {
		return nil, err
	}
	leftovers, err := findLeftovers(ctx, cluster, namespace)
	for _, o := range leftovers {
		steps = append(steps, remove(o))
	}
	return steps, err
}

// checkUninstalled refuses a cluster in which Stadion or Agones still runs.
func checkUninstalled(ctx context.Context, cluster client.Reader) error {
	for _, labels := range []client.MatchingLabels{{"app.kubernetes.io/part-of": "stadion"}, agonesLabels} {
		running, err := list(ctx, cluster, kinds(deployments), labels)
		if err != nil {
			return err
		}
		if len(running) > 0 {
			return fmt.Errorf("%s is still installed: purge removes only what an uninstall has left", describe(running[0]))
		}
	}
	return nil
}

func planDefinitionsRemoval(ctx context.Context, cluster client.Reader) ([]Step, error) {
	own, err := ownDefinitions()
	if err != nil {
		return nil, err
	}
	var steps []Step
	var present []string
	for _, name := range slices.Sorted(maps.Keys(own)) {
		found, err := list(ctx, cluster, kinds(definitions), named(name))
		if err != nil {
			return nil, err
		}
		for _, definition := range found {
			steps, present = append(steps, remove(definition)), append(present, name)
		}
	}
	if len(steps) == 0 {
		return nil, nil
	}
	servers, err := list(ctx, cluster, kinds(gameServers))
	if err != nil {
		return nil, err
	}
	matches := 0
	for _, server := range servers {
		if state, _, _ := unstructured.NestedString(server.Object, "status", "state"); names.IsInUse(state) {
			matches++
		}
	}
	// The CRDs go first, so that no server can be made behind this step.
	end := Step{fmt.Sprintf("end %d GameServers and their Pods, %d of them with a match", len(servers), matches), endServers}
	return append(steps, end, Step{"wait for the CRDs to go", func(ctx context.Context, cluster client.Client) error {
		for _, name := range present {
			if err := awaitNone(ctx, cluster, definitions, named(name)); err != nil {
				return err
			}
		}
		return nil
	}}), nil
}

// endServers does for each server what health would. It does not leave the Pod to the garbage collector, which cannot
// look up an owner whose CRD is gone.
func endServers(ctx context.Context, cluster client.Client) error {
	servers, err := list(ctx, cluster, kinds(gameServers))
	if err != nil {
		return err
	}
	games, err := list(ctx, cluster, kinds(pods), client.MatchingLabels{names.RoleLabel: names.GameServerRole})
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(purgeWriters)
	for _, pod := range games {
		group.Go(func() error { return remove(pod).Run(ctx, cluster) })
	}
	for _, server := range servers {
		group.Go(func() error { return change("", server, dropFinalizer).Run(ctx, cluster) })
	}
	return group.Wait()
}

func dropFinalizer(server *object) error {
	controllerutil.RemoveFinalizer(server, names.Finalizer)
	// Servers from early versions of Agones have this one.
	controllerutil.RemoveFinalizer(server, "agones.dev")
	return nil
}

// findLeftovers returns what the services made for themselves, which Helm knows nothing of.
func findLeftovers(ctx context.Context, cluster client.Reader, namespace string) ([]object, error) {
	var all []object
	var err error
	find := func(name string, options []client.ListOption, of ...kind) {
		if err == nil {
			var found []object
			found, err = list(ctx, cluster, of, append(options, named(name))...)
			all = append(all, found...)
		}
	}
	find(gameBudget, nil, budgets)
	find(sdkRole, nil, clusterRoles)
	find("allocator-client.default", nil, secrets)
	installed := []client.ListOption{client.InNamespace(namespace)}
	for _, name := range []string{"allocator-tls", "allocator-tls-ca", "allocator-client-ca", "stadion-redis"} {
		find(name, installed, secrets)
	}
	for _, service := range []string{names.HealthService, names.FleetService, names.AutoscalerService, names.AllocatorService} {
		find(service+"-tls", installed, secrets)
		find(service+"-ca", installed, configMaps)
		find(service, installed, leases)
	}
	return all, err
}
