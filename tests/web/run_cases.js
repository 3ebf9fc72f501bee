// Runs each model of cases.json in Node and in Chromium, and writes the outputs to a file for each.
import { readFileSync, writeFileSync } from "node:fs";
import { inPage, launch, STRICT, serve } from "./browser.js";

async function runAll([from, cases]) {
  const { loadModel } = await import(from);
  const answers = {};
  for (const [name, calls] of Object.entries(cases)) {
    const model = await loadModel(name);
    answers[name] = calls.map(({ signature, inputs }) => {
      const given = Object.entries(inputs).map(([key, { array, values, shape }]) => [
        key,
        {
          data: globalThis[array].from(values, array.startsWith("Big") ? BigInt : undefined),
          shape,
        },
      ]);
      const outputs = signature
        ? model.signatures[signature].run(Object.fromEntries(given))
        : model.run(given.map(([, input]) => input));
      const plain = (data) =>
        Array.from(data, (item) => (typeof item === "bigint" ? Number(item) : item));
      return Object.fromEntries(Object.entries(outputs).map(([key, data]) => [key, plain(data)]));
    });
    model.dispose();
  }
  return JSON.stringify(answers);
}

const cases = JSON.parse(readFileSync("cases.json", "utf8"));
const browser = await launch();
const inBrowser = async (from) => {
  const { runAll } = await import("/run_all.js");
  return runAll([from, await (await fetch("cases.json")).json()]);
};
writeFileSync("run_all.js", `export ${runAll}`);
const site = await serve(".", STRICT);
writeFileSync(
  "chromium.json",
  await inPage(browser, site, inBrowser, "/node_modules/litesmith-runtime/index.js"),
);
await browser.close();
writeFileSync("node.json", await runAll(["litesmith-runtime", cases]));
