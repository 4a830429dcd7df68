package remote

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"stadion.dev/stadion/services/autoscaler/internal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.ServeIfChild()
	os.Exit(m.Run())
}

func takeAll(s *slots, namespace string) (taken int) {
	for s.take(namespace, 1) == nil {
		taken++
	}
	return taken
}

func TestANamespaceTakesAtMostHalfOfTheModulesThatAreLeft(t *testing.T) {
	s := newSlots(maxModules, "modules")
	var shares []int
	for _, namespace := range []string{"a", "b", "c", "d", "e", "f", "g"} {
		shares = append(shares, takeAll(s, namespace))
	}
	assert.Equal(t, []int{16, 8, 4, 2, 1, 1, 0}, shares)

	s.give("a", 1)
	assert.ErrorContains(t, s.take("a", 1), "its share of the cluster's 32 modules")
	assert.NoError(t, s.take("g", 1))
}

func TestAModuleIsFetchedOnlyWithASlotAndAFailureGivesItBack(t *testing.T) {
	var fetches atomic.Int32
	spec := moduleAt(serve(t, func(http.ResponseWriter, *http.Request) { fetches.Add(1) }), strings.Repeat("0", 64))

	taken := takeAll(moduleSlots, "games")
	assert.ErrorContains(t, askOnce(t, spec).Err, "its share")
	assert.Zero(t, fetches.Load())

	moduleSlots.give("games", taken)
	assert.ErrorContains(t, askOnce(t, spec).Err, "SHA-256")
	assert.Empty(t, moduleSlots.held)
}

// emptyModule exports a function "scale" that returns 0.
const emptyModule = "\x00asm\x01\x00\x00\x00" + "\x01\x05\x01\x60\x00\x01\x7f" + "\x03\x02\x01\x00" +
	"\x07\x09\x01\x05scale\x00\x00" + "\x0a\x06\x01\x04\x00\x41\x00\x0b"

func TestAModuleThatPassesItsNamespacesMemoryIsEndedAndNoOther(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("memory is measured on Linux only")
	}
	spec := moduleAt(serve(t, answer(emptyModule)), "")
	taken := takeAll(moduleMemory, "greedy")
	require.Equal(t, maxModuleMiB/2, taken)

	_, err := newCallee("greedy", spec, loopback).call(t.Context(), nil)
	require.ErrorContains(t, err, "1024 MiB")
	assert.Empty(t, moduleSlots.held)

	modest := newCallee("games", spec, loopback)
	_, err = modest.call(t.Context(), nil)
	require.NoError(t, err)
	assert.Positive(t, moduleMemory.held["games"])

	modest.close()
	moduleMemory.give("greedy", taken)
	assert.Empty(t, moduleMemory.held)
}

// simulate runs a test on a virtual clock, which moves past a wait only if its channel was made within the test.
func simulate(t *testing.T, test func(t *testing.T)) {
	defer func() { webhookCalls, moduleCalls, moduleCompiles = newLanes() }()
	synctest.Test(t, func(t *testing.T) {
		webhookCalls, moduleCalls, moduleCompiles = newLanes()
		test(t)
	})
}

func TestCallsThatHangTakeTheirNamespacesTurnsAndThenTimeOut(t *testing.T) {
	simulate(t, func(t *testing.T) {
		var dials, ended atomic.Int32
		silent := recording(nil, "127.0.0.1")
		silent.Dial = func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			conn, _ := net.Pipe()
			return conn, nil
		}
		calls := 0
		call := func(namespace string, n int) {
			for range n {
				calls++
				go func() {
					assert.ErrorContains(t, ask(t.Context(), newCallee(namespace, webhookAt("http://hook.example"), silent), question).Err, "no answer within 15s")
					ended.Add(1)
				}()
			}
			synctest.Wait()
		}
		call("stuck", webhookCallsOfOne+1)
		assert.EqualValues(t, webhookCallsOfOne, dials.Load())
		call("other", 1)
		assert.EqualValues(t, webhookCallsOfOne+1, dials.Load())
		for _, namespace := range []string{"a", "b", "c"} {
			call(namespace, webhookCallsOfOne)
		}
		assert.EqualValues(t, webhookCallsOfAll, dials.Load())

		time.Sleep(requestTimeout - 1)
		assert.Zero(t, ended.Load())
		time.Sleep(time.Nanosecond)
		synctest.Wait()
		assert.EqualValues(t, webhookCallsOfAll, ended.Load())
		time.Sleep(requestTimeout)
		synctest.Wait()
		assert.EqualValues(t, calls, ended.Load())
	})
}

