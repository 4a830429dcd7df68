// Gets Ready, sends health pings, greets the player that it is allocated for, and shuts down when the label "match"
// becomes "over".
import { setInterval } from "node:timers/promises";
import { createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { SDK as Counters } from "@stadion/stubs/agones/dev/sdk/beta/beta_pb";
import { SDK } from "@stadion/stubs/agones/dev/sdk/sdk_pb";

const transport = createGrpcTransport({ baseUrl: `http://127.0.0.1:${process.env.AGONES_SDK_GRPC_PORT ?? 9357}` });
const sidecar = createClient(SDK, transport);
const counters = createClient(Counters, transport);

void sidecar.health(setInterval(1000, {}));
await sidecar.ready({});

let greeted = false;
for await (const server of sidecar.watchGameServer({})) {
  const labels = server.objectMeta?.labels ?? {};
  if (labels.match === "over") {
    await sidecar.shutdown({});
    process.exit(0);
  }
  if (server.status?.state === "Allocated" && !greeted) {
    greeted = true;
    await counters.updateCounter({ counterUpdateRequest: { name: "players", countDiff: 1n } });
    await sidecar.setLabel({ key: "greeted", value: labels.player });
  }
}
