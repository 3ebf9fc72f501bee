// clang itself defines __ANDROID_API__, from the target's name.
#pragma once
