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
	"stadion.dev/stadion/internal/lanes"
	"stadion.dev/stadion/services/autoscaler/internal/sandbox"
)

// callee is a user's code, which answers one JSON document with another.
type callee interface {
	call(ctx context.Context, input []byte) ([]byte, error)
	close()
}

func newCallee(namespace string, spec *autoscalingv1.SizingPolicy, reach Reach) callee {
	if spec.Type == autoscalingv1.Wasm {
		return &module{namespace: namespace, spec: spec.Wasm, source: newEndpoint(namespace, spec.Wasm.From.URL, reach), compile: compileInSandbox}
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

// plugin is a compiled module.
type plugin interface {
	Call(ctx context.Context, function string, input []byte) ([]byte, error)
	ResidentMiB() int
	Close()
}

func compileInSandbox(ctx context.Context, code []byte, config map[string]string) (plugin, error) {
	loaded, err := sandbox.Load(ctx, code, config)
	if err != nil {
		return nil, err
	}
	return loaded, nil
}

// module is loaded at its first call. After a failure it is fetched anew, so that publishing a fix is enough.
type module struct {
	namespace string
	spec      *autoscalingv1.WasmPolicy
	source    endpoint
	compile   func(ctx context.Context, code []byte, config map[string]string) (plugin, error)
	plugin    plugin
	// hasSlot is set while it is one of moduleSlots.
	hasSlot bool
	// heldMiB is its part of moduleMemory.
	heldMiB int
}

func (m *module) call(ctx context.Context, input []byte) (output []byte, err error) {
	if m.plugin == nil {
		if err := m.load(ctx); err != nil {
			return nil, err
		}
	}
	err = m.inTurn(moduleCalls, func() (err error) {
		output, err = m.plugin.Call(ctx, cmp.Or(m.spec.Function, "scale"), input)
		return err
	})
	return output, err
}

// inTurn does work in which the module's process can grow. Before the turn ends, the process is either accounted for
// or ended.
func (m *module) inTurn(turns *lanes.Lanes, work func() error) (err error) {
	turns.Do(m.namespace, func() {
		if err = work(); err == nil {
			err = m.account()
		}
		if err != nil {
			m.close()
		}
	})
	return err
}

func (m *module) account() error {
	resident := m.plugin.ResidentMiB()
	if err := moduleMemory.take(m.namespace, resident-m.heldMiB); err != nil {
		return err
	}
	m.heldMiB = resident
	return nil
}

// load fetches in no lane, so that a server that hangs holds up no other module.
func (m *module) load(ctx context.Context) (err error) {
	if err := moduleSlots.take(m.namespace, 1); err != nil {
		return err
	}
	m.hasSlot = true
	defer func() {
		if err != nil {
			m.close()
		}
	}()
	code, err := m.source.fetch(ctx, http.MethodGet, nil, sandbox.MaxModuleBytes)
	if err != nil {
		return fmt.Errorf("fetch the module: %w", err)
	}
	if sum := sha256.Sum256(code); m.spec.Hash != "" && !strings.EqualFold(m.spec.Hash, hex.EncodeToString(sum[:])) {
		return errors.New("the module's SHA-256 is not the policy's hash")
	}
	return m.inTurn(moduleCompiles, func() (err error) {
		m.plugin, err = m.compile(ctx, code, m.spec.Config)
		return err
	})
}

func (m *module) close() {
	if m.plugin != nil {
		m.plugin.Close()
		moduleMemory.give(m.namespace, m.heldMiB)
		m.plugin, m.heldMiB = nil, 0
	}
	if m.hasSlot {
		moduleSlots.give(m.namespace, 1)
		m.hasSlot = false
	}
}
