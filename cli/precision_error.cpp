#include "cli/precision_error.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <span>

#include "cli/report.h"
#include "wick/base/progress.h"
#include "wick/model/precision.h"
#include "wick/model/programs.h"
#include "wick/ops/conversion.h"
#include "wick/platform/glob.h"
#include "wick/tensor/generator.h"

namespace wick::cli {
namespace {

using Names = std::span<const std::string>;
/// The elements of each output; none for one that is not floating.
using Results = std::vector<std::vector<double>>;

std::vector<Tensor> copies_of(std::vector<Tensor> tensors) {
  for (Tensor& tensor : tensors) tensor = clone(tensor);
  return tensors;
}

/// Each call starts from the same state, inputs and random numbers.
Results results_of(const Model& model, const std::vector<Tensor>& inputs) {
  manual_seed(0);
  Results results;
  for (const Tensor& output : model.session()(copies_of(inputs))) {
    std::vector<double>& elements = results.emplace_back();
    if (!is_floating(output.dtype())) continue;
    const Tensor wide = contiguous(to(output, DType::Float64));
    std::ranges::copy(wide.elements<const double>(), std::back_inserter(elements));
  }
  return results;
}

/// Infinities and NaNs, such as masked scores, do not count where both have them.
double relative_error(const std::vector<double>& got, const std::vector<double>& exact) {
  constexpr double unbounded = std::numeric_limits<double>::infinity();
  if (got.size() != exact.size()) return unbounded;
  double difference = 0;
  double norm = 0;
  for (size_t i = 0; i < got.size(); ++i) {
    if (std::isfinite(got[i]) && std::isfinite(exact[i])) {
      difference += (got[i] - exact[i]) * (got[i] - exact[i]);
      norm += exact[i] * exact[i];
    } else if (got[i] != exact[i] && !(std::isnan(got[i]) && std::isnan(exact[i]))) {
      return unbounded;
    }
  }
  return difference == 0 ? 0 : std::sqrt(difference / norm);
}

double largest_error(const Results& got, const Results& exact) {
  double largest = 0;
  for (size_t i = 0; i < got.size(); ++i)
    largest = std::max(largest, relative_error(got[i], exact[i]));
  return largest;
}

std::string percent_text(double error) { return fmt::format("{:.3g}%", 100 * error); }

/// The weights that a precision may reduce, by one name for each storage.
std::vector<std::string> reducible_weights(const Model& model) {
  const formats::Program& program = model::Programs::of(model);
  const NamedTensors state = model.state();
  std::vector<Tensor> excluded = model::weights_kept_in_float32(program);
  std::vector<std::string> names;
  for (const formats::Weight& weight : program.weights) {
    const Tensor& x = weight.tensor;
    if (x.dtype() != DType::Float32 || x.dim() < 2 ||
        std::ranges::count(state, weight.name, &NamedTensors::value_type::first) > 0 ||
        std::ranges::any_of(excluded, [&](const Tensor& other) { return other.is_alias_of(x); }))
      continue;
    names.push_back(weight.name);
    excluded.push_back(x);
  }
  return names;
}

/// The model with these weights in float32, but for those that are `reduced`.
Model reducing_only(const Model& model, Names weights, Names reduced) {
  formats::Program program = model::Programs::of(model);
  for (const std::string& name : weights) {
    if (std::ranges::count(reduced, name) == 0)
      program.keep_float32.push_back(platform::glob_for(name));
  }
  return model::Programs::compile(std::move(program));
}

/// Some neighbouring weights, and the error with only those reduced.
struct Cause {
  Names weights;
  double error;
};

/// The groups of this size that have an error, worst first.
std::vector<Cause> measure_groups(Names weights, size_t size,
                                  const std::function<double(Names)>& error_of) {
  std::vector<Cause> causes;
  const Stage stage("measuring weights", std::ssize(weights));
  for (size_t first = 0; first < weights.size(); first += size) {
    const Names group = weights.subspan(first, std::min(size, weights.size() - first));
    if (const double error = error_of(group); error > 0) causes.push_back({group, error});
    stage.advance(std::ssize(group));
  }
  std::ranges::sort(causes, std::greater(), &Cause::error);
  return causes;
}

/// Each measurement compiles the model. So many weights are measured in groups, and only those of
/// the worst groups one by one.
std::vector<Cause> find_causes(Names weights, const std::function<double(Names)>& error_of) {
  constexpr size_t most_groups = 32;
  constexpr size_t enough_singles = 32;
  const size_t size = (weights.size() + most_groups - 1) / most_groups;
  std::vector<Cause> causes;
  size_t singles = 0;
  for (const Cause& group : measure_groups(weights, size, error_of)) {
    if (group.weights.size() == 1 || singles >= enough_singles) {
      causes.push_back(group);
      continue;
    }
    std::ranges::copy(measure_groups(group.weights, 1, error_of), std::back_inserter(causes));
    singles += group.weights.size();
  }
  std::ranges::sort(causes, std::greater(), &Cause::error);
  return causes;
}

std::string names_text(Names weights) {
  if (weights.size() == 1) return weights.front();
  return fmt::format("{} together, from {} to {}", weights.size(), weights.front(), weights.back());
}

}  // namespace

PrecisionError::PrecisionError(Model model, const std::vector<Tensor>& inputs)
    : model_(std::move(model)), inputs_(copies_of(inputs)) {}

void PrecisionError::add_outputs(Report& report) const {
  formats::Program exported = model::Programs::of(model_);
  exported.precision.reset();
  const Results exact = results_of(model::Programs::compile(std::move(exported)), inputs_);
  const Results got = results_of(model_, inputs_);
  for (size_t i = 0; i < got.size(); ++i) {
    const TensorInfo& output = model_.outputs()[i];
    if (!is_floating(output.dtype)) continue;
    const double error = relative_error(got[i], exact[i]);
    report.facts["errors"][output.name] = error;
    report.line(fmt::format("error       {}: {}", output.name, percent_text(error)));
  }
}

void PrecisionError::add_causes(Report& report) const {
  const std::vector<std::string> weights = reducible_weights(model_);
  const auto results_reducing = [&](Names reduced) {
    return results_of(reducing_only(model_, weights, reduced), inputs_);
  };
  report.line("");
  report.line(fmt::format("measuring {} weights", weights.size()));
  const Results exact = results_reducing({});
  const std::vector<Cause> causes = find_causes(
      weights, [&](Names reduced) { return largest_error(results_reducing(reduced), exact); });
  report.line(causes.empty() ? "no weight causes an error"
                             : "    error  with only this weight reduced");
  Json& rows = report.facts["causes"] = Json::array();
  for (const auto& [names, error] : causes) {
    rows.push_back({{"weights", std::vector(names.begin(), names.end())}, {"error", error}});
    report.line(fmt::format("{:>9}  {}", percent_text(error), names_text(names)));
  }
}

}  // namespace wick::cli