func TestDownloadsThatHangHoldOnlyTheirSlotsAndThenTimeOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var dials atomic.Int32
		silent := recording(nil, "127.0.0.1")
		silent.Dial = func(context.Context, string, string) (net.Conn, error) {
			dials.Add(1)
			conn, _ := net.Pipe()
			return conn, nil
		}
		var calls sync.WaitGroup
		for range maxModules / 2 {
			calls.Go(func() {
				_, err := newCallee("stuck", moduleAt("http://hook.example", ""), silent).call(t.Context(), nil)
				assert.ErrorContains(t, err, "no answer within 15s")
			})
		}
		synctest.Wait()
		assert.EqualValues(t, maxModules/2, dials.Load())
		began := time.Now()
		calls.Wait()
		assert.Equal(t, 15*time.Second, time.Since(began))
		assert.Empty(t, moduleSlots.held)
	})
}

// stub is a module and its server. It calls pause at each stage of its work.
type stub struct{ pause func(stage string) }

func (stub) RoundTrip(*http.Request) (*http.Response, error) {
	return httptest.NewRecorder().Result(), nil
}

func (s stub) compile(context.Context, []byte, map[string]string) (plugin, error) {
	s.pause("compile")
	return s, nil
}

func (s stub) Call(context.Context, string, []byte) ([]byte, error) {
	s.pause("call")
	return nil, nil
}

func (stub) ResidentMiB() int { return 0 }
func (stub) Close()           {}

func TestOnlySoManyModulesAreCompiledOrCalledAtOnce(t *testing.T) {
	for stage, limit := range map[string]struct{ one, all int }{"compile": {1, 2}, "call": {2, 4}} {
		simulate(t, func(t *testing.T) {
			var begun atomic.Int32
			var calls sync.WaitGroup
			release := make(chan struct{})
			slow := stub{func(at string) {
				if at == stage {
					begun.Add(1)
					<-release
				}
			}}
			for i, namespace := range []string{"a", "b", "c"} {
				for range limit.one + 1 {
					m := newCallee(namespace, moduleAt("http://hook.example", ""), loopback).(*module)
					m.source.client.Transport, m.compile = slow, slow.compile
					calls.Go(func() {
						defer m.close()
						_, err := m.call(t.Context(), nil)
						assert.NoError(t, err)
					})
				}
				synctest.Wait()
				assert.EqualValues(t, min((i+1)*limit.one, limit.all), begun.Load(), stage)
			}
			close(release)
			calls.Wait()
			assert.EqualValues(t, 3*(limit.one+1), begun.Load(), stage)
		})
	}
}

func TestALoadedModuleAnswersWhileOthersWaitToLoad(t *testing.T) {
	good := moduleAt(serve(t, answer(emptyModule)), "")
	loaded := newCallee("games", good, loopback)
	defer loaded.close()
	_, err := loaded.call(t.Context(), nil)
	require.NoError(t, err)

	var stuck, running sync.WaitGroup
	release := make(chan struct{})
	defer running.Wait()
	defer close(release)
	hang := func() {
		stuck.Done()
		<-release
	}
	hanging := moduleAt(serve(t, func(http.ResponseWriter, *http.Request) { hang() }), strings.Repeat("0", 64))
	stuck.Add(moduleCallsOfAll + moduleCompilesOfAll)
	for range moduleCallsOfAll {
		running.Go(func() { assert.ErrorContains(t, askOnce(t, hanging).Err, "SHA-256") })
	}
	for _, namespace := range [moduleCompilesOfAll]string{"games", "other"} {
		running.Go(func() { moduleCompiles.Do(namespace, hang) })
	}
	stuck.Wait()

	_, err = loaded.call(t.Context(), nil)
	assert.NoError(t, err)
}
