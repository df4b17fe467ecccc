#include "wick/ops/einsum.h"

#include <algorithm>
#include <cctype>
#include <map>
#include <span>

#include "wick/ops/matmul.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

/// A letter's code for each dimension. Those under an ellipsis are ..., -2, -1.
using Labels = Ints;

constexpr std::string_view ellipsis = "...";

int64_t count_letters(std::string_view term) {
  return std::ranges::count_if(term, [](unsigned char c) { return std::isalpha(c) != 0; });
}

Labels parse_term(std::string_view term, int64_t ellipsis_rank) {
  const size_t gap = term.find(ellipsis);
  Labels labels;
  for (size_t at = 0; at < term.size(); ++at) {
    if (at == gap) {
      labels = joined(labels, dim_range(-ellipsis_rank, 0));
      at += ellipsis.size() - 1;
    } else {
      check(count_letters(term.substr(at, 1)) == 1, "expected letters and one '...', but got '{}'",
            term);
      labels.push_back(term[at]);
    }
  }
  return labels;
}

struct Equation {
  Equation(std::string text, const Tensors& operands) {
    std::erase(text, ' ');
    const size_t arrow = text.find("->");
    const std::string terms = text.substr(0, arrow) + ',';
    check(std::ranges::count(terms, ',') == std::ssize(operands),
          "'{}' does not have one term for each of {} operands", text, operands.size());
    std::map<int64_t, int> uses;
    int64_t ellipsis_rank = 0;
    size_t start = 0;
    for (const Tensor& operand : operands) {
      const std::string term = terms.substr(start, terms.find(',', start) - start);
      start += term.size() + 1;
      const int64_t unnamed = operand.dim() - count_letters(term);
      inputs.push_back(parse_term(term, unnamed));
      check_rank(operand, std::ssize(inputs.back()), "the operand '" + term + "'");
      ellipsis_rank = std::max(ellipsis_rank, unnamed);
      for (const int64_t label : inputs.back()) ++uses[label];
    }
    if (arrow != std::string::npos) order = parse_term(text.substr(arrow + 2), ellipsis_rank);
    for (const auto& [label, count] : uses) {
      if (arrow == std::string::npos && (label < 0 || count == 1)) order.push_back(label);
    }
    output_rank = std::ssize(order);
    for (const int64_t label : order) {
      check(uses.erase(label) == 1, "'{}' repeats an output label, or has one in no operand", text);
    }
    for (const auto& [label, count] : uses) order.push_back(label);
  }

  std::vector<Labels> inputs;
  /// The output's labels, and then those that are summed.
  Labels order;
  int64_t output_rank = 0;
};

/// A view with one dimension for each label in `order`. A repeated label takes the diagonal.
Tensor align(const Tensor& x, const Labels& labels, const Labels& order) {
  Shape sizes(order.size(), 1);
  Shape strides(order.size(), 0);
  for (int64_t dim = 0; dim < x.dim(); ++dim) {
    const Sym& first = x.size(std::ranges::find(labels, labels[dim]) - labels.begin());
    require(x.size(dim) == first, "a repeated label stands for the sizes {} and {}", first,
            x.size(dim));
    const int64_t place = std::ranges::find(order, labels[dim]) - order.begin();
    sizes[place] = first;
    strides[place] += x.stride(dim);
  }
  return x.restride(sizes, strides, x.offset());
}

Tensor sum_keeping_dims(const Tensor& x, const Ints& dims) {
  return dims.empty() ? x : sum(x, dims, true, x.dtype());
}

/// The sum of `a * b` over `summed`, as one batched matrix product. Those dimensions keep size 1.
Tensor contract(const Tensor& a, const Tensor& b, const Ints& summed) {
  const Shape sizes = broadcast_sizes(a.sizes(), b.sizes());
  Ints batch;
  Ints rows;
  Ints columns;
  Ints inner;
  for (int64_t dim = 0; dim < a.dim(); ++dim) {
    if (std::ranges::count(summed, dim) != 0) {
      inner.push_back(dim);
    } else if (a.size(dim).is(1)) {
      columns.push_back(dim);
    } else {
      (b.size(dim).is(1) ? rows : batch).push_back(dim);
    }
  }
  if (inner.empty()) return a * b;
  const auto sizes_of = [&](const Ints& dims) {
    Shape picked;
    for (const int64_t dim : dims) picked.push_back(sizes[dim]);
    return picked;
  };
  const auto as_matrices = [&](const Tensor& x, const Ints& absent, const Ints& down,
                               const Ints& across) {
    const Ints present = joined(batch, joined(down, across));
    const Tensor arranged =
        drop_dims(permute(x, joined(absent, present)), dim_range(0, std::ssize(absent)));
    return reshape(expand(arranged, sizes_of(present)),
                   joined(sizes_of(batch), {product(sizes_of(down)), product(sizes_of(across))}));
  };
  const Tensor y =
      matmul(as_matrices(a, columns, rows, inner), as_matrices(b, rows, inner, columns));
  const Ints kept = joined(batch, joined(rows, columns));
  return movedim(append_dims(view(y, sizes_of(kept)), std::ssize(inner)), dim_range(0, a.dim()),
                 joined(kept, inner));
}

}  // namespace

const decltype(einsum) einsum{
    "einsum(str equation, Tensor[] tensors, *, int[]? path=None) -> Tensor", View | AutocastNarrow,
    [](const std::string& text, const Tensors& tensors, const std::optional<Ints>& /*path*/) {
      const Equation equation(text, tensors);
      const Ints summed = dim_range(equation.output_rank, std::ssize(equation.order));
      Tensors operands;
      for (size_t i = 0; i < tensors.size(); ++i) {
        operands.push_back(align(tensors[i], equation.inputs[i], equation.order));
      }
      Tensor result = operands.size() == 1 ? sum_keeping_dims(operands[0], summed) : operands[0];
      for (size_t next = 1; next < operands.size(); ++next) {
        Ints finished = summed;
        for (const Tensor& later : std::span(operands).subspan(next + 1)) {
          std::erase_if(finished, [&](int64_t dim) { return !later.size(dim).is(1); });
        }
        result = contract(result, operands[next], finished);
      }
      return drop_dims(result, summed);
    }};

}  // namespace wick
