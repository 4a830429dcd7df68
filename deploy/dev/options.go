package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"stadion.dev/stadion/deploy/dev/internal/localpod"
	"stadion.dev/stadion/deploy/dev/internal/services"
	"stadion.dev/stadion/internal/devenv"
	"stadion.dev/stadion/internal/manifest"
)

const (
	processNodes   = "process"
	simulatedNodes = "simulated"
	noNodes        = "none"

	defaultDir    = ".run"
	maxAllocators = 16
	maxNodes      = 5000
)

// flags is the command line as it was given.
type flags struct {
	dir, nodes, redis           string
	allocators, nodeCount       int
	apply, images, serviceFlags []string
	mutualTLS, controlPlaneOnly bool
	audit                       bool
}

func (f *flags) register(set *pflag.FlagSet) {
	set.SortFlags = false
	set.StringVar(&f.dir, "dir", "", "keep files in `DIR` and pick free ports, so that several can run at once (default: "+defaultDir+", and fixed ports)")
	set.StringVar(&f.nodes, "nodes", processNodes, "how Pods run: process, simulated or none")
	set.IntVar(&f.allocators, "allocators", 1, "how many allocators to run")
	set.StringVar(&f.redis, "redis", "", "the allocators' Redis, as `HOST:PORT` (default: claims are kept in memory)")
	set.StringArrayVar(&f.apply, "apply", nil, "apply the manifests in `FILE` once all serves; repeatable")
	set.StringArrayVar(&f.images, "image", nil, "run a program in place of an image, as `IMAGE=PATH`; repeatable")
	set.BoolVar(&f.mutualTLS, "mtls", false, "make the allocators demand client certificates, as in a cluster")
	set.BoolVar(&f.controlPlaneOnly, "control-plane-only", false, "leave Stadion out, for measuring a peer")
	set.BoolVar(&f.audit, "audit", false, "log each request of Stadion's services to the API server, in logs/audit.log")
	set.IntVar(&f.nodeCount, "node-count", 0, "how many nodes to make (default: 1 for process, 64 for simulated)")
	set.StringArrayVar(&f.serviceFlags, "service-flag", nil, "pass a flag to a service, as `SERVICE=--FLAG=VALUE`; repeatable")
}

// options is the command line, checked, with its files read.
type options struct {
	dir devenv.Dir
	// friendly is set without --dir: ports are fixed, and the CLI finds the cluster by itself.
	friendly         bool
	nodes            string
	nodeCount        int
	controlPlaneOnly bool
	audit            bool
	services         services.Options
	images           localpod.Images
	documents        []manifest.Document
}

func (f *flags) options(args []string) (*options, error) {
	if err := f.check(args); err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(cmp.Or(f.dir, defaultDir))
	if err != nil {
		return nil, err
	}
	bin, err := ownDirectory()
	if err != nil {
		return nil, err
	}
	o := &options{
		dir: devenv.Dir(dir), friendly: f.dir == "", controlPlaneOnly: f.controlPlaneOnly, audit: f.audit,
		nodes: f.nodes, nodeCount: cmp.Or(f.nodeCount, map[string]int{processNodes: 1, simulatedNodes: 64}[f.nodes]),
		services: services.Options{Bin: bin, Allocators: f.allocators, Redis: f.redis, MutualTLS: f.mutualTLS},
	}
	if o.images, err = parseImages(bin, f.images); err != nil {
		return nil, err
	}
	if o.services.Flags, err = parseServiceFlags(f.serviceFlags); err != nil {
		return nil, err
	}
	for _, path := range f.apply {
		documents, err := manifest.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("--apply: %w", err)
		}
		o.documents = append(o.documents, documents...)
	}
	return o, nil
}

func (f *flags) check(args []string) error {
	switch {
	case len(args) > 0:
		return fmt.Errorf("unexpected argument %q: a manifest goes after --apply", args[0])
	case !slices.Contains([]string{processNodes, simulatedNodes, noNodes}, f.nodes):
		return fmt.Errorf("--nodes: %q is not process, simulated or none", f.nodes)
	case f.allocators < 1 || f.allocators > maxAllocators:
		return fmt.Errorf("--allocators: %d is not from 1 to %d", f.allocators, maxAllocators)
	case f.nodeCount < 0 || f.nodeCount > maxNodes:
		return fmt.Errorf("--node-count: %d is not from 1 to %d", f.nodeCount, maxNodes)
	case f.nodeCount > 0 && f.nodes == noNodes:
		return errors.New("--node-count: --nodes none makes no nodes")
	}
	if _, _, err := net.SplitHostPort(f.redis); f.redis != "" && err != nil {
		return fmt.Errorf("--redis: %q is not HOST:PORT", f.redis)
	}
	return nil
}

// ownDirectory is where the other programs are.
func ownDirectory() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	self, err = filepath.EvalSymlinks(self)
	return filepath.Dir(self), err
}

func parseImages(bin string, values []string) (localpod.Images, error) {
	images := localpod.Images{}
	for _, name := range []string{"example-game", localpod.SidecarImage} {
		images[name] = filepath.Join(bin, name)
	}
	for _, value := range values {
		image, path, _ := strings.Cut(value, "=")
		if image == "" || path == "" {
			return nil, fmt.Errorf("--image: %q is not IMAGE=PATH", value)
		}
		program, err := findProgram(path)
		if err != nil {
			return nil, fmt.Errorf("--image %s: %w", image, err)
		}
		images[image] = program
	}
	return images, nil
}

// findProgram looks in the working directory, and then on PATH.
func findProgram(path string) (string, error) {
	local, err := filepath.Abs(path)
	if _, missing := os.Stat(local); err == nil && missing == nil {
		path = local
	}
	return exec.LookPath(path)
}

func parseServiceFlags(values []string) (map[string][]string, error) {
	byService := map[string][]string{}
	for _, value := range values {
		service, flag, _ := strings.Cut(value, "=")
		if !slices.Contains(services.Names, service) || !strings.HasPrefix(flag, "--") {
			return nil, fmt.Errorf("--service-flag: %q is not SERVICE=--FLAG=VALUE for one of %s", value, strings.Join(services.Names, ", "))
		}
		byService[service] = append(byService[service], flag)
	}
	return byService, nil
}
