// Models, and their graphs. types.d.ts describes what they offer.

import { Instance, RuntimeError } from "./instance.js";
import { loadRuntime, readBytes } from "./sources.js";
import { Slot } from "./tensors.js";

/** @import * as Api from "./types.js" */

const [INPUTS, OUTPUTS] = [0, 1];
const FAILED = 1;
const REASON_BYTES = 4096;

/** @type {typeof Api.loadModel} */
export async function loadModel(source, { runtime } = {}) {
  const [module, bytes] = await Promise.all([loadRuntime(runtime), readBytes(source)]);
  const session = new Session(await Instance.take(module));
  try {
    return session.use(() => {
      session.load(bytes);
      return new Model(session);
    });
  } catch (error) {
    session.close();
    throw error;
  }
}

/** What the graphs of one model share: the library's session, and the instance that it is in. */
class Session {
  handle = 0;
  #model = 0;
  /** @type {Instance | null} */
  #instance;

  /** @param {Instance} instance */
  constructor(instance) {
    this.#instance = instance;
  }

  get instance() {
    if (!this.#instance) throw new RuntimeError("This model has been disposed of.");
    return this.#instance;
  }

  /**
   * @template Result
   * @param {(c: Instance["c"]) => Result} work
   */
  use(work) {
    return this.instance.guarded(() => work(this.instance.c));
  }

  /** @param {Uint8Array} bytes */
  load(bytes) {
    const { instance } = this;
    this.#model = instance.copyIn(bytes);
    instance.withCopy(new Uint8Array(REASON_BYTES), (reasons) => {
      if (instance.c.TfLiteSmithCheckModel(this.#model, bytes.length, reasons, REASON_BYTES)) {
        throw new RuntimeError(`The model cannot be loaded. ${instance.text(reasons).trim()}`);
      }
    });
    this.handle = instance.c.TfLiteSmithCreate(0, this.#model, bytes.length, 1, 0);
    this.check(!instance.c.TfLiteSmithSubgraphCount(this.handle), "The model cannot be loaded.");
  }

  /** Throws with the library's own message. @param {unknown} failed @param {string} what */
  check(failed, what) {
    const reason = this.instance.text(this.instance.c.TfLiteSmithTakeError(this.handle));
    if (failed) throw new RuntimeError(`${what} ${reason}`.trim());
  }

  close() {
    const instance = this.#instance;
    this.#instance = null;
    instance?.release(() => {
      instance.c.TfLiteSmithDelete(this.handle);
      instance.c.TfLiteSmithFreeBytes(this.#model);
    });
  }

  /** The subgraph of each signature, by its key. */
  signatures() {
    const { instance } = this;
    /** @type {[string, number][]} */
    const found = [];
    for (;;) {
      const key = instance.c.TfLiteSmithSignature(this.handle, found.length, instance.scratch);
      if (!key) return found;
      found.push([instance.text(key), instance.integer(instance.scratch)]);
    }
  }

  /** The names and indices of a signature's tensors. @param {string} key @param {number} side */
  signatureTensors(key, side) {
    const { instance, handle } = this;
    const { c, scratch } = instance;
    /** @type {Place[]} */
    const found = [];
    return instance.withCopy(key, (address) => {
      for (;;) {
        const name = c.TfLiteSmithSignatureTensor(handle, address, side, found.length, scratch);
        if (!name) return found;
        found.push({ name: instance.text(name), index: instance.integer(scratch) });
      }
    });
  }

  /**
   * A graph's tensors in its own order, with the names that its signature gives them.
   * @param {number} subgraph @param {number} side @param {string} [key]
   * @returns {Place[]}
   */
  tensors(subgraph, side, key) {
    const { instance, handle } = this;
    const length = instance.c.TfLiteSmithGraphTensors(handle, subgraph, side, instance.scratch);
    const first = instance.integer(instance.scratch);
    const indices = Array.from({ length }, (_, at) => instance.integer(first + 4 * at));
    if (key !== undefined) {
      const named = this.signatureTensors(key, side);
      return named.sort((a, b) => indices.indexOf(a.index) - indices.indexOf(b.index));
    }
    const [mainKey] = this.signatures().find(([, number]) => number === subgraph) ?? [];
    const named = mainKey === undefined ? [] : this.signatureTensors(mainKey, side);
    return indices.map((index) => named.find((place) => place.index === index) ?? { index });
  }
}

/** @typedef {{index: number, name?: string}} Place */

/** @implements {Api.Graph} */
class Graph {
  #session;
  #subgraph;
  #key;
  #places;

  /**
   * @param {Session} session
   * @param {number} subgraph
   * @param {string} [key] Its signature's, unless it is the main graph.
   */
  constructor(session, subgraph, key) {
    this.#session = session;
    this.#subgraph = subgraph;
    this.#key = key;
    this.#places = [INPUTS, OUTPUTS].map((side) => {
      return session.tensors(subgraph, side, key).map(({ index, name }) => {
        const find = () => session.instance.c.TfLiteSmithTensor(session.handle, subgraph, index);
        return { index, slot: new Slot(() => session.instance, find, name) };
      });
    });
  }

  get inputs() {
    return this.#session.use(() => this.#places[INPUTS].map(({ slot }) => slot.describe()));
  }

  get outputs() {
    return this.#session.use(() => this.#places[OUTPUTS].map(({ slot }) => slot.describe()));
  }

  /**
   * @param {Api.TypedArray | Api.Input[] | Record<string, Api.Input>} inputs
   * @returns {any} An array or an object, as the inputs are.
   */
  run(inputs) {
    const isNamed = !Array.isArray(inputs) && !ArrayBuffer.isView(inputs);
    const given = isNamed ? this.#inOrder(inputs) : Array.isArray(inputs) ? inputs : [inputs];
    const places = this.#places[INPUTS];
    if (given.length !== places.length) {
      throw new RangeError(`It takes ${places.length} inputs, and was given ${given.length}.`);
    }
    return this.#session.use((c) => {
      const elements = given.map((input, position) => {
        if (!isShaped(input)) return input;
        this.#resize(position, input.shape);
        return input.data;
      });
      this.#allocate();
      for (const [at, { slot }] of places.entries()) slot.write(elements[at]);
      const status = c.TfLiteSmithInvoke(this.#session.handle, this.#subgraph);
      this.#session.check(status & FAILED, "The model failed.");
      const outputs = this.#places[OUTPUTS].map(({ slot }) => [slot.name, slot.read()]);
      return isNamed ? Object.fromEntries(outputs) : outputs.map(([, data]) => data);
    });
  }

  /** @type {Api.Graph["resize"]} */
  resize(input, shape) {
    this.#session.use(() => this.#resize(this.#positionOf(input), shape));
  }

  /** @param {number | string} input */
  #positionOf(input) {
    const names = this.#places[INPUTS].map(({ slot }) => slot.name);
    const position = typeof input === "number" ? input : names.indexOf(input);
    if (position in names) return position;
    throw new RangeError(`It has no input "${input}". It has: ${names.join(", ")}.`);
  }

