package testenv

import (
	"encoding/json"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Prometheus is the base URL of a real Prometheus on loopback.
type Prometheus string

// StartPrometheus scrapes the cluster's services, and evaluates Stadion's alerts, until the test ends.
func (e *Env) StartPrometheus() Prometheus {
	var targets []string
	for _, replica := range e.Replicas {
		if replica.Metrics != "" {
			targets = append(targets, strconv.Quote(replica.Metrics))
		}
	}
	dir, address := e.T.TempDir(), FreeAddress(e.T)
	config := filepath.Join(dir, "prometheus.yaml")
	require.NoError(e.T, os.WriteFile(config, fmt.Appendf(nil, `
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: stadion, static_configs: [{targets: [%s]}]}]
`, filepath.Join(Root, "deploy", "dashboards", "alerts.yaml"), strings.Join(targets, ",")), 0o600))

	program, err := exec.LookPath("prometheus")
	if err != nil {
		program = filepath.Join(Root, ".tools", "prometheus", "bin", "prometheus")
	}
	startObserver(e.T, exec.Command(program, "--config.file="+config, "--storage.tsdb.path="+dir, "--web.listen-address="+address), address)
	return Prometheus("http://" + address)
}

func startObserver(t *testing.T, command *exec.Cmd, addresses ...string) {
	p, err := startProcess(command)
	require.NoError(t, err, "`make observers` installs it")
	t.Cleanup(p.stop)
	for _, address := range addresses {
		require.NoError(t, p.await(func() error {
			conn, err := net.Dial("tcp", address)
			if err == nil {
				conn.Close()
			}
			return err
		}))
	}
}

// Query returns the present value of each series of an expression, by one of its labels. Series that share that
// label's value are added up.
func (p Prometheus) Query(t require.TestingT, expression, label string) map[string]float64 {
	var data struct {
		Result []struct {
			Metric map[string]string
			Value  [2]any
		}
	}
	p.Get(t, "query?query="+url.QueryEscape(expression), &data)
	values := map[string]float64{}
	for _, series := range data.Result {
		value, err := strconv.ParseFloat(series.Value[1].(string), 64)
		require.NoError(t, err)
		values[series.Metric[label]] += value
	}
	return values
}

// Get reads the data of a reply of the HTTP API.
func (p Prometheus) Get(t require.TestingT, path string, data any) {
	require.NoError(t, json.Unmarshal([]byte(Fetch(t, string(p)+"/api/v1/"+path)), &struct{ Data any }{data}))
}
