// What games do with the package. Each static method is a command.
using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.InteropServices;
using TensorFlowLite;
using Unity.Collections;
using UnityEngine;

public static class Game
{
    public static void Main(string[] words) => typeof(Game).GetMethod(words[0]).Invoke(null, words.Skip(1).ToArray());

    public static void Classify(string model, string photo)
    {
        var options = new InterpreterOptions { threads = 2 };
        options.AddDelegate(XNNPackDelegate.DelegateForType(typeof(byte)));
        using var interpreter = new Interpreter(File.ReadAllBytes(model), options);
        options.Dispose(); // Too early, and harmless.
        interpreter.AllocateTensors();
        int[] shape = interpreter.GetInputTensorInfo(0).shape;
        var pixels = new byte[shape[1], shape[2], shape[3]];
        Buffer.BlockCopy(File.ReadAllBytes(photo), 0, pixels, 0, pixels.Length);
        var scores = new byte[interpreter.GetOutputTensorInfo(0).shape[1]];
        interpreter.SetInputTensorData(0, pixels);
        interpreter.Invoke();
        interpreter.GetOutputTensorData(0, scores);
        Console.WriteLine(Array.IndexOf(scores, scores.Max()));
    }

    // Prints the output from each kind of memory, and then how many bytes a frame allocates.
    public static void Frames(string model, string input, string outputSize)
    {
        byte[] given = File.ReadAllBytes(input);
        int size = int.Parse(outputSize);
        using var interpreter = new Interpreter(File.ReadAllBytes(model));
        using var runner = new SignatureRunner(0, File.ReadAllBytes(model), null);
        interpreter.AllocateTensors();
        byte[] array = new byte[size], span = new byte[size], named = new byte[size];
        var nativeIn = new NativeArray<byte>(given.Length, Allocator.Persistent);
        var nativeOut = new NativeArray<byte>(size, Allocator.Persistent);
        given.CopyTo(nativeIn.AsSpan());
        long before = 0;
        for (int frame = 0; frame < 20; frame++)
        {
            if (frame == 1) before = GC.GetAllocatedBytesForCurrentThread();
            interpreter.SetInputTensorData(0, given);
            interpreter.SetInputTensorData(0, new ReadOnlySpan<byte>(given));
            interpreter.SetInputTensorData(0, nativeIn);
            interpreter.Invoke();
            interpreter.GetOutputTensorData(0, array);
            interpreter.GetOutputTensorData(0, span.AsSpan());
            interpreter.GetOutputTensorData(0, nativeOut);
            runner.SetSignatureInputTensorData(runner.InputSignatureNames[0], given);
            runner.Invoke();
            runner.GetSignatureOutputTensorData(runner.OutputSignatureNames[0], named);
        }
        long allocated = GC.GetAllocatedBytesForCurrentThread() - before;
        foreach (byte[] output in new[] { array, span, nativeOut.AsSpan().ToArray(), named }) Console.WriteLine(Convert.ToBase64String(output));
        Console.WriteLine(allocated);
    }

    public static void Mistakes(string model, string otherModel)
    {
        var interpreter = new Interpreter(File.ReadAllBytes(model), new InterpreterOptions());
        Action[] mistakes =
        {
            () => new Interpreter(File.ReadAllBytes(otherModel)),
            () => new Interpreter(new byte[64]),
            () => interpreter.SetInputTensorData(0, new float[3]),
            () => interpreter.GetOutputTensorInfo(9),
            () => interpreter.ResizeInputTensor(0, new[] { 1, -8, 8, 1 }),
            () => new SignatureRunner("absent", File.ReadAllBytes(model), null),
            () => new NNAPIDelegate(),
            () => new InterpreterOptions().AddGpuDelegate(),
            () => { interpreter.Dispose(); interpreter.Dispose(); interpreter.Invoke(); },
        };
        foreach (Action mistake in mistakes)
        {
            try { mistake(); }
            catch (Exception error) { Console.WriteLine($"{error.GetType().Name}: {error.Message.Replace('\n', ' ')}"); }
        }
    }