  /** @param {Record<string, Api.Input>} inputs */
  #inOrder(inputs) {
    for (const name of Object.keys(inputs)) this.#positionOf(name);
    return this.#places[INPUTS].map(({ slot }) => {
      if (!Object.hasOwn(inputs, slot.name))
        throw new RangeError(`The input "${slot.name}" is missing.`);
      return inputs[slot.name];
    });
  }

  /** @param {number} position @param {ArrayLike<number>} shape */
  #resize(position, shape) {
    const { instance, handle } = this.#session;
    const { index, slot } = this.#places[INPUTS][position];
    const sizes = Int32Array.from(shape);
    if (
      !("length" in Object(shape)) ||
      sizes.some((size, axis) => size < 0 || size !== shape[axis])
    ) {
      throw new RangeError(`${shape} is no shape: give an array of sizes, none of them negative.`);
    }
    if (sizes.join() === slot.shape().join()) return;
    const failed = instance.withCopy(new Uint8Array(sizes.buffer), (address) =>
      instance.c.TfLiteSmithResize(handle, this.#subgraph, index, address, sizes.length, 0),
    );
    this.#session.check(failed, `The input "${slot.name}" cannot have the shape [${sizes}].`);
  }

  /** This costs next to nothing unless a shape has changed. */
  #allocate() {
    const { instance, handle } = this.#session;
    const allocate = (/** @type {number} */ key) => instance.c.TfLiteSmithAllocate(handle, key);
    const failed = this.#key === undefined ? allocate(0) : instance.withCopy(this.#key, allocate);
    this.#session.check(
      failed,
      "The inputs' shapes do not suit the model, or need too much memory.",
    );
  }
}

/** @implements {Api.Model} */
class Model extends Graph {
  #session;

  /** @param {Session} session */
  constructor(session) {
    super(session, 0);
    this.#session = session;
    /** @type {Record<string, Api.Graph>} */
    this.signatures = Object.fromEntries(
      session.signatures().map(([key, subgraph]) => [key, new Graph(session, subgraph, key)]),
    );
  }

  get memoryBytes() {
    return this.#session.instance.memoryBytes;
  }

  resetVariables() {
    this.#session.use((c) => {
      const { handle } = this.#session;
      const failed = c.TfLiteSmithAllocate(handle, 0) || c.TfLiteSmithResetVariables(handle);
      this.#session.check(failed, "The variables cannot be reset.");
    });
  }

  dispose() {
    this.#session.close();
  }

  // For `using`, where there is such a thing.
  [Symbol.dispose ?? Symbol.for("Symbol.dispose")]() {
    this.dispose();
  }
}

/**
 * @param {Api.Input} input
 * @returns {input is {data: Api.Data, shape: ArrayLike<number>}}
 */
function isShaped(input) {
  return "shape" in Object(input);
}
