// With every module named here, a browser fetches them all at once.
import "./tensors.js";
import "./text.js";

export { RuntimeError } from "./instance.js";
export * from "./litert.js";
export { loadModel } from "./model.js";
export { loadRuntime } from "./sources.js";
