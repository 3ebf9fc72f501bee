// Broadcasting, done once for every op of two inputs.
#pragma once

#include "speed/shortcut.h"
#include "speed/vectors.h"

namespace litesmith {

// Computes `count` outputs from as many elements of each input.
using Loop = void (*)(const void* first, const void* second, void* output, size_t count,
                      const void* parameters);

// Calls a loop on runs of a node's two inputs, until it has the whole output. Returns false, having
// done nothing, unless they are of one type and broadcast to the output's shape.
bool Broadcast(const Node& node, Loop loop, const void* parameters = nullptr);

// The loop for a function of two elements.
template <typename In, typename Out, typename Function>
void LoopOf(const void* first, const void* second, void* output, size_t count, const void*) {
  INDEPENDENT for (size_t at = 0; at < count; ++at) {
    static_cast<Out*>(output)[at] =
        Function()(static_cast<const In*>(first)[at], static_cast<const In*>(second)[at]);
  }
}

}  // namespace litesmith
