package clusters

import (
	"encoding/json"
	"math/rand/v2"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	statuspb "google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"stadion.dev/stadion/gen/go/allocation"
	"stadion.dev/stadion/internal/allocationwire"
	"stadion.dev/stadion/internal/fuzzcap"
	"stadion.dev/stadion/services/allocator/internal/failure"
)

// FuzzRemoteReply reads the same bytes as another cluster's reply and as its error. Each door must be able to pass
// either on.
func FuzzRemoteReply(f *testing.F) {
	for _, seed := range []proto.Message{
		&allocation.AllocationResponse{
			GameServerName: "s", Ports: []*allocation.AllocationResponse_GameServerStatusPort{{Port: 1}},
			Counters: map[string]*allocation.AllocationResponse_CounterStatus{"c": {}}, Lists: map[string]*allocation.AllocationResponse_ListStatus{"l": {}},
		},
		failure.New(failure.AllBusy, "busy").GRPCStatus().Proto(),
		&statuspb.Status{Code: 422, Message: "invalid"},
		&statuspb.Status{Code: -1},
	} {
		data, err := proto.Marshal(seed)
		require.NoError(f, err)
		f.Add(data, "\xff")
	}
	cluster := &remote{name: "far"}
	f.Fuzz(func(t *testing.T, data []byte, header string) {
		checkError := func(err error) {
			passed := status.Convert(cluster.explain(err))
			require.True(t, codes.OK < passed.Code() && passed.Code() <= codes.Unauthenticated, passed.Code())
			require.NotEmpty(t, failure.ReasonOf(passed.Err()))
			require.Contains(t, passed.Message(), "cluster far: ")
			require.Less(t, len(passed.Message()), 5000)
			_, err = protojson.Marshal(passed.Proto())
			require.NoError(t, err)
		}
		fuzzcap.Run(t, func() {
			if failed := new(statuspb.Status); proto.Unmarshal(data, failed) == nil && failed.Code != 0 {
				failed.Message += header // A header, unlike a message, need not be UTF-8.
				checkError(status.ErrorProto(failed))
			}
			response := new(allocation.AllocationResponse)
			if proto.Unmarshal(data, response) != nil {
				return
			}
			response, err := readReply(response, nil)
			if err != nil {
				checkError(err)
				return
			}
			_, err = protojson.Marshal(response)
			require.NoError(t, err)
			_, err = json.Marshal(allocationwire.FromResponse(response))
			require.NoError(t, err)
		})
	})
}

// FuzzPolicy takes a stored policy, and what its Secret holds, as far as connections that are never opened.
func FuzzPolicy(f *testing.F) {
	f.Add([]byte(`{"spec": {"priority": 1, "weight": 9223372036854775807, "connectionInfo": {"clusterName": "a", "namespace": "b",
		"allocationEndpoints": ["a.example", "[::1]:1", "%zz", "unix:///a"]}}}`), []byte("-----BEGIN CERTIFICATE-----\nYQ==\n-----END CERTIFICATE-----\n"))
	f.Add([]byte(`{"spec": {"weight": 1, "connectionInfo": {"secretName": "s", "allocationEndpoints": ["a"]}}}`), []byte{})
	f.Add([]byte(`{"spec": {"priority": 1e30, "weight": "1", "connectionInfo": {"serverCa": "YQ=="}}}`), []byte{})
	f.Add([]byte(`[]`), []byte{})
	r := newRemotes(nil, offline(new(atomic.Int32)))
	f.Fuzz(func(t *testing.T, stored, secret []byte) {
		fuzzcap.Run(t, func() {
			var p policy
			if json.Unmarshal(stored, &p) != nil {
				require.False(t, json.Valid(stored), "one bad policy would stall the watch of all")
				return
			}
			drawn := order([]policy{p, p}, rand.New(rand.NewPCG(1, 2)))
			require.Equal(t, p.Spec.Weight > 0, len(drawn) == 1)
			errs := p.Validate()
			for _, err := range errs {
				require.NotEmpty(t, err.Field)
			}
			if len(errs) > 0 {
				return
			}
			config, err := tlsConfig(p.Spec.ConnectionInfo, keyMaterial{secret, secret, secret})
			if err != nil {
				require.ErrorContains(t, err, "Secret")
			} else if cluster, err := r.connect(nameOf(&p), p.Spec.ConnectionInfo.AllocationEndpoints, config); err != nil {
				require.ErrorContains(t, err, "endpoint")
			} else {
				cluster.close()
			}
		})
	})
}
