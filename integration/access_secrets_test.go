package integration

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/devenv"
)

const (
	// canary is the secret wherever a test makes one up.
	canary      = "canary-7f3a9c"
	redisSecret = "stadion-redis"
)

// secretShapes each begin with a literal, which keeps the search through large logs quick.
var secretShapes = map[string]*regexp.Regexp{
	"a token":                 regexp.MustCompile(`eyJ[\w-]{8,}\.eyJ[\w-]{8,}`),
	"a private key":           regexp.MustCompile(`PRIVATE KEY-----`),
	"a private key in base64": regexp.MustCompile(`LS0tLS1CRUdJTiB(QUklWQVRF|FQyBQUklWQVRF|SU0EgUFJJVkFUR)`),
	"a password in a URL":     regexp.MustCompile(`://[^/\s:@"]+:[^/\s@"*]+@`),
	"a test's secret":         regexp.MustCompile(canary),
}

// secretsIn names the kinds of secret in a text, each with its line.
func secretsIn(text []byte, redisPassword string) (found []string) {
	note := func(what string, at int) {
		found = append(found, fmt.Sprintf("%s on line %d", what, 1+bytes.Count(text[:at], []byte("\n"))))
	}
	for what, shape := range secretShapes {
		if at := shape.FindIndex(text); at != nil {
			note(what, at[0])
		}
	}
	if at := bytes.Index(text, []byte(redisPassword)); redisPassword != "" && at >= 0 {
		note("Redis' password", at)
	}
	return found
}

// redisPassword is empty for a cluster whose Redis has none.
func redisPassword(c *testenv.Cluster) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	var secret corev1.Secret
	err := c.Client.Get(ctx, client.ObjectKey{Namespace: devenv.Namespace, Name: redisSecret}, &secret)
	return string(secret.Data["password"]), client.IgnoreNotFound(err)
}

// secretsAuditor searches every log of every cluster: the services', the sidecars', and the audit log, which holds
// each Event that a service has written.
type secretsAuditor struct{}

func (secretsAuditor) Inspect(c *testenv.Cluster) (faults []string) {
	password, err := redisPassword(c)
	if err != nil {
		faults = append(faults, "reading Redis' password: "+err.Error())
	}
	logs := os.DirFS(c.Dir.Logs())
	err = fs.WalkDir(logs, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(logs, name)
		for _, found := range secretsIn(text, password) {
			faults = append(faults, filepath.Join(c.Dir.Logs(), name)+" has "+found)
		}
		return err
	})
	if err != nil {
		faults = append(faults, "searching the logs: "+err.Error())
	}
	return faults
}

func (secretsAuditor) Conclude() []string { return nil }

func TestTheSearchForSecretsFindsRealOnes(t *testing.T) {
	env := testenv.Simulated(t)
	token, err := os.ReadFile(filepath.Join(env.Dir.TokenDir("fleet"), names.HealthService))
	require.NoError(t, err)
	secret := &corev1.Secret{ObjectMeta: installed(names.HealthService + "-tls")}
	env.Get(secret)
	asJSON, err := json.Marshal(secret)
	require.NoError(t, err)
	for _, text := range []string{string(token), string(secret.Data["ca.key"]), string(asJSON), "https://me:mine@host/", "AUTH sesame"} {
		assert.Len(t, secretsIn([]byte("fine\n"+text), "sesame"), 1)
	}
	assert.Empty(t, secretsIn(secret.Data["ca.crt"], ""))
}

// secrets makes calls fail that carry a secret, since errors are where one would leak. It searches the spans of all
// that this cluster has done; secretsAuditor searches its logs and Events when it stops.
func (o observed) secrets(redisAddress string) {
	refusing := autoscalerServe(o.T, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.URL.String()+canary, http.StatusUnauthorized)
	}))
	for name, base := range map[string]string{"refused": refusing, "unreachable": "http://" + testenv.FreeAddress(o.T)} {
		url := strings.Replace(base, "//", "//studio:"+canary+"@", 1) + "/scale?key=" + canary
		o.Create(testenv.Fleet(name, 0), autoscalerObject(o.Env, name, name, fmt.Sprintf("type: Webhook, webhook: {url: %q}", url), ""))
		_, message := autoscalerAwait(o.Env, name, "PolicyFailed")
		require.Empty(o.T, secretsIn([]byte(message), ""))
		o.AwaitEvent(name, "Error calculating")
	}

	stranger := bearing(o.Env, devenv.Namespace, names.FleetService, names.AllocatorService, nil)
	err := callWithNothing(stranger, dialService(o.Env, names.HealthService), "/stadion.health.v1.OwnerService/Retire")
	require.Equal(o.T, codes.Unauthenticated, status.Code(err))

	admin := redis.NewClient(&redis.Options{Addr: redisAddress})
	defer admin.Close()
	session := admin.Conn()
	defer session.Close()
	require.NoError(o.T, session.ConfigSet(o.T.Context(), "requirepass", "no longer the allocator's").Err())
	require.NoError(o.T, session.ClientKillByFilter(o.T.Context(), "TYPE", "normal").Err())
	o.ReadyServer("last")
	const last = "3af7651916cd43dd8448eb211c80319c"
	o.allocate(last)
	testenv.Eventually(o.T, func(c *assert.CollectT) {
		require.Contains(c, devenv.Tail(o.Dir.Log("allocator-0"), 50), "WRONGPASS")
		o.jaeger.Trace(c, last).Span(c, "sidecar.Deliver")
	})

	password, err := redisPassword(o.Cluster)
	require.NoError(o.T, err)
	require.NotEmpty(o.T, password)
	for _, service := range []string{names.HealthService, names.FleetService, names.AutoscalerService, names.AllocatorService, names.SidecarContainer} {
		spans := testenv.Fetch(o.T, o.jaeger.Query+"/api/traces?limit=10000&service="+service)
		require.Contains(o.T, spans, "spanID", service)
		require.Empty(o.T, secretsIn([]byte(spans), password), service)
	}
}
