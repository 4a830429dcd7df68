package session

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"stadion.dev/stadion/api/names"
	healthv1 "stadion.dev/stadion/gen/go/stadion/health/v1"
	"stadion.dev/stadion/internal/lifecycle"
	"stadion.dev/stadion/internal/session/sessiontest"
)

var (
	ready    = &healthv1.Change{Kind: &healthv1.Change_Ready_{Ready: &healthv1.Change_Ready{}}}
	shutdown = &healthv1.Change{Kind: &healthv1.Change_Shutdown_{Shutdown: &healthv1.Change_Shutdown{}}}
	reserve  = &healthv1.Change{Kind: &healthv1.Change_Reserve_{Reserve: &healthv1.Change_Reserve{}}}
	allocate = &healthv1.Change{Kind: &healthv1.Change_Allocate_{Allocate: &healthv1.Change_Allocate{}}}
)

func label(key, value string) *healthv1.Change {
	return &healthv1.Change{Kind: &healthv1.Change_SetLabel{SetLabel: &healthv1.Change_Metadata{Key: key, Value: value}}}
}

func updateCounter(update *healthv1.Change_UpdateCounter) *healthv1.Change {
	return &healthv1.Change{Kind: &healthv1.Change_UpdateCounter_{UpdateCounter: update}}
}

func addRooms(difference int64) *healthv1.Change {
	return updateCounter(&healthv1.Change_UpdateCounter{Name: "rooms", CountDiff: difference})
}

func takeRooms(count int64) *healthv1.Allocation {
	return &healthv1.Allocation{Id: "a", Counters: map[string]*healthv1.CounterAction{"rooms": {CountDiff: count}}}
}

func rooms(server *healthv1.Server) int64 { return server.GetCounters()["rooms"].GetCount() }

type fixture struct {
	*testing.T
	*Client
	holder *sessiontest.Holder
}

func start(t *testing.T, mode sessiontest.Mode, adjust ...func(*Config)) fixture {
	t.Parallel()
	holder := sessiontest.Start(t, sessiontest.NewServer(), mode)
	trust, err := TrustCA(holder.CA)
	require.NoError(t, err)
	config := Config{Addresses: []string{holder.Address}, TLS: trust, Token: func() (string, error) { return "token", nil }}
	for _, adjust := range adjust {
		adjust(&config)
	}
	f := fixture{t, New(config), holder}
	go f.Client.Run(t.Context())
	if mode == sessiontest.Serving {
		holder.AwaitSession(t)
	}
	return f
}

// accept makes a call that must not be refused.
func (f fixture) accept(change *healthv1.Change) *healthv1.Server {
	f.Helper()
	result, err := f.Do(f.Context(), change)
	require.NoError(f, err)
	require.Nil(f, result.Refusal)
	return result.Server
}

// begin makes a call, and returns once the holder has it. The function returned waits for the answer.
func (f fixture) begin(change *healthv1.Change) func() lifecycle.Result {
	before := len(f.holder.State().Calls)
	answer := make(chan lifecycle.Result, 1)
	go func() {
		result, err := f.Do(f.Context(), change)
		assert.NoError(f, err)
		answer <- result
	}()
	f.holder.Await(f, func(s sessiontest.State) bool { return len(s.Calls) > before })
	return func() lifecycle.Result { return <-answer }
}

func (f fixture) goAway() {
	f.holder.Set(sessiontest.Away)
	f.mu.Lock()
	defer f.mu.Unlock()
	require.True(f, f.await(f.Context(), time.Minute, func() bool { return f.link == nil }))
}

func (f fixture) comeBack() sessiontest.State {
	f.holder.Set(sessiontest.Serving)
	require.NoError(f, f.Flush(f.Context()))
	return f.holder.AwaitSession(f)
}

func (f fixture) impatient() context.Context {
	ctx, cancel := context.WithTimeout(f.Context(), 50*time.Millisecond)
	f.Cleanup(cancel)
	return ctx
}

func TestAStateCallReturnsAfterItsVersionWasPassedOn(t *testing.T) {
	var latest atomic.Pointer[healthv1.Server]
	f := start(t, sessiontest.Serving, func(c *Config) { c.OnUpdate = func(u Update) { latest.Store(u.Server) } })
	f.accept(allocate)
	assert.Equal(t, names.Allocated, latest.Load().GetState())
}

