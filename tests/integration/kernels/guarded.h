// Seeded numbers, and buffers that end at a page that cannot be touched.
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

enum { kPage = 4096, kMayRead = 16, kUntouched = 0xa5, kStackBytes = 48 << 10 };

static uint64_t state = 2026;
static int case_number;

static int between(int low, int high) {
  state = state * 6364136223846793005u + 1442695040888963407u;
  return low + (int)((state >> 33) % (uint64_t)(high - low + 1));
}

static struct {
  void* start;
  size_t size;
} mapped[16];
static int mapped_count;

static void* guarded(size_t size) {
  const size_t whole = (size + kPage - 1) / kPage * kPage;
  uint8_t* start = mmap(NULL, whole + 2 * kPage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(start + kPage, whole, PROT_READ | PROT_WRITE);
  mapped[mapped_count].start = start;
  mapped[mapped_count++].size = whole + 2 * kPage;
  return memset(start + kPage + whole - size, kUntouched, size);
}

// A quarter of the cases have only the type's two extremes, which would saturate a 16-bit sum.
static uint8_t* seeded(size_t size, bool is_signed) {
  uint8_t* bytes = guarded(size);
  for (size_t at = 0; at < size; ++at) {
    bytes[at] =
        case_number % 4 ? between(0, 255) : (between(0, 3) ? 0 : 255) ^ (is_signed ? 128 : 255);
  }
  return bytes;
}

static void release_all(void) {
  while (mapped_count--) munmap(mapped[mapped_count].start, mapped[mapped_count].size);
  mapped_count = 0;
}
