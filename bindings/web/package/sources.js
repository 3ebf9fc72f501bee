// Gets the bytes of models and of the runtime, wherever this code runs.

/** @import * as Api from "./types.js" */

/** @type {Promise<WebAssembly.Module> | undefined} */
let ownRuntime;

/** @type {typeof Api.loadRuntime} */
export async function loadRuntime(source) {
  if (source instanceof WebAssembly.Module) return source;
  if (source) return compile(source);
  if (typeof fetch === "undefined") {
    throw new TypeError("A worklet cannot fetch. Send it what loadRuntime() gives, as `runtime`.");
  }
  // Bundlers look for exactly this expression, and copy the file.
  ownRuntime ??= compile(new URL("./lib/libtensorflowlite_c.wasm", import.meta.url));
  try {
    return await ownRuntime;
  } catch (error) {
    ownRuntime = undefined; // The next call tries again.
    throw error;
  }
}

/**
 * @param {Api.Source} source
 * @returns {Promise<Uint8Array>}
 */
export async function readBytes(source) {
  const opened = await open(source);
  return opened instanceof Uint8Array ? opened : new Uint8Array(await opened.arrayBuffer());
}

/** @param {Api.Source} source */
async function compile(source) {
  const opened = await open(source);
  try {
    if ("headers" in opened && opened.headers.get("content-type") === "application/wasm") {
      return await WebAssembly.compileStreaming(opened);
    }
    return await WebAssembly.compile(/** @type {BufferSource} */ (await readBytes(opened)));
  } catch (cause) {
    const needs =
      "the package's .wasm file, a browser with SIMD, and 'wasm-unsafe-eval' in any CSP";
    throw new Error(`The runtime does not compile. It needs ${needs}. ${cause}`, { cause });
  }
}

/**
 * @param {Api.Source} source
 * @returns {Promise<Uint8Array | Response | Blob>}
 */
async function open(source) {
  if (ArrayBuffer.isView(source)) {
    return new Uint8Array(source.buffer, source.byteOffset, source.byteLength);
  }
  if (typeof source === "string") return fromAddress(source);
  if (source && "byteLength" in source) return new Uint8Array(source);
  if (source && "href" in source) return fromAddress(source);
  if (!source?.arrayBuffer) throw new TypeError("Give a URL, a Response, a Blob or bytes.");
  if ("ok" in source && !source.ok) {
    throw new Error(`${source.url} could not be loaded: HTTP ${source.status}.`);
  }
  return source;
}

/** @param {string | URL} address */
async function fromAddress(address) {
  // Not an import, which bundlers would try to follow.
  const files = globalThis.process?.getBuiltinModule?.("node:fs/promises");
  if (files && !/^(https?|data|blob):/.test(String(address))) {
    return open(await files.readFile(/^file:/.test(String(address)) ? new URL(address) : address));
  }
  const response = await fetch(address).catch((cause) => {
    throw new Error(`${address} could not be loaded: ${cause.message}.`, { cause });
  });
  return open(response);
}
