// The package in Chromium. test_web.py installs it beside this file, with the models.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, writeFileSync } from "node:fs";
import { after, test } from "node:test";
import * as vite from "vite";
import { inPage, launch, STRICT, serve } from "./browser.js";

const OURS = "/node_modules/litesmith-runtime/index.js";
const CLASSIFY = `
  const image = Int8Array.from({ length: 64 }, (_, at) => ([3, 4].includes(at % 8) ? 127 : -128));
  const [scores] = model.run(image);
  const digit = scores.indexOf(Math.max(...scores));`;

const browser = await launch();
const site = await serve(".", STRICT);
after(() => browser.close());

async function textOf(address) {
  const page = await browser.newPage();
  page.on("pageerror", (error) => console.error(error));
  await page.goto(address);
  return page.locator("output").textContent();
}

function writePage(folder, from) {
  mkdirSync(`${folder}/public`, { recursive: true });
  cpSync("digits.tflite", `${folder}/public/digits.tflite`);
  writeFileSync(`${folder}/index.html`, '<script type="module" src="./main.js"></script>');
  writeFileSync(
    `${folder}/main.js`,
    `import { loadModel } from "${from}";
    const model = await loadModel("/digits.tflite"); ${CLASSIFY}
    document.body.appendChild(document.createElement("output")).textContent = digit;`,
  );
}

test("from a plain script tag", async () => {
  writePage("plain", OURS);
  assert.equal(await textOf(`${site}/plain/`), "1");
});

test("built by Vite, and under its own server", async () => {
  writePage("bundled", "litesmith-runtime");
  const settings = { root: "bundled", cacheDir: ".vite", logLevel: "error" };
  await vite.build(settings);
  assert.equal(await textOf(await serve("bundled/dist", STRICT)), "1");
  const server = await vite.createServer({ ...settings, server: { host: "127.0.0.1", port: 0 } });
  try {
    assert.equal(await textOf((await server.listen()).resolvedUrls.local[0]), "1");
  } finally {
    await server.close();
  }
});

test("in a worker", async () => {
  const code = `import { loadModel } from "${OURS}";
    const model = await loadModel("digits.tflite"); ${CLASSIFY} postMessage(digit);`;
  writeFileSync("worker.js", code);
  const digit = await inPage(browser, site, () => {
    const worker = new Worker("worker.js", { type: "module" });
    return new Promise((done) => worker.addEventListener("message", ({ data }) => done(data)));
  });
  assert.equal(digit, 1);
});

test("in an AudioWorklet", async () => {
  const code = `import { loadModel } from "${OURS}";
    registerProcessor("digits", class extends AudioWorkletProcessor {
      constructor({ processorOptions: { bytes, runtime } }) {
        super();
        loadModel(bytes, { runtime }).then((model) => { ${CLASSIFY} return digit; })
          .catch(String).then((answer) => this.port.postMessage(answer));
      }
      process() { return true; }
    });`;
  writeFileSync("worklet.js", code);
  const inWorklet = async (from) => {
    const runtime = await (await import(from)).loadRuntime();
    const bytes = await (await fetch("digits.tflite")).arrayBuffer();
    const audio = new OfflineAudioContext(1, 128, 16000);
    await audio.audioWorklet.addModule("worklet.js");
    const { port } = new AudioWorkletNode(audio, "digits", {
      processorOptions: { bytes, runtime },
    });
    return new Promise((done) => {
      port.onmessage = ({ data }) => done(data);
    });
  };
  assert.equal(await inPage(browser, site, inWorklet, OURS), 1);
});

