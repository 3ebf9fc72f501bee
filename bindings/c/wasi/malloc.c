// An allocator for WebAssembly, whose memory only ever grows. zig's own rounds each size up to a power
// of two, and never joins free blocks, which wastes up to half of a model and of its arena.
//
// Blocks lie end to end, each behind a header. A freed one is joined to its free neighbours.
#include <errno.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

typedef struct Block {
  uint32_t size_before;  // Of the block that ends where this starts, or 0.
  uint32_t size;         // With the header. Its lowest bit is set while the block is in use.
  // These are only there in a free block. In any other, this is where the caller's bytes start.
  struct Block *next, **pointer_to_this;
} Block;

enum {
  kAlignment = 16,
  kHeader = 8,
  kPage = 65536,
  kLargest = 0x7fff0000,
  kSpare = kPage,  // Kernels may read a little past their data, which must not be past the memory.
};

static Block* free_lists[32];  // By the highest bit of the size.
static Block* end;             // An empty block after the last, which counts as in use.

static bool is_free(const Block* block) { return !(block->size & 1); }
static uint32_t size_of(const Block* block) { return block->size & ~1u; }
static Block* after(Block* block) { return (Block*)((char*)block + size_of(block)); }
static Block* block_of(void* memory) { return (Block*)((char*)memory - kHeader); }
static int list_for(uint32_t size) { return 31 - __builtin_clz(size); }

static void unlist(Block* block) {
  *block->pointer_to_this = block->next;
  if (block->next) block->next->pointer_to_this = block->pointer_to_this;
}

static void set_size(Block* block, uint32_t size, bool is_used) {
  block->size = size | is_used;
  after(block)->size_before = size;
}

// Frees a block, and returns the one that it has become part of.
static Block* release(Block* block) {
  uint32_t size = size_of(block);
  Block *const next = after(block), *const before = (Block*)((char*)block - block->size_before);
  if (is_free(next)) {
    unlist(next);
    size += next->size;
  }
  if (before != block && is_free(before)) {
    unlist(before);
    size += before->size;
    block = before;
  }
  set_size(block, size, false);
  Block** list = &free_lists[list_for(size)];
  block->next = *list;
  block->pointer_to_this = list;
  if (*list) (*list)->pointer_to_this = &block->next;
  return *list = block;
}

// Cuts a block in use after `size` bytes, and returns the rest, which is in use too.
static Block* split(Block* block, uint32_t size) {
  const uint32_t rest = size_of(block) - size;
  set_size(block, size, true);
  set_size(after(block), rest, true);
  return after(block);
}

// Grows the memory until its last block is free and has `size` bytes.
static Block* grow(uint32_t size) {
  if (!end) {
    const size_t first = __builtin_wasm_memory_grow(0, 1 + kSpare / kPage);
    if (first == SIZE_MAX) return NULL;
    end = (Block*)((first + 1) * kPage - kHeader);
    *end = (Block){.size = 1};
  }
  const Block* last = (Block*)((char*)end - end->size_before);
  const uint32_t pages = (size - (is_free(last) ? last->size : 0) + kPage - 1) / kPage;
  if (__builtin_wasm_memory_grow(0, pages) == SIZE_MAX) return NULL;
  Block* added = end;
  set_size(added, pages * kPage, true);
  end = after(added);
  end->size = 1;
  return release(added);
}

static Block* find(uint32_t size) {
  for (int list = list_for(size); list < 32; ++list) {
    for (Block* block = free_lists[list]; block; block = block->next) {
      if (block->size >= size) return block;
    }
  }
  return grow(size);
}

void* aligned_alloc(size_t alignment, size_t bytes) {
  if (alignment < kAlignment) alignment = kAlignment;
  const uint32_t size = (bytes + kHeader + kAlignment - 1) & -kAlignment;
  const bool fits = bytes <= kLargest && alignment <= kPage;
  Block* block = fits ? find(size + alignment - kAlignment) : NULL;
  if (!block) {
    errno = ENOMEM;
    return NULL;
  }
  unlist(block);
  block->size |= 1;
  const uint32_t gap = -((uintptr_t)block + kHeader) & (alignment - 1);
  if (gap) {
    Block* skipped = block;
    block = split(block, gap);
    release(skipped);
  }
  if (size_of(block) > size) release(split(block, size));
  return (char*)block + kHeader;
}

void* malloc(size_t bytes) { return aligned_alloc(kAlignment, bytes); }

void* memalign(size_t alignment, size_t bytes) { return aligned_alloc(alignment, bytes); }

int posix_memalign(void** memory, size_t alignment, size_t bytes) {
  *memory = aligned_alloc(alignment, bytes);
  return *memory ? 0 : ENOMEM;
}

void free(void* memory) {
  if (memory) release(block_of(memory));
}

void* calloc(size_t count, size_t each) {
  size_t bytes;
  if (__builtin_mul_overflow(count, each, &bytes)) return NULL;
  void* memory = aligned_alloc(kAlignment, bytes);
  return memory ? memset(memory, 0, bytes) : NULL;
}

void* realloc(void* memory, size_t bytes) {
  const size_t room = memory ? size_of(block_of(memory)) - kHeader : 0;
  if (memory && bytes <= room) return memory;
  void* larger = aligned_alloc(kAlignment, bytes);
  if (larger && memory) {
    memcpy(larger, memory, room);
    free(memory);
  }
  return larger;
}