func TestCallsBeforeTheFirstServerAreCheckedAndKept(t *testing.T) {
	f := start(t, sessiontest.Away)
	f.accept(label("map", "dust"))
	result, err := f.Do(t.Context(), label("map", "two words"))
	require.NoError(t, err)
	assert.Equal(t, healthv1.Refusal_REASON_INVALID, result.Refusal.GetReason())
	_, err = f.Do(f.impatient(), addRooms(1))
	assert.Equal(t, codes.Unavailable, status.Code(err), "a counter cannot be judged without the server")
	f.accept(ready)

	server := f.comeBack().Server
	assert.Equal(t, names.Ready, server.GetState())
	assert.Equal(t, "dust", server.GetLabels()[names.SDKPrefix+"map"])
	assert.Zero(t, rooms(server))
}

func TestWhileAwayItAnswersFromItsOwnCopy(t *testing.T) {
	f := start(t, sessiontest.Serving)
	f.goAway()
	assert.EqualValues(t, 1, rooms(f.accept(addRooms(1))))
	assert.EqualValues(t, 2, rooms(f.accept(addRooms(1))))
	result, err := f.Do(t.Context(), addRooms(1))
	require.NoError(t, err)
	assert.Contains(t, result.Refusal.GetMessage(), "out of range")
	for i := range 3 * maxCalls {
		f.accept(label("tick", fmt.Sprint(i)))
	}

	state := f.comeBack()
	assert.Len(t, state.Calls, 2, "each subject's calls are merged")
	assert.EqualValues(t, 2, rooms(state.Server))
	assert.Equal(t, fmt.Sprint(3*maxCalls-1), state.Server.GetLabels()[names.SDKPrefix+"tick"])
}

func TestWhileConnectedACallWaitsASecondForRoom(t *testing.T) {
	for after, want := range map[time.Duration]codes.Code{time.Second - 1: codes.OK, time.Second + 1: codes.ResourceExhausted} {
		synctest.Test(t, func(t *testing.T) {
			c := New(Config{})
			for i := range maxCalls {
				_, err := c.Do(t.Context(), label(fmt.Sprint(i), ""))
				require.NoError(t, err)
			}
			c.link = &link{sending: true} // So nothing more is sent.
			time.AfterFunc(after, func() {
				c.mu.Lock()
				defer c.mu.Unlock()
				c.queue.remove(c.queue.entries[0])
				c.announce()
			})
			began := time.Now()
			_, err := c.Do(t.Context(), label("one", "more"))
			assert.Equal(t, want, status.Code(err))
			assert.Equal(t, min(after, time.Second), time.Since(began))
		})
	}
}

func TestAFullQueueRefusesAtOnceButStillTakesShutdown(t *testing.T) {
	f := start(t, sessiontest.Serving)
	f.goAway()
	for i := range maxCalls {
		f.accept(&healthv1.Change{Kind: &healthv1.Change_SetPlayerCapacity{SetPlayerCapacity: int64(i)}})
	}
	_, err := f.Do(t.Context(), label("one", "more"))
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))
	f.accept(shutdown)
	assert.Equal(t, names.Shutdown, f.comeBack().Server.GetState())
}

func TestAHolderThatCannotWriteCountsAsAwayAndFillsNoQueue(t *testing.T) {
	f := start(t, sessiontest.Serving)
	f.holder.Set(sessiontest.Mute)
	assert.EqualValues(t, 1, rooms(f.accept(addRooms(1))))
	result, err := f.Do(t.Context(), addRooms(5))
	require.NoError(t, err)
	assert.Contains(t, result.Refusal.GetMessage(), "out of range", "our own copy rules")
	for i := range window {
		f.accept(label(fmt.Sprint("key", i), ""))
	}
	for i := range 3 * maxCalls {
		f.accept(label("tick", fmt.Sprint(i)))
	}

	state := f.comeBack()
	assert.Len(t, state.Calls, window+2)
	assert.Equal(t, fmt.Sprint(3*maxCalls-1), state.Server.GetLabels()[names.SDKPrefix+"tick"])
	f.mu.Lock()
	defer f.mu.Unlock()
	assert.False(t, f.isAway())
}

func TestACallWhoseAnswerWasLostIsSentAgainAndAppliedOnce(t *testing.T) {
	f := start(t, sessiontest.Serving)
	f.holder.Set(sessiontest.Mute)
	answer := f.begin(addRooms(1))
	f.goAway()
	assert.EqualValues(t, 1, rooms(answer().Server))
	f.accept(addRooms(1))

	state := f.comeBack()
	require.Len(t, state.Calls, 3)
	assert.Equal(t, state.Calls[0].String(), state.Calls[1].String(), "a call that was sent is neither merged nor renumbered")
	assert.EqualValues(t, 2, rooms(state.Server))
}

