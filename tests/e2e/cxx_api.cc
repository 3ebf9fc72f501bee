// Uses each part of the C++ API on the example model, and on one whose only op is the custom Answer.
#include <cassert>
#include <cstdio>
#include <cstring>
#include <fstream>
#include <string>

#include "tensorflow/lite/delegates/xnnpack/xnnpack_delegate.h"
#include "tensorflow/lite/interpreter.h"
#include "tensorflow/lite/kernels/register.h"
#include "tensorflow/lite/model.h"
#include "tensorflow/lite/optional_debug_tools.h"

struct Collector : tflite::ErrorReporter {
  std::string text;
  int Report(const char* format, va_list arguments) override {
    char line[512];
    std::vsnprintf(line, sizeof line, format, arguments);
    text += line;
    return 0;
  }
};

std::string Scores(tflite::Interpreter& interpreter) {
  assert(interpreter.AllocateTensors() == kTfLiteOk);
  for (int at = 0; at < 64; ++at) interpreter.typed_input_tensor<int8_t>(0)[at] = at * 37;
  assert(!interpreter.typed_input_tensor<float>(0));
  assert(interpreter.Invoke() == kTfLiteOk);
  return {interpreter.output_tensor(0)->data.raw, interpreter.output_tensor(0)->bytes};
}

// How many threads the process has. Only Linux says, and elsewhere it is 0.
int Threads() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "Threads:") {}
  int count = 0;
  status >> count;
  return count;
}

