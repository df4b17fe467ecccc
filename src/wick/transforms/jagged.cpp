#include "wick/transforms/jagged.h"

#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/shape/segments.h"
#include "wick/ops/sizes.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

struct Nesting final : Structure {
  explicit Nesting(Jagged of) : parts(std::move(of)) {}

  Argument call(const Operator& overload, const Argument::List& arguments) const override {
    return call_nested(overload, arguments);
  }

  Jagged parts;
};

}  // namespace

const Sym& ragged_size() {
  static const Sym size = Sym::symbol("ragged", {.min = 0});
  return size;
}

bool is_nested(const Tensor& x) { return dynamic_cast<const Nesting*>(x.structure()) != nullptr; }

const Jagged& jagged(const Tensor& x) {
  const auto* nesting = dynamic_cast<const Nesting*>(x.structure());
  if (nesting == nullptr) fail("expected a nested tensor, but got {}", describe(x));
  return nesting->parts;
}

Jagged Jagged::from_dense(const Tensor& x, int64_t dim) {
  check_least_rank(x, dim + 2);
  const Tensor rows = flatten(movedim(x, Ints{dim + 1}, Ints{1}), 0, 1);
  return {movedim(rows, Ints{0}, Ints{dim}), arange(0, x.size(0) + 1, 1) * x.size(dim + 1), dim};
}

Tensor Jagged::tensor() const {
  check<UnsupportedError>(
      values.device() != Device::Meta,
      "a nested tensor cannot be on the meta device, since its lengths are data");
  const Tensor facade = values.restride(
      inserted(replaced(values.sizes(), dim, ragged_size()), 0, batch()),
      inserted(values.strides(), 0, values.stride(dim) * ragged_size()), values.offset());
  return {facade, std::make_shared<const Nesting>(*this)};
}

Tensor Jagged::by_row() const { return movedim(values, Ints{dim}, Ints{0}); }

Tensor Jagged::starts() const { return narrow(offsets, 0, 0, batch()); }

Tensor Jagged::lengths() const { return narrow(offsets, 0, 1, batch()) - starts(); }

Sym Jagged::offset(const Sym& member) const {
  const Tensor entry = select(offsets, 0, member);
  return Trace::active() ? item(entry).to_sym() : Sym(entry.elements<int64_t>()[0]);
}

bool Jagged::shares_offsets(const Jagged& other) const {
  return is_same_view(offsets, other.offsets) && same(rows(), other.rows());
}

void Jagged::require_same_lengths(const Jagged& other) const {
  if (shares_offsets(other)) return;
  require(batch() == other.batch(), "expected nested tensors of one batch size, but got {} and {}",
          batch(), other.batch());
  constexpr auto message = "expected nested tensors whose members have the same lengths";
  require(rows() == other.rows(), message);
  fused([](const Tensor& a, const Tensor& b) { return require_all(a == b, message), Argument(); },
        offsets, other.offsets);
}

Tensor Jagged::aligned(const Tensor& operand) const {
  const int64_t missing = values.dim() + 1 - operand.dim();
  const auto refuse = [&](std::string_view reason) {
    fail("cannot broadcast {} with {}: {}", describe(operand), describe(tensor()), reason);
  };
  if (is_nested(operand)) {
    const Jagged& other = jagged(operand);
    if (missing != 0 || other.dim != dim) refuse("their ragged dimensions do not line up");
    require_same_lengths(other);
    return other.values;
  }
  if (missing < 0) refuse("the batch must stay the first dimension");
  if (const int64_t opposite = dim + 1 - missing;
      opposite >= 0 && !guard(operand.size(opposite) == 1))
    refuse("only a size of 1 fits every length of a ragged dimension");
  if (missing > 0) return operand;
  if (known(operand.size(0) == 1) ||
      (!known(operand.size(0) == batch()) && guard(operand.size(0) == 1)))
    return select(operand, 0, 0);
  require(operand.size(0) == batch(), "cannot broadcast {} with a batch of {}", describe(operand),
          batch());
  const Tensor repeated = fused(
      [](const Tensor& by_member, const Tensor& bounds, const Sym& count) {
        return index_select(by_member, 0, segment_of_rows(bounds, count));
      },
      select(operand, dim + 1, 0), offsets, rows());
  return movedim(repeated, Ints{0}, Ints{dim});
}

Argument taken_apart(const Argument& results) {
  Argument::List nestings;
  const Argument plain = map_leaves(results, [&](const Argument& leaf) -> Argument {
    const auto* tensor = leaf.get_if<Tensor>();
    if (tensor == nullptr || !tensor->defined() || !is_nested(*tensor))
      return nestings.emplace_back(), leaf;
    const Jagged& parts = jagged(*tensor);
    nestings.emplace_back(std::tuple{parts.offsets, parts.dim});
    return parts.values;
  });
  return Argument::List{plain, nestings};
}

Argument put_together(const Argument& parts) {
  const auto& halves = *parts.get_if<Argument::List>();
  auto next = halves[1].get_if<Argument::List>()->begin();
  return map_leaves(halves[0], [&](const Argument& leaf) -> Argument {
    const Argument& nesting = *next++;
    if (nesting.is_none()) return leaf;
    const auto [offsets, dim] = nesting.to<std::tuple<Tensor, int64_t>>();
    return Jagged{leaf.to<Tensor>(), offsets, dim}.tensor();
  });
}

}  // namespace wick
