// Calls TensorFlow's C API through P/Invoke, and forgets each graph.
using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

static class Forgetful
{
    [DllImport("tensorflow")] static extern IntPtr TF_NewStatus();
    [DllImport("tensorflow")] static extern void TF_DeleteStatus(IntPtr status);
    [DllImport("tensorflow")] static extern int TF_GetCode(IntPtr status);
    [DllImport("tensorflow")] static extern IntPtr TF_NewGraph();
    [DllImport("tensorflow")] static extern IntPtr TF_NewSessionOptions();
    [DllImport("tensorflow")] static extern void TF_DeleteSessionOptions(IntPtr options);
    [DllImport("tensorflow")] static extern void TF_DeleteSession(IntPtr session, IntPtr status);
    [DllImport("tensorflow")]
    static extern IntPtr TF_LoadSessionFromSavedModel(IntPtr options, IntPtr runOptions, string folder, string[] tags,
        int tagCount, IntPtr graph, IntPtr metaGraph, IntPtr status);

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Load(string folder)
    {
        IntPtr status = TF_NewStatus(), options = TF_NewSessionOptions(), graph = TF_NewGraph();
        IntPtr session = TF_LoadSessionFromSavedModel(options, 0, folder, ["serve"], 1, graph, 0, status);
        int code = TF_GetCode(status);

        TF_DeleteSession(session, status);
        TF_DeleteSessionOptions(options);
        TF_DeleteStatus(status);
        throw new InvalidOperationException($"loaded with {code}");
    }

    static void Main(string[] arguments)
    {
        for (int round = 0; round < 4; round++)
        {
            try { Load(arguments[0]); }
            catch (InvalidOperationException result) { Console.WriteLine(result.Message); }
            GC.Collect();
        }
    }
}
