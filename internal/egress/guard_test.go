package egress

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

var errNotDialled = errors.New("the test dials nothing")

// recordingGuard resolves every name to the given addresses, and notes what it is asked to dial. It opens no socket.
func recordingGuard(allowLoopback bool, dialled *[]string, resolved ...string) Guard {
	return Guard{
		AllowLoopback: allowLoopback,
		Resolve: func(context.Context, string, string) (ips []netip.Addr, _ error) {
			for _, text := range resolved {
				ips = append(ips, netip.MustParseAddr(text))
			}
			return ips, nil
		},
		Dial: func(_ context.Context, _, address string) (net.Conn, error) {
			*dialled = append(*dialled, address)
			return nil, errNotDialled
		},
	}
}

func TestTheGuardRefusesAddressesWhetherWrittenOutOrBehindAName(t *testing.T) {
	refused := map[string][]string{
		"link-local":     {"169.254.0.1", "169.254.255.254", "fe80::1", "fe80::1%eth0", "::ffff:169.254.0.1", "64:ff9b::a9fe:1"},
		"loopback":       {"127.0.0.1", "127.8.9.1", "::1", "::ffff:127.0.0.1"},
		"unspecified":    {"0.0.0.0", "::", "224.0.0.1", "255.255.255.255"},
		"cloud metadata": nil,
	}
	for _, ip := range metadataAddresses {
		refused["cloud metadata"] = append(refused["cloud metadata"], ip.String())
	}
	for sort, ips := range refused {
		for _, ip := range ips {
			for _, host := range []string{ip, "hook.example"} {
				var dialled []string
				guard := recordingGuard(sort != "loopback", &dialled, "192.0.2.1", ip)
				_, err := guard.DialContext(t.Context(), "tcp", net.JoinHostPort(host, "80"))
				assert.ErrorContains(t, err, sort, ip)
				assert.Empty(t, dialled, ip)
			}
		}
	}
}

func TestTheGuardDialsTheAddressesThatItCheckedAndNotTheName(t *testing.T) {
	var dialled []string
	guard := recordingGuard(true, &dialled, "10.0.0.1", "2001:db8::1", "127.0.0.1")
	_, err := guard.DialContext(t.Context(), "tcp", "hook.example:80")
	assert.ErrorIs(t, err, errNotDialled)
	assert.Equal(t, []string{"10.0.0.1:80", "[2001:db8::1]:80", "127.0.0.1:80"}, dialled)
}
