package install

import (
	"bytes"
	"context"
	"fmt"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/csaupgrade"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// How Helm knows that an object belongs to a release.
const (
	releaseNameAnnotation      = "meta.helm.sh/release-name"
	releaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
	managedByLabel             = "app.kubernetes.io/managed-by"
	helmFieldManager           = "helm"
)

// adoptedLabel marks what has been handed over, for a run that resumes another.
const adoptedLabel = "stadion.dev/adopted"

// ownerOf returns the zero Release for an object that Helm did not install.
func ownerOf(o object) Release {
	return Release{o.GetAnnotations()[releaseNameAnnotation], o.GetAnnotations()[releaseNamespaceAnnotation]}
}

// releaseRecords returns Helm's records of the releases that own the objects.
func releaseRecords(ctx context.Context, cluster client.Reader, objects []object, next Release) ([]object, error) {
	var records []object
	seen := sets.New(Release{})
	for _, o := range objects {
		owner := ownerOf(o)
		if owner == next {
			return nil, fmt.Errorf("%q is the name of Agones' release: give Stadion's another with --release", next.Name)
		}
		if seen.Has(owner) {
			continue
		}
		seen.Insert(owner)
		found, err := list(ctx, cluster, kinds(secrets, configMaps), client.InNamespace(owner.Namespace),
			client.MatchingLabels{"owner": "helm", "name": owner.Name})
		if err != nil {
			return nil, err
		}
		records = append(records, found...)
	}
	return records, nil
}

// hideFromHelm relabels the record of a release, which keeps its values but stops Helm from finding it.
func hideFromHelm(record object) Step {
	return change("hide "+describe(record)+" from Helm, whose uninstall would end every match", record, func(o *object) error {
		o.SetLabels(with(o.GetLabels(), map[string]string{"owner": "stadion-adopt"}))
		return nil
	})
}

// handOver makes an object part of a release that is yet to be installed, after an optional edit.
func handOver(o object, release Release, detail string, edit func(*object) error) Step {
	description := fmt.Sprintf("hand %s to the release %s%s", describe(o), release.Name, detail)
	// The labels by which a plan finds the object go last.
	mark := change(description, o, func(o *object) error {
		disown(o)
		o.SetLabels(with(o.GetLabels(), map[string]string{managedByLabel: "Helm", adoptedLabel: "true"}))
		o.SetAnnotations(with(o.GetAnnotations(), map[string]string{
			releaseNameAnnotation: release.Name, releaseNamespaceAnnotation: release.Namespace,
		}))
		return giveFieldsToHelm(o)
	})
	if edit == nil {
		return mark
	}
	return Step{description, func(ctx context.Context, cluster client.Client) error {
		if err := change(description, o, edit).Run(ctx, cluster); err != nil {
			return err
		}
		return mark.Run(ctx, cluster)
	}}
}

// giveFieldsToHelm records Helm as having applied all that the object's installers wrote. Otherwise a server-side
// apply, which Helm 4 uses, would conflict with them.
func giveFieldsToHelm(o *object) error {
	entries, installers := o.GetManagedFields(), sets.New[string]()
	for i, entry := range entries {
		if entry.Subresource != "" || entry.FieldsV1 == nil {
			continue
		}
		if fields := entry.FieldsV1.GetRawBytes(); bytes.Contains(fields, []byte(`"f:spec"`)) || bytes.Contains(fields, []byte(`"f:rules"`)) {
			entries[i].Operation = metav1.ManagedFieldsOperationUpdate
			installers.Insert(entry.Manager)
		}
	}
	o.SetManagedFields(entries)
	return csaupgrade.UpgradeManagedFields(o, installers, helmFieldManager)
}

// disown removes what says that an object is part of Agones' release.
func disown(o *object) {
	labels, annotations := o.GetLabels(), o.GetAnnotations()
	for _, key := range []string{"chart", "release", "heritage", managedByLabel} {
		delete(labels, key)
	}
	delete(annotations, releaseNameAnnotation)
	delete(annotations, releaseNamespaceAnnotation)
	o.SetLabels(labels)
	o.SetAnnotations(annotations)
}

func with(base, more map[string]string) map[string]string {
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, more)
	return all
}