int main(int, char** paths) {
  using namespace tflite::ops::builtin;
  Collector errors;
  assert(!tflite::FlatBufferModel::BuildFromBuffer("not a model", 11, &errors) &&
         !errors.text.empty());
  const auto model = tflite::FlatBufferModel::BuildFromFile(paths[1], &errors);

  std::unique_ptr<tflite::Interpreter> plain;
  assert(tflite::InterpreterBuilder(*model, BuiltinOpResolver())(&plain, 2) == kTfLiteOk);
  const std::string scores = Scores(*plain);
  tflite::PrintInterpreterState(plain.get());
  tflite::SignatureRunner* runner = plain->GetSignatureRunner("classify");
  assert(runner->ResizeInputTensor("image", {3, 8, 8, 1}) == kTfLiteOk);
  assert(runner->AllocateTensors() == kTfLiteOk && runner->Invoke() == kTfLiteOk);
  assert(runner->output_tensor("probabilities")->bytes == 30 &&
         !plain->GetSignatureRunner("absent"));

  std::unique_ptr<tflite::Interpreter> delegated;
  tflite::InterpreterBuilder(*model, BuiltinOpResolverWithoutDefaultDelegates())(&delegated);
  const size_t nodes = delegated->execution_plan().size();
  tflite::Interpreter::TfLiteDelegatePtr xnnpack(TfLiteXNNPackDelegateCreate(nullptr),
                                                 TfLiteXNNPackDelegateDelete);
  assert(delegated->ModifyGraphWithDelegate(std::move(xnnpack)) == kTfLiteOk);
  assert(Scores(*delegated) == scores && delegated->execution_plan().size() < nodes);

  for (int start = 0; start < 2; ++start) {
    BuiltinOpResolver resolver;
    tflite::InterpreterBuilder builder(*model, resolver);
    builder.SetWeightCache("weights");
    std::unique_ptr<tflite::Interpreter> cached;
    assert(builder(&cached) == kTfLiteOk && Scores(*cached) == scores);
  }

  BuiltinOpResolver usual;
  for (const bool by_signature : {false, true}) {
    tflite::InterpreterBuilder builder(*model, usual);
    builder.SetWeightCache("weights");
    std::unique_ptr<tflite::Interpreter> cached;
    static const int before = Threads();
    assert(builder(&cached) == kTfLiteOk && cached->SetNumThreads(4) == kTfLiteOk);
    if (by_signature)
      assert(cached->GetSignatureRunner("classify")->AllocateTensors() == kTfLiteOk);
    else
      assert(Scores(*cached) == scores);
    assert(!before || Threads() >= before + 3);
  }

  tflite::InterpreterBuilder careless(*model, usual);
  careless.AddDelegate(nullptr);
  usual.AddCustom(nullptr, nullptr);
  std::unique_ptr<tflite::Interpreter> lenient;
  assert(careless(nullptr) == kTfLiteError && careless(&lenient) == kTfLiteOk);
  assert(Scores(*lenient) == scores && errors.text.find("Null delegate") != std::string::npos);
  assert(lenient->GetSignatureRunner(nullptr) == lenient->GetSignatureRunner("classify"));
  assert(!lenient->GetSignatureRunner(nullptr)->input_tensor(nullptr));
  for (const int at : {-1, 1, 1 << 30}) {
    assert(!lenient->input_tensor(at) && !lenient->typed_output_tensor<int8_t>(at));
    assert(!lenient->GetInputName(at) && !lenient->GetOutputName(at));
  }

  alignas(64) static char image[64], probabilities[64];
  assert(lenient->SetCustomAllocationForTensor(-1, {image, 64}) == kTfLiteError);
  assert(lenient->SetCustomAllocationForTensor(lenient->inputs()[0], {image, 64}) == kTfLiteOk);
  assert(lenient->GetSignatureRunner("classify")
             ->SetCustomAllocationForOutputTensor("probabilities", {probabilities, 64}) ==
         kTfLiteOk);
  assert(Scores(*lenient) == scores && image[1] == 37 && !scores.compare(0, 10, probabilities, 10));
  assert(lenient->input_tensor_by_signature("image", "classify")->data.raw == image);
  assert(lenient->output_tensor_by_signature("probabilities", "classify")->bytes == 10);
  assert(!lenient->input_tensor_by_signature("image", "absent"));

  const int inner = delegated->node_and_registration(0)->first.outputs->data[0];
  BuiltinOpResolver with_xnnpack;
  tflite::InterpreterBuilder keeping(*model, with_xnnpack);
  keeping.KeepTensor(inner);
  std::unique_ptr<tflite::Interpreter> kept;
  assert(keeping(&kept) == kTfLiteOk && Scores(*kept) == scores);
  assert(kept->tensor(inner)->data.raw && !plain->tensor(inner)->data.raw);

  const auto custom = tflite::FlatBufferModel::BuildFromFile(paths[2], &errors);
  BuiltinOpResolver resolver;
  std::unique_ptr<tflite::Interpreter> answering;
  tflite::InterpreterBuilder(*custom, resolver)(&answering);
  assert(answering->AllocateTensors() != kTfLiteOk &&
         errors.text.find("Answer") != std::string::npos);
  TfLiteRegistration answer = {};
  answer.invoke = [](TfLiteContext* context, TfLiteNode* node) {
    volatile float tiny = 1e-38f;
    const bool flushes = tiny / 4 == 0;
    float* output = context->tensors[node->outputs->data[0]].data.f;
    output[0] = 42;
    output[1] = flushes;
    output[2] = context->allow_fp32_relax_to_fp16;
    return kTfLiteOk;
  };
  resolver.AddCustom("Answer", &answer);
  tflite::InterpreterBuilder(*custom, resolver)(&answering);
  answering->SetAllowFp16PrecisionForFp32(true);
  assert(answering->AllocateTensors() == kTfLiteOk && answering->Invoke() == kTfLiteOk);
  const float* seen = answering->typed_output_tensor<float>(0);
  assert(seen[1] && seen[2] && answering->GetAllowFp16PrecisionForFp32());
  tflite::SignatureRunner* unnamed =
      answering->GetSignatureRunner(nullptr);  // It has no signature.
  assert(unnamed && unnamed->AllocateTensors() == kTfLiteOk && unnamed->Invoke() == kTfLiteOk);
  assert(unnamed->output_tensor(unnamed->output_names()[0]) == answering->output_tensor(0));
  std::printf("%g\n", *answering->typed_output_tensor<float>(0));
}
