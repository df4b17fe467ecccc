#include "wick/model/precision.h"

#include <algorithm>
#include <array>
#include <tuple>

#include "wick/base/error.h"
#include "wick/base/excerpt.h"
#include "wick/platform/glob.h"

namespace wick::model {
namespace {

using formats::Weight;
using Named = std::pair<std::string_view, std::optional<Precision>>;

constexpr std::array<Named, 4> precisions{{{"float32", std::nullopt},
                                           {"bfloat16", Precision::BFloat16},
                                           {"int8", Precision::Int8},
                                           {"int4", Precision::Int4}}};

/// How many of the pattern's runs of three letters are in the name.
int likeness(std::string_view pattern, std::string_view name) {
  constexpr size_t run = 3;
  int shared = 0;
  for (size_t i = 0; i + run <= pattern.size(); ++i)
    shared += static_cast<int>(name.find(pattern.substr(i, run)) != std::string_view::npos);
  return shared;
}

/// A few names that may have been meant. Matrices go before vectors, which are never reduced.
std::string suggestions(const std::string& pattern, const std::vector<Weight>& weights) {
  constexpr size_t most = 3;
  if (weights.empty()) return "the model has none";
  std::vector<std::tuple<int, bool, size_t>> ranks;
  ranks.reserve(weights.size());
  for (const Weight& weight : weights)
    ranks.emplace_back(-likeness(pattern, weight.name), weight.tensor.dim() < 2, ranks.size());
  std::ranges::sort(ranks);
  std::vector<std::string> names;
  for (size_t i = 0; i < std::min(most, ranks.size()); ++i)
    names.push_back(fmt::format("'{}'", excerpt(weights[std::get<size_t>(ranks[i])].name)));
  return "a pattern must match a whole name, such as " + join(names);
}

}  // namespace

std::optional<Precision> parse_precision(std::string_view name) {
  const auto* found = std::ranges::find(precisions, name, &Named::first);
  check(found != precisions.end(),
        R"(expected the precision "float32", "bfloat16", "int8" or "int4", but got "{}")",
        excerpt(name));
  return found->second;
}

std::string_view name_of(std::optional<Precision> precision) {
  const auto* found = std::ranges::find(precisions, precision, &Named::second);
  invariant(found != precisions.end(), "each precision has a name");
  return found->first;
}

std::vector<Tensor> weights_kept_in_float32(const formats::Program& program) {
  std::vector<Tensor> kept;
  for (const std::string& pattern : program.keep_float32) {
    const size_t before = kept.size();
    for (const Weight& weight : program.weights) {
      if (platform::matches_glob(weight.name, pattern)) kept.push_back(weight.tensor);
    }
    if (kept.size() == before) {
      fail("no weight to keep in float32 matches '{}'; {}", excerpt(pattern),
           suggestions(pattern, program.weights));
    }
  }
  return kept;
}

}  // namespace wick::model
