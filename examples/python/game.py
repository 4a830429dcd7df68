"""Gets Ready, sends health pings, greets the player that it is allocated for, and shuts down when the label "match"
becomes "over"."""

import os
import time
from collections.abc import Iterator

import grpc
from agones.dev.sdk import sdk_pb2_grpc
from agones.dev.sdk.beta import beta_pb2_grpc
from agones.dev.sdk.beta.beta_pb2 import CounterUpdateRequest, UpdateCounterRequest
from agones.dev.sdk.sdk_pb2 import Empty, GameServer, KeyValue


def pings() -> Iterator[Empty]:
    while True:
        yield Empty()
        time.sleep(1)


def play(sidecar: sdk_pb2_grpc.SDKStub, counters: beta_pb2_grpc.SDKStub) -> None:
    health = sidecar.Health.future(pings())
    sidecar.Ready(Empty())

    greeted = False
    server: GameServer
    for server in sidecar.WatchGameServer(Empty()):
        labels = server.object_meta.labels
        if labels.get("match") == "over":
            break
        if server.status.state == "Allocated" and not greeted:
            greeted = True
            one_more = CounterUpdateRequest(name="players", countDiff=1)
            counters.UpdateCounter(UpdateCounterRequest(counterUpdateRequest=one_more))
            sidecar.SetLabel(KeyValue(key="greeted", value=labels["player"]))

    sidecar.Shutdown(Empty())
    health.cancel()


if __name__ == "__main__":
    with grpc.insecure_channel(f"127.0.0.1:{os.environ.get('AGONES_SDK_GRPC_PORT', '9357')}") as channel:
        play(sdk_pb2_grpc.SDKStub(channel), beta_pb2_grpc.SDKStub(channel))
