// Matchmaker allocates a server of a fleet for one player, and prints its name and address.
//
//	matchmaker ALLOCATOR NAMESPACE FLEET PLAYER
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"stadion.dev/stadion/gen/go/allocation"
)

func main() {
	if len(os.Args) != 5 {
		log.Fatal("usage: matchmaker ALLOCATOR NAMESPACE FLEET PLAYER")
	}
	if err := allocate(os.Args[1], os.Args[2], os.Args[3], os.Args[4]); err != nil {
		log.Fatal(err)
	}
}

func allocate(address, namespace, fleet, player string) error {
	// stadion-dev's allocator is plaintext. A cluster's wants credentials.NewTLS, with a client certificate.
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	server, err := allocation.NewAllocationServiceClient(conn).Allocate(ctx, &allocation.AllocationRequest{
		Namespace:           namespace,
		GameServerSelectors: []*allocation.GameServerSelector{{MatchLabels: map[string]string{"agones.dev/fleet": fleet}}},
		Metadata:            &allocation.MetaPatch{Labels: map[string]string{"player": player}},
		WaitSeconds:         45,
	})
	if err != nil {
		return err
	}
	fmt.Printf("%s %s:%d\n", server.GetGameServerName(), server.GetAddress(), server.GetPorts()[0].GetPort())
	return nil
}
