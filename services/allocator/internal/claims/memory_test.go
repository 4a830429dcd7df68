package claims

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestMemoryDropsTheOldestPinPastItsLimit(t *testing.T) {
	memory := NewMemory()
	pin := func(key int) string {
		return memory.Claim(t.Context(), Claim{Key: strconv.Itoa(key), Pins: []string{"pin"}}).Pin
	}
	for key := range maxMemoryPins {
		pin(key)
	}
	assert.Equal(t, "pin", pin(0))
	pin(maxMemoryPins)
	assert.Equal(t, "pin", pin(1))
	assert.Empty(t, pin(0))
}
