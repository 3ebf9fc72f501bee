// Defines EGL and OpenGL ES by loading them on first use, so that the delegate needs neither to be
// installed. Without them, each function does nothing and returns zero.
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl32.h>
#include <dlfcn.h>
#include <pthread.h>

#ifdef __ANDROID__
static const char* const kNames[] = {"libEGL.so", "libGLESv3.so"};
#else
static const char* const kNames[] = {"libEGL.so.1", "libGLESv2.so.2"};
#endif
static void* libraries[2];

static void open_libraries(void) {
  for (int at = 0; at < 2; ++at) libraries[at] = dlopen(kNames[at], RTLD_NOW | RTLD_LOCAL);
}

static void* find(void** known, const char* name) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  void* function = __atomic_load_n(known, __ATOMIC_ACQUIRE);
  if (function) return function;
  pthread_once(&once, open_libraries);
  if (libraries[0] && libraries[1]) function = dlsym(libraries[name[0] == 'g'], name);
  __atomic_store_n(known, function, __ATOMIC_RELEASE);
  return function;
}

#define REAL(name)                          \
  ({                                        \
    static void* known;                     \
    (__typeof__(&name))find(&known, #name); \
  })
#define FORWARD(result, name, parameters, arguments) \
  result name parameters {                           \
    __typeof__(&name) real = REAL(name);             \
    return real ? real arguments : (result)0;        \
  }

// One FORWARD for each function of the headers, but for the two below.
#include "gl_functions.inc"

EGLint eglGetError(void) { return REAL(eglGetError) ? REAL(eglGetError)() : EGL_NOT_INITIALIZED; }

// On the desktop the default display is X11's or Wayland's, and a server has neither.
EGLDisplay eglGetDisplay(EGLNativeDisplayType native) {
#ifndef __ANDROID__
  EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, native, NULL);
  if (display != EGL_NO_DISPLAY && eglInitialize(display, NULL, NULL)) return display;
#endif
  return REAL(eglGetDisplay) ? REAL(eglGetDisplay)(native) : EGL_NO_DISPLAY;
}
