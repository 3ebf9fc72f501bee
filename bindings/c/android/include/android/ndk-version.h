// Without these, TFLite, ruy and Eigen take this for an NDK that is too old for their fast paths.
#pragma once

#define __ANDROID_NDK__ 1
#define __NDK_MAJOR__ 27
#define __NDK_MINOR__ 2