    public static void UnsetString(string model)
    {
        var options = new InterpreterOptions();
        options.AddCustomOp("Answer", new Registration { invokeDelegate = (context, node) => Interpreter.Status.Ok });
        using var interpreter = new Interpreter(File.ReadAllBytes(model), options);
        interpreter.AllocateTensors();
        try { interpreter.Invoke(); }
        catch (TensorFlowLiteException error) { Console.WriteLine(error.Message.Replace('\n', ' ')); }
    }

    public static void Sample(string model)
    {
        var sample = new RunModel { model = new TextAsset { bytes = File.ReadAllBytes(model) } };
        foreach (string message in new[] { "Start", "Update", "OnDestroy" })
        {
            typeof(RunModel).GetMethod(message, BindingFlags.NonPublic | BindingFlags.Instance).Invoke(sample, null);
            Console.WriteLine(message);
        }
    }

    public static void OnGpu(string model, string input, string output)
    {
        var options = new InterpreterOptions();
        options.AddDelegate(new GpuDelegateV2(false, GpuDelegateV2.InferencePriority.MinLatency, "kernels"));
        using var interpreter = new Interpreter(File.ReadAllBytes(model), options);
        byte[] result = File.ReadAllBytes(output);
        interpreter.AllocateTensors();
        interpreter.SetInputTensorData(0, File.ReadAllBytes(input));
        interpreter.Invoke();
        interpreter.GetOutputTensorData(0, result);
        File.WriteAllBytes(output, result);
    }

    [DllImport("buffers")] private static extern int start_gl();
    [DllImport("buffers")] private static extern uint make_buffer(byte[] data, UIntPtr size);
    [DllImport("buffers")] private static extern void save_buffer(string path, uint buffer, UIntPtr size);

    public static void InGlBuffers(string model, string input, string output, string kind)
    {
        start_gl();
        byte[] given = File.ReadAllBytes(input), result = File.ReadAllBytes(output);
        var into = new ComputeBuffer { name = make_buffer(given, (UIntPtr)given.Length) };
        var outOf = new ComputeBuffer { name = make_buffer(result, (UIntPtr)result.Length) };
        using IBindableDelegate gpu = kind == "V2" ? (IBindableDelegate)new GpuDelegateV2() : new GpuApiDelegate(GpuApiDelegate.BindableOptions);
        using var interpreter = new Interpreter(File.ReadAllBytes(model));
        gpu.BindBufferToInputTensor(interpreter, 0, into);
        gpu.BindBufferToOutputTensor(interpreter, 0, outOf);
        interpreter.ModifyGraphWithDelegate(gpu);
        interpreter.AllocateTensors();
        interpreter.Invoke();
        save_buffer(output, outOf.name, (UIntPtr)result.Length);
    }

    // Each struct that crosses into C, with its size and its fields' offsets.
    public static void Layouts()
    {
        var native = typeof(Interpreter).Assembly.GetType("TensorFlowLite.Native");
        var crossing = native.GetMethods(BindingFlags.NonPublic | BindingFlags.Static)
            .SelectMany(method => method.GetParameters().Select(p => p.ParameterType).Append(method.ReturnType))
            .Select(type => type.GetElementType() ?? type).Append(typeof(GpuApiDelegate.CompileOptions)).Append(typeof(GlDelegate.CompileOptions));
        foreach (Type type in crossing.Distinct().Where(t => t.Namespace == "TensorFlowLite" && !t.IsEnum))
        {
            var offsets = type.GetFields().Select(field => Marshal.OffsetOf(type, field.Name));
            Console.WriteLine($"{type.FullName.Split('.')[1]} {Marshal.SizeOf(type)} {string.Join(" ", offsets)}");
        }
    }

    public static void Accelerate(string model, string plugin)
    {
        using var options = new InterpreterOptions();
        options.AddDelegate(new ExternalDelegate(plugin, new Dictionary<string, string> { ["bias"] = "1" }));
        using var interpreter = new Interpreter(File.ReadAllBytes(model), options);
        var values = new float[] { 1, 2, 3, 4 };
        interpreter.AllocateTensors();
        interpreter.SetInputTensorData(0, values);
        interpreter.Invoke();
        interpreter.GetOutputTensorData(0, values);
        Console.WriteLine(string.Join(" ", values));
        try { new ExternalDelegate("absent.so"); }
        catch (NotSupportedException error) { Console.WriteLine(error.Message); }
    }

