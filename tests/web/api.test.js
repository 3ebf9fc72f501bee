// The package in Node. test_web.py installs it beside this file, with the models.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { loadModel, loadRuntime, RuntimeError } from "litesmith-runtime";

const ONE = Int8Array.from({ length: 64 }, (_, at) => ([3, 4].includes(at % 8) ? 127 : -128));
const best = (scores) => scores.indexOf(Math.max(...scores));
const rows = (count) => ({ data: new Float32Array(4 * count).fill(3), shape: [count, 4] });

test("a model comes from a path, a URL, bytes, a Blob or a Response", async () => {
  const bytes = readFileSync("digits.tflite");
  const shifted = Uint8Array.of(0, ...bytes).subarray(1);
  const sources = [
    "digits.tflite",
    pathToFileURL("digits.tflite"),
    shifted,
    shifted.slice().buffer,
  ];
  for (const source of [...sources, new Blob([bytes]), new Response(bytes)]) {
    assert.equal(best((await loadModel(source)).run(ONE)[0]), 1);
  }
  await assert.rejects(loadModel(7), TypeError);
  await assert.rejects(loadModel(new Response("", { status: 404 })), /HTTP 404/);
  await assert.rejects(loadRuntime(bytes), /does not compile/);
});

test("it runs by position, by name and by signature, and describes its tensors", async () => {
  const model = await loadModel("digits.tflite");
  const [scores] = model.run([ONE]);
  assert.deepEqual(model.run({ image: ONE }), { probabilities: scores });
  assert.deepEqual(model.signatures.classify.run({ image: ONE }), { probabilities: scores });
  const quantization = { scale: 1 / 256, zeroPoint: -128 };
  const shapes = { shape: [1, 10], shapeSignature: [1, 10] };
  assert.deepEqual(model.outputs, [
    { name: "probabilities", type: "int8", ...shapes, quantization },
  ]);
});

test("a wrong input is named, and the model goes on", async () => {
  const model = await loadModel("digits.tflite");
  assert.throws(() => model.run(new Float32Array(64)), /"image".*takes Int8Array.*Float32Array/);
  assert.throws(() => model.run(new Int8Array(63)), /takes 64 elements, not 63/);
  assert.throws(() => model.run({ picture: ONE }), /no input "picture". It has: image/);
  assert.throws(() => model.run({}), /"image" is missing/);
  assert.throws(() => model.run([]), /takes 1 inputs/);
  for (const shape of [[-1, 8], [0.5], [2 ** 32], 8]) {
    assert.throws(() => model.resize(0, shape), RangeError);
  }
  assert.throws(() => model.run([{ data: ONE, shape: [64] }]), RuntimeError);
  assert.equal(best(model.run([{ data: ONE, shape: [1, 8, 8, 1] }])[0]), 1);
});

test("a model that is damaged, or needs an op that was tailored away, is refused", async () => {
  const bytes = readFileSync("digits.tflite");
  await assert.rejects(loadModel(bytes.subarray(0, 999)), {
    name: "RuntimeError",
    message: /damaged/,
  });
  await assert.rejects(loadModel(new Uint8Array(0)), /damaged/);
  await assert.rejects(loadModel("tanh.tflite"), /needs TANH, which this runtime lacks/);
  assert.equal(best((await loadModel(bytes)).run(ONE)[0]), 1);
});

test("an output outlives the growth of memory, and the model", async () => {
  const model = await loadModel("signatures.tflite");
  const { y } = model.signatures.square.run({ x: rows(1) });
  const before = model.memoryBytes;
  assert.equal(model.signatures.double.run({ x: rows(2 ** 21) }).y.at(-1), 6);
  assert.deepEqual(model.outputs[0].shape, [2 ** 21, 4]);
  assert.deepEqual(model.inputs[0].shapeSignature, [-1, 4]);
  assert.ok(model.memoryBytes > before);
  model.dispose();
  model.dispose();
  assert.deepEqual([...y], [9, 9, 9, 9]);
  assert.throws(() => model.signatures.square.run({ x: rows(1) }), /disposed/);
});

test("exhausted memory harms no other model", async () => {
  const other = await loadModel("digits.tflite");
  for (const count of [2 ** 26, 2 ** 27, 2 ** 28 - 1, 2 ** 28, 2 ** 31 - 1]) {
    const model = await loadModel("signatures.tflite");
    assert.throws(() => model.run([{ ...rows(1), shape: [count, 4] }]), RuntimeError);
    assert.deepEqual([...model.run([rows(1)])[0]], [6, 6, 6, 6]);
    model.dispose();
    const warm = await loadModel("signatures.tflite");
    warm.run([rows(1)]);
    assert.throws(() => warm.run([{ ...rows(1), shape: [count, 4] }]), RuntimeError);
    assert.deepEqual([...warm.run([rows(1)])[0]], [6, 6, 6, 6]);
  }
  assert.equal(best(other.run(ONE)[0]), 1);
});

test("every type goes in and out", async () => {
  const model = await loadModel("types.tflite");
  const given = {
    float32: Float32Array.of(1.5, Number.NaN),
    float64: Float64Array.of(1e300, -0),
    float16: Uint16Array.of(0x3c00, 1),
    bfloat16: Uint16Array.of(0x3f80, 1),
    int8: Int8Array.of(-128, 127),
    int16: Int16Array.of(-32768, 1),
    int32: Int32Array.of(-(2 ** 31), 1),
    int64: BigInt64Array.of(-(2n ** 63n), 1n),
    uint8: Uint8Array.of(255, 1),
    uint16: Uint16Array.of(65535, 1),
    uint32: Uint32Array.of(2 ** 32 - 1, 1),
    uint64: BigUint64Array.of(2n ** 64n - 1n, 1n),
    int4: Uint8Array.of(0x7f),
    bool: Uint8Array.of(0, 1),
    complex64: Float32Array.of(1, 2, 3, 4),
    complex128: Float64Array.of(1, 2, 3, 4),
    string: ["", "naïve \0 😀"],
  };
  assert.deepEqual(model.run(given), given);
  assert.deepEqual(model.run({ ...given, bool: Uint8Array.of(0, 7) }).bool, given.bool);
  assert.throws(() => model.run({ ...given, string: ["one"] }), RangeError);
});

test("10,000 cycles of load, run and dispose do not grow the memory", async () => {
  const bytes = readFileSync("digits.tflite");
  const runtime = await loadRuntime(new URL(import.meta.resolve("litesmith-runtime/runtime.wasm")));
  const sizes = [];
  for (let cycle = 0; cycle < 10000; cycle++) {
    const model = await loadModel(bytes, { runtime });
    model.run(ONE);
    sizes.push(model.memoryBytes);
    model.dispose();
  }
  assert.equal(sizes.at(-1), sizes[10]);
});
