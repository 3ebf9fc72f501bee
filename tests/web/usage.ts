// What the manual shows must pass the declarations, and what is wrong must not.
import { loadAndCompile, loadLiteRt, loadModel, Tensor } from "../../bindings/web/package/types.js";

const model = await loadModel("digits.tflite");
const image = new Int8Array(64);
export const [byPosition] = model.run(image);
export const { probabilities } = model.run({ image: { data: image, shape: [1, 8, 8, 1] } });
// @ts-expect-error Numbers come in a typed array.
model.run({ image: [1, 2] });

await loadLiteRt("/wasm/");
const compiled = await loadAndCompile("digits.tflite", { accelerator: "wasm" });
export const results: Tensor[] = await compiled.run(new Tensor(image, [1, 8, 8, 1]));
