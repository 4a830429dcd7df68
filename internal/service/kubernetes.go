package service

import (
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/config"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"stadion.dev/stadion/api"
	"stadion.dev/stadion/internal/kube"
	"stadion.dev/stadion/internal/version"
)

func loadConfig(name, kubeconfig string) (*rest.Config, error) {
	var loaded *rest.Config
	var err error
	if kubeconfig == "" {
		loaded, err = rest.InClusterConfig()
	} else {
		loaded, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("finding the cluster (see --kubeconfig): %w", err)
	}
	// The API server's own priority and fairness is the limit, and its CPU is dearer than the network.
	loaded.QPS, loaded.DisableCompression = -1, true
	// Warnings are about what users wrote, and would fill the log with a line for each Pod.
	loaded.WarningHandlerWithContext = rest.NoWarnings{}
	loaded.UserAgent = name + "/" + version.Version
	loaded.Wrap(func(next http.RoundTripper) http.RoundTripper { return measuredTransport{next} })
	return loaded, nil
}

// awaitAPIServer waits, since setting up a cache needs discovery, and exiting would earn a back-off of minutes.
func awaitAPIServer(ctx context.Context, core corev1client.CoreV1Interface) error {
	return wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		err := core.RESTClient().Get().AbsPath("/readyz").Timeout(5 * time.Second).Do(ctx).Error()
		if err != nil {
			slog.WarnContext(ctx, "Waiting for the API server", "error", err)
		}
		return err == nil, nil
	})
}

func newManager(cluster *rest.Config, servers rest.Interface, options Options, namespace string) (manager.Manager, error) {
	var caching cache.Options
	if options.Cache != nil {
		caching = options.Cache(namespace)
	}
	if caching.DefaultTransform == nil {
		caching.DefaultTransform = cache.TransformStripManagedFields()
	}
	caching.NewInformer = kube.Informers(servers)
	return manager.New(cluster, manager.Options{
		Scheme:                  api.Scheme,
		Logger:                  ctrllog.Log.V(1), // Its news of starting and stopping is for debugging. Errors still show.
		Cache:                   caching,
		Metrics:                 metricsserver.Options{BindAddress: "0"},
		GracefulShutdownTimeout: new(stopTimeout),
		// A controller whose cache cannot fill would otherwise end the process after two minutes of an outage.
		Controller: config.Controller{CacheSyncTimeout: 24 * time.Hour},
	})
}
