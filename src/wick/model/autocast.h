// The casts that an autocast region implies. Export records the region, but not the casts in it.
#pragma once

#include "wick/formats/pt2/program.h"
#include "wick/tensor/operator.h"

namespace wick::model {

inline constexpr std::string_view autocast_region = "higher_order.wrap_with_autocast";

/// What autocast does at one place in a program.
class Autocast {
 public:
  /// Outside all regions.
  explicit Autocast(const formats::Graph& program);

  /// Whether the program has a region anywhere.
  bool is_used() const { return is_used_; }

  Autocast inside(std::string_view device, std::optional<DType> dtype, bool enabled) const;

  /// Calls an operator with the casts that eager PyTorch makes. `recorded` is the dtype that its
  /// first result had during the export.
  Argument call(const Operator& overload, Keywords arguments, std::optional<DType> recorded) const;

 private:
  bool is_used_;
  /// The half type of the CPU's region, which a nested one that names none takes too.
  DType narrow_ = DType::BFloat16;
  bool on_cpu_ = false;
  bool on_accelerator_ = false;
};

}  // namespace wick::model
