// When the package is made, each function below becomes a DllImport on the platforms whose plug-ins
// export it, and elsewhere a method that throws. iOS would not link with an import that is missing.
using System;

namespace TensorFlowLite
{
    internal static unsafe class Native
    {
        #region a TensorFlow Lite runtime
        internal static extern IntPtr TfLiteVersion();
        internal static extern IntPtr TfLiteExtensionApisVersion();
        internal static extern int TfLiteSchemaVersion();
        internal static extern IntPtr TfLiteModelCreateWithErrorReporter(IntPtr data, UIntPtr size, IntPtr reporter, IntPtr userData);
        internal static extern IntPtr TfLiteModelCreate(IntPtr data, UIntPtr size);
        internal static extern void TfLiteModelDelete(IntPtr model);
        internal static extern IntPtr TfLiteInterpreterOptionsCreate();
        internal static extern void TfLiteInterpreterOptionsDelete(IntPtr options);
        internal static extern void TfLiteInterpreterOptionsSetNumThreads(IntPtr options, int threads);
        internal static extern void TfLiteInterpreterOptionsSetUseNNAPI(IntPtr options, byte enable);
        internal static extern void TfLiteInterpreterOptionsAddDelegate(IntPtr options, IntPtr added);
        internal static extern void TfLiteInterpreterOptionsSetErrorReporter(IntPtr options, IntPtr reporter, IntPtr userData);
        internal static extern Interpreter.Status TfLiteInterpreterOptionsEnableCancellation(IntPtr options, byte enable);
        internal static extern IntPtr TfLiteInterpreterCreate(IntPtr model, IntPtr options);
        internal static extern void TfLiteInterpreterDelete(IntPtr interpreter);
        internal static extern Interpreter.Status TfLiteInterpreterAllocateTensors(IntPtr interpreter);
        internal static extern Interpreter.Status TfLiteInterpreterInvoke(IntPtr interpreter);
        internal static extern Interpreter.Status TfLiteInterpreterCancel(IntPtr interpreter);
        internal static extern Interpreter.Status TfLiteInterpreterResizeInputTensor(IntPtr interpreter, int index, int* shape, int rank);
        internal static extern Interpreter.Status TfLiteInterpreterResetVariableTensors(IntPtr interpreter);
        internal static extern Interpreter.Status TfLiteInterpreterModifyGraphWithDelegate(IntPtr interpreter, IntPtr added);
        internal static extern void TfLiteSetAllowBufferHandleOutput(IntPtr interpreter, byte allow);
        internal static extern int TfLiteInterpreterGetInputTensorCount(IntPtr interpreter);
        internal static extern int TfLiteInterpreterGetOutputTensorCount(IntPtr interpreter);
        internal static extern int TfLiteInterpreterGetInputTensorIndex(IntPtr interpreter, int index);
        internal static extern int TfLiteInterpreterGetOutputTensorIndex(IntPtr interpreter, int index);
        internal static extern IntPtr TfLiteInterpreterGetInputTensor(IntPtr interpreter, int index);
        internal static extern IntPtr TfLiteInterpreterGetOutputTensor(IntPtr interpreter, int index);
        internal static extern int TfLiteInterpreterGetSignatureCount(IntPtr interpreter);
        internal static extern IntPtr TfLiteInterpreterGetSignatureKey(IntPtr interpreter, int index);
        internal static extern IntPtr TfLiteInterpreterGetSignatureRunner(IntPtr interpreter, IntPtr key);
        internal static extern void TfLiteSignatureRunnerDelete(IntPtr runner);
        internal static extern Interpreter.Status TfLiteSignatureRunnerAllocateTensors(IntPtr runner);
        internal static extern Interpreter.Status TfLiteSignatureRunnerInvoke(IntPtr runner);
        internal static extern Interpreter.Status TfLiteSignatureRunnerResizeInputTensor(IntPtr runner, IntPtr name, int* shape, int rank);
        internal static extern UIntPtr TfLiteSignatureRunnerGetInputCount(IntPtr runner);
        internal static extern UIntPtr TfLiteSignatureRunnerGetOutputCount(IntPtr runner);
        internal static extern IntPtr TfLiteSignatureRunnerGetInputName(IntPtr runner, int index);
        internal static extern IntPtr TfLiteSignatureRunnerGetOutputName(IntPtr runner, int index);
        internal static extern IntPtr TfLiteSignatureRunnerGetInputTensor(IntPtr runner, IntPtr name);
        internal static extern IntPtr TfLiteSignatureRunnerGetOutputTensor(IntPtr runner, IntPtr name);
        internal static extern IntPtr TfLiteTensorName(IntPtr tensor);
        internal static extern Interpreter.DataType TfLiteTensorType(IntPtr tensor);
        internal static extern int TfLiteTensorNumDims(IntPtr tensor);
        internal static extern int TfLiteTensorDim(IntPtr tensor, int axis);
        internal static extern UIntPtr TfLiteTensorByteSize(IntPtr tensor);
        internal static extern void* TfLiteTensorData(IntPtr tensor);
        internal static extern Interpreter.QuantizationParams TfLiteTensorQuantizationParams(IntPtr tensor);
        internal static extern IntPtr TfLiteSmithErrorCollector();
        internal static extern IntPtr TfLiteSmithVersion();
        internal static extern IntPtr TfLiteSmithOpName(int position);
        internal static extern int TfLiteSmithCheckModel(byte* model, UIntPtr size, byte* reasons, UIntPtr capacity);
        internal static extern int TfLiteInterpreterGetVariableTensorCount(IntPtr interpreter);
        internal static extern void TfLiteInterpreterOptionsSetEnableDelegateFallback(IntPtr options, byte enable);
        internal static extern void TfLiteInterpreterOptionsAddBuiltinOp(IntPtr options, BuiltinOperator op, void* registration, int minVersion, int maxVersion);
        internal static extern void TfLiteInterpreterOptionsAddCustomOp(IntPtr options, IntPtr name, void* registration, int minVersion, int maxVersion);
        #endregion

