#pragma once
#include <features.h>

#define PROP_NAME_MAX 32
#define PROP_VALUE_MAX 92

__BIONIC_C int __system_property_get(const char* name, char* value);
