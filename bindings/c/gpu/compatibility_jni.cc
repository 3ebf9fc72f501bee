// Java's CompatibilityList. Upstream's reads a list of phones. This asks the device itself.
#include <jni.h>

#include "litesmith/gpu.h"

extern "C" {

// The handle holds the answer, and must not be zero.
JNIEXPORT jlong JNICALL
Java_org_tensorflow_lite_gpu_CompatibilityList_createCompatibilityList(JNIEnv*, jclass) {
  return TfLiteSmithGpuDevice(0) ? 1 : -1;
}

JNIEXPORT jboolean JNICALL
Java_org_tensorflow_lite_gpu_CompatibilityList_nativeIsDelegateSupportedOnThisDevice(JNIEnv*,
                                                                                     jclass,
                                                                                     jlong handle) {
  return handle > 0;
}

JNIEXPORT void JNICALL
Java_org_tensorflow_lite_gpu_CompatibilityList_deleteCompatibilityList(JNIEnv*, jclass, jlong) {}

}  // extern "C"
