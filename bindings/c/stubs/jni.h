// The part of the Java Native Interface that upstream's JNI code uses, so that no JDK is needed to
// compile it. Each number is a function's place in the table of the JNI specification.
#pragma once

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#define JNIEXPORT __attribute__((visibility("default")))
#define JNICALL
#define JNI_FALSE 0
#define JNI_TRUE 1
#define JNI_ABORT 2

using jboolean = uint8_t;
using jbyte = int8_t;
using jshort = int16_t;
using jint = int32_t;
using jlong = int64_t;
using jfloat = float;
using jdouble = double;
using jsize = jint;
using jmethodID = struct _jmethodID*;
using jobject = class _jobject*;
class _jobject {};

#define JNI_CLASS(name, base)        \
  class _##name : public _##base {}; \
  using name = _##name*;

JNI_CLASS(jclass, jobject)
JNI_CLASS(jstring, jobject)
JNI_CLASS(jarray, jobject)
JNI_CLASS(jobjectArray, jarray)
JNI_CLASS(jbooleanArray, jarray)
JNI_CLASS(jbyteArray, jarray)
JNI_CLASS(jshortArray, jarray)
JNI_CLASS(jintArray, jarray)
JNI_CLASS(jlongArray, jarray)
JNI_CLASS(jfloatArray, jarray)

#define JNI_FUNCTION(place, Result, name, ...)                               \
  template <typename... Arguments>                                           \
  Result name(Arguments... arguments) {                                      \
    using Function = Result (*)(JNIEnv_*, __VA_ARGS__);                      \
    return reinterpret_cast<Function>(functions[place])(this, arguments...); \
  }

struct JNIEnv_ {
  void* const* functions;

  jboolean ExceptionCheck() {
    return reinterpret_cast<jboolean (*)(JNIEnv_*)>(functions[228])(this);
  }
  JNI_FUNCTION(6, jclass, FindClass, const char*)
  JNI_FUNCTION(14, jint, ThrowNew, jclass, const char*)
  JNI_FUNCTION(21, jobject, NewGlobalRef, jobject)
  JNI_FUNCTION(23, void, DeleteLocalRef, jobject)
  JNI_FUNCTION(32, jboolean, IsInstanceOf, jobject, jclass)
  JNI_FUNCTION(33, jmethodID, GetMethodID, jclass, const char*, const char*)
  JNI_FUNCTION(34, jobject, CallObjectMethod, jobject, jmethodID, ...)
  JNI_FUNCTION(37, jboolean, CallBooleanMethod, jobject, jmethodID, ...)
  JNI_FUNCTION(40, jbyte, CallByteMethod, jobject, jmethodID, ...)
  JNI_FUNCTION(46, jshort, CallShortMethod, jobject, jmethodID, ...)
  JNI_FUNCTION(49, jint, CallIntMethod, jobject, jmethodID, ...)
  JNI_FUNCTION(52, jlong, CallLongMethod, jobject, jmethodID, ...)
  JNI_FUNCTION(55, jfloat, CallFloatMethod, jobject, jmethodID, ...)
  JNI_FUNCTION(167, jstring, NewStringUTF, const char*)
  JNI_FUNCTION(168, jsize, GetStringUTFLength, jstring)
  JNI_FUNCTION(169, const char*, GetStringUTFChars, jstring, jboolean*)
  JNI_FUNCTION(170, void, ReleaseStringUTFChars, jstring, const char*)
  JNI_FUNCTION(171, jsize, GetArrayLength, jarray)
  JNI_FUNCTION(172, jobjectArray, NewObjectArray, jsize, jclass, jobject)
  JNI_FUNCTION(173, jobject, GetObjectArrayElement, jobjectArray, jsize)
  JNI_FUNCTION(174, void, SetObjectArrayElement, jobjectArray, jsize, jobject)
  JNI_FUNCTION(179, jintArray, NewIntArray, jsize)
  JNI_FUNCTION(184, jbyte*, GetByteArrayElements, jbyteArray, jboolean*)
  JNI_FUNCTION(187, jint*, GetIntArrayElements, jintArray, jboolean*)
  JNI_FUNCTION(192, void, ReleaseByteArrayElements, jbyteArray, jbyte*, jint)
  JNI_FUNCTION(195, void, ReleaseIntArrayElements, jintArray, jint*, jint)
  JNI_FUNCTION(199, void, GetBooleanArrayRegion, jbooleanArray, jsize, jsize, jboolean*)
  JNI_FUNCTION(200, void, GetByteArrayRegion, jbyteArray, jsize, jsize, jbyte*)
  JNI_FUNCTION(202, void, GetShortArrayRegion, jshortArray, jsize, jsize, jshort*)
  JNI_FUNCTION(203, void, GetIntArrayRegion, jintArray, jsize, jsize, jint*)
  JNI_FUNCTION(204, void, GetLongArrayRegion, jlongArray, jsize, jsize, jlong*)
  JNI_FUNCTION(205, void, GetFloatArrayRegion, jfloatArray, jsize, jsize, jfloat*)
  JNI_FUNCTION(207, void, SetBooleanArrayRegion, jbooleanArray, jsize, jsize, const jboolean*)
  JNI_FUNCTION(208, void, SetByteArrayRegion, jbyteArray, jsize, jsize, const jbyte*)
  JNI_FUNCTION(210, void, SetShortArrayRegion, jshortArray, jsize, jsize, const jshort*)
  JNI_FUNCTION(211, void, SetIntArrayRegion, jintArray, jsize, jsize, const jint*)
  JNI_FUNCTION(212, void, SetLongArrayRegion, jlongArray, jsize, jsize, const jlong*)
  JNI_FUNCTION(213, void, SetFloatArrayRegion, jfloatArray, jsize, jsize, const jfloat*)
  JNI_FUNCTION(229, jobject, NewDirectByteBuffer, void*, jlong)
  JNI_FUNCTION(230, void*, GetDirectBufferAddress, jobject)
  JNI_FUNCTION(231, jlong, GetDirectBufferCapacity, jobject)
};
using JNIEnv = JNIEnv_;
