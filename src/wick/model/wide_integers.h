// What an integer past int64 stands for. PyTorch holds it as a uint64, but a `Scalar` has no such
// form, so it becomes the number that gives the same result in its place.
#pragma once

#include <optional>

#include "wick/formats/pt2/program.h"
#include "wick/tensor/schema.h"

namespace wick::model {

/// As the argument `name` of an operator, beside the `others`. `result` is the dtype that the
/// export recorded for its first result.
Scalar wide_argument(const formats::Operand::Wide& wide, const Schema& schema,
                     std::string_view name, const Keywords& others, std::optional<DType> result);

/// As an operand of arithmetic on sizes, beside the `others`.
Scalar wide_operand(const formats::Operand::Wide& wide, std::string_view function,
                    const std::vector<Scalar>& others);

[[noreturn]] void refuse_wide(const formats::Operand::Wide& wide);

}  // namespace wick::model
