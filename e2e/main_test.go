//go:build e2e

// Package e2e installs the charts on the cluster that KUBECONFIG names, and plays matches under its kubelets.
// `make e2e` builds what it needs and runs it: see docs/install.md.
package e2e

import (
	"flag"
	"os/exec"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
)

var (
	helmProgram  = flag.String("helm", "helm", "the Helm program")
	cliProgram   = flag.String("stadion", "stadion", "the CLI")
	registry     = flag.String("registry", "localhost/stadion", "the prefix of the loaded images' names")
	tag          = flag.String("tag", "e2e", "the tag of this version's images")
	previousTree = flag.String("previous-tree", "..", "a checkout of the version to upgrade from")
	previousTag  = flag.String("previous-tag", "e2e", "the tag of that version's images")
	redisImage   = flag.String("redis-image", "", "an image to use in place of the chart's Redis")
	matchCount   = flag.Int("matches", 0, "Allocated servers during the upgrade (default 100, or 10 with -test.short)")
	idleCount    = flag.Int("idle", 0, "Ready servers during the upgrade (default 50, or 12 with -test.short)")
)

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	m.Run()
}

// TestUmbrella is one life of an installation, from `helm install` to a purge. -test.run can pick any of the stages
// between those, and -test.short leaves out the slow ones.
func TestUmbrella(t *testing.T) {
	c := emptyCluster(t)
	installUmbrella(t, c)
	for _, stage := range []struct {
		name string
		slow bool
		run  func(*testing.T, *cluster)
	}{
		{"matches", false, testMatches},
		{"a drain takes idle servers and waits for matches", false, testDrain},
		{"nothing drifts from the render", false, testNoDrift},
		{"renewed certificates fail no call", true, testCertificateRenewal},
		{"namespaces go while allocators are down", true, testNamespaceDeletion},
		{"upgrade and rollback fail no request and restart no match", false, testUpgradeAndRollback},
		{"matches outlive an uninstall", false, testUninstall},
	} {
		if stage.slow && testing.Short() {
			continue
		}
		if !t.Run(stage.name, func(t *testing.T) { stage.run(t, c) }) {
			return
		}
	}
	helm(t, "uninstall", "stadion")
	c.purge(t)
}

// emptyCluster connects to a cluster with no installation. A test that fails leaves it as it is, to be looked at.
func emptyCluster(t *testing.T) *cluster {
	c := connect(t)
	require.False(t, c.exists(t, gameServerCRD()), "this test ends by purging the cluster, so it refuses one that has Stadion or Agones")
	t.Cleanup(func() {
		if t.Failed() {
			state, _ := exec.Command("kubectl", "get", "pods,gameservers", "--all-namespaces").CombinedOutput()
			t.Logf("%s", state)
		}
	})
	return c
}
