//go:build e2e

package e2e

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api"
)

const (
	system = "agones-system"
	// ownLabel marks the namespaces that this test makes.
	ownLabel = "stadion.dev/e2e"
	patience = 5 * time.Minute
	pollTime = 250 * time.Millisecond
	// listPollTime is for checks that list a whole Fleet, which would take the CPU that its Pods need to start.
	listPollTime = time.Second
)

type cluster struct {
	client.Client
	// held are matches that run until the purge.
	held []match
}

func connect(t *testing.T) *cluster {
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(), nil).ClientConfig()
	require.NoError(t, err)
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	c, err := client.New(config, client.Options{Scheme: api.Scheme})
	require.NoError(t, err)
	return &cluster{Client: c}
}

func gameServerCRD() *unstructured.Unstructured {
	crd := &unstructured.Unstructured{}
	crd.SetAPIVersion("apiextensions.k8s.io/v1")
	crd.SetKind("CustomResourceDefinition")
	crd.SetName("gameservers.agones.dev")
	return crd
}

func meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

func (c *cluster) exists(t *testing.T, object client.Object) bool {
	err := c.Get(t.Context(), client.ObjectKeyFromObject(object), object)
	if !apierrors.IsNotFound(err) {
		require.NoError(t, err)
	}
	return err == nil
}

func (c *cluster) awaitGone(t *testing.T, object client.Object) {
	t.Helper()
	eventually(t, func(ct *assert.CollectT) {
		err := c.Get(t.Context(), client.ObjectKeyFromObject(object), object)
		assert.True(ct, apierrors.IsNotFound(err), "%T %s is still there (%v)", object, object.GetName(), err)
	})
}

func (c *cluster) namespace(t *testing.T) string {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "stadion-e2e-", Labels: map[string]string{ownLabel: "true"}}}
	require.NoError(t, c.Create(t.Context(), namespace))
	return namespace.Name
}

func restrict(t *testing.T, namespace string) {
	run(t, "kubectl", "label", "--overwrite", "namespace", namespace, "pod-security.kubernetes.io/enforce=restricted")
}

func (c *cluster) pods(t *testing.T, namespace string, labels client.MatchingLabels) []corev1.Pod {
	var list corev1.PodList
	require.NoError(t, c.List(t.Context(), &list, client.InNamespace(namespace), labels))
	return list.Items
}

func (c *cluster) secret(t *testing.T, namespace, name string) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: meta(namespace, name)}
	require.True(t, c.exists(t, secret), "no Secret %s/%s", namespace, name)
	return secret
}

// nodePort returns the host and port at which a Service is reached from outside.
func (c *cluster) nodePort(t *testing.T, name string) (string, int32) {
	service := &corev1.Service{ObjectMeta: meta(system, name)}
	require.True(t, c.exists(t, service), name)
	return c.pods(t, system, programs)[0].Status.HostIP, service.Spec.Ports[0].NodePort
}

func eventually(t *testing.T, check func(*assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, pollTime)
}

func run(t *testing.T, program string, args ...string) string {
	t.Helper()
	return feed(t, "", program, args...)
}

func feed(t *testing.T, input, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	out, err := command.Output()
	require.NoError(t, err, "%s %s\n%s%s", program, strings.Join(args, " "), out, &stderr)
	return string(out)
}
