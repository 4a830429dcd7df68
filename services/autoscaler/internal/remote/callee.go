package remote

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"strings"

	autoscalingv1 "stadion.dev/stadion/api/autoscaling/v1"
	"stadion.dev/stadion/services/autoscaler/internal/sandbox"
)

// callee is a user's code, which answers one JSON document with another.
type callee interface {
	call(ctx context.Context, input []byte) ([]byte, error)
	close()
}

func newCallee(namespace string, spec *autoscalingv1.SizingPolicy, reach Reach) callee {
	if spec.Type == autoscalingv1.Wasm {
		return &module{namespace: namespace, spec: spec.Wasm, source: newEndpoint(namespace, spec.Wasm.From.URL, reach)}
	}
	return webhook{newEndpoint(namespace, spec.Webhook, reach)}
}

type webhook struct{ endpoint }

func (w webhook) call(ctx context.Context, input []byte) ([]byte, error) {
	return w.fetch(ctx, http.MethodPost, input, MaxReplyBytes)
}

func (webhook) close() {}

// module is loaded at its first call. After a failure it is fetched anew, so that publishing a fix is enough.
type module struct {
	namespace string
	spec      *autoscalingv1.WasmPolicy
	source    endpoint
	plugin    *sandbox.Plugin
}

func (m *module) call(ctx context.Context, input []byte) ([]byte, error) {
	if m.plugin == nil {
		if err := m.load(ctx); err != nil {
			return nil, err
		}
	}
	return m.plugin.Call(ctx, cmp.Or(m.spec.Function, "scale"), input)
}

// load takes a slot before it fetches, so that the slots also bound the downloads that this process holds.
func (m *module) load(ctx context.Context) (err error) {
	if err := moduleSlots.take(m.namespace); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			moduleSlots.give(m.namespace)
		}
	}()
	code, err := m.source.fetch(ctx, http.MethodGet, nil, sandbox.MaxModuleBytes)
	if err != nil {
		return fmt.Errorf("fetch the module: %w", err)
	}
	if sum := sha256.Sum256(code); m.spec.Hash != "" && !strings.EqualFold(m.spec.Hash, hex.EncodeToString(sum[:])) {
		return errors.New("the module's SHA-256 is not the policy's hash")
	}
	m.plugin, err = sandbox.Load(ctx, code, m.spec.Config)
	return err
}

func (m *module) close() {
	if m.plugin != nil {
		m.plugin.Close()
		m.plugin = nil
		moduleSlots.give(m.namespace)
	}
}
