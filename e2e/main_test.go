//go:build e2e

// Package e2e installs the charts on the cluster that KUBECONFIG names, and plays matches under its kubelets.
// `make e2e` builds what it needs and runs it: see docs/install.md.
package e2e

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"
)

var (
	helmProgram  = flag.String("helm", "helm", "the Helm program")
	cliProgram   = flag.String("stadion", "stadion", "the CLI")
	registry     = flag.String("registry", "localhost/stadion", "the prefix of the loaded images' names")
	tag          = flag.String("tag", "e2e", "the tag of this version's images")
	previousTree = flag.String("previous-tree", "..", "a checkout of the version to upgrade from")
	previousTag  = flag.String("previous-tag", "e2e", "the tag of that version's images")
	redisImage   = flag.String("redis-image", "", "an image to use in place of the chart's Redis")
	matchCount   = flag.Int("matches", 10, "Allocated servers during the upgrade and the uninstall")
	idleCount    = flag.Int("idle", 12, "Ready servers during the upgrade")
)

// TestRealCluster is one life of an installation, so its stages run in order. -short leaves out the slow ones.
func TestRealCluster(t *testing.T) {
	c := connect(t)
	require.False(t, c.exists(t, gameServerCRD()), "this test ends by purging the cluster, so it refuses one that has Stadion or Agones")

	stages := []struct {
		name string
		slow bool
		run  func(*testing.T, *cluster)
	}{
		{"one helm install gives a working system", false, testInstall},
		{"matches", false, testMatches},
		{"a drain takes idle servers and waits for matches", false, testDrain},
		{"nothing drifts from the render", false, testNoDrift},
		{"renewed certificates fail no call", true, testCertificateRenewal},
		{"a namespace goes while an allocator is down", true, testNamespaceDeletion},
		{"upgrade and rollback fail no request and restart no match", false, testUpgradeAndRollback},
		{"matches outlive an uninstall", false, testUninstall},
		{"each chart installs as a release of its own", true, testSeparateReleases},
		{"the rendered manifest installs with a plain apply", true, testManifestInstall},
		{"purge leaves nothing", false, testPurge},
	}
	for _, stage := range stages {
		if stage.slow && testing.Short() {
			continue
		}
		// Each stage stands on the last, and a failed cluster is left as it is, to be looked at.
		if !t.Run(stage.name, func(t *testing.T) { stage.run(t, c) }) {
			t.Log(run(t, "kubectl", "get", "pods,gameservers", "--all-namespaces"))
			return
		}
	}
}
