// Command stadion-control-plane is etcd, kube-apiserver and kube-controller-manager in one program, so that
// stadion-dev needs nothing but Go. The first argument picks one; the rest are that program's own flags.
//
// It is a module of its own, outside the workspace, so that Kubernetes builds with the dependency versions it was
// released with, and so that a change to Stadion never rebuilds it.
package main

import (
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"go.etcd.io/etcd/server/v3/etcdmain"
	"k8s.io/component-base/cli"
	_ "k8s.io/component-base/metrics/prometheus/clientgo" // client metrics, as in the released programs
	_ "k8s.io/component-base/metrics/prometheus/version"  // the version metric, likewise
	apiserver "k8s.io/kubernetes/cmd/kube-apiserver/app"
	controllermanager "k8s.io/kubernetes/cmd/kube-controller-manager/app"
)

func main() {
	program := ""
	if len(os.Args) > 1 {
		program = os.Args[1]
	}
	switch program {
	case "etcd":
		etcdmain.Main(os.Args[1:])
	case "kube-apiserver":
		run(apiserver.NewAPIServerCommand())
	case "kube-controller-manager":
		run(controllermanager.NewControllerManagerCommand())
	default:
		fmt.Fprintln(os.Stderr, "usage: stadion-control-plane etcd|kube-apiserver|kube-controller-manager [flags]")
		os.Exit(2)
	}
}

func run(command *cobra.Command) {
	command.SetArgs(os.Args[2:])
	os.Exit(cli.Run(command))
}
