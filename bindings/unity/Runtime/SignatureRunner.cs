using System;
using System.Runtime.InteropServices;
using Unity.Collections;

namespace TensorFlowLite
{
    /// <summary>Runs one of a model's signatures, whose tensors have names. It starts allocated.</summary>
    public class SignatureRunner : Interpreter
    {
        private IntPtr runner;
        // The runtime's own copies of the names, so that no call has to convert a string.
        private IntPtr[] inputs, outputs;

        public SignatureRunner(string signatureName, byte[] modelData, InterpreterOptions options) : base(modelData, options) =>
            Open(() => Find(Names(Pointers(GetSignatureCount(), Key)), signatureName));

        public SignatureRunner(int signatureIndex, byte[] modelData, InterpreterOptions options) : base(modelData, options) =>
            Open(() => signatureIndex);

        public string[] InputSignatureNames { get; private set; }

        public string[] OutputSignatureNames { get; private set; }

        private IntPtr Runner => runner != IntPtr.Zero ? runner : throw new ObjectDisposedException(GetType().Name);

        public override void Dispose()
        {
            if (runner != IntPtr.Zero) Native.TfLiteSignatureRunnerDelete(runner);
            runner = IntPtr.Zero;
            base.Dispose();
        }

        public override void Invoke() => errors.Check(Native.TfLiteSignatureRunnerInvoke(Runner), "The model failed");

        public void AllocateSignatureTensors() =>
            errors.Check(Native.TfLiteSignatureRunnerAllocateTensors(Runner), "The tensors could not be allocated");

        public int GetSignatureCount() => Native.TfLiteInterpreterGetSignatureCount(Handle);

        public string GetSignatureKey(int index) => Marshal.PtrToStringUTF8(Key(index));

        public Count GetSignatureInputCount() => new Count(inputs.Length);

        public Count GetSignatureOutputCount() => new Count(outputs.Length);

        public string GetSignatureInputName(int index) => InputSignatureNames[index];

        public string GetSignatureOutputName(int index) => OutputSignatureNames[index];

        public TensorInfo GetSignatureInputInfo(string inputName) => Input(inputName).Info();

        public TensorInfo GetSignatureOutputInfo(string outputName) => Output(outputName).Info();

        /// <summary>Call <see cref="AllocateSignatureTensors"/> afterwards.</summary>
        public unsafe void ResizeSignatureInputTensor(string inputName, int[] inputDims)
        {
            IntPtr name = inputs[Find(InputSignatureNames, inputName)];
            fixed (int* shape = inputDims ?? throw new ArgumentNullException(nameof(inputDims)))
            {
                Status status = Native.TfLiteSignatureRunnerResizeInputTensor(Runner, name, shape, inputDims.Length);
                errors.Check(status, "The input could not be resized");
            }
        }

        public void SetSignatureInputTensorData(string name, Array inputTensorData) => Input(name).Set(inputTensorData);

        public void SetSignatureInputTensorData<T>(string name, in ReadOnlySpan<T> inputTensorData) where T : unmanaged =>
            Input(name).Set(inputTensorData);

        public void SetSignatureInputTensorData<T>(string name, in Span<T> inputTensorData) where T : unmanaged =>
            Input(name).Set((ReadOnlySpan<T>)inputTensorData);

        public void SetSignatureInputTensorData<T>(string name, in NativeArray<T> inputTensorData) where T : unmanaged =>
            Input(name).Set(inputTensorData);

        public void GetSignatureOutputTensorData(string name, Array outputTensorData) => Output(name).Get(outputTensorData);

        public void GetSignatureOutputTensorData(string name, in Span<float> outputTensorData) => Output(name).Get(outputTensorData);

        public void GetSignatureOutputTensorData<T>(string name, in Span<T> outputTensorData) where T : unmanaged =>
            Output(name).Get(outputTensorData);

        public void GetSignatureOutputTensorData<T>(string name, in NativeArray<T> outputTensorData) where T : unmanaged =>
            Output(name).Get(outputTensorData);

        private static int Find(string[] names, string name)
        {
            int index = Array.IndexOf(names, name);
            return index >= 0 ? index : throw new ArgumentException($"'{name}' is not among: {string.Join(", ", names)}.");
        }

        private static IntPtr[] Pointers(int count, Func<int, IntPtr> at)
        {
            var pointers = new IntPtr[count];
            for (int index = 0; index < count; index++) pointers[index] = at(index);
            return pointers;
        }

        private static string[] Names(IntPtr[] pointers) => Array.ConvertAll(pointers, name => Marshal.PtrToStringUTF8(name));

        private IntPtr Key(int index) => Native.TfLiteInterpreterGetSignatureKey(Handle, InRange(index, GetSignatureCount()));

        private Tensor Input(string name) =>
            new Tensor(Native.TfLiteSignatureRunnerGetInputTensor(Runner, inputs[Find(InputSignatureNames, name)]));

        private Tensor Output(string name) =>
            new Tensor(Native.TfLiteSignatureRunnerGetOutputTensor(Runner, outputs[Find(OutputSignatureNames, name)]));

        private void Open(Func<int> index)
        {
            try
            {
                runner = Native.TfLiteInterpreterGetSignatureRunner(Handle, Key(index()));
                if (runner == IntPtr.Zero) throw errors.Take("The signature could not be prepared");
                inputs = Pointers((int)Native.TfLiteSignatureRunnerGetInputCount(runner), at => Native.TfLiteSignatureRunnerGetInputName(runner, at));
                outputs = Pointers((int)Native.TfLiteSignatureRunnerGetOutputCount(runner), at => Native.TfLiteSignatureRunnerGetOutputName(runner, at));
                InputSignatureNames = Names(inputs);
                OutputSignatureNames = Names(outputs);
                AllocateSignatureTensors();
            }
            catch
            {
                Dispose();
                throw;
            }
        }
    }
}
