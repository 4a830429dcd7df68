//go:build wasip1

// This Extism plug-in keeps a configured number of servers spare. It calls the host directly, to need no library; one
// of Extism's plug-in kits would do that for you. Build it with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o sizer.wasm ./deploy/examples/autoscaler-wasm
package main

import (
	"encoding/json"
	"fmt"
	"strconv"
)

//go:wasmexport scale
func scale() int32 {
	var review struct {
		Request struct {
			Status struct{ AllocatedReplicas int }
			Demand int
		}
	}
	spare, err := strconv.Atoi(load(configGet(store("spare"))))
	if err == nil {
		err = json.Unmarshal(input(), &review)
	}
	if err != nil {
		errorSet(store(err.Error()))
		return 1
	}
	size := review.Request.Status.AllocatedReplicas + review.Request.Demand + spare
	reply := fmt.Sprintf(`{"response": {"scale": true, "replicas": %d}}`, size)
	outputSet(store(reply), uint64(len(reply)))
	return 0
}

func main() {}

func input() []byte {
	data := make([]byte, inputLength())
	for i := range data {
		data[i] = byte(inputLoadByte(uint64(i)))
	}
	return data
}

func load(offset uint64) string {
	data := make([]byte, length(offset))
	for i := range data {
		data[i] = byte(loadByte(offset + uint64(i)))
	}
	return string(data)
}

func store(text string) uint64 {
	offset := alloc(uint64(len(text)))
	for i := range len(text) {
		storeByte(offset+uint64(i), uint32(text[i]))
	}
	return offset
}

//go:wasmimport extism:host/env input_length
func inputLength() uint64

//go:wasmimport extism:host/env input_load_u8
func inputLoadByte(index uint64) uint32

//go:wasmimport extism:host/env alloc
func alloc(size uint64) uint64

//go:wasmimport extism:host/env length
func length(offset uint64) uint64

//go:wasmimport extism:host/env load_u8
func loadByte(offset uint64) uint32

//go:wasmimport extism:host/env store_u8
func storeByte(offset uint64, value uint32)

//go:wasmimport extism:host/env config_get
func configGet(key uint64) uint64

//go:wasmimport extism:host/env output_set
func outputSet(offset, size uint64)

//go:wasmimport extism:host/env error_set
func errorSet(offset uint64)
