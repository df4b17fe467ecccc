// Which input a guard speaks of.
#pragma once

#include <optional>
#include <span>

#include "wick/formats/pt2/expression.h"
#include "wick/formats/pt2/program.h"

namespace wick::model {

using GuardPath = std::span<const formats::Variable::value_type>;

/// As `Signature::find_input`, but by the names of the graph's inputs. The archive does not record
/// the keys of a registered class, nor keys that JSON lacks, but it names each input by its path.
std::optional<size_t> find_input_by_name(const formats::Program& program, GuardPath& path);

}  // namespace wick::model
