package main

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTheGameFindsItsPort(t *testing.T) {
	assert.Equal(t, "7654", gamePort([]string{"HOME=/"}))
	assert.Equal(t, "1", gamePort([]string{"STADION_PORT_GAME=1"}))
	assert.Equal(t, "2", gamePort([]string{"STADION_PORT_GAME=1", "STADION_PORT_DEFAULT=2", "STADION_PORT_VOICE=3"}))
	assert.Equal(t, "7654", gamePort([]string{"STADION_PORT_GAME=1", "STADION_PORT_VOICE=3"}))
}

func TestItCrashesAsOftenAsAsked(t *testing.T) {
	o := options{crashes: 2, crashFile: filepath.Join(t.TempDir(), "crashes")}
	assert.Error(t, crashIfAsked(o))
	assert.Error(t, crashIfAsked(o))
	assert.NoError(t, crashIfAsked(o))
}

func TestTextThatIsNoCommandIsAcknowledged(t *testing.T) {
	for _, text := range []string{"hello", "", "READY or not", "exit"} {
		reply, afterwards := new(game).obey(t.Context(), text)
		assert.Equal(t, "ACK: "+text, reply)
		assert.Nil(t, afterwards)
	}
}
