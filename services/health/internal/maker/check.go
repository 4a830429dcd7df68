package maker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/services/health/internal/pods"
	"stadion.dev/stadion/services/health/internal/ports"
)

// Check says what is wrong with the Pod that a valid, defaulted server would get. Kubernetes itself judges, in a dry
// run. Only what is invalid counts: a quota, a policy or a missing account may be different by the time it matters.
func (m *Maker) Check(ctx context.Context, gs *agonesv1.GameServer) (field.ErrorList, error) {
	if _, isDev := gs.DevAddress(); isDev {
		return nil, nil
	}
	if faults := m.Ranges.Check(gs.Spec.Ports); len(faults) > 0 {
		return faults, nil
	}
	cluster, err := m.cluster(ctx, gs.Namespace)
	if err != nil {
		return nil, err
	}
	cluster.Pick = func(wanted []agonesv1.GameServerPort) ([]agonesv1.GameServerPort, error) {
		return ports.NewBook(m.Ranges).Pick("", wanted)
	}
	trial := *gs
	trial.Name = cmp.Or(gs.Name, "trial")
	var pod *corev1.Pod
	template, err := gs.Spec.Template.Decode()
	if err == nil {
		pod, err = pods.Build(&trial, template, cluster)
	}
	if err != nil {
		return field.ErrorList{field.Invalid(field.NewPath("spec"), field.OmitValueType{}, err.Error())}, nil
	}
	pod.OwnerReferences = nil

	var refusal *apierrors.StatusError
	err = m.Client.Create(ctx, pod, client.DryRunAll)
	if err != nil && !errors.As(err, &refusal) {
		return nil, fmt.Errorf("try the Pod: %w", err)
	}
	if !apierrors.IsInvalid(err) || refusal.ErrStatus.Details == nil {
		return nil, nil
	}
	var faults field.ErrorList
	for _, cause := range refusal.ErrStatus.Details.Causes {
		// A cause without a field is an admission policy's.
		if cause.Field != "" {
			kind := field.ErrorType(cause.Type)
			faults = append(faults, &field.Error{
				Type: kind, Field: templatePath(cause.Field), BadValue: field.OmitValueType{}, Detail: Detail(kind, cause.Message),
			})
		}
	}
	return faults, nil
}

// Detail returns a field error's message without the words that its type puts first.
func Detail(kind field.ErrorType, message string) string {
	return strings.TrimPrefix(strings.TrimPrefix(message, kind.String()), ": ")
}

var initContainerPath = regexp.MustCompile(`^spec\.initContainers\[(\d+)\]`)

// templatePath turns a path in the Pod into one in the GameServer, which lacks the first init container.
func templatePath(podPath string) string {
	if match := initContainerPath.FindStringSubmatch(podPath); match != nil {
		index, _ := strconv.Atoi(match[1])
		if index == 0 {
			return "spec.sdkServer"
		}
		podPath = fmt.Sprintf("spec.initContainers[%d]%s", index-1, podPath[len(match[0]):])
	}
	return "spec.template." + podPath
}
