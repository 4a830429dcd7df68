package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"stadion.dev/stadion/api/names"
	"stadion.dev/stadion/charts"
	"stadion.dev/stadion/integration/testenv"
	"stadion.dev/stadion/internal/manifest"
	"stadion.dev/stadion/internal/manifest/apply"
)

const (
	bareGroup = "bench.stadion.dev"
	bareSize  = 2048

	bareLatency = "bare write: latency, one after another"
	bareRate    = "bare write: rate"
)

// bare measures the limit: the cheapest guarded write of a GameServer that this API server can do. It writes a copy of
// the kind that no controller watches and no webhook sees, without managedFields, and asks for only metadata back.
func (b *bench) bare(ctx context.Context) error {
	crd, err := bareCRD()
	if err != nil {
		return err
	}
	// The CRD stays until the last run: the garbage collector would take up and drop the kind each time.
	if err := apply.Object(ctx, b.client, "", crd); err != nil {
		return err
	}
	b.leftovers[crd.GetName()] = crd
	writers := make([]*bareWriter, b.clients)
	for n := range writers {
		if writers[n], err = b.newBareWriter(ctx, n); err != nil {
			return err
		}
	}
	write := func(ctx context.Context, client, _ int) error { return writers[client%len(writers)].write(ctx) }

	alone := flatOut(ctx, 1, times(b.requests), write)
	b.record(bareLatency, median(alone.latencies), "ms")
	steady := paced(ctx, b.requests/2, b.rate, write)
	b.record(fmt.Sprintf("bare write: latency at %g a second", b.rate), median(steady.latencies), "ms")
	var together *tally
	used, err := b.measure(ctx, func() error {
		together = flatOut(ctx, b.clients, times(2*b.servers), write)
		return together.firstError
	})
	if err != nil {
		return err
	}
	b.record(bareRate, together.rate(), "/s")
	b.record("bare write: API server CPU", used.apiCPU*1000/float64(together.successes()), "ms")
	return alone.firstError
}

func bareCRD() (*unstructured.Unstructured, error) {
	files, err := charts.Files("crds")
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		if !strings.HasSuffix(file.Name, "_gameservers.yaml") {
			continue
		}
		documents, err := manifest.Parse(file.Name, file.Data)
		if err != nil {
			return nil, err
		}
		crd := &unstructured.Unstructured{}
		if err := documents[0].Decode(crd); err != nil {
			return nil, err
		}
		crd.SetName("writes." + bareGroup)
		spec := crd.Object["spec"].(map[string]any)
		spec["group"], spec["names"] = bareGroup, map[string]any{"kind": "Write", "plural": "writes"}
		return crd, nil
	}
	return nil, errors.New("the charts have no CRD of GameServer")
}

type bareWriter struct {
	mu     sync.Mutex
	client *http.Client
	url    string
	object *unstructured.Unstructured
}

func (b *bench) newBareWriter(ctx context.Context, n int) (*bareWriter, error) {
	server := testenv.GameServer(b.newName() + "-" + strconv.Itoa(n))
	server.Default()
	server.APIVersion, server.Kind, server.Finalizers, server.Status.State = bareGroup+"/v1", "Write", nil, names.Ready
	plain, err := json.Marshal(server)
	if err != nil {
		return nil, err
	}
	metav1.SetMetaDataAnnotation(&server.ObjectMeta, "padding", strings.Repeat("x", max(0, bareSize-len(plain))))
	object := &unstructured.Unstructured{}
	if object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(server); err != nil {
		return nil, err
	}
	if err := apply.Object(ctx, b.client, b.namespace, object); err != nil {
		return nil, err
	}
	if err := b.client.Get(ctx, b.key(server.Name), object); err != nil {
		return nil, err
	}
	// One empty entry clears managedFields for good.
	object.SetManagedFields([]metav1.ManagedFieldsEntry{{}})
	url := fmt.Sprintf("%s/apis/%s/v1/namespaces/%s/writes/%s", b.config.Host, bareGroup, b.namespace, server.Name)
	return &bareWriter{client: b.apiHTTP, url: url, object: object}, b.client.Update(ctx, object)
}

func (w *bareWriter) write(ctx context.Context) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	// A write that changes nothing would not reach etcd.
	w.object.SetLabels(map[string]string{"after": w.object.GetResourceVersion()})
	body, err := w.object.MarshalJSON()
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, w.url+"?fieldValidation=Ignore", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Accept", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1")
	if body, err = send(w.client, request); err != nil {
		return err
	}
	var reply metav1.PartialObjectMetadata
	err = json.Unmarshal(body, &reply)
	w.object.SetResourceVersion(reply.ResourceVersion)
	return err
}
