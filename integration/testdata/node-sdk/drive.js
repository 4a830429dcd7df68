// @ts-check
// Makes every call of Agones' Node.js SDK, against a server with an empty counter "rooms" and an empty list "players".
const assert = require("node:assert/strict");
const { EventEmitter, once } = require("node:events");
const AgonesSDK = require("@google-cloud/agones-sdk");

/** @type {Set<string>} */
const uncalled = new Set();

/**
 * Notes which of a client's methods are called, so that one which a later release adds fails this test.
 * @template {object} T
 * @param {T} client
 * @returns {T}
 */
function tracked(client) {
  for (const [name, { value }] of Object.entries(Object.getOwnPropertyDescriptors(Object.getPrototypeOf(client)))) {
    if (name !== "constructor" && typeof value === "function") uncalled.add(name);
  }
  return new Proxy(client, {
    get(target, name) {
      uncalled.delete(String(name));
      return Reflect.get(target, name);
    },
  });
}

const sdk = tracked(new AgonesSDK());
const beta = tracked(sdk.beta);
const alpha = tracked(sdk.alpha);

const changes = new EventEmitter();
/** @type {string[]} */
const states = [];

/**
 * @param {number} count
 * @returns {Promise<void>}
 */
async function awaitStates(count) {
  while (states.length < count) await once(changes, "state");
}

/** @returns {Promise<void>} */
async function counters() {
  await beta.setCounterCapacity("rooms", 64);
  await beta.setCounterCount("rooms", 5);
  await beta.incrementCounter("rooms", 3);
  await beta.decrementCounter("rooms", 1);
  assert.equal(await beta.getCounterCount("rooms"), 7);
  assert.equal(await beta.getCounterCapacity("rooms"), 64);
  await assert.rejects(beta.incrementCounter("rooms", 100), { code: 2, details: /out of range/ });
}

/** @returns {Promise<void>} */
async function lists() {
  await beta.appendListValue("players", "ada");
  await beta.appendListValue("players", "zoë");
  await beta.deleteListValue("players", "ada");
  await beta.setListCapacity("players", 30);
  assert.equal(await beta.getListCapacity("players"), 30);
  assert.equal(await beta.getListLength("players"), 1);
  assert.equal(await beta.listContains("players", "ada"), false);
  assert.deepEqual(await beta.getListValues("players"), ["zoë"]);
  await assert.rejects(beta.appendListValue("players", "zoë"), { code: 2, details: /already exists/ });
}

/** @returns {Promise<void>} */
async function players() {
  await alpha.setPlayerCapacity(10);
  assert.equal(await alpha.getPlayerCapacity(), 10);
  assert.equal(await alpha.playerConnect("one"), true);
  assert.equal(await alpha.playerConnect("one"), false);
  assert.equal(await alpha.playerConnect("two"), true);
  assert.equal(await alpha.playerDisconnect("one"), true);
  assert.equal(await alpha.isPlayerConnected("two"), true);
  assert.equal(await alpha.getPlayerCount(), 1);
  assert.deepEqual(await alpha.getConnectedPlayers(), ["two"]);
}

/** @returns {Promise<void>} */
async function main() {
  await sdk.connect();
  sdk.health(assert.ifError);
  sdk.watchGameServer(
    (server) => {
      if (states.at(-1) !== server.status.state) states.push(server.status.state);
      changes.emit("state");
    },
    () => {},
  );
  await awaitStates(1);

  await sdk.setLabel("map", "dust");
  await sdk.setAnnotation("note", "any text");
  await counters();
  await lists();
  await players();
  await sdk.ready();
  await awaitStates(2);
  await sdk.reserve(1);
  await awaitStates(4);
  await sdk.allocate();

  const { objectMeta, spec, status } = await sdk.getGameServer();
  assert.equal(new Map(objectMeta.labelsMap).get("agones.dev/sdk-map"), "dust");
  assert.equal(new Map(objectMeta.annotationsMap).get("agones.dev/sdk-note"), "any text");
  assert.ok(objectMeta.creationTimestamp > 0 && spec.health.periodSeconds > 0 && status.portsList[0].port > 0);
  assert.deepEqual(status.countersMap, [["rooms", { count: 7, capacity: 64 }]]);
  assert.deepEqual(status.listsMap, [["players", { capacity: 30, valuesList: ["zoë"] }]]);
  assert.deepEqual(status.players, { count: 1, capacity: 10, idsList: ["two"] });

  await sdk.shutdown();
  await awaitStates(6);
  assert.deepEqual(states, ["Scheduled", "Ready", "Reserved", "Ready", "Allocated", "Shutdown"]);
  sdk.close();
  assert.deepEqual([...uncalled], []);
  console.log("every call was made");
}

main().then(
  () => process.exit(0),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
