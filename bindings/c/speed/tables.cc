// An elementwise op on bytes has few possible inputs. Upstream's kernel is run once on each, and
// its answers are then looked up: so they are its very bits, whatever the op.
#include <bitset>
#include <numeric>
#include <vector>

#include "speed/broadcast.h"

namespace litesmith {

// With XNNPACK's kernel, if the build has that. Returns how many it did. See resolver.cc.
size_t LookUpVectors(const uint8_t* table, const uint8_t* input, uint8_t* output, size_t count);

namespace {

constexpr size_t kValues = 256;
// With fewer outputs than these, making the table would slow the first run too much.
constexpr size_t kLeastForOneInput = 256, kLeastForTwoInputs = 4096;

// It has a row for each value of the last input: one answer, or one for each value of the first.
struct Table : Memory {
  std::vector<uint8_t> answers;
  std::bitset<kValues> known, refused;
};

// While this lives, a tensor is a vector in other memory.
class Substitute {
 public:
  Substitute(TfLiteTensor* tensor, uint8_t* data, int size) : tensor_(tensor), real_(*tensor) {
    tensor->dims = TfLiteIntArrayCreate(1);
    tensor->bytes = tensor->dims->data[0] = size;
    tensor->data.data = data;
  }
  ~Substitute() {
    TfLiteIntArrayFree(tensor_->dims);
    *tensor_ = real_;
  }

 private:
  TfLiteTensor* tensor_;
  const TfLiteTensor real_;
};

void SayNothing(TfLiteContext*, const char*, ...) {}

// Returns false if upstream refuses the value, as a divisor of zero. That is not reported here.
bool AskUpstream(const Node& node, uint8_t value, uint8_t* row, size_t row_size) {
  TfLiteTensor *first = node.Input(0), *last = node.Input(node.node->inputs->size - 1);
  uint8_t every[kValues], same[kValues];
  std::iota(every, every + row_size, row_size == 1 ? value : 0);
  std::fill_n(same, row_size, value);
  // A kernel has chosen its loop by whether the shapes are equal.
  const int last_size = TfLiteIntArrayEqual(first->dims, last->dims) ? row_size : 1;
  const Substitute second_input(last, same, last_size), first_input(first, every, row_size);
  const Substitute output(node.Output(), row, row_size);
  const auto report = node.context->ReportError;
  node.context->ReportError = SayNothing;
  const TfLiteStatus status = node.upstream(node.context, node.node);
  node.context->ReportError = report;
  return status == kTfLiteOk;
}

// Makes the rows that the node's present inputs need. Returns false if upstream refuses one.
bool Complete(const Node& node, Table& table, size_t row_size) {
  if (table.known.all() && table.refused.none()) return true;
  const TfLiteTensor* last = node.Input(node.node->inputs->size - 1);
  bool is_present[kValues] = {};
  for (const uint8_t value : std::span(Data<uint8_t>(last), last->bytes)) is_present[value] = true;
  // Making every row spares later runs this search, which only a short input can afford.
  const bool makes_all = row_size == 1 || last->bytes >= kLeastForTwoInputs;
  for (size_t value = 0; value < kValues; ++value) {
    if (!table.known[value] && (makes_all || is_present[value])) {
      table.refused[value] = !AskUpstream(node, value, &table.answers[value * row_size], row_size);
      table.known[value] = true;
    }
    if (is_present[value] && table.refused[value]) return false;
  }
  return true;
}

void LookUp(const uint8_t* table, const uint8_t* input, uint8_t* output, size_t count) {
  for (size_t at = LookUpVectors(table, input, output, count); at < count; ++at) {
    output[at] = table[input[at]];
  }
}

void LookUpPairs(const void* first, const void* second, void* output, size_t count,
                 const void* table) {
  const auto *columns = static_cast<const uint8_t*>(first),
             *rows = static_cast<const uint8_t*>(second);
#pragma clang loop vectorize(disable) unroll_count(4)
  for (size_t at = 0; at < count; ++at) {
    static_cast<uint8_t*>(output)[at] =
        static_cast<const uint8_t*>(table)[rows[at] * kValues + columns[at]];
  }
}

}  // namespace

bool ByTable(const Node& node) {
  const TfLiteTensor *first = node.Input(0), *second = node.Input(1), *output = node.Output();
  const size_t count = output->bytes, row_size = second ? kValues : 1;
  if (count < (second ? kLeastForTwoInputs : kLeastForOneInput) || count != ElementCount(output))
    return false;
  if (HasScaleByChannel(first) || HasScaleByChannel(output)) return false;
  if (second && (second == first || second->type != first->type || HasScaleByChannel(second)))
    return false;
  if (!second && first->bytes != count) return false;

  if (!node.memory) node.memory = std::make_unique<Table>();
  Table& table = static_cast<Table&>(*node.memory);
  table.answers.resize(kValues * row_size);
  if (!Complete(node, table, row_size)) return false;
  if (second && (second->bytes > 1 || first->bytes != count)) {
    return Broadcast(node, LookUpPairs, table.answers.data());
  }
  const uint8_t* row = &table.answers[second ? *Data<uint8_t>(second) * kValues : 0];
  LookUp(row, Data<uint8_t>(first), Data<uint8_t>(output), count);
  return true;
}

}  // namespace litesmith
