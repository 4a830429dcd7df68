// Allocates a server of a fleet for one player, and prints its name and address.
import { createClient } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { AllocationService } from "@stadion/stubs/allocation/allocation_pb";

const [address, namespace, fleet, player] = process.argv.slice(2);
if (!player) {
  console.error("usage: matchmaker.js ALLOCATOR NAMESPACE FLEET PLAYER");
  process.exit(2);
}

// stadion-dev's allocator is plaintext. A cluster's wants https, and nodeOptions: { ca, cert, key }.
const allocator = createClient(AllocationService, createGrpcTransport({ baseUrl: `http://${address}` }));
const server = await allocator.allocate(
  {
    namespace,
    gameServerSelectors: [{ matchLabels: { "agones.dev/fleet": fleet } }],
    metadata: { labels: { player } },
    waitSeconds: 45,
  },
  { timeoutMs: 60_000 },
);
console.log(`${server.gameServerName} ${server.address}:${server.ports[0].port}`);
