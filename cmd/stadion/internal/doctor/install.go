package doctor

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/cert"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	allocationv1 "stadion.dev/stadion/api/allocation/v1"
	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	multiclusterv1 "stadion.dev/stadion/api/multicluster/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/cmd/stadion/internal/term"
)

const (
	// clockSlack allows for the difference between this machine's clock and the cluster's.
	clockSlack = 15 * time.Second
	// expiryNotice is how long before a CA expires that it is worth a warning.
	expiryNotice = 30 * 24 * time.Hour
	// aggregatorLag is how long the API server may take to notice a ready allocator. Helm's --wait does not cover it.
	aggregatorLag = 10 * time.Second
)

// oldestKubernetes is the first release in which sidecar containers are stable.
var oldestKubernetes = version.MajorMinor(1, 33)

// controller is a service that elects a leader and admits a kind.
type controller struct {
	name string
	kind schema.GroupVersionKind
	// spec passes the kind's schema, so that a dry run gets as far as the webhooks.
	spec map[string]any
}

var controllers = []controller{
	{names.HealthService, agonesv1.GroupVersion.WithKind("GameServer"), serverSpec},
	{names.FleetService, agonesv1.GroupVersion.WithKind("Fleet"), map[string]any{"template": map[string]any{"spec": serverSpec}}},
	{names.AutoscalerService, autoscalingv1.GroupVersion.WithKind("FleetAutoscaler"), map[string]any{
		"fleetName": "stadion-doctor", "policy": map[string]any{"type": "Buffer", "buffer": map[string]any{"bufferSize": 1, "maxReplicas": 1}},
	}},
}

var serverSpec = map[string]any{"template": map[string]any{"spec": map[string]any{"containers": []any{map[string]any{"name": "game", "image": "game"}}}}}

func seeLogs(service string) string {
	return fmt.Sprintf("Find its Pods with \"kubectl get pods -A -l app.kubernetes.io/name=%s\", and read their logs.", service)
}

func (p *patient) kubernetes(_ context.Context, r *report) error {
	info, err := p.discovery.ServerVersion()
	if err != nil {
		r.add(Failure, "Check the kubeconfig and its context, and that the cluster is running.", "the API server does not answer: %v", err)
		return nil
	}
	if v, err := version.ParseGeneric(info.GitVersion); err == nil && v.LessThan(oldestKubernetes) {
		r.add(Failure, "Upgrade the cluster.", "%s is older than %s, which Stadion needs", info.GitVersion, oldestKubernetes)
	}
	r.otherwise("%s", info.GitVersion)
	return nil
}

func (p *patient) resources(_ context.Context, r *report) error {
	kinds := []schema.GroupVersionKind{agonesv1.GroupVersion.WithKind("GameServerSet"), multiclusterv1.GroupVersion.WithKind("GameServerAllocationPolicy")}
	for _, c := range controllers {
		kinds = append(kinds, c.kind)
	}
	var missing []string
	for _, kind := range kinds {
		if _, err := p.client.RESTMapper().RESTMapping(kind.GroupKind(), kind.Version); meta.IsNoMatchError(err) {
			missing = append(missing, kind.Kind)
		} else if err != nil {
			return err
		}
	}
	if len(missing) > 0 {
		r.add(Failure, "Install the stadion chart, with its CRDs.", "the cluster does not know %s", strings.Join(missing, ", "))
	}
	r.otherwise("all %d kinds are served", len(kinds))
	return nil
}

func (p *patient) services(ctx context.Context, r *report) error {
	for _, c := range controllers {
		var leases coordinationv1.LeaseList
		if err := p.client.List(ctx, &leases, client.MatchingFields{"metadata.name": c.name}); err != nil {
			return err
		}
		switch held := slices.DeleteFunc(leases.Items, func(l coordinationv1.Lease) bool { return !isHeld(l.Spec, time.Now()) }); {
		case len(held) == 0:
			r.add(Failure, seeLogs(c.name), "%s has no leader", c.name)
		case len(held) > 1:
			r.add(Failure, "Uninstall one: a cluster can have only one Stadion.", "%s runs in both %s and %s", c.name, held[0].Namespace, held[1].Namespace)
		}
	}
	var deployments appsv1.DeploymentList
	if err := p.client.List(ctx, &deployments, client.MatchingLabels{"app.kubernetes.io/part-of": "stadion"}); err != nil {
		return err
	}
	for _, d := range deployments.Items {
		if ready, wanted := d.Status.ReadyReplicas, ptr.Deref(d.Spec.Replicas, 1); ready < wanted {
			result := Warning
			if ready == 0 {
				result = Failure
			}
			r.add(result, seeLogs(d.Name), "%s has %d of %d replicas ready", d.Name, ready, wanted)
		}
	}
	r.otherwise("health, fleet and autoscaler each have a leader")
	return nil
}

