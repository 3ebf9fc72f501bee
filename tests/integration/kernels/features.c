// Prints whether XNNPACK would use AMX on a CPU that has it.
//
// Only the CPU is made up, unless an argument names an answer for the system to give.
#include <cpuinfo.h>
#include <stdio.h>
#include <string.h>

static const char* answer = "";
static bool is(const char* name) { return !strcmp(answer, name); }

#ifdef _WIN32
#include <windows.h>

static const DWORD64 kTiles = 0x60000;
static DWORD64 WINAPI enabled(void) { return is("unlisted") ? 0xe7 : 0xe7 | kTiles; }
static BOOL WINAPI enable(DWORD64 wanted) { return wanted == kTiles && !is("refuses"); }

static void* find(HMODULE module, const char* name) {
  if (is("")) return GetProcAddress(module, name);
  if (!strcmp(name, "GetEnabledXStateFeatures")) return enabled;
  return !strcmp(name, "EnableProcessOptionalXStateFeatures") && !is("too-old") ? enable : NULL;
}
#define GetProcAddress find
#else
#include <sys/syscall.h>
#include <unistd.h>

static long ask(long call, long request, long feature) {
  if (is("")) return syscall(call, request, feature);
  return call == SYS_arch_prctl && request == 0x1023 && feature == 18 && is("grants") ? 0 : -1;
}
#define syscall ask
#endif

#include "src/configs/hardware-config.c"
#ifdef ANOTHER_SYSTEM
#undef __linux__
#endif
#include "fixes/x86_features.c"

struct cpuinfo_x86_isa cpuinfo_isa;
bool cpuinfo_initialize(void) { return true; }
const struct cpuinfo_processor* cpuinfo_get_processor(uint32_t index) { return NULL; }
const struct cpuinfo_uarch_info* cpuinfo_get_uarch(uint32_t index) { return NULL; }

int main(int count, char** arguments) {
  if (count > 1) answer = arguments[1];
  memset(&cpuinfo_isa, true, sizeof cpuinfo_isa);
  const uint64_t features = xnn_init_hardware_config()->arch_flags;
  puts(features & xnn_arch_x86_avx512amx    ? "amx"
       : features & xnn_arch_x86_avx512vnni ? "avx512"
                                            : "neither");
}
