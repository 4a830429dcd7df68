// Package devenv is what stadion-dev shares with the programs that use it: the files that it writes, how to find a
// running one, and the annotations that direct its simulated games.
package devenv

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Namespace is where stadion-dev installs Stadion.
const Namespace = "agones-system"

// Env says how to reach a running stadion-dev.
type Env struct {
	Kubeconfig string
	// AllocatorGRPC has a host:port, and AllocatorHTTP a base URL, for each allocator.
	AllocatorGRPC []string
	AllocatorHTTP []string
	// AllocatorCA, ClientCert and ClientKey are paths of PEM files, set only under --mtls.
	AllocatorCA string
	ClientCert  string
	ClientKey   string
	// Dashboard is the URL of the CLI's web page.
	Dashboard string
	// Replicas has every process of Stadion's services.
	Replicas []Replica
}

// Replica is one process of a service. Addresses are host:port, and empty where the service has none.
type Replica struct {
	// Name is that of the replica's pid file and log, such as "health-1".
	Name    string
	Service string
	GRPC    string
	Webhook string
	Metrics string
	// Public is where clients call an allocator, or ping over HTTP and UDP.
	Public string
}

// MetricsURLs returns the metrics page of each replica that has one.
func (e Env) MetricsURLs() []string {
	var urls []string
	for _, replica := range e.Replicas {
		if replica.Metrics != "" {
			urls = append(urls, "http://"+replica.Metrics+"/metrics")
		}
	}
	return urls
}

// Shell returns the text of the env file.
func (e Env) Shell() string {
	var text strings.Builder
	export := func(name string, values ...string) {
		if value := strings.Join(values, ","); value != "" {
			fmt.Fprintf(&text, "export %s=%s\n", name, Quote(value))
		}
	}
	export("KUBECONFIG", e.Kubeconfig)
	export("STADION_ALLOCATOR_GRPC", e.AllocatorGRPC...)
	export("STADION_ALLOCATOR_HTTP", e.AllocatorHTTP...)
	export("STADION_METRICS", e.MetricsURLs()...)
	export("STADION_DASHBOARD", e.Dashboard)
	export("STADION_ALLOCATOR_CA", e.AllocatorCA)
	export("STADION_CLIENT_CERT", e.ClientCert)
	export("STADION_CLIENT_KEY", e.ClientKey)
	return text.String()
}

// Quote returns value as one word of a POSIX shell.
func Quote(value string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.,:/"
	if strings.Trim(value, plain) == "" {
		return value
	}
	return "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
}

// Publish writes env for programs, and last for shells: that file's existence says that all serves.
func (d Dir) Publish(env Env) error {
	data, err := json.MarshalIndent(env, "", "  ") //nolint:gosec // ClientKey is a path.
	if err != nil {
		return err
	}
	if err := WriteFile(d.State("env.json"), data); err != nil {
		return err
	}
	return WriteFile(d.EnvFile(), []byte(env.Shell()))
}

// Read returns what Publish wrote. The error is fs.ErrNotExist until all serves, and again after a stop.
func (d Dir) Read() (env Env, err error) {
	if _, err := os.Stat(d.EnvFile()); err != nil {
		return env, err
	}
	data, err := os.ReadFile(d.State("env.json"))
	if err != nil {
		return env, err
	}
	return env, json.Unmarshal(data, &env)
}

// WriteFile replaces a file in one step, so that no reader sees half of it. Only its owner can read it.
func WriteFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
