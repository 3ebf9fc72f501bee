/** Where bytes come from. In Node, a string that is no http address is a path. */
export type Source = string | URL | Response | Blob | ArrayBuffer | ArrayBufferView;

export type TypedArray =
  | Float32Array
  | Float64Array
  | Int8Array
  | Int16Array
  | Int32Array
  | BigInt64Array
  | Uint8Array
  | Uint8ClampedArray
  | Uint16Array
  | Uint32Array
  | BigUint64Array;

/** A tensor's elements, in row-major order. */
export type Data = TypedArray | string[];

/** Elements for an input. With a shape, the input is first resized to it. */
export type Input = Data | { data: Data; shape: ArrayLike<number> };

export interface TensorInfo {
  name: string;
  /** Such as "float32", "int8" or "string". */
  type: string;
  shape: number[];
  /** The shape as the model states it, with -1 for each axis that is meant to be resized. */
  shapeSignature: number[];
  /** The real value of an element is `scale * (element - zeroPoint)`. */
  quantization: { scale: number; zeroPoint: number } | null;
}

/** One graph of a model. */
export interface Graph {
  readonly inputs: TensorInfo[];
  /** Their shapes are those of the last run. */
  readonly outputs: TensorInfo[];
  /** Runs it, on one input or on all by position. The outputs are copies, and yours to keep. */
  run(inputs: TypedArray | Input[]): Data[];
  /** The same by name. */
  run(inputs: Record<string, Input>): Record<string, Data>;
  /** Changes the shape of an input, which is given by its position or its name. */
  resize(input: number | string, shape: ArrayLike<number>): void;
}

/** A loaded model. It is also its own main graph. */
export interface Model extends Graph {
  readonly signatures: Record<string, Graph>;
  /** The bytes of memory that it holds. */
  readonly memoryBytes: number;
  /** Clears the state that its LSTMs keep between runs. */
  resetVariables(): void;
  /** Frees its memory now, and not when it is collected. It cannot be used afterwards. */
  dispose(): void;
}

export interface LoadOptions {
  /** The runtime, if it is not to come from beside this package's code. */
  runtime?: Source | WebAssembly.Module;
}

/** What the runtime has refused or failed to do. A wrong argument gives a TypeError or a RangeError. */
export class RuntimeError extends Error {}

export function loadModel(source: Source, options?: LoadOptions): Promise<Model>;
/** Compiles the runtime, which can then be sent to an AudioWorklet or a worker. */
export function loadRuntime(source?: Source | WebAssembly.Module): Promise<WebAssembly.Module>;

// The rest is the CPU path of LiteRT.js.

export type Accelerator = "wasm" | "webgpu" | "webnn";
export type DType = string;
export type Dimensions = Int32Array | number[];

export interface TensorType {
  dtype: DType;
  layout: { dimensions: Dimensions };
}

export interface TensorDetails {
  readonly name: string;
  readonly index: number;
  readonly dtype: DType;
  readonly shape: Int32Array;
  readonly supportedBufferTypes: ReadonlySet<number>;
}

export interface CompileOptions {
  accelerator?: Accelerator;
  cpuOptions?: { numThreads?: number };
}

export const TensorBufferType: { readonly HOST_MEMORY: 1 };

export class Tensor {
  constructor(data: TypedArray, shape?: Dimensions);
  static fromTypedArray(data: TypedArray, shape?: Dimensions): Tensor;
  readonly type: TensorType;
  readonly accelerator: Accelerator;
  readonly bufferType: number;
  readonly deleted: boolean;
  data(): Promise<TypedArray>;
  toTypedArray(): TypedArray;
  getBufferType(): number;
  copyTo(destination: Accelerator | number): Promise<Tensor>;
  moveTo(destination: Accelerator | number): Promise<Tensor>;
  delete(): void;
}

export interface SignatureRunner {
  readonly key: string;
  getInputDetails(): readonly TensorDetails[];
  getOutputDetails(): readonly TensorDetails[];
  run(input: Tensor | Tensor[]): Promise<Tensor[]>;
  run(input: Record<string, Tensor>): Promise<Record<string, Tensor>>;
}

export class CompiledModel {
  private constructor();
  readonly key: string;
  readonly signatures: Record<string, SignatureRunner>;
  readonly deleted: boolean;
  getInputDetails(): readonly TensorDetails[];
  getOutputDetails(): readonly TensorDetails[];
  run(input: Tensor | Tensor[]): Promise<Tensor[]>;
  run(input: Record<string, Tensor>): Promise<Record<string, Tensor>>;
  run(signature: string, input: Tensor | Tensor[]): Promise<Tensor[]>;
  run(signature: string, input: Record<string, Tensor>): Promise<Record<string, Tensor>>;
  delete(): void;
}

export interface LiteRt {
  loadAndCompile: typeof loadAndCompile;
  delete(): void;
}

export class LiteRtNotLoadedError extends Error {}

/** `path` is ignored unless it names a `.wasm` file. Threads are ignored. */
export function loadLiteRt(path?: string, options?: object): Promise<LiteRt>;
export function unloadLiteRt(): void;
export function getGlobalLiteRt(): LiteRt;
export function getGlobalLiteRtPromise(): Promise<LiteRt> | undefined;
export function loadAndCompile(
  model: Source | ReadableStreamDefaultReader,
  options?: CompileOptions,
): Promise<CompiledModel>;
export function isWebGPUSupported(): boolean;
export function supportsFeature(feature: string): Promise<boolean>;
