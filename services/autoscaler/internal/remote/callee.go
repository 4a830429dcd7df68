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
	return webhook{namespace, newEndpoint(namespace, spec.Webhook, reach)}
}

type webhook struct {
	namespace string
	endpoint
}

func (w webhook) call(ctx context.Context, input []byte) (output []byte, err error) {
	webhookCalls.Do(w.namespace, func() { output, err = w.fetch(ctx, http.MethodPost, input, MaxReplyBytes) })
	return output, err
}

func (webhook) close() {}

// module is loaded at its first call. After a failure it is fetched anew, so that publishing a fix is enough.
type module struct {
	namespace string
	spec      *autoscalingv1.WasmPolicy
	source    endpoint
	plugin    *sandbox.Plugin
	// heldMiB is its part of moduleMemory.
	heldMiB int
}

func (m *module) call(ctx context.Context, input []byte) (output []byte, err error) {
	busyModules.Do(m.namespace, func() {
		if output, err = m.run(ctx, input); err != nil {
			m.close() // Before its turn ends, since nothing else accounts for what it has grown to.
		}
	})
	return output, err
}

func (m *module) run(ctx context.Context, input []byte) ([]byte, error) {
	if m.plugin == nil {
		if err := m.load(ctx); err != nil {
			return nil, err
		}
	}
	output, err := m.plugin.Call(ctx, cmp.Or(m.spec.Function, "scale"), input)
	if err != nil {
		return nil, err
	}
	resident := m.plugin.ResidentMiB()
	if err := moduleMemory.take(m.namespace, resident-m.heldMiB); err != nil {
		return nil, err
	}
	m.heldMiB = resident
	return output, nil
}

func (m *module) load(ctx context.Context) (err error) {
	if err := moduleSlots.take(m.namespace, 1); err != nil {
		return err
	}
	defer func() {
		if err != nil {
			moduleSlots.give(m.namespace, 1)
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
		moduleSlots.give(m.namespace, 1)
		moduleMemory.give(m.namespace, m.heldMiB)
		m.plugin, m.heldMiB = nil, 0
	}
}
