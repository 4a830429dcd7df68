package sandbox

import (
	"context"
	"encoding/binary"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	ServeIfChild()
	os.Exit(m.Run())
}

// The few WebAssembly instructions and types that the test's module is made of.
const (
	opUnreachable, opLoop, opIf, opEnd, opBranch, opCall = 0x00, 0x03, 0x04, 0x0b, 0x0c, 0x10
	opGet, opTee, opMemoryGrow, opI32, opI64, opEquals   = 0x20, 0x22, 0x40, 0x41, 0x42, 0x46
	i32, i64, funcRef, noResult, function                = 0x7f, 0x7e, 0x70, 0x40, 0x60
)

func sized(content ...byte) []byte {
	return append(binary.AppendUvarint(nil, uint64(len(content))), content...)
}

func section(id byte, items ...[]byte) []byte {
	return append([]byte{id}, sized(append([]byte{byte(len(items))}, slices.Concat(items...)...)...)...)
}

// assemble returns a module with a table of the given size, whose one export, "run", has the given body.
func assemble(tableSize uint64, body ...byte) []byte {
	host := func(name string, signature byte) []byte {
		return slices.Concat(sized([]byte("extism:host/env")...), sized([]byte(name)...), []byte{0, signature})
	}
	return slices.Concat(
		[]byte("\x00asm\x01\x00\x00\x00"),
		section(1, []byte{function, 0, 1, i32}, []byte{function, 1, i64, 1, i64}, []byte{function, 2, i64, i32, 0}, []byte{function, 2, i64, i64, 0}),
		section(2, host("alloc", 1), host("store_u8", 2), host("config_get", 1), host("length", 1), host("output_set", 3)),
		section(3, []byte{0}),
		section(4, binary.AppendUvarint([]byte{funcRef, 0}, tableSize)),
		section(5, []byte{0, 0}),
		section(7, append(sized([]byte("run")...), 0, 5)),
		section(10, sized(slices.Concat([]byte{1, 1, i64}, body, []byte{opI32, 0, opEnd})...)),
	)
}

// echoConfig outputs the configuration's value for the key "0".
var echoConfig = assemble(0,
	opI64, 1, opCall, 0, opTee, 0, opI32, '0', opCall, 1,
	opGet, 0, opCall, 2, opTee, 0, opGet, 0, opCall, 3, opCall, 4)

// growMemory traps unless it gets the number of pages, which is two bytes of LEB128.
func growMemory(pages uint64) []byte {
	return assemble(0, slices.Concat(binary.AppendUvarint([]byte{opI32}, pages),
		[]byte{opMemoryGrow, 0, opI32, 0x7f, opEquals, opIf, noResult, opUnreachable, opEnd})...)
}

func run(t *testing.T, module []byte, function, config string) (string, error) {
	plugin, err := Load(t.Context(), module, map[string]string{"0": config})
	if err != nil {
		return "", err
	}
	defer plugin.Close()
	output, err := plugin.Call(t.Context(), function, []byte("{}"))
	return string(output), err
}

func TestAModuleGetsItsConfigurationAndCanBeCalledAgain(t *testing.T) {
	plugin, err := Load(t.Context(), echoConfig, map[string]string{"0": "hello"})
	require.NoError(t, err)
	defer plugin.Close()
	for range 2 {
		output, err := plugin.Call(t.Context(), "run", []byte("{}"))
		require.NoError(t, err)
		assert.Equal(t, "hello", string(output))
	}
}

func TestAModuleMayGoUpToItsLimits(t *testing.T) {
	_, err := run(t, growMemory(maxMemoryBytes/wasmPageSize), "run", "")
	require.NoError(t, err)
	output, err := run(t, echoConfig, "run", strings.Repeat("x", MaxOutputBytes))
	require.NoError(t, err)
	assert.Len(t, output, MaxOutputBytes)
}

func TestABadModuleHarmsOnlyItself(t *testing.T) {
	type example struct {
		module           []byte
		function, config string
	}
	tests := map[string]example{
		"invalid magic number":    {module: []byte("not a module")},
		"unknown function: other": {module: echoConfig, function: "other"},
		"output is over":          {module: echoConfig, function: "run", config: strings.Repeat("x", MaxOutputBytes+1)},
		"unreachable":             {module: growMemory(maxMemoryBytes/wasmPageSize + 1), function: "run"},
	}
	for want, test := range tests {
		_, err := run(t, test.module, test.function, test.config)
		assert.ErrorContains(t, err, want)
	}
}

// answeringAfter stands in for a module's process, which would not keep to a test's clock.
func answeringAfter(delay time.Duration) *Plugin {
	replies, child := io.Pipe()
	time.AfterFunc(delay, func() { _ = gob.NewEncoder(child).Encode(reply{}) })
	return &Plugin{kill: func() { child.Close() }, requests: io.Discard, replies: gob.NewDecoder(replies)}
}

func TestACallMayTakeFiveSecondsAndCompilingAMinute(t *testing.T) {
	for limit, work := range map[time.Duration]func(context.Context, *Plugin) error{
		5 * time.Second: func(ctx context.Context, p *Plugin) error {
			_, err := p.Call(ctx, "run", nil)
			return err
		},
		time.Minute: func(ctx context.Context, p *Plugin) error { return p.load(ctx, nil, nil) },
	} {
		synctest.Test(t, func(t *testing.T) {
			assert.NoError(t, work(t.Context(), answeringAfter(limit-1)))

			began := time.Now()
			assert.ErrorContains(t, work(t.Context(), answeringAfter(limit+1)), "ran out of time")
			assert.Equal(t, limit, time.Since(began))
		})
	}
}

func TestAModuleThatRunsOutOfTimeIsKilled(t *testing.T) {
	plugin, err := Load(t.Context(), assemble(0, opLoop, noResult, opBranch, 0, opEnd), nil)
	require.NoError(t, err)
	defer plugin.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = plugin.Call(ctx, "run", nil)
	require.ErrorContains(t, err, "ran out of time")
	assert.EqualError(t, plugin.process.Wait(), "signal: killed")
}

// procNumber returns the number that follows a label in one of the process's files.
func procNumber(t *testing.T, plugin *Plugin, file, label string) (number uint64) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", plugin.process.Process.Pid, file))
	require.NoError(t, err)
	_, rest, _ := strings.Cut(string(text), label)
	_, err = fmt.Sscan(rest, &number)
	require.NoError(t, err)
	return number
}

func TestAModulesProcessMayTake512MiB(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("memory is limited on Linux only")
	}
	// Go's heap grows in steps of 4 MiB, and no two processes start quite alike.
	const limit, margin, bytesPerEntry = 512 << 20, 24 << 20, 8
	empty, err := Load(t.Context(), assemble(0), nil)
	require.NoError(t, err)
	defer empty.Close()
	assert.EqualValues(t, limit, procNumber(t, empty, "limits", "Max data size"))
	room := limit - procNumber(t, empty, "status", "VmData:")<<10

	_, err = run(t, assemble((room+margin)/bytesPerEntry), "run", "")
	assert.ErrorContains(t, err, "process died")

	if build, _ := debug.ReadBuildInfo(); slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("the race detector's copy of a table counts toward the limit")
	}
	_, err = run(t, assemble((room-margin)/bytesPerEntry), "run", "")
	assert.NoError(t, err)
}
