package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	agonesv1 "stadion.dev/stadion/api/agones/v1"
	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
)

func TestExamplesPlayAMatchThroughTheStubsOfEachLanguage(t *testing.T) {
	t.Parallel()
	at := func(path string) string { return filepath.Join(testenv.Root, path) }
	node, err := exec.LookPath("node")
	require.NoError(t, err)
	python, stubs := at(".tools/grpc/bin/python"), at("gen/python")
	languages := map[string]struct{ game, matchmaker []string }{
		"go":         {[]string{at("bin/examples/game")}, []string{at("bin/examples/matchmaker")}},
		"typescript": {[]string{node, at("examples/typescript/dist/game.js")}, []string{node, at("examples/typescript/dist/matchmaker.js")}},
		"python":     {[]string{python, at("examples/python/game.py")}, []string{python, at("examples/python/matchmaker.py")}},
	}
	var images []string
	for language, programs := range languages {
		for _, file := range programs.game {
			require.FileExists(t, file, "run `make examples` first")
		}
		images = append(images, "--image="+language+"="+programs.game[0])
	}
	cluster := testenv.Private(t, nil, images...)

	for language, programs := range languages {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			env := cluster.For(t)
			env.ReadyFleet("game", 1, cliWithPlaces, func(_ *agonesv1.GameServerSpec, pod *corev1.PodTemplateSpec) {
				game := &pod.Spec.Containers[0]
				game.Image, game.Args, game.Env = language, programs.game[1:], []corev1.EnvVar{{Name: "PYTHONPATH", Value: stubs}}
			})
			gs := env.AwaitServers(1, names.Ready)[0]

			matchmaker := exec.CommandContext(t.Context(), programs.matchmaker[0], append(programs.matchmaker[1:], env.AllocatorGRPC[0], env.Namespace, "game", "ada")...)
			matchmaker.Env = append(os.Environ(), "PYTHONPATH="+stubs)
			require.Equal(t, fmt.Sprintf("%s %s:%d\n", gs.Name, gs.Status.Address, gs.Status.Ports[0].Port), cliFinish(matchmaker).ok(t))
			env.Await(gs, func(c *assert.CollectT) {
				require.Equal(c, "ada", gs.Labels[names.SDKPrefix+"greeted"])
				require.EqualValues(c, 1, gs.Status.Counters["players"].Count)
			})

			env.Edit(gs, func() { gs.Labels["match"] = "over" })
			env.AwaitEvent(gs.Name, names.CauseSDKShutdown)
		})
	}
}

func TestEveryRouteOfTheOpenAPIDocumentsIsServed(t *testing.T) {
	env := testenv.Process(t)
	grpcAddress, sdk := testenv.FreeAddress(t), testenv.FreeAddress(t)
	port := func(address string) string { return address[strings.LastIndex(address, ":")+1:] }
	sidecar := exec.CommandContext(t.Context(), testenv.Bin("stadion-sidecar"), "--local", "--grpc-port="+port(grpcAddress), "--http-port="+port(sdk))
	require.NoError(t, sidecar.Start())
	t.Cleanup(func() { _ = sidecar.Wait() })
	testenv.Eventually(t, func(c *assert.CollectT) { testenv.Fetch(c, "http://"+sdk+"/gameserver") })

	parameter, routes := regexp.MustCompile(`\{.*\}`), 0
	for document, base := range map[string]string{
		"allocation/allocation": env.AllocatorHTTP[0], "agones/dev/sdk/sdk": "http://" + sdk,
		"agones/dev/sdk/beta/beta": "http://" + sdk, "agones/dev/sdk/alpha/alpha": "http://" + sdk,
	} {
		data, err := os.ReadFile(filepath.Join(testenv.Root, "gen/openapi", document+".swagger.json"))
		require.NoError(t, err)
		var api struct{ Paths map[string]map[string]any }
		require.NoError(t, json.Unmarshal(data, &api))
		for path, operations := range api.Paths {
			for method := range operations {
				routes++
				request, err := http.NewRequestWithContext(t.Context(), strings.ToUpper(method), base+parameter.ReplaceAllString(path, "x"), strings.NewReader("{}"))
				require.NoError(t, err)
				response, err := http.DefaultClient.Do(request)
				require.NoError(t, err)
				require.NoError(t, response.Body.Close())
				// An empty request may well be refused, but not for its path or its verb.
				assert.NotContains(t, []int{http.StatusNotFound, http.StatusMethodNotAllowed, http.StatusNotImplemented}, response.StatusCode, "%s %s", method, path)
			}
		}
	}
	require.Equal(t, 23, routes)
}
