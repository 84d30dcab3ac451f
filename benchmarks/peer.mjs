// A batch on the JavaScript implementation's library: node peer.mjs PEER MANIFEST GRAPH ENTRY FILE
// It writes an Evaluation for each line and, with TIMED set, the milliseconds that they took to stderr.
import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";

const [peer, manifest, graph, entry, file] = process.argv.slice(2);
const { loadProvider, evaluateGraph } = await import(pathToFileURL(`${peer}/dist/index.js`));
const provider = await loadProvider(manifest);
const lines = readFileSync(file, "utf8").split("\n").filter(Boolean);
const started = performance.now();
for (let at = 0; at < lines.length; at += 1000) {
  const answer = (line) => evaluateGraph(provider, graph, entry, JSON.parse(line)).evaluation;
  console.log(lines.slice(at, at + 1000).map((line) => JSON.stringify(answer(line))).join("\n"));
}
if (process.env.TIMED) console.error(performance.now() - started);