func isHeld(lease coordinationv1.LeaseSpec, now time.Time) bool {
	lasts := time.Duration(ptr.Deref(lease.LeaseDurationSeconds, 0))*time.Second + clockSlack
	return ptr.Deref(lease.HolderIdentity, "") != "" && lease.RenewTime != nil && now.Sub(lease.RenewTime.Time) < lasts
}

func (p *patient) webhooks(ctx context.Context, r *report) error {
	for _, c := range controllers {
		err := p.client.Get(ctx, client.ObjectKey{Name: c.name}, &admissionv1.ValidatingWebhookConfiguration{})
		if apierrors.IsNotFound(err) {
			r.add(Failure, "Install or upgrade the stadion chart.", "%s has no webhook, so a bad %s is not refused", c.name, c.kind.Kind)
			continue
		}
		probe := &unstructured.Unstructured{Object: map[string]any{"spec": c.spec}}
		probe.SetGroupVersionKind(c.kind)
		probe.SetNamespace(p.namespace)
		probe.SetGenerateName("stadion-doctor-")
		if err := p.client.Create(ctx, probe, client.DryRunAll); apierrors.IsInternalError(err) {
			r.add(Failure, "Check that the service runs, and that the control plane may reach its Pods on port 9443.", "no %s can be created: %v", c.kind.Kind, err)
		} else if err != nil {
			return err
		}
	}
	r.otherwise("a dry run of each kind was admitted")
	return nil
}

func (p *patient) certificates(ctx context.Context, r *report) error {
	found := 0
	for _, service := range []string{names.HealthService, names.FleetService, names.AutoscalerService, names.AllocatorService} {
		var published corev1.ConfigMapList
		if err := p.client.List(ctx, &published, client.MatchingFields{"metadata.name": service + "-ca"}); err != nil {
			return err
		}
		if len(published.Items) == 0 {
			r.add(Warning, seeLogs(service), "%s has not published its CA, so it has never run", service)
			continue
		}
		found++
		judgeCA(r, service, published.Items[0].Data["ca.crt"], time.Now())
	}
	r.otherwise("the CAs of %d services are in date", found)
	return nil
}

func judgeCA(r *report, service, bundle string, now time.Time) {
	authorities, err := cert.ParseCertsPEM([]byte(bundle))
	if err != nil {
		r.add(Failure, seeLogs(service), "the CA of %s cannot be read: %v", service, err)
		return
	}
	const fix = "If you supply this certificate, renew it. Otherwise the service's log says why it has not."
	expiry := slices.MaxFunc(authorities, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }).NotAfter
	if expiry.Before(now) {
		r.add(Failure, fix, "the CA of %s expired %s ago", service, term.Age(expiry, now))
	} else if expiry.Sub(now) < expiryNotice {
		r.add(Warning, fix, "the CA of %s expires in %s", service, term.Age(now, expiry))
	}
}

func (p *patient) allocationAPI(ctx context.Context, r *report) error {
	var err error
	// The last answer is the finding, however the wait ends. Its deadline must not cut a request short.
	_ = wait.PollUntilContextTimeout(ctx, 500*time.Millisecond, aggregatorLag, true, func(context.Context) (bool, error) {
		err = p.discovery.RESTClient().Get().AbsPath("/apis", allocationv1.GroupVersion.String()).MaxRetries(0).Do(ctx).Error()
		return !apierrors.IsServiceUnavailable(err), nil
	})
	switch {
	case apierrors.IsNotFound(err):
		r.add(Warning, "If that is not on purpose, set allocator.apiService.enabled in the chart.", "it is not registered: only an allocator's own address allocates")
	case apierrors.IsForbidden(err):
		return err
	case err != nil:
		r.add(Failure, seeLogs(names.AllocatorService), "it does not answer, which also keeps namespaces from being deleted: %v", err)
	}
	r.otherwise("an allocator answers")
	return nil
}

func (p *patient) agones(ctx context.Context, r *report) error {
	const webhook = "agones-validation-webhook"
	err := p.client.Get(ctx, client.ObjectKey{Name: webhook}, &admissionv1.ValidatingWebhookConfiguration{})
	if err == nil {
		r.add(Failure, `Hand its servers over with "stadion adopt".`, "it is still installed (%s exists), and would act on the same objects", webhook)
	} else if !apierrors.IsNotFound(err) {
		return err
	}
	r.otherwise("not installed beside Stadion")
	return nil
}
