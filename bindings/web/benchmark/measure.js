// Times the package on the engine that runs this, in turns with the native library behind speed.py.
// @ts-check
// @ts-types="../dist/types/index.d.ts"
import { decode, fuses } from "../dist/index.js";

const ROUNDS = 30, CALLS = 2;

/** @param {() => Promise<unknown>} work */
async function quickest(work) {
  let least = Infinity;
  for (let call = 0; call < CALLS; call++) {
    const start = performance.now();
    await work();
    least = Math.min(least, performance.now() - start);
  }
  return least;
}

/** @param {string} server */
export async function measure(server) {
  const rows = [];
  for (const name of await (await fetch(`${server}/names`)).json()) {
    const bytes = await (await fetch(`${server}/frame/${name}`)).arrayBuffer();
    const { data: into } = await decode(bytes);
    const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", into));
    const row = { name, digest: [...digest], native: Infinity, reused: Infinity, fresh: Infinity };
    for (let round = 0; round < ROUNDS; round++) {
      row.native = Math.min(row.native, await (await fetch(`${server}/native/${name}`)).json());
      row.reused = Math.min(row.reused, await quickest(() => decode(bytes, { into })));
      row.fresh = Math.min(row.fresh, await quickest(() => decode(bytes)));
    }
    rows.push(row);
  }
  await fetch(server, { method: "POST", body: JSON.stringify({ fuses: await fuses(), rows }) });
}
