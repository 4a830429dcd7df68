"""Allocates a server of a fleet for one player, and prints its name and address."""

import sys

import grpc
from allocation.allocation_pb2 import AllocationRequest, AllocationResponse, GameServerSelector, MetaPatch
from allocation.allocation_pb2_grpc import AllocationServiceStub


def allocate(address: str, namespace: str, fleet: str, player: str) -> None:
    request = AllocationRequest(
        namespace=namespace,
        gameServerSelectors=[GameServerSelector(matchLabels={"agones.dev/fleet": fleet})],
        metadata=MetaPatch(labels={"player": player}),
        waitSeconds=45,
    )
    # stadion-dev's allocator is plaintext. A cluster's wants grpc.secure_channel, with a client certificate.
    with grpc.insecure_channel(address) as channel:
        server: AllocationResponse = AllocationServiceStub(channel).Allocate(request, timeout=60)
    print(f"{server.gameServerName} {server.address}:{server.ports[0].port}")


if __name__ == "__main__":
    if len(sys.argv) != 5:
        sys.exit("usage: matchmaker.py ALLOCATOR NAMESPACE FLEET PLAYER")
    allocate(*sys.argv[1:])
