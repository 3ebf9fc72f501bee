export { RuntimeError } from "./instance.js";
export * from "./litert.js";
export { loadModel } from "./model.js";
export { loadRuntime } from "./sources.js";
