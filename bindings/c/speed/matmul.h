// An exact product of integer matrices, for the layers that upstream has only plain loops for.
#pragma once

#include "speed/shortcut.h"

namespace litesmith {

// A product, by how its operands are read and its sums are stored. Threads share it.
class Product {
 public:
  static constexpr size_t kMostStored = 32;

  size_t rows, columns, depth;
  int32_t largest_term;  // A bound on the magnitude of one row's element times one column's.

  // Each writes `depth` numbers.
  virtual void ReadRow(size_t row, int16_t* to) const = 0;
  virtual void ReadColumn(size_t column, int16_t* to) const = 0;
  // Takes the sums of one row with `count` columns, from the `first` on. `sums` has kMostStored.
  virtual void Store(size_t row, size_t first, size_t count, const int64_t* sums) const = 0;

 protected:
  ~Product() = default;
};

// Computes the rows from `first` up to `end`.
void MultiplyRows(const Product& product, size_t first, size_t end);

}  // namespace litesmith
