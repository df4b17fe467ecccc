#include "wick/model/sample_search.h"

#include <algorithm>
#include <cctype>
#include <ranges>

#include "wick/base/error.h"
#include "wick/base/excerpt.h"
#include "wick/base/limits.h"
#include "wick/model/containers.h"

namespace wick::model {
namespace {

using formats::Pickled;

/// Export lowers the case of a path, and joins its letters and digits with underscores.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  bool in_word = false;
  for (const char each : name) {
    const auto letter = static_cast<unsigned char>(each);
    const bool was_in_word = std::exchange(in_word, std::isalnum(letter) != 0);
    if (in_word && !was_in_word) words.emplace_back();
    if (in_word) words.back() += static_cast<char>(std::tolower(letter));
  }
  return words;
}

int64_t common_ending(const std::vector<std::string>& a, const std::vector<std::string>& b) {
  return std::mismatch(a.rbegin(), a.rend(), b.rbegin(), b.rend()).first - a.rbegin();
}

bool fits(const Tensor& tensor, const formats::UserInput& input) {
  const auto agree = [](const Sym& size, const formats::Extent& extent) {
    return !extent.example || size.is(*extent.example);
  };
  return tensor.dtype() == input.dtype && std::ranges::equal(tensor.sizes(), input.sizes, agree);
}

}  // namespace

Value SampleSearch::fill(const Value& pattern, const Pickled& object) {
  candidates_.clear();
  collect(object, "");
  return within(excerpt(pattern.type_name()), [&] { return fill(pattern); });
}

void SampleSearch::collect(const Pickled& object, const std::string& path) {
  spend(1 + path.size() / 16);
  if (formats::TorchFile::is_tensor(object)) {
    candidates_.push_back({&object, file_.tensor(object), words_of(path)});
    return;
  }
  if (std::ssize(open_) == limits::sample_depth || std::ranges::count(open_, &object) > 0) return;
  open_.push_back(&object);
  for (size_t i = 0; i < object.items.size(); ++i)
    collect(*object.items[i], fmt::format("{}.{}", path, i));
  for (const auto& [key, item] : object.entries) {
    const bool is_integer = key->kind == Pickled::Kind::Integer;
    collect(*item, is_integer ? fmt::format("{}.{}", path, key->integer)
                              : fmt::format("{}.{}", path, key->text));
  }
  for (const Pickled* part : {object.state, object.arguments}) {
    if (part != nullptr) collect(*part, path);
  }
  open_.pop_back();
}

Value SampleSearch::fill(const Value& pattern) {
  if (pattern.kind() != Value::Kind::Leaf) {
    std::vector<Value> items;
    items.reserve(pattern.items().size());
    for (const Value& item : pattern.items()) items.push_back(fill(item));
    return with_items(pattern, std::move(items));
  }
  const size_t position = program_.argument_leaves[pattern.number().to_int()];
  const auto& operand = program_.graph.inputs[position].value;
  if (const auto* fixed = std::get_if<Argument>(&operand)) return *fixed;
  const formats::UserInput& input =
      *std::ranges::lower_bound(program_.user_inputs, position, {}, &formats::UserInput::position);
  const std::string& name = std::get<formats::Operand::Named>(operand).name;
  if (!input.is_integer) return find(input, name);
  if (const std::optional<int64_t> example = input.sizes[0].example) return *example;
  fail<UnsupportedError>("the archive has no value for the input '{}'", excerpt(name));
}

Tensor SampleSearch::find(const formats::UserInput& input, const std::string& name) {
  spend(candidates_.size());
  const std::vector<std::string> words = words_of(name);
  const auto score = [&](const Candidate& each) {
    return fits(each.tensor, input) ? common_ending(each.words, words) : -1;
  };
  const auto best = std::ranges::max_element(candidates_, {}, score);
  const auto is_rival = [&](const Candidate& each) {
    return each.object != best->object && score(each) == score(*best);
  };
  if (best == candidates_.end() || score(*best) < 0 || std::ranges::any_of(candidates_, is_rival)) {
    fail<UnsupportedError>(
        "only the class's own code can tell which of its tensors is '{}'; give the inputs instead",
        excerpt(name));
  }
  return best->tensor;
}

void SampleSearch::spend(size_t steps) {
  steps_ += steps;
  check(std::cmp_less_equal(steps_, limits::sample_values), "expected at most {} values",
        limits::sample_values);
}

}  // namespace wick::model
