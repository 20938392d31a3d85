import { readFileSync } from "node:fs";
import { basename } from "node:path";
import { Push, Request, Subscriber } from "zeromq";

function fail(message) {
  console.error(message);
  process.exit(1);
}

function readWav(path) {
  const file = readFileSync(path);
  const tag = (at) => file.toString("latin1", at, at + 4);
  if (tag(0) !== "RIFF" || tag(8) !== "WAVE") fail(`${path} is not a WAV file`);
  const chunks = {};
  for (let at = 12; at + 8 <= file.length; ) {
    const size = file.readUInt32LE(at + 4);
    chunks[tag(at)] = file.subarray(at + 8, at + 8 + size);
    at += 8 + size + (size % 2); // Chunks are padded to an even length.
  }
  const { "fmt ": fmt, data } = chunks;
  if (!(fmt?.length >= 16 && data?.length)) fail(`${path} holds no audio`);
  const extensible = fmt.readUInt16LE(0) === 0xfffe; // Its real encoding comes later.
  const isPcm = fmt.readUInt16LE(extensible ? 24 : 0) === 1;
  if (!isPcm || fmt.readUInt16LE(14) !== 16) fail(`${path} is not 16-bit PCM`);
  return { channels: fmt.readUInt16LE(2), rate: fmt.readUInt32LE(4), data };
}

function connect(socket, bus, name) {
  const tcp = bus.match(/^(tcp:\/\/.+):(\d+)$/);
  if (!tcp && !bus.startsWith("ipc://")) fail(`${bus} is neither ipc://DIR nor tcp://HOST:PORT`);
  const step = ["audio", "events", "control"].indexOf(name);
  socket.connect(tcp ? `${tcp[1]}:${Number(tcp[2]) + step}` : `${bus}/${name}`);
  return socket;
}

async function main(bus, path, stream = path && basename(path)) {
  if (!path) fail("usage: node client.mjs BUS FILE.wav [STREAM]");
  if (!stream || [...stream].length > 256) fail("STREAM must be 1 to 256 characters");
  const { rate, channels, data } = readWav(path);

  const control = connect(new Request({ receiveTimeout: 3000, linger: 0 }), bus, "control");
  await control.send(JSON.stringify({ command: "status" }));
  await control.receive().catch(() => fail(`no daemon answers at ${bus}`));

  const events = connect(new Subscriber(), bus, "events");
  const escaped = stream.replace(/%(?=2F|25)/g, "%25").replaceAll("/", "%2F");
  for (const type of ["stream_start", "recognition", "change", "gap", "error", "stream_end"]) {
    events.subscribe(`${type}/${escaped}/`);
  }
  events.subscribe("heartbeat//"); // Last, so that a heartbeat shows the others have arrived.
  await events.receive();

  const audio = connect(new Push(), bus, "audio");
  const header = JSON.stringify({ stream, rate, channels, format: "s16le" });
  const second = rate * channels * 2;
  if (!second) fail(`${path} holds no audio`);
  for (let at = 0; at < data.length; at += second) {
    await audio.send([header, data.subarray(at, at + second)]);
  }
  await audio.send([JSON.stringify({ stream, end: true }), ""]);

  for await (const [, body] of events) {
    const event = JSON.parse(body);
    if (event.type !== "heartbeat") console.log(JSON.stringify(event));
    if (event.type === "stream_end") break;
  }
}

await main(...process.argv.slice(2)).catch((error) => fail(error.message));
