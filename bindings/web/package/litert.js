// The CPU path of LiteRT.js, over our own API. Its tensors are plain arrays here, so none can leak.

import { loadModel } from "./model.js";
import { loadRuntime } from "./sources.js";
import { ARRAYS, kindOf } from "./tensors.js";

/** @import * as Api from "./types.js" */
/** @typedef {Tensor | Tensor[] | Record<string, Tensor>} Tensors */

const UNNAMED_SIGNATURE = "<placeholder signature>";

export const TensorBufferType = Object.freeze({ HOST_MEMORY: 1 });

/** @type {Promise<LiteRt> | undefined} */
let loading;
/** @type {LiteRt | undefined} */
let loaded;

export class LiteRtNotLoadedError extends Error {
  constructor() {
    super("The runtime is not loaded. Call loadLiteRt(), and wait for it.");
  }
}

/** @param {string} [path] */
export function loadLiteRt(path) {
  if (loading) throw new Error("The runtime is already loading or loaded.");
  loading = loadRuntime(String(path).endsWith(".wasm") ? path : undefined).then(
    (runtime) => {
      loaded = new LiteRt(runtime);
      return loaded;
    },
    (error) => {
      loading = undefined;
      throw error;
    },
  );
  return loading;
}

export function unloadLiteRt() {
  if (loading && !loaded) throw new Error("The runtime is still loading.");
  loaded?.delete();
  loaded = loading = undefined;
}

export function getGlobalLiteRt() {
  if (!loaded) throw new LiteRtNotLoadedError();
  return loaded;
}

export function getGlobalLiteRtPromise() {
  return loading;
}

/** @type {LiteRt["loadAndCompile"]} */
export function loadAndCompile(model, options) {
  return getGlobalLiteRt().loadAndCompile(model, options);
}

// With these, a program that chooses its accelerator chooses the CPU.
export function isWebGPUSupported() {
  return false;
}

export async function supportsFeature() {
  return false;
}

class LiteRt {
  #runtime;
  /** @type {Set<CompiledModel>} */
  #models = new Set();

  /** @param {WebAssembly.Module} runtime */
  constructor(runtime) {
    this.#runtime = runtime;
  }

