using System;
using System.Collections.Generic;
using System.Runtime.InteropServices;

namespace TensorFlowLite
{
    /// <summary>A vendor's delegate, such as Coral's, from its plug-in.</summary>
    public sealed class ExternalDelegate : NativeDelegate
    {
        private const int MaxOptions = 256;

        [StructLayout(LayoutKind.Sequential)]
        internal struct Options
        {
            public IntPtr library;
            public int count;
            [MarshalAs(UnmanagedType.ByValArray, SizeConst = MaxOptions)] public IntPtr[] keys;
            [MarshalAs(UnmanagedType.ByValArray, SizeConst = MaxOptions)] public IntPtr[] values;
            public IntPtr insert;
        }

        /// <param name="library">A name that the system's loader finds, or a path.</param>
        /// <param name="options">What the vendor documents for it.</param>
        public ExternalDelegate(string library, IReadOnlyDictionary<string, string> options = null)
            : base(() => Create(library, options ?? new Dictionary<string, string>()), Native.TfLiteExternalDelegateDelete) { }

        private static IntPtr Create(string library, IReadOnlyDictionary<string, string> given)
        {
            if (given.Count > MaxOptions) throw new ArgumentException($"A delegate takes at most {MaxOptions} options.");
            var options = new Options
            {
                library = NativeText.Of(library ?? throw new ArgumentNullException(nameof(library))),
                keys = new IntPtr[MaxOptions],
                values = new IntPtr[MaxOptions],
            };
            foreach (KeyValuePair<string, string> option in given)
            {
                options.keys[options.count] = NativeText.Of(option.Key);
                options.values[options.count++] = NativeText.Of(option.Value ?? "");
            }
            IntPtr created = Native.TfLiteExternalDelegateCreate(ref options);
            if (created == IntPtr.Zero) throw new NotSupportedException($"{library} gives no delegate on this device. The log says why.");
            return created;
        }
    }
}
