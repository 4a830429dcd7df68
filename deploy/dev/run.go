package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"stadion.dev/stadion/api"
	"stadion.dev/stadion/deploy/dev/internal/install"
	"stadion.dev/stadion/deploy/dev/internal/loopback"
	"stadion.dev/stadion/deploy/dev/internal/plane"
	"stadion.dev/stadion/deploy/dev/internal/proc"
	"stadion.dev/stadion/deploy/dev/internal/services"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/manifest/apply"
)

const (
	// serviceGrace lets services send their last spans. The control plane gets none: its state is thrown away.
	serviceGrace = 3 * time.Second

	friendlyDashboardPort = 8090
)

// cluster is one run of stadion-dev.
type cluster struct {
	*options
	log          *slog.Logger
	ports        *loopback.Pool
	reaper       *proc.Reaper
	controlPlane *proc.Supervisor
	stadion      *proc.Supervisor

	plane  *plane.Plane
	client client.Client
	env    devenv.Env
}

func run(ctx context.Context, o *options) error {
	release, err := claim(o.dir)
	if err != nil {
		return err
	}
	defer release()
	logFile, err := os.Create(o.dir.Log("stadion-dev"))
	if err != nil {
		return err
	}
	defer logFile.Close()
	c := &cluster{options: o, log: slog.New(slog.NewTextHandler(logFile, nil)), ports: &loopback.Pool{Friendly: o.friendly}}
	defer c.ports.Close()
	klog.SetSlogLogger(c.log)
	ctrllog.SetLogger(logr.FromSlogHandler(c.log.Handler()))

	if c.reaper, err = proc.NewReaper(o.dir.EnvFile()); err != nil {
		return err
	}
	defer c.reaper.Close()
	c.controlPlane, c.stadion = proc.NewSupervisor(c.reaper, o.dir, 0), proc.NewSupervisor(c.reaper, o.dir, serviceGrace)
	defer c.controlPlane.Stop()
	defer c.stadion.Stop()
	return c.serve(ctx)
}

func (c *cluster) serve(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if err := c.startControlPlane(ctx); err != nil {
		return err
	}
	stopNodes, err := c.startNodes(ctx)
	if err != nil {
		return fmt.Errorf("starting the nodes: %w", err)
	}
	defer stopNodes()
	if c.controlPlaneOnly {
		err = c.plane.StartControllers()
	} else {
		err = c.startStadion(ctx)
	}
	if err != nil {
		return err
	}
	if err := c.plane.AwaitControllers(ctx); err != nil {
		return err
	}
	if err := apply.Documents(ctx, c.client, "default", c.documents); err != nil {
		return fmt.Errorf("--apply: %w", err)
	}

	c.controlPlane.Serving()
	c.stadion.Serving()
	if c.friendly {
		// Without it the CLI only needs to be told the kubeconfig.
		if retract, err := devenv.Announce(string(c.dir)); err != nil {
			log.Printf("The CLI will not find this cluster by itself: %v", err)
		} else {
			defer retract()
		}
	}
	if err := c.dir.Publish(c.env); err != nil {
		return err
	}
	c.greet(ctx)
	<-ctx.Done()
	log.Print("Stopping.")
	return os.Remove(c.dir.EnvFile())
}

func (c *cluster) startControlPlane(ctx context.Context) (err error) {
	log.Print("Starting etcd and kube-apiserver...")
	if c.plane, err = plane.Start(ctx, c.program("stadion-control-plane"), c.dir, c.ports, c.controlPlane, c.audit); err != nil {
		return explainMissing(err)
	}
	if c.client, err = client.New(c.plane.Admin, client.Options{Scheme: api.Scheme}); err != nil {
		return err
	}
	c.env.Kubeconfig = c.dir.Kubeconfig()
	return c.plane.WriteKubeconfig(c.env.Kubeconfig, c.plane.Admin.BearerToken)
}

func (c *cluster) startStadion(ctx context.Context) error {
	log.Print("Installing and starting Stadion...")
	if c.nodes == processNodes {
		first, last := c.ports.TakeRange()
		c.services.PortRange = fmt.Sprintf("%d-%d", first, last)
	}
	layout, err := services.NewLayout(c.services, c.dir, c.ports)
	if err != nil {
		return err
	}
	release, err := c.install(ctx, layout)
	if err != nil {
		return err
	}
	if err := errors.Join(c.plane.StartControllers(), layout.Start(ctx, c.plane, c.stadion), c.startDashboard()); err != nil {
		return explainMissing(err)
	}
	if err := layout.Await(ctx, c.plane, c.stadion, &c.env); err != nil {
		return err
	}
	if err := release.Recheck(ctx); err != nil {
		return err
	}
	if c.env.Dashboard != "" {
		if err := c.stadion.Await(ctx, "dashboard", func(ctx context.Context) error { return loopback.Probe(ctx, c.env.Dashboard) }); err != nil {
			return err
		}
	}
	return c.stadion.Await(ctx, "kube-apiserver", release.Serving)
}

func (c *cluster) install(ctx context.Context, layout *services.Layout) (*install.Release, error) {
	webhookPorts, err := layout.Balance(ctx)
	if err != nil {
		return nil, err
	}
	version, err := c.plane.Client.Discovery().ServerVersion()
	if err != nil {
		return nil, err
	}
	release, err := install.Charts(ctx, c.client, version.GitVersion, webhookPorts)
	if err != nil {
		return nil, err
	}
	return release, c.controlPlane.Await(ctx, "kube-apiserver", release.Established)
}

// startDashboard serves the CLI's web page to a person. Under --dir it is left out: it would weigh on measurements.
func (c *cluster) startDashboard() error {
	if !c.friendly {
		return nil
	}
	address := c.ports.Take(friendlyDashboardPort).Address()
	c.env.Dashboard = "http://" + address
	return errors.Join(c.ports.Err(), c.stadion.Keep("dashboard", proc.Spec{
		Path: c.program("stadion"), Args: []string{"dashboard", "--kubeconfig", c.env.Kubeconfig, "--address", address},
	}))
}

func (c *cluster) program(name string) string { return filepath.Join(c.services.Bin, name) }

func explainMissing(err error) error {
	if errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%w\nThe other programs must be beside stadion-dev, where `make build` puts them", err)
	}
	return err
}