  /**
   * @param {Api.Source | ReadableStreamDefaultReader} source
   * @param {Api.CompileOptions} [options]
   */
  async loadAndCompile(source, { accelerator = "wasm" } = {}) {
    checkIsCpu(accelerator);
    const whole = isReader(source) ? await readToEnd(source) : source;
    const model = await loadModel(whole, { runtime: this.#runtime });
    const compiled = new CompiledModel(model, () => this.#models.delete(compiled));
    this.#models.add(compiled);
    return compiled;
  }

  delete() {
    for (const model of this.#models) model.delete();
  }
}

/** @implements {Api.Tensor} */
export class Tensor {
  /** @type {Api.Accelerator} */
  accelerator = "wasm";
  bufferType = TensorBufferType.HOST_MEMORY;
  /** @type {Api.TypedArray | null} */
  #data;

  /** @param {Api.TypedArray} data @param {Api.Dimensions} [shape] */
  constructor(data, shape) {
    const dtype = Object.keys(ARRAYS).find((type) => ARRAYS[type].name === kindOf(data));
    if (!dtype) throw new TypeError(`A Tensor cannot be made of ${kindOf(data)}.`);
    const dimensions = Array.from(shape ?? [data.length]);
    if (dimensions.reduce((count, size) => count * size, 1) !== data.length) {
      throw new RangeError(`${data.length} elements do not fill the shape [${dimensions}].`);
    }
    this.#data = data.slice();
    this.type = { dtype, layout: { dimensions } };
  }

  /** @param {Api.TypedArray} data @param {Api.Dimensions} [shape] */
  static fromTypedArray(data, shape) {
    return new Tensor(data, shape);
  }

  get deleted() {
    return !this.#data;
  }

  async data() {
    return this.toTypedArray();
  }

  toTypedArray() {
    if (!this.#data) throw new Error("This Tensor has been deleted.");
    return this.#data.slice();
  }

  getBufferType() {
    return this.bufferType;
  }

  /** @param {Api.Accelerator | number} destination */
  async copyTo(destination) {
    checkIsCpu(destination);
    return new Tensor(this.toTypedArray(), this.type.layout.dimensions);
  }

  /** @param {Api.Accelerator | number} destination */
  async moveTo(destination) {
    const copy = await this.copyTo(destination);
    this.delete();
    return copy;
  }

  delete() {
    this.#data = null;
  }
}

class SignatureRunner {
  #graph;

  /** @param {string} key @param {Api.Graph} graph */
  constructor(key, graph) {
    this.key = key;
    this.#graph = graph;
  }

  getInputDetails() {
    return this.#graph.inputs.map(detailsOf);
  }

  getOutputDetails() {
    return this.#graph.outputs.map(detailsOf);
  }

  /** @param {Tensors} input @returns {Promise<Tensors>} */
  async run(input) {
    const isNamed = !Array.isArray(input) && !(input instanceof Tensor);
    const tensors = isNamed
      ? this.#graph.inputs.map(({ name }) => named(input, name))
      : [input].flat();
    const results = this.#graph.run(
      tensors.map((tensor) => ({
        data: tensor.toTypedArray(),
        shape: tensor.type.layout.dimensions,
      })),
    );
    const { outputs } = this.#graph;
    const made = outputs.map(
      ({ shape }, at) => new Tensor(/** @type {Api.TypedArray} */ (results[at]), shape),
    );
    return isNamed ? Object.fromEntries(outputs.map(({ name }, at) => [name, made[at]])) : made;
  }
}

export class CompiledModel {
  deleted = false;
  #model;
  #onDelete;

  /** @param {Api.Model} model @param {() => void} onDelete */
  constructor(model, onDelete) {
    this.#model = model;
    this.#onDelete = onDelete;
    const graphs = Object.entries(model.signatures);
    if (!graphs.length) graphs.push([UNNAMED_SIGNATURE, model]);
    this.signatures = Object.fromEntries(
      graphs.map(([key, graph]) => [key, new SignatureRunner(key, graph)]),
    );
    this.key = graphs[0][0];
  }

  getInputDetails() {
    return this.signatures[this.key].getInputDetails();
  }

  getOutputDetails() {
    return this.signatures[this.key].getOutputDetails();
  }

  /** @param {string | Tensors} keyOrInput @param {Tensors} [input] */
  async run(keyOrInput, input = []) {
    if (typeof keyOrInput !== "string") return this.signatures[this.key].run(keyOrInput);
    return named(this.signatures, keyOrInput).run(input);
  }

  delete() {
    this.deleted = true;
    this.#model.dispose();
    this.#onDelete();
  }
}

/** @param {Api.TensorInfo} info @param {number} index */
function detailsOf({ name, type, shape }, index) {
  const supportedBufferTypes = new Set([TensorBufferType.HOST_MEMORY]);
  return { name, index, dtype: type, shape: Int32Array.from(shape), supportedBufferTypes };
}

/**
 * @template Value
 * @param {Record<string, Value>} values
 * @param {string} name
 */
function named(values, name) {
  if (Object.hasOwn(values, name)) return values[name];
  throw new RangeError(`There is no "${name}" among: ${Object.keys(values).join(", ")}.`);
}

/** @param {string | number} place */
function checkIsCpu(place) {
  if (place !== "wasm" && place !== TensorBufferType.HOST_MEMORY) {
    throw new Error(`This runtime has no accelerator "${place}". Use "wasm".`);
  }
}

/** @param {unknown} source @returns {source is ReadableStreamDefaultReader} */
function isReader(source) {
  return "releaseLock" in Object(source);
}

/** @param {ReadableStreamDefaultReader} reader */
async function readToEnd(reader) {
  const parts = [];
  for (let next = await reader.read(); !next.done; next = await reader.read())
    parts.push(next.value);
  return new Blob(parts);
}
