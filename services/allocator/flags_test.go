package main

import (
	"testing"

	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func parse(t *testing.T, args ...string) *flags {
	f, set := &flags{}, pflag.NewFlagSet("allocator", pflag.ContinueOnError)
	f.define(set)
	require.NoError(t, set.Parse(args))
	return f
}

func TestByDefaultClientsNeedACertificateAndLoopbackIsNoEndpoint(t *testing.T) {
	f := parse(t)
	require.NoError(t, f.validate())
	assert.Equal(t, tlsMutual, f.tls)
	assert.False(t, f.allowLoopback)
}

func TestBadFlagsAreRefusedByName(t *testing.T) {
	for arg, mention := range map[string]string{
		"--tls=off": "--tls", "--unallocated-status-code=200": "--unallocated-status-code", "--redis-timeout=0": "--redis-timeout",
		"--redis=a:1,b:1": "sentinel or cluster", "--redis-mode=sentinel": "master",
	} {
		assert.ErrorContains(t, parse(t, arg).validate(), mention, arg)
	}
}
