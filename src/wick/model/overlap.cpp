#include "wick/model/overlap.h"

#include <algorithm>

#include "wick/base/error.h"
#include "wick/model/input_layout.h"
#include "wick/tensor/transfer.h"

namespace wick::model {
namespace {

struct Extent {
  uintptr_t begin;
  uintptr_t end;
  size_t operand;
};

uintptr_t address(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

/// The code takes the whole storage of a tensor of the state, but only an input's own span.
std::vector<Extent> sorted_extents(std::span<const Operand> operands) {
  std::vector<Extent> extents;
  extents.reserve(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    const Tensor& tensor = operands[i].tensor;
    if (!tensor.defined() || !tensor.storage()->buffer) continue;
    const Buffer& buffer = *tensor.storage()->buffer;
    const bool is_state = operands[i].order == nullptr;
    const uintptr_t begin = address(is_state ? buffer.data() : address_of(tensor));
    const int64_t bytes = is_state ? buffer.size() : bytes_spanned(tensor);
    if (bytes > 0) extents.push_back({begin, begin + bytes, i});
  }
  std::ranges::sort(extents, {}, &Extent::begin);
  return extents;
}

class Finder {
 public:
  explicit Finder(std::span<const Operand> operands) : operands_(operands) {}

  Overlap find() && {
    std::vector<Extent> extents = sorted_extents(operands_);
    for (auto first = extents.begin(); first != extents.end();) {
      uintptr_t end = first->end;
      auto last = first + 1;
      for (; last != extents.end() && last->begin < end; ++last) end = std::max(end, last->end);
      if (matters({first, last})) add_block({first, last}, first->begin, end);
      first = last;
    }
    overlap_.values.insert(overlap_.values.end(), offsets_.begin(), offsets_.end());
    return std::move(overlap_);
  }

 private:
  /// Every trace knows how the state overlaps itself.
  bool matters(std::span<const Extent> group) const {
    const auto is_input = [&](const Extent& each) { return operands_[each.operand].order; };
    const auto is_written = [&](const Extent& each) { return operands_[each.operand].is_written; };
    return group.size() > 1 && std::ranges::any_of(group, is_input) &&
           std::ranges::any_of(group, is_written);
  }

  void add_block(std::span<Extent> group, uintptr_t begin, uintptr_t end) {
    const Tensor& lowest = operands_[group[0].operand].tensor;
    const int64_t element = size_of(lowest.dtype());
    const auto owners = std::make_shared<std::vector<Tensor>>();
    std::ranges::sort(group, {}, &Extent::operand);
    for (const Extent& extent : group) {
      const auto& [tensor, is_written, order] = operands_[extent.operand];
      const auto bytes = static_cast<int64_t>(address(address_of(tensor)) - begin);
      check<UnsupportedError>(
          size_of(tensor.dtype()) == element && bytes % element == 0,
          "the model writes to memory that {} and {} share, but their elements do not line up",
          describe(lowest), describe(tensor));
      Alias& alias = overlap_.aliases.emplace_back(
          Alias{extent.operand, overlap_.blocks.size(), tensor.is_mirrored()});
      if (order == nullptr || !lies_in_order(tensor, *order)) {
        for (const Sym& stride : tensor.strides()) alias.strides.push_back(stride.value());
      }
      offsets_.push_back(bytes / element);
      owners->push_back(tensor);
    }
    auto* const data =
        static_cast<std::byte*>(address_of(lowest)) - (address(address_of(lowest)) - begin);
    const auto bytes = static_cast<int64_t>(end - begin);
    overlap_.blocks.push_back(
        Tensor::from_buffer(Buffer(data, bytes, owners), lowest.dtype(), {bytes / element}));
    overlap_.blocks.back().storage()->device = lowest.device();
    overlap_.values.push_back(bytes / element);
  }

  std::span<const Operand> operands_;
  Overlap overlap_;
  std::vector<int64_t> offsets_;
};

}  // namespace

Overlap find_overlap(std::span<const Operand> operands) { return Finder(operands).find(); }

}  // namespace wick::model
