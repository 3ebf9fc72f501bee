using System;
using System.Runtime.InteropServices;
using Unity.Collections;

namespace TensorFlowLite
{
    /// <summary>Runs one model. Use it from one thread at a time, apart from <see cref="Cancel"/>.</summary>
    public partial class Interpreter : IDisposable
    {
        internal readonly Errors errors = new Errors();
        private IntPtr modelBytes, model, interpreter, weightCache;
        private InterpreterOptions options;

        public Interpreter(byte[] modelData) : this(modelData, null) { }

        /// <summary>The options' delegates are disposed with the last interpreter that uses them.</summary>
        public Interpreter(byte[] modelData, InterpreterOptions options)
        {
            try
            {
                Load(modelData ?? throw new ArgumentNullException(nameof(modelData)));
                this.options = (options ?? new InterpreterOptions()).Retain();
                weightCache = this.options.OpenWeightCache(model);
                interpreter = this.options.CreateInterpreter(model, weightCache, errors);
                if (interpreter == IntPtr.Zero) throw errors.Take("The runtime refused the model");
                if (weightCache != IntPtr.Zero) Native.TfLiteSmithWeightCacheSave(weightCache);
            }
            catch
            {
                Release();
                throw;
            }
        }

        internal IntPtr Handle => interpreter != IntPtr.Zero ? interpreter : throw new ObjectDisposedException(GetType().Name);

        public static string GetVersion() => Marshal.PtrToStringUTF8(Native.TfLiteVersion());

        public static string GetExtensionApisVersion() => Marshal.PtrToStringUTF8(Native.TfLiteExtensionApisVersion());

        public static int GetSchemaVersion() => Native.TfLiteSchemaVersion();

        public virtual void Dispose() => Release();

        public void AllocateTensors() =>
            errors.Check(Native.TfLiteInterpreterAllocateTensors(Handle), "The tensors could not be allocated");

        public virtual void Invoke() => errors.Check(Native.TfLiteInterpreterInvoke(Handle), "The model failed");

        /// <summary>Makes an <see cref="Invoke"/> that is running on another thread throw.</summary>
        public void Cancel() => Native.TfLiteInterpreterCancel(Handle);

        public int GetInputTensorCount() => Native.TfLiteInterpreterGetInputTensorCount(Handle);

        public int GetOutputTensorCount() => Native.TfLiteInterpreterGetOutputTensorCount(Handle);

        public TensorInfo GetInputTensorInfo(int index) => Input(index).Info();

        public TensorInfo GetOutputTensorInfo(int index) => Output(index).Info();

        /// <summary>Call <see cref="AllocateTensors"/> afterwards.</summary>
        public unsafe void ResizeInputTensor(int inputTensorIndex, int[] inputTensorShape)
        {
            int index = InRange(inputTensorIndex, GetInputTensorCount());
            fixed (int* shape = inputTensorShape ?? throw new ArgumentNullException(nameof(inputTensorShape)))
            {
                Status status = Native.TfLiteInterpreterResizeInputTensor(Handle, index, shape, inputTensorShape.Length);
                errors.Check(status, "The input could not be resized");
            }
        }

        public void SetInputTensorData(int inputTensorIndex, Array inputTensorData) =>
            Input(inputTensorIndex).Set(inputTensorData);

        public void SetInputTensorData<T>(int inputTensorIndex, in ReadOnlySpan<T> inputTensorData) where T : unmanaged =>
            Input(inputTensorIndex).Set(inputTensorData);

        public void SetInputTensorData<T>(int inputTensorIndex, in Span<T> inputTensorData) where T : unmanaged =>
            Input(inputTensorIndex).Set((ReadOnlySpan<T>)inputTensorData);

        public void SetInputTensorData<T>(int inputTensorIndex, in NativeArray<T> inputTensorData) where T : unmanaged =>
            Input(inputTensorIndex).Set(inputTensorData);

        public void GetOutputTensorData(int outputTensorIndex, Array outputTensorData) =>
            Output(outputTensorIndex).Get(outputTensorData);

        public void GetOutputTensorData<T>(int outputTensorIndex, in Span<T> outputTensorData) where T : unmanaged =>
            Output(outputTensorIndex).Get(outputTensorData);

        public void GetOutputTensorData<T>(int outputTensorIndex, in NativeArray<T> outputTensorData) where T : unmanaged =>
            Output(outputTensorIndex).Get(outputTensorData);

        protected static TensorInfo GetTensorInfo(IntPtr tensor) => new Tensor(tensor).Info();

        protected static void ThrowIfError(Status status)
        {
            if (status != Status.Ok) throw new TensorFlowLiteException($"The runtime failed ({status}).", status);
        }

        protected IntPtr GetInputTensor(int inputTensorIndex) =>
            Native.TfLiteInterpreterGetInputTensor(Handle, InRange(inputTensorIndex, GetInputTensorCount()));

        protected IntPtr GetOutputTensor(int outputTensorIndex) =>
            Native.TfLiteInterpreterGetOutputTensor(Handle, InRange(outputTensorIndex, GetOutputTensorCount()));

        // The library refuses a bad index too, but an exception can say more than its null.
        internal static int InRange(int index, int count) =>
            index >= 0 && index < count ? index : throw new ArgumentOutOfRangeException(nameof(index), index, $"There are {count}.");

        private Tensor Input(int index) => new Tensor(GetInputTensor(index));

        private Tensor Output(int index) => new Tensor(GetOutputTensor(index));

        private void Load(byte[] data)
        {
            // A copy, because the runtime keeps reading it, and needs more alignment than an array has.
            modelBytes = Marshal.AllocHGlobal(data.Length);
            Marshal.Copy(data, 0, modelBytes, data.Length);
            var size = (UIntPtr)(uint)data.Length;
            model = Errors.Reporter == IntPtr.Zero
                ? Native.TfLiteModelCreate(modelBytes, size)
                : Native.TfLiteModelCreateWithErrorReporter(modelBytes, size, Errors.Reporter, errors.Text);
            if (model == IntPtr.Zero) throw errors.Take("The model could not be read");
        }

        private void Release()
        {
            if (interpreter != IntPtr.Zero) Native.TfLiteInterpreterDelete(interpreter);
            if (weightCache != IntPtr.Zero) Native.TfLiteSmithWeightCacheClose(weightCache);
            options?.Release();
            if (model != IntPtr.Zero) Native.TfLiteModelDelete(model);
            Marshal.FreeHGlobal(modelBytes);
            errors.Dispose();
            interpreter = weightCache = model = modelBytes = IntPtr.Zero;
            options = null;
        }
    }
}
