package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api/names"
)

// ErrNoAgones means that a cluster has nothing to take over.
var ErrNoAgones = errors.New("found nothing of Agones in this cluster: if an earlier run has taken it over, install Stadion next")

// agonesLabels are on what Agones installs, whether by its chart or by its install.yaml.
var agonesLabels = client.MatchingLabels{"app": "agones", "heritage": "Helm"}

// unlabelled names the budgets and bindings that Agones installs without those labels.
var unlabelled = []string{
	"agones-controller-pdb", "agones-extensions-pdb", "agones-allocator-pdb", "agones-ping-pdb",
	"agones-controller-auth-reader", "agones-controller:system:auth-delegator",
}

// Release names the Helm release of Stadion that will follow a takeover.
type Release struct{ Name, Namespace string }

// PlanAdoption returns the steps that stop Agones and leave its matches, Fleets and clients' credentials to Stadion.
func PlanAdoption(ctx context.Context, cluster client.Reader, release Release) ([]Step, error) {
	// In the order of the steps. Webhooks go first, because one with no server behind it refuses every write.
	found, err := list(ctx, cluster, kinds(mutatingWebhooks, validatingWebhooks, deployments, apiServices, services, budgets,
		secrets, roleBindings, clusterRoleBindings, clusterRoles, serviceAccounts, definitions), agonesLabels)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, ErrNoAgones
	}
	if err := checkRelease(ctx, cluster, found, release); err != nil {
		return nil, err
	}
	more, err := listNamed(ctx, cluster, kinds(budgets, roleBindings, clusterRoleBindings), unlabelled)
	if err != nil {
		return nil, err
	}
	// They go before the labelled ones, which are what shows that a takeover is unfinished.
	found = append(slices.DeleteFunc(more, func(o object) bool { return o.GetLabels()["heritage"] != "" }), found...)
	records, err := releaseRecords(ctx, cluster, found, release)
	if err != nil {
		return nil, err
	}
	own, err := ownDefinitions()
	if err != nil {
		return nil, err
	}

	var stop, rest []Step
	for _, record := range records {
		stop = append(stop, hideFromHelm(record))
	}
	for _, o := range found {
		switch o.GroupVersionKind() {
		case deployments, mutatingWebhooks, validatingWebhooks:
			stop = append(stop, remove(o))
		default:
			rest = append(rest, adoptionOf(o, release, own))
		}
	}
	return slices.Concat(stop, []Step{awaitAgonesStopped(release.Namespace)}, rest), nil
}

// checkRelease refuses a release that could not own what Agones leaves. A run that resumes another finds no Deployment
// to tell it the namespace, and has to hand the rest to the same release.
func checkRelease(ctx context.Context, cluster client.Reader, found []object, release Release) error {
	for _, o := range found {
		if kind := o.GroupVersionKind(); (kind == deployments || kind == services) && o.GetNamespace() != release.Namespace {
			return fmt.Errorf("%s of Agones is in the namespace %q, which holds its clients' Service and certificates: "+
				"install Stadion there, and pass --namespace=%[2]s", describe(o), o.GetNamespace())
		}
	}
	adopted, err := list(ctx, cluster, kinds(apiServices, services, clusterRoles, definitions), client.HasLabels{adoptedLabel})
	for _, o := range adopted {
		if owner := ownerOf(o); owner != release {
			return fmt.Errorf("an earlier run handed %s to another release: pass --release=%s --namespace=%s", describe(o), owner.Name, owner.Namespace)
		}
	}
	return err
}

// adoptionOf decides what becomes of one of Agones' objects once its programs have stopped.
func adoptionOf(o object, release Release, own map[string]object) Step {
	kind, component := o.GroupVersionKind(), o.GetLabels()["component"]
	definition, isOwn := own[o.GetName()]
	switch {
	case kind == definitions && isOwn:
		// Helm 3 would not update the schema of a CRD that it adopts.
		return handOver(o, release, ", with Stadion's schema", func(o *object) error {
			o.Object["spec"] = definition.Object["spec"]
			o.SetAnnotations(with(o.GetAnnotations(), definition.GetAnnotations()))
			return nil
		})
	case kind == apiServices:
		return handOver(o, release, ", and point it at "+names.AllocatorService, func(o *object) error {
			unstructured.RemoveNestedField(o.Object, "spec", "caBundle")
			return unstructured.SetNestedField(o.Object, names.AllocatorService, "spec", "service", "name")
		})
	case kind == services && (component == "allocator" || component == "ping"):
		return handOver(o, release, ", with its address", nil)
	case kind == clusterRoles && o.GetName() == sdkRole:
		return handOver(o, release, "", nil)
	case kind == services, isOfAgonesPrograms(o), kind == secrets && strings.HasSuffix(o.GetName(), "-cert"):
		return remove(o)
	default:
		// The SDK's account and binding, which running sidecars use; the games' budgets; and the allocator's certificates.
		return change("keep "+describe(o), o, func(o *object) error {
			disown(o)
			return nil
		})
	}
}

// isOfAgonesPrograms reports whether an account, role, binding or budget serves only Agones' own Deployments.
func isOfAgonesPrograms(o object) bool {
	return o.GroupVersionKind() != secrets && slices.ContainsFunc([]string{"controller", "extensions", "allocator", "processor", "ping"},
		func(program string) bool { return strings.HasPrefix(o.GetName(), "agones-"+program) })
}

// awaitAgonesStopped keeps two controllers from ever running at once.
func awaitAgonesStopped(namespace string) Step {
	return Step{"wait for Agones' own Pods to end", func(ctx context.Context, cluster client.Client) error {
		// A game's Pod can have Agones' labels too, if a chart of the same name made its Fleet.
		notGames, err := labels.Parse(names.RoleLabel + "!=" + names.GameServerRole)
		if err != nil {
			return err
		}
		return awaitNone(ctx, cluster, pods, client.InNamespace(namespace), client.MatchingLabelsSelector{Selector: notGames}, agonesLabels)
	}}
}
