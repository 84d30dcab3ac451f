// A worker for the service, in Node.js 20 or later: AGENT_GRAPH_TOKEN=... node worker.js [URL]
// Its handlers only pretend, for WORK_SECONDS each. It ends on SIGTERM, once its work is reported.
"use strict";
const { createHash, randomUUID } = require("node:crypto");
const { setTimeout: sleep } = require("node:timers/promises");

const server = process.argv[2] ?? "http://127.0.0.1:8780";
const lease = Number(process.env.LEASE_SECONDS ?? 30);
const pretend = (signal) => sleep(1000 * Number(process.env.WORK_SECONDS ?? 0), null, { signal });

// A handler must stop when its signal is aborted. One with an effect gives the service that it
// calls work.claim.idempotencyKey.
async function rollOut(work, signal) {
  await pretend(signal);
  return { outcome: "completed" };
}

const handlers = {
  async "migration.write"(work, signal) {
    await pretend(signal);
    const sql = `ALTER TABLE ${work.facts.table} ADD COLUMN email`;
    const digest = createHash("sha256").update(`${sql} ${work.claim.attempt}`).digest("hex");
    return { outcome: "completed", patch: { migration: { sql, digest: digest.slice(0, 12) } } };
  },
  async "migration.lint"(work, signal) {
    await pretend(signal);
    const problems = work.facts.migration.sql.includes("DROP") ? 1 : 0;
    return { outcome: problems ? "failed" : "completed", patch: { lint: { problems } } };
  },
  async "migration.rehearse"(work, signal) {
    await pretend(signal);
    return { outcome: "completed", patch: { rehearsal: { status: "passed" } } };
  },
  "migration.snapshot": rollOut,
  "migration.apply": rollOut,
  "migration.restore": rollOut,
};

class Refusal extends Error {
  constructor(status, { code, message }) {
    super(`${code}: ${message}`);
    this.status = status;
  }
}

// Its key makes it safe to send again, so it is sent until the server answers or the signal ends it.
async function post(path, body, signal) {
  const headers = {
    Authorization: `Bearer ${process.env.AGENT_GRAPH_TOKEN}`,
    "Content-Type": "application/json",
    "Idempotency-Key": randomUUID(),
  };
  const request = { method: "POST", headers, body: JSON.stringify(body), signal };
  for (;;) {
    try {
      const response = await fetch(`${server}/v1/${path}`, request);
      if (response.status === 204) return null;
      if (response.ok) return await response.json();
      if (response.status < 500) throw new Refusal(response.status, (await response.json()).error);
    } catch (error) {
      if (error instanceof Refusal || signal?.aborted) throw error;
    }
    console.error("the server does not answer; trying again");
    await sleep(1000, null, { signal });
  }
}

// The lease is lost if a renewal is refused, and also if none gets through before it ends.
async function keepLease(path, held) {
  const lose = () => held.abort(new Error("the lease has ended"));
  let end = setTimeout(lose, 1000 * lease);
  try {
    for (;;) {
      await sleep((1000 * lease) / 3, null, { signal: held.signal });
      const sent = performance.now();
      await post(`${path}/renew`, { lease }, held.signal);
      clearTimeout(end);
      end = setTimeout(lose, 1000 * lease - (performance.now() - sent));
    }
  } catch (error) {
    held.abort(error);
  } finally {
    clearTimeout(end);
  }
}

async function carryOut(work) {
  const { number, node } = work.claim;
  const run = `runs/${encodeURIComponent(work.id)}`;
  const held = new AbortController();
  keepLease(`${run}/claims/${number}`, held);
  let report;
  try {
    report = await handlers[work.route.action.handler](work, held.signal);
  } catch (error) {
    if (held.signal.aborted) return `stopped: ${held.signal.reason.message}`;
    report = { outcome: "failed", detail: { error: String(error) } };
  } finally {
    held.abort();
  }
  try {
    await post(`${run}/steps`, { node, claim: number, ...report });
    return report.outcome;
  } catch (error) {
    if (error.status !== 409) throw error;
    return `dropped: ${error.message}`;
  }
}

async function main() {
  const ending = new AbortController();
  for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => ending.abort());
  while (!ending.signal.aborted) {
    const wanted = { handlers: Object.keys(handlers), lease, wait: 30 };
    const work = await post("claims", wanted, ending.signal).catch((error) => {
      if (!ending.signal.aborted) throw error;
    });
    if (work) console.log(work.id, work.claim.node, await carryOut(work));
  }
}

main().catch((error) => {
  console.error(error.message);
  process.exitCode = 1;
});
