// The processors that a compiled file is for.
#pragma once

#include "wick/compiler/target.h"
#include "wick/formats/pt2/program.h"

namespace wick::model {

struct NamedTarget {
  std::string name;
  compiler::Target target;
};

/// The best first, and all with the packing that suits that one. Without names, they are the usual
/// ones of this machine's architecture, with the dot products that the programs can use.
std::vector<NamedTarget> targets_for(std::vector<std::string> names,
                                     const std::vector<formats::Program>& programs);

}  // namespace wick::model