func TestTheHolderRefusesAPlaceThatOurCopyStillShows(t *testing.T) {
	f := start(t, sessiontest.Serving)
	f.accept(ready)
	f.holder.Set(sessiontest.Mute)
	require.Nil(t, f.holder.Allocate(takeRooms(2), "").Refusal)
	answer := f.begin(addRooms(1))
	f.holder.Set(sessiontest.Serving)
	assert.Contains(t, answer().Refusal.GetMessage(), "out of range")
}

func TestTheHolderAcceptsWhatOurCopyIsTooOldFor(t *testing.T) {
	f := start(t, sessiontest.Serving)
	f.accept(ready)
	f.holder.Set(sessiontest.Mute)
	require.Nil(t, f.holder.Allocate(takeRooms(2), "").Refusal)
	answer := f.begin(addRooms(-1))
	f.holder.Set(sessiontest.Serving)
	result := answer()
	assert.Nil(t, result.Refusal)
	assert.EqualValues(t, 1, rooms(result.Server))
}

func TestCallsMadeBeforeAnAllocationWasSeenDoNotUndoIt(t *testing.T) {
	f := start(t, sessiontest.Serving)
	f.accept(ready)
	f.holder.Set(sessiontest.Mute)
	require.Nil(t, f.holder.Allocate(takeRooms(1), "").Refusal)
	lateReady, lateReserve := f.begin(ready), f.begin(reserve)
	f.holder.Set(sessiontest.Serving)
	assert.Nil(t, lateReady().Refusal)
	assert.Equal(t, healthv1.Refusal_REASON_MISMATCH, lateReserve().Refusal.GetReason())
	assert.Equal(t, names.Allocated, f.holder.State().Server.GetState())

	f.accept(ready)
	assert.Equal(t, names.Ready, f.comeBack().Server.GetState())
}

func TestAReserveOrAllocateThatFailedIsNotAppliedLater(t *testing.T) {
	f := start(t, sessiontest.Serving)
	f.holder.Set(sessiontest.Deaf)
	_, err := f.Do(f.impatient(), reserve)
	assert.Equal(t, codes.Unavailable, status.Code(err))
	f.holder.Await(t, func(s sessiontest.State) bool { return len(s.Calls) == 1 })
	f.goAway()
	_, err = f.Do(f.impatient(), allocate)
	assert.ErrorIs(t, err, errNotSent)

	f.accept(label("after", "wards"))
	state := f.comeBack()
	assert.Equal(t, names.Scheduled, state.Server.GetState())
	assert.Len(t, state.Calls, 2)
}

func TestFlushSaysWhatWasNotStored(t *testing.T) {
	f := start(t, sessiontest.Away)
	f.accept(label("a", "b"))
	assert.ErrorContains(t, f.Flush(f.impatient()), "1 calls were not stored")
}

func TestEachAttemptReadsTheTokenAndTriesTheNextAddress(t *testing.T) {
	hangsUp, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { hangsUp.Close() })
	go func() {
		for conn, err := hangsUp.Accept(); err == nil; conn, err = hangsUp.Accept() {
			conn.Close()
		}
	}()
	var reads atomic.Int64
	f := start(t, sessiontest.Serving, func(c *Config) {
		// The chart puts brackets round an address of either family.
		c.Addresses = []string{hangsUp.Addr().String(), "[" + strings.Replace(c.Addresses[0], ":", "]:", 1)}
		c.Token = func() (string, error) { return fmt.Sprint(reads.Add(1)), nil }
	})
	f.goAway()
	tokens := f.comeBack().Tokens
	assert.Regexp(t, `^Bearer [12]$`, tokens[0])
	assert.NotEqual(t, tokens[0], tokens[len(tokens)-1])
}

func TestAHealthWithAnotherCertificateGetsNoToken(t *testing.T) {
	other := sessiontest.Start(t, sessiontest.NewServer(), sessiontest.Serving)
	var attempts atomic.Int64
	start(t, sessiontest.Away, func(c *Config) {
		c.Addresses = []string{other.Address}
		c.Token = func() (string, error) { attempts.Add(1); return "secret", nil }
	})
	require.Eventually(t, func() bool { return attempts.Load() > 2 }, time.Minute, time.Millisecond)
	assert.Empty(t, other.State().Tokens)
}

func TestBackoffGrowsToFiveSeconds(t *testing.T) {
	assert.Equal(t, 50*time.Millisecond, backoff(0))
	assert.Equal(t, 400*time.Millisecond, backoff(3))
	assert.Equal(t, 5*time.Second, backoff(1000))
}