    public static void Additions(string digits, string custom)
    {
        Console.WriteLine($"{RuntimeInfo.Version} {string.Join(",", RuntimeInfo.GetOps())}");
        Console.WriteLine(string.Join("|", RuntimeInfo.CheckModel(File.ReadAllBytes(custom))));
        for (int start = 0; start < 2; start++)
        {
            using var cached = new SignatureRunner(0, File.ReadAllBytes(digits), new InterpreterOptions { weightCacheFolder = "weights" });
            cached.Invoke();
            int narrow = cached.GetSignatureInputCount();
            ulong wide = cached.GetSignatureOutputCount();
            if (narrow != 1 || wide != 1 || cached.GetSignatureInputCount() + 1 != 2) throw new Exception();
        }
        var options = new InterpreterOptions();
        options.AddDelegate(null);
        options.AddCustomOp("Answer", new Registration { invokeDelegate = (context, node) => { Console.WriteLine(42); return Interpreter.Status.Ok; } });
        using var interpreter = new Interpreter(File.ReadAllBytes(custom), options);
        interpreter.AllocateTensors();
        GC.Collect();
        interpreter.Invoke();
    }

    // Each member that a game or a subclass can use. A derived type has its base's too.
    public static void Members()
    {
        const BindingFlags all = BindingFlags.Public | BindingFlags.NonPublic | BindingFlags.Instance | BindingFlags.Static;
        foreach (Type type in typeof(Interpreter).Assembly.GetTypes().Where(t => t.Namespace == "TensorFlowLite" && t.IsVisible))
        {
            string name = type.FullName.Substring("TensorFlowLite.".Length);
            foreach (MemberInfo member in type.GetMembers(all).Where(m => m.DeclaringType.Namespace == "TensorFlowLite"))
            {
                if (member is FieldInfo field && field.IsPublic && !field.IsSpecialName)
                {
                    Console.WriteLine($"{name}.{field.Name} {(type.IsEnum ? field.GetRawConstantValue() : field.FieldType.Name)}");
                }
                else if (member is PropertyInfo property && property.GetMethod.IsPublic)
                {
                    Console.WriteLine($"{name}.{property.Name} {property.PropertyType.Name}");
                }
                else if (member is MethodBase method && (method.IsPublic || method.IsFamily) && !(method is MethodInfo && method.IsSpecialName))
                {
                    if (type.IsSubclassOf(typeof(Delegate)) && method.Name != "Invoke") continue;
                    var parameters = method.GetParameters().Select(p => $"{p.ParameterType.Name} {p.Name}");
                    Console.WriteLine($"{name}.{method.Name}({string.Join(", ", parameters)}) {(method as MethodInfo)?.ReturnType.Name}".TrimEnd());
                }
            }
        }
    }

    // This only has to compile.
    public static void Delegates(Interpreter interpreter, InterpreterOptions options, ComputeBuffer buffer)
    {
        var gpu = GpuDelegateV2.DefaultOptions;
        gpu.inferencePreference = (int)GpuDelegateV2.Usage.SustainedSpeed;
        options.AddDelegate(new GpuDelegateV2(gpu));
        options.AddDelegate(new GpuDelegateV2(useAsync: true));
        var nnapi = NNAPIDelegate.DefaultOptions;
        nnapi.AllowFp16 = true;
        options.AddDelegate(new NNAPIDelegate(nnapi));
        options.AddDelegate(new CoreMLDelegate(new CoreMLDelegate.Options { coremlVersion = 3 }));
        IBindableDelegate bindable = new MetalDelegate(new MetalDelegate.Options { waitType = MetalDelegate.WaitType.Active });
        bindable = new GpuApiDelegate(GpuApiDelegate.BindableOptions);
        bindable.BindBufferToInputTensor(interpreter, 0, buffer);
        if (interpreter.ModifyGraphWithDelegate(bindable) != Interpreter.Status.Ok) interpreter.ResetVariableTensors();
        interpreter.ResizeInputTensor(0, new[] { 1, 2 });
    }
}
