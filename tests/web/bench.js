// Times models on the installed package and on LiteRT.js, in the same Chromium and on one thread.
//
//   node bench.js MODEL...
import { readFileSync } from "node:fs";
import { brotliCompressSync } from "node:zlib";
import * as vite from "vite";
import { inPage, launch, serve } from "./browser.js";

const OURS = "/node_modules/litesmith-runtime/index.js";
const THEIRS = "/peer/theirs.js";
const NEW_PAGES = 5;

// This runs in a page. Both runtimes are driven through LiteRT.js's API.
async function measure({ imports, name, rounds }) {
  await new Promise((settled) => setTimeout(settled, 500)); // A new page is still busy.
  const bytes = Uint8Array.from({ length: 2 ** 21 }, (_, at) => (at * at) % 251);
  const samples = { uint8: bytes, float32: new Float32Array(bytes).map((byte) => byte / 251) };
  const start = performance.now();
  const runs = [];
  const outputs = [];
  for (const from of imports) {
    const { loadLiteRt, loadAndCompile, Tensor } = await import(from);
    await loadLiteRt("/node_modules/@litertjs/core/wasm/");
    const model = await loadAndCompile(name, { accelerator: "wasm" });
    const inputs = model.getInputDetails().map(({ dtype, shape }) => {
      const length = shape.reduce((count, size) => count * size, 1);
      return new Tensor(samples[dtype].subarray(0, length), shape);
    });
    runs.push(async () => {
      const results = await model.run(inputs);
      const first = results[0].toTypedArray();
      for (const tensor of results) tensor.delete();
      return first;
    });
    outputs.push(await runs.at(-1)());
  }
  const first = performance.now() - start;
  const least = runs.map(() => Infinity);
  for (let round = 0; round < rounds; round++) {
    for (const [at, run] of runs.entries()) {
      const from = performance.now();
      let count = 0;
      for (; performance.now() - from < 50; count++) await run();
      least[at] = Math.min(least[at], (performance.now() - from) / count);
    }
  }
  const largest = (values) => values.reduce((most, value) => Math.max(most, Math.abs(value)), 0);
  const error = largest(Array.from(outputs[0], (value, at) => value - outputs.at(-1)[at]));
  return { first, least, error: error / largest(outputs[0]) };
}

const lib = {
  entry: "node_modules/@litertjs/core/dist/index.js",
  formats: ["es"],
  fileName: "theirs",
};
await vite.build({ logLevel: "error", build: { lib, outDir: "peer" } });
const [browser, site] = [await launch(), await serve(".")];
const rows = {};
for (const name of process.argv.slice(2)) {
  const firsts = [[], []];
  for (let turn = 0; turn < 2 * NEW_PAGES; turn++) {
    const imports = [turn % 2 ? THEIRS : OURS];
    firsts[turn % 2].push(
      (await inPage(browser, site, measure, { imports, name, rounds: 0 })).first,
    );
  }
  const [first, theirFirst] = firsts.map((times) => times.sort((a, b) => a - b)[NEW_PAGES >> 1]);
  const { least, error } = await inPage(browser, site, measure, {
    imports: [OURS, THEIRS],
    name,
    rounds: 25,
  });
  rows[name] = {
    ms: `${least[0].toFixed(2)} : ${least[1].toFixed(2)}`,
    ratio: error < 0.05 ? +(least[0] / least[1]).toFixed(2) : "outputs differ",
    "first result, ms": `${first.toFixed(0)} : ${theirFirst.toFixed(0)}`,
    "its ratio": +(first / theirFirst).toFixed(2),
  };
}
await browser.close();
console.table(rows);
for (const path of [
  "litesmith-runtime/lib/libtensorflowlite_c.wasm",
  "@litertjs/core/wasm/litert_wasm_internal.wasm",
]) {
  const bytes = readFileSync(`node_modules/${path}`);
  console.log(
    `${path}: ${bytes.length} bytes, and ${brotliCompressSync(bytes).length} after brotli`,
  );
}
