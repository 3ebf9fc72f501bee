// Prints the class with the highest score, for a model with one 8-bit input and output.
//
//   cc examples/classify.c -I dist/linux-x86_64/include -L dist/linux-x86_64/lib \
//      -ltensorflowlite_c -Wl,-rpath,dist/linux-x86_64/lib -o classify
//   ./classify model.tflite pixels.raw
#include <stdint.h>
#include <stdio.h>

#include "tensorflow/lite/c/c_api.h"

static int fail(const char* message) {
  fprintf(stderr, "%s\n", message);
  return 1;
}

int main(int argc, char** argv) {
  if (argc != 3) return fail("usage: classify MODEL PIXELS");
  TfLiteModel* model = TfLiteModelCreateFromFile(argv[1]);
  TfLiteInterpreter* interpreter = TfLiteInterpreterCreate(model, NULL);
  if (!interpreter || TfLiteInterpreterAllocateTensors(interpreter) != kTfLiteOk) {
    return fail("The model could not be loaded.");
  }

  TfLiteTensor* input = TfLiteInterpreterGetInputTensor(interpreter, 0);
  FILE* pixels = fopen(argv[2], "rb");
  if (!pixels || fread(TfLiteTensorData(input), TfLiteTensorByteSize(input), 1, pixels) != 1) {
    return fail("The pixels could not be read.");
  }
  fclose(pixels);
  if (TfLiteInterpreterInvoke(interpreter) != kTfLiteOk) return fail("The model failed.");

  const TfLiteTensor* output = TfLiteInterpreterGetOutputTensor(interpreter, 0);
  const uint8_t* scores = TfLiteTensorData(output);
  const uint8_t sign = TfLiteTensorType(output) == kTfLiteInt8 ? 0x80 : 0;  // Orders signed bytes.
  size_t best = 0;
  for (size_t i = 1; i < TfLiteTensorByteSize(output); ++i) {
    if ((scores[i] ^ sign) > (scores[best] ^ sign)) best = i;
  }
  printf("%d\n", (int)best);

  TfLiteInterpreterDelete(interpreter);
  TfLiteModelDelete(model);
  return 0;
}
