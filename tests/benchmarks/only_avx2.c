// Loaded into a process on x86-64 Linux, this hides AVX-512, VNNI and AMX from every runtime that
// looks afterwards. The kernel makes CPUID fault, and the handler answers in its place.
#define _GNU_SOURCE
#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static long allow_cpuid(long allowed) { return syscall(SYS_arch_prctl, ARCH_SET_CPUID, allowed); }

static void answer(int number, siginfo_t* unused, void* context) {
  (void)unused;
  greg_t* registers = ((ucontext_t*)context)->uc_mcontext.gregs;
  const unsigned char* code = (const unsigned char*)registers[REG_RIP];
  if (code[0] != 0x0f || code[1] != 0xa2) {  // A real fault, which now happens again.
    signal(number, SIG_DFL);
    return;
  }
  const unsigned leaf = registers[REG_RAX], subleaf = registers[REG_RCX];
  unsigned a, b, c, d;
  allow_cpuid(1);
  __cpuid_count(leaf, subleaf, a, b, c, d);
  allow_cpuid(0);
  if (leaf == 7 && subleaf == 0) {
    b &= ~0xdc230000u;  // AVX-512 F, DQ, IFMA, PF, ER, CD, BW and VL
    c &= ~0x00005942u;  // VBMI, VBMI2, GFNI, VNNI, BITALG and VPOPCNTDQ
    d &= ~0x03c0010cu;  // AMX, and the rest of AVX-512
  } else if (leaf == 7) {
    a = d = 0;  // AVX-VNNI, and all that came after it
  }
  registers[REG_RAX] = a, registers[REG_RBX] = b, registers[REG_RCX] = c, registers[REG_RDX] = d;
  registers[REG_RIP] += 2;
}

// Returns 0 if the CPU and the kernel can do it.
int hide_features(void) {
  const struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
  return sigaction(SIGSEGV, &action, 0) || allow_cpuid(0);
}
