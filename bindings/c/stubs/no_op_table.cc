// Takes the place of resolver.cc in a library that is no runtime, such as a delegate.
//
// Such a library uses a few functions of the interpreter's files, and the rest of those files refer to
// these. Nothing calls them, but Windows's linker wants every name defined before it drops unused code.
#include "tailoring/this_build.h"
#include "tensorflow/lite/core/c/common.h"

namespace litesmith {

std::span<const char* const> KeptTensorNames() { return {}; }

bool WasLeftOut(int) { return false; }

bool NeedsExternalDelegate(TfLiteContext*, const char*) { return false; }

}  // namespace litesmith
