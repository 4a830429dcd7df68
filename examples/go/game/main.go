// Game drives the sidecar through the bare stubs: it gets Ready, sends health pings, greets the player that it is
// allocated for, and shuts down when the label "match" becomes "over". A real game in Go would use the sdk package.
package main

import (
	"cmp"
	"context"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"stadion.dev/stadion/gen/go/agones/dev/sdk"
	"stadion.dev/stadion/gen/go/agones/dev/sdk/beta"
)

func main() {
	address := "127.0.0.1:" + cmp.Or(os.Getenv("AGONES_SDK_GRPC_PORT"), "9357")
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		log.Fatal(err)
	}
	if err := play(context.Background(), sdk.NewSDKClient(conn), beta.NewSDKClient(conn)); err != nil {
		log.Fatal(err)
	}
}

func play(ctx context.Context, sidecar sdk.SDKClient, counters beta.SDKClient) error {
	pings, err := sidecar.Health(ctx)
	if err != nil {
		return err
	}
	go func() {
		for pings.Send(&sdk.Empty{}) == nil {
			time.Sleep(time.Second)
		}
	}()
	if _, err := sidecar.Ready(ctx, &sdk.Empty{}); err != nil {
		return err
	}

	versions, err := sidecar.WatchGameServer(ctx, &sdk.Empty{})
	if err != nil {
		return err
	}
	greeted := false
	for {
		server, err := versions.Recv()
		if err != nil {
			return err
		}
		labels := server.GetObjectMeta().GetLabels()
		if labels["match"] == "over" {
			_, err := sidecar.Shutdown(ctx, &sdk.Empty{})
			return err
		}
		if server.GetStatus().GetState() == "Allocated" && !greeted {
			greeted = true
			if err := greet(ctx, sidecar, counters, labels["player"]); err != nil {
				return err
			}
		}
	}
}

func greet(ctx context.Context, sidecar sdk.SDKClient, counters beta.SDKClient, player string) error {
	oneMore := &beta.CounterUpdateRequest{Name: "players", CountDiff: 1}
	if _, err := counters.UpdateCounter(ctx, &beta.UpdateCounterRequest{CounterUpdateRequest: oneMore}); err != nil {
		return err
	}
	_, err := sidecar.SetLabel(ctx, &sdk.KeyValue{Key: "greeted", Value: player})
	return err
}
