package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/manifest"
)

// firstServerPatience is how long the greeting waits so that its commands work at once.
const firstServerPatience = 10 * time.Second

// greet says how to use the cluster.
func (c *cluster) greet(ctx context.Context) {
	source := "source " + shortPath(c.dir.EnvFile())
	if c.controlPlaneOnly {
		fmt.Printf("\nThe control plane is running. Ctrl-C stops it. In another terminal:\n\n  %s\n  kubectl get nodes\n", source)
		return
	}
	fleet, applied := c.firstFleet()
	if applied && c.nodes != noNodes {
		c.awaitReadyServer(ctx, fleet)
	}
	if ctx.Err() != nil {
		return
	}
	fmt.Print("\nStadion is running. Ctrl-C stops it.\n\n")
	if c.env.Dashboard != "" {
		fmt.Printf("  Dashboard  %s\n", c.env.Dashboard)
	}
	fmt.Printf("  Allocator  %s (gRPC and REST)\n  Logs       %s\n  kubectl    %s\n", c.env.AllocatorGRPC[0], shortPath(c.dir.Logs()), source)

	cli := shortPath(c.program("stadion")) + " allocate --fleet " + fleet.Name
	if fleet.Namespace != "default" {
		cli += " --namespace " + fleet.Namespace
	}
	if !c.friendly {
		cli += " --kubeconfig " + shortPath(c.env.Kubeconfig)
	}
	curl := "curl"
	if c.services.MutualTLS {
		curl += fmt.Sprintf(" --cacert %s --cert %s --key %s", shortPath(c.env.AllocatorCA), shortPath(c.env.ClientCert), shortPath(c.env.ClientKey))
	}
	request := fmt.Sprintf(`{"namespace":%q,"gameServerSelectors":[{"matchLabels":{%q:%q}}]}`, fleet.Namespace, names.FleetLabel, fleet.Name)
	fmt.Printf("\nAllocate a game server from another terminal, with either of:\n\n  %s\n  %s %s/gameserverallocation -d %s\n\n",
		cli, curl, c.env.AllocatorHTTP[0], devenv.Quote(request))
}

func (c *cluster) firstFleet() (fleet client.ObjectKey, applied bool) {
	i := slices.IndexFunc(c.documents, func(document manifest.Document) bool { return document.Kind == "Fleet" && document.Name != "" })
	if i < 0 {
		return client.ObjectKey{Namespace: "default", Name: "FLEET"}, false
	}
	return client.ObjectKey{Namespace: cmp.Or(c.documents[i].Namespace, "default"), Name: c.documents[i].Name}, true
}

func (c *cluster) awaitReadyServer(ctx context.Context, key client.ObjectKey) {
	err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, firstServerPatience, true, func(ctx context.Context) (bool, error) {
		var fleet agonesv1.Fleet
		err := c.client.Get(ctx, key, &fleet)
		return err == nil && (fleet.Status.ReadyReplicas > 0 || fleet.Spec.Replicas == 0), nil
	})
	if err != nil && ctx.Err() == nil {
		fmt.Printf("\nFleet %s has no Ready server yet.\n", key)
	}
}

// shortPath returns path as a word for a shell in the working directory.
func shortPath(path string) string {
	here, _ := os.Getwd()
	if relative, err := filepath.Rel(here, path); err == nil && filepath.IsLocal(relative) {
		if path = relative; filepath.Dir(path) == "." {
			path = "./" + path
		}
	}
	return devenv.Quote(path)
}