        #region the XNNPACK delegate
        internal static extern XNNPackDelegate.Options TfLiteXNNPackDelegateOptionsDefault();
        internal static extern IntPtr TfLiteXNNPackDelegateCreate(ref XNNPackDelegate.Options options);
        internal static extern void TfLiteXNNPackDelegateDelete(IntPtr created);
        internal static extern byte TfLiteXNNPackDelegateCanUseInMemoryWeightCacheProvider();
        internal static extern IntPtr TfLiteXNNPackDelegateInMemoryFilePath();
        internal static extern IntPtr TfLiteSmithWeightCacheOpen(IntPtr model, IntPtr folder, int threads);
        internal static extern IntPtr TfLiteSmithWeightCacheDelegate(IntPtr cache);
        internal static extern void TfLiteSmithWeightCacheSave(IntPtr cache);
        internal static extern void TfLiteSmithWeightCacheClose(IntPtr cache);
        #endregion

        #region the GPU delegate
        internal static extern GpuDelegateV2.Options TfLiteGpuDelegateOptionsV2Default();
        internal static extern IntPtr TfLiteGpuDelegateV2Create(ref GpuDelegateV2.Options options);
        internal static extern void TfLiteGpuDelegateV2Delete(IntPtr created);
        #endregion

        #region external delegates
        internal static extern IntPtr TfLiteExternalDelegateCreate(ref ExternalDelegate.Options options);
        internal static extern void TfLiteExternalDelegateDelete(IntPtr created);
        #endregion

        #region the GPU delegate for OpenGL buffers
        internal static extern IntPtr TfLiteGpuDelegateCreate_New(ref GpuApiDelegate.NativeOptions options);
        internal static extern void TfLiteGpuDelegateDelete_New(IntPtr created);
        internal static extern Interpreter.Status TfLiteGpuDelegateBindGlBufferToTensor(IntPtr created, uint buffer, int tensor, Interpreter.DataType type, GpuApiDelegate.DataLayout layout);
        internal static extern byte TfLiteGpuDelegateGetSerializedBinaryCache(IntPtr created, out UIntPtr size, out IntPtr data);
        #endregion

        #region the OpenGL delegate
        internal static extern GlDelegate.Options TfLiteGpuDelegateOptionsDefault();
        internal static extern IntPtr TfLiteGpuDelegateCreate(ref GlDelegate.Options options);
        internal static extern void TfLiteGpuDelegateDelete(IntPtr created);
        internal static extern Interpreter.Status TfLiteGpuDelegateBindBufferToTensor(IntPtr created, uint buffer, int tensor);
        #endregion

        #region the Metal delegate
        internal static extern IntPtr TFLGpuDelegateCreate(ref MetalDelegate.Options options);
        internal static extern void TFLGpuDelegateDelete(IntPtr created);
        internal static extern byte TFLGpuDelegateBindMetalBufferToTensor(IntPtr created, int tensor, IntPtr buffer);
        #endregion

        #region the Core ML delegate
        internal static extern IntPtr TfLiteCoreMlDelegateCreate(ref CoreMLDelegate.Options options);
        internal static extern void TfLiteCoreMlDelegateDelete(IntPtr created);
        #endregion

        #region the NNAPI delegate
        internal static extern NNAPIDelegate.Options TfLiteNnapiDelegateOptionsDefault();
        internal static extern IntPtr TfLiteNnapiDelegateCreate(ref NNAPIDelegate.Options options);
        internal static extern void TfLiteNnapiDelegateDelete(IntPtr created);
        #endregion

        internal static NotSupportedException Absent(string part) => new NotSupportedException(
            $"This package was made without {part} for this platform. Add it to the Litesmith build.");
    }
}
