// One instance of the runtime. Each model has its own, so that a failure of one harms no other.

import { decode, encode } from "./text.js";

export class RuntimeError extends Error {
  name = "RuntimeError";
}

const NOT_SUPPORTED = 58;
const MOST_PRINTED = 2000;

/**
 * The last instance whose model was disposed of. The next model reuses it, unless it is collected first.
 * @type {WeakMap<WebAssembly.Module, WeakRef<Instance>>}
 */
const spare = new WeakMap();

export class Instance {
  /**
   * The library's exports, which the headers in `include/litesmith` describe.
   * @type {Record<string, (...numbers: number[]) => number>}
   */
  c = {};
  /** Room for a function's further results. */
  scratch = 0;
  #module;
  #memory = new WebAssembly.Memory({ initial: 0, maximum: 0 });
  #printed = "";
  #hasCrashed = false;

  /** @param {WebAssembly.Module} module */
  constructor(module) {
    this.#module = module;
  }

  /** @param {WebAssembly.Module} module */
  static async take(module) {
    const reused = spare.get(module)?.deref();
    spare.delete(module);
    if (reused) return reused;
    const made = new Instance(module);
    const imports = { wasi_snapshot_preview1: made.#system() };
    const { exports } = await WebAssembly.instantiate(module, imports);
    made.c = /** @type {Instance["c"]} */ (exports);
    made.#memory = /** @type {WebAssembly.Memory} */ (exports.memory);
    made.c._initialize();
    made.scratch = made.allocate(16);
    return made;
  }

  /** Frees whatever `cleanUp` frees, and keeps this for another model. @param {() => void} cleanUp */
  release(cleanUp) {
    if (this.#hasCrashed) return;
    this.guarded(cleanUp);
    spare.set(this.#module, new WeakRef(this));
  }

  /**
   * Runs code that calls the library. After a trap, the library's memory cannot be trusted.
   * @template Result
   * @param {() => Result} work
   */
  guarded(work) {
    if (this.#hasCrashed) throw new RuntimeError("This model has crashed. Load it again.");
    this.#printed = "";
    try {
      return work();
    } catch (cause) {
      if (!(cause instanceof WebAssembly.RuntimeError)) throw cause;
      this.#hasCrashed = true;
      const reason = this.#printed.trim() || "Most likely, it ran out of memory.";
      throw new RuntimeError(`This model has crashed. ${reason}`, { cause });
    }
  }

  get memoryBytes() {
    return this.#memory.buffer.byteLength;
  }

  /**
   * A view, which is stale after the next call of the library, since memory may grow.
   * @param {number} address
   * @param {number} [size]
   */
  bytes(address, size) {
    return new Uint8Array(this.#memory.buffer, address >>> 0, size);
  }

  /** Such a view of numbers. @param {number} address */
  numbers(address) {
    return new DataView(this.#memory.buffer, address >>> 0);
  }

  /** @param {number} address */
  integer(address) {
    return this.numbers(address).getInt32(0, true);
  }

  /** @param {number} address */
  text(address) {
    const rest = this.bytes(address);
    return address ? decode(rest.subarray(0, rest.indexOf(0))) : "";
  }

  /** @param {number} size */
  allocate(size) {
    const address = size < 2 ** 31 ? this.c.TfLiteSmithAllocateBytes(size) : 0;
    if (!address) throw new RuntimeError(`There is not enough memory for ${size} more bytes.`);
    return address;
  }

  /** The address of a copy, which the caller frees. @param {Uint8Array} bytes */
  copyIn(bytes) {
    const address = this.allocate(bytes.length);
    this.bytes(address).set(bytes);
    return address;
  }

  /**
   * Calls `use` with the address of a temporary copy.
   * @template Result
   * @param {Uint8Array | string} content
   * @param {(address: number) => Result} use
   */
  withCopy(content, use) {
    const address = this.copyIn(typeof content === "string" ? encode(`${content}\0`) : content);
    try {
      return use(address);
    } finally {
      this.c.TfLiteSmithFreeBytes(address);
    }
  }

  /** What the library needs of WASI: a log, a clock and random numbers. */
  #system() {
    /** @type {Instance["c"]} */
    const functions = {
      fd_write: (_file, parts, count, written) => {
        let total = 0;
        for (let part = parts; part < parts + 8 * count; part += 8) {
          const size = this.integer(part + 4);
          const text = decode(this.bytes(this.integer(part), size));
          this.#printed = (this.#printed + text).slice(-MOST_PRINTED);
          total += size;
        }
        this.numbers(written).setUint32(0, total, true);
        return 0;
      },
      clock_time_get: (_clock, _precision, time) => {
        this.numbers(time).setBigUint64(0, BigInt(Date.now()) * 1000000n, true);
        return 0;
      },
      // These seed the ops that draw samples, and are for no secret.
      random_get: (address, size) => {
        this.bytes(address).set(Uint8Array.from({ length: size }, () => Math.random() * 256));
        return 0;
      },
    };
    for (const { name } of WebAssembly.Module.imports(this.#module)) {
      functions[name] ??= () => NOT_SUPPORTED;
    }
    return functions;
  }
}