test("a program for LiteRT.js gives the same with our import", async () => {
  // It uses only what their documentation shows, and notes each result or that it threw.
  const program = async (from) => {
    const { loadLiteRt, loadAndCompile, Tensor } = await import(from);
    const notes = [];
    const note = async (work) => notes.push(await (async () => work())().catch(() => "threw"));
    const show = async (tensor) => [
      tensor.type.dtype,
      [...tensor.type.layout.dimensions],
      [...(await tensor.data())],
    ];
    const details = (list) => list.map((d) => [d.name, d.index, d.dtype, [...d.shape]]);
    await note(() => loadAndCompile("order.tflite"));
    await loadLiteRt("/node_modules/@litertjs/core/wasm/");
    await note(() => loadLiteRt("/"));
    for (const name of ["order.tflite", "unsigned.tflite", "signatures.tflite"]) {
      const model = await loadAndCompile(name, { accelerator: "wasm" });
      await note(() => [
        model.key,
        Object.keys(model.signatures),
        details(model.getInputDetails()),
        details(model.getOutputDetails()),
      ]);
      const inputs = model
        .getInputDetails()
        .map(({ shape }, at) => new Tensor(Float32Array.of(at, 2, 3, 4), shape));
      const byName = Object.fromEntries(
        model.getInputDetails().map(({ name }, at) => [name, inputs[at]]),
      );
      await note(async () => Promise.all((await model.run(inputs)).map(show)));
      for (const key of [...Object.keys(model.signatures), "absent"]) {
        await note(async () =>
          Promise.all(
            Object.entries(await model.run(key, byName)).map(async ([name, tensor]) => [
              name,
              await show(tensor),
            ]),
          ),
        );
      }
      await note(() => model.run([]));
      await note(() => model.run(inputs.map(() => new Tensor(Int32Array.of(1, 2, 3, 4), [1, 4]))));
      await note(async () => show(await inputs[0].moveTo("wasm")));
      await note(() => [inputs[0].deleted, inputs[0].toTypedArray()]);
      model.delete();
      await note(() => model.getInputDetails());
    }
    await note(() => new Tensor(new Float32Array(3), [2, 2]));
    await note(() => loadAndCompile(new Uint8Array(9)));
    return notes;
  };
  const lib = {
    entry: "node_modules/@litertjs/core/dist/index.js",
    formats: ["es"],
    fileName: "theirs",
  };
  await vite.build({ logLevel: "error", build: { lib, outDir: "peer" } });
  const theirs = await inPage(browser, await serve("."), program, "/peer/theirs.js");
  assert.ok(theirs.filter((note) => note !== "threw").length > 10);
  assert.deepEqual(await inPage(browser, site, program, OURS), theirs);
});

async function openExample(options) {
  cpSync("node_modules/litesmith-runtime", "example/package", { recursive: true });
  cpSync("digits.tflite", "example/digits.tflite");
  return browser.newPage({ viewport: { width: 360, height: 640 }, ...options });
}

test("the example reads what a finger or a mouse draws, and fits a phone", async () => {
  const page = await openExample({ hasTouch: true, isMobile: true });
  await page.goto(`${site}/example/`);
  await page.getByText("Use your mouse").waitFor();
  const pad = await page.locator("#pad").boundingBox();
  const place = ([x, y]) => ({ x: pad.x + (x * pad.width) / 10, y: pad.y + (y * pad.height) / 10 });

  const fingers = await page.context().newCDPSession(page);
  for (const [at, point] of [
    [5, 1],
    [5, 5],
    [5, 9],
  ].entries()) {
    const type = at ? "touchMove" : "touchStart";
    await fingers.send("Input.dispatchTouchEvent", { type, touchPoints: [place(point)] });
  }
  await fingers.send("Input.dispatchTouchEvent", { type: "touchEnd", touchPoints: [] });
  await page.locator("#answer", { hasText: "1" }).waitFor({ timeout: 5000 });

  const strokes = {
    0: [
      [5, 1],
      [3, 2],
      [2.5, 5],
      [3, 8],
      [5, 9],
      [7, 8],
      [7.5, 5],
      [7, 2],
      [5, 1],
    ],
    2: [
      [3, 2],
      [5, 1],
      [7, 2.5],
      [6, 5],
      [3, 9],
      [8, 9],
    ],
    7: [
      [2, 1],
      [8, 1],
      [4, 9],
    ],
  };
  for (const [digit, points] of Object.entries(strokes)) {
    await page.getByText("Clear").click();
    for (const [at, { x, y }] of points.map(place).entries()) {
      await page.mouse.move(x, y);
      if (!at) await page.mouse.down();
    }
    await page.mouse.up();
    assert.equal(await page.locator("#answer").textContent(), digit);
  }
  assert.match(await page.locator("#status").textContent(), /% sure, in .* ms/);
  await page.screenshot({ path: "example.png" });
  const size = await page.evaluate(() => [
    document.documentElement.scrollWidth,
    document.documentElement.scrollHeight,
  ]);
  assert.deepEqual(size, [360, 640]);
});

test("the example says what did not load", async () => {
  for (const name of ["digits.tflite", "libtensorflowlite_c.wasm", "index.js"]) {
    const page = await openExample();
    await page.route(`**/${name}`, (route) => route.fulfill({ status: 404 }));
    await page.goto(`${site}/example/`);
    assert.match(await page.locator("#status.failed").textContent(), new RegExp(name));
  }
});
