// Moves elements between JavaScript's arrays and the runtime's tensors, always by copying.

import { RuntimeError } from "./instance.js";
import { decode, encode } from "./text.js";

/** @import * as Api from "./types.js" */
/** @import { Instance } from "./instance.js" */

/**
 * The array for each type. 16-bit floats are their bits, a complex number is two floats, and
 * elements of under a byte stay packed.
 * @type {Record<string, new (buffer: ArrayBuffer) => Api.TypedArray>}
 */
export const ARRAYS = {
  float32: Float32Array,
  float64: Float64Array,
  int8: Int8Array,
  int16: Int16Array,
  int32: Int32Array,
  int64: BigInt64Array,
  uint8: Uint8Array,
  uint16: Uint16Array,
  uint32: Uint32Array,
  uint64: BigUint64Array,
  bool: Uint8Array,
  float16: Uint16Array,
  bfloat16: Uint16Array,
  complex64: Float32Array,
  complex128: Float64Array,
  int2: Uint8Array,
  int4: Uint8Array,
  uint4: Uint8Array,
};

/** @type {Record<string, string>} */
const ALSO_TAKEN = { uint8: "Uint8ClampedArray", float16: "Float16Array" };

/** Not `instanceof`, which fails for an array from another window. @param {unknown} value */
export function kindOf(value) {
  return Object.prototype.toString.call(value).slice("[object ".length, -1);
}

/** One of the runtime's tensors. */
export class Slot {
  /**
   * @param {() => Instance} getInstance It is not held, so that `dispose` frees it.
   * @param {() => number} find Gives its address, which changes when a graph gains tensors.
   * @param {string} [name]
   */
  constructor(getInstance, find, name) {
    const instance = getInstance();
    const { c } = instance;
    this.getInstance = getInstance;
    this.find = find;
    this.name = name ?? instance.text(c.TfLiteTensorName(find()));
    this.type = instance.text(c.TfLiteTypeGetName(c.TfLiteTensorType(find()))).toLowerCase();
  }

  get instance() {
    return this.getInstance();
  }

  shape(sizeOf = this.instance.c.TfLiteTensorDim) {
    const tensor = this.find();
    const length = this.instance.c.TfLiteTensorNumDims(tensor);
    return Array.from({ length }, (_, axis) => sizeOf(tensor, axis));
  }

  /** @returns {Api.TensorInfo} */
  describe() {
    const { c, scratch } = this.instance;
    c.TfLiteTensorQuantizationParams(scratch, this.find());
    const scale = this.instance.numbers(scratch).getFloat32(0, true);
    return {
      name: this.name,
      type: this.type,
      shape: this.shape(),
      shapeSignature: this.shape(c.TfLiteSmithTensorStatedDim),
      quantization: scale ? { scale, zeroPoint: this.instance.integer(scratch + 4) } : null,
    };
  }

  /** @returns {Api.Data} */
  read() {
    const { buffer } = this.#view().slice();
    if (this.type === "string") return unpackStrings(buffer);
    if (!ARRAYS[this.type]) throw new TypeError(`JavaScript cannot hold a ${this.type} tensor.`);
    return new ARRAYS[this.type](buffer);
  }

  /** @param {Api.Data} data */
  write(data) {
    if (this.type === "string") {
      this.#writeStrings(data);
      return;
    }
    const wanted = ARRAYS[this.type]?.name;
    if (!ArrayBuffer.isView(data) || ![wanted, ALSO_TAKEN[this.type]].includes(kindOf(data))) {
      throw new TypeError(`${this.#label()} takes ${wanted}, and was given ${kindOf(data)}.`);
    }
    const view = this.#view();
    this.#checkCount(data.length, view.length / data.BYTES_PER_ELEMENT);
    view.set(new Uint8Array(data.buffer, data.byteOffset, data.byteLength));
    // Kernels count on a bool being 0 or 1.
    if (this.type === "bool") view.set(view.map((value) => (value ? 1 : 0)));
  }

  /** @param {Api.Data} data */
  #writeStrings(data) {
    if (!Array.isArray(data) || !data.every((item) => typeof item === "string")) {
      throw new TypeError(`${this.#label()} takes an array of strings.`);
    }
    this.#checkCount(
      data.length,
      this.shape().reduce((count, size) => count * size, 1),
    );
    const packed = packStrings(data);
    if (this.instance.c.TfLiteTensorRealloc(packed.length, this.find())) {
      throw new RuntimeError(`There is not enough memory for ${packed.length} bytes of strings.`);
    }
    this.#view().set(packed);
  }

  /** @param {number} given @param {number} wanted */
  #checkCount(given, wanted) {
    if (given !== wanted) {
      const remedy = "To resize it, give { data, shape }.";
      throw new RangeError(`${this.#label()} takes ${wanted} elements, not ${given}. ${remedy}`);
    }
  }

  #label() {
    return `The input "${this.name}", ${this.type}[${this.shape().join(", ")}],`;
  }

  #view() {
    const { c } = this.instance;
    const address = c.TfLiteTensorData(this.find());
    return this.instance.bytes(address, address && c.TfLiteTensorByteSize(this.find()) >>> 0);
  }
}

/**
 * As the runtime keeps them: a count, where each starts and the last ends, and then the text.
 * @param {string[]} strings
 */
function packStrings(strings) {
  const parts = strings.map(encode);
  const header = new Int32Array(parts.length + 2);
  header.set([parts.length, header.byteLength]);
  for (const [at, part] of parts.entries()) header[at + 2] = header[at + 1] + part.length;
  const packed = new Uint8Array(header[parts.length + 1]);
  packed.set(new Uint8Array(header.buffer));
  for (const [at, part] of parts.entries()) packed.set(part, header[at + 1]);
  return packed;
}

/** @param {ArrayBuffer} buffer */
function unpackStrings(buffer) {
  const [length = 0] = new Int32Array(buffer, 0, buffer.byteLength ? 1 : 0);
  const starts = length ? new Int32Array(buffer, 4, length + 1) : [];
  const bytes = new Uint8Array(buffer);
  return Array.from({ length }, (_, at) => decode(bytes.subarray(starts[at], starts[at + 1])));
}
