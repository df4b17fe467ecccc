// Views of nested tensors, their parts, and joining them.
#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/joining.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/scatter.h"
#include "wick/ops/shape/segments.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/transforms/jagged.h"

namespace wick {
namespace {

Tensor permuted(const Jagged& x, const Ints& dims) {
  const int64_t rank = x.values.dim() + 1;
  Ints order = wrap_dims(dims, rank);
  check(std::ssize(order) == rank, "expected {} dimensions, but got {}", rank, order.size());
  check(order[0] == 0, "the batch of a nested tensor must stay its first dimension");
  order.erase(order.begin());
  for (int64_t& dim : order) --dim;
  return x.with(permute(x.values, order), std::ranges::find(order, x.dim) - order.begin());
}

const NestedRule permutes{{"permute"}, [](NestedCall& call) -> Argument {
                            return permuted(call.unwrap(), call.get<Ints>("dims"));
                          }};

const NestedRule transposes{
    {"transpose", "swapaxes", "swapdims", "mT"}, [](NestedCall& call) -> Argument {
      const int64_t rank = call.tensor(0).dim();
      const auto dim = [&](size_t i, int64_t otherwise) {
        return wrap_dim(i < call.arguments.size() ? call.arguments[i].to<int64_t>() : otherwise,
                        rank);
      };
      Ints order = dim_range(0, rank);
      std::swap(order[dim(1, -2)], order[dim(2, -1)]);
      return permuted(call.unwrap(), order);
    }};

/// Where the sizes name the ragged one, or else leave one open, but for the batch.
int64_t ragged_among(const Shape& sizes) {
  for (const Sym& mark : {ragged_size(), Sym(-1)}) {
    for (int64_t d = 1; d < std::ssize(sizes); ++d) {
      if (same(sizes[d], mark)) return d;
    }
  }
  fail(
      "expected sizes with the batch first and -1 for the ragged dimension, but got {}; the values "
      "are the members end to end",
      sizes);
}

Shape sizes_of_values(const Jagged& x, const Shape& sizes, int64_t ragged) {
  if (!sizes[0].is(-1))
    require(sizes[0] == x.batch(), "expected the batch of {} to stay first, but got sizes {}",
            x.batch(), sizes);
  return erased(replaced(sizes, ragged, x.rows()), 0);
}

/// The sizes on each side of the ragged dimension are regrouped among themselves.
const NestedRule reshapes{
    {"view", "reshape", "_unsafe_view"}, [](NestedCall& call) -> Argument {
      const Jagged x = call.unwrap();
      check<UnsupportedError>(call.find("dtype") == nullptr,
                              "cannot view a nested tensor as another dtype");
      const auto given = call.arguments[1].to<Shape>();
      const int64_t dim = ragged_among(given) - 1;
      Shape sizes = sizes_of_values(x, given, dim + 1);
      const auto settle = [&](std::span<Sym> side, const Shape& old) {
        const auto open = std::ranges::find_if(side, [](const Sym& size) { return size.is(-1); });
        const auto count = [&] { return product({side.begin(), side.end()}); };
        if (open != side.end()) *open = product(old) / larger(-count(), 1);
        require(count() == product(old),
                "cannot give {} the sizes {}: elements would cross the ragged dimension",
                describe(x.tensor()), given);
      };
      settle(std::span(sizes).first(dim), sublist(x.values.sizes(), 0, x.dim));
      settle(std::span(sizes).subspan(dim + 1),
             sublist(x.values.sizes(), x.dim + 1, x.values.dim()));
      call.arguments[1] = sizes;
      return wrap_results(call(), x, dim);
    }};

const NestedRule expands{
    {"expand", "broadcast_to"}, [](NestedCall& call) -> Argument {
      const Jagged x = call.unwrap();
      const auto sizes = call.arguments[1].to<Shape>();
      check(std::ssize(sizes) == x.values.dim() + 1 &&
                (sizes[x.dim + 1].is(-1) || same(sizes[x.dim + 1], ragged_size())),
            "cannot expand {} to {}: the batch and the ragged dimension must stay",
            describe(x.tensor()), sizes);
      return x.with(expand(x.values, sizes_of_values(x, sizes, x.dim + 1)));
    }};

const NestedRule sized_as{{"view_as", "reshape_as", "expand_as"}, [](NestedCall& call) -> Argument {
                            const std::string& name = call.overload.schema().name;
                            const Jagged x = jagged(call.tensor(0));
                            const Tensor other = call.tensor(1);
                            x.require_same_lengths(jagged(other));
                            if (name == "expand_as") return expand(x.tensor(), other.sizes());
                            return (name == "view_as" ? view : reshape)(x.tensor(), other.sizes());
                          }};

const NestedRule flattens{
    {"flatten"}, [](NestedCall& call) -> Argument {
      const Jagged x = call.unwrap();
      const int64_t first = regular_dim(x, call.get<int64_t>("start_dim"));
      const int64_t last = regular_dim(x, call.get<int64_t>("end_dim"));
      check((first < x.dim) == (last < x.dim), "cannot merge the ragged dimension with others");
      return x.with(flatten(x.values, first, last), last < x.dim ? x.dim - (last - first) : x.dim);
    }};

const NestedRule unsqueezes{
    {"unsqueeze"}, [](NestedCall& call) -> Argument {
      const Jagged x = call.unwrap();
      const int64_t dim = wrap_dim(call.get<int64_t>("dim"), x.values.dim() + 2) - 1;
      check(dim >= 0, "the batch of a nested tensor must stay its first dimension");
      return x.with(unsqueeze(x.values, dim), dim <= x.dim ? x.dim + 1 : x.dim);
    }};

const NestedRule squeezes{
    {"squeeze"}, [](NestedCall& call) -> Argument {
      Jagged x = call.unwrap();
      const int64_t rank = x.values.dim() + 1;
      Ints dims =
          call.find("dim") != nullptr ? wrap_dims(call.get<Ints>("dim"), rank) : dim_range(0, rank);
      std::ranges::sort(dims, std::greater());
      for (const int64_t dim : dims) {
        if (dim == 0 || dim == x.dim + 1 || !guard(x.values.size(dim - 1) == 1)) continue;
        x = {select(x.values, dim - 1, 0), x.offsets, dim <= x.dim ? x.dim - 1 : x.dim};
      }
      return x.tensor();
    }};

/// The operator cuts up a stand-in for the batch, and each piece says which members to take.
Argument cut_batch(NestedCall& call) {
  const Jagged x = call.unwrap();
  call.arguments[0] = x.offsets.restride({x.batch()}, {1}, 0);
  *call.find("dim") = 0;
  return map_leaves(call(), [&](const Argument& leaf) -> Argument {
    const auto piece = leaf.to<Tensor>();
    check<UnsupportedError>(piece.dim() == 0 || piece.stride(0).is(1),
                            "cannot step through the batch of a nested tensor");
    const Sym begin = x.offset(piece.offset());
    const Tensor rows =
        narrow(x.values, x.dim, begin, x.offset(piece.offset() + piece.numel()) - begin);
    if (piece.dim() == 0) return rows;
    return Jagged{rows, narrow(x.offsets, 0, piece.offset(), piece.numel() + 1) - begin, x.dim}
        .tensor();
  });
}

/// One row of each member, as a dense copy.
Tensor select_rows(const Tensor& rows, const Tensor& offsets, const Sym& position) {
  const Jagged x{rows, offsets};
  const Tensor lengths = x.lengths();
  const Tensor inside = guard(position < 0) ? lengths + position : full_like(lengths, position);
  require_all((inside >= 0) & (inside < lengths),
              "a member of the nested tensor is too short for that position");
  return index_select(rows, 0, x.starts() + inside);
}

const NestedRule cuts{
    {"select", "slice", "narrow", "split", "split_with_sizes", "chunk", "unbind", "tensor_split"},
    [](NestedCall& call) -> Argument {
      const Tensor self = call.tensor(0);
      const Jagged& x = jagged(self);
      const int64_t dim = wrap_dim(call.get<int64_t>("dim"), self.dim());
      if (dim == 0) return cut_batch(call);
      if (dim != x.dim + 1 || call.overload.schema().name != "select")
        return along_regular_dims(call);
      return fused([](const auto&... arguments) { return select_rows(arguments...); }, x.by_row(),
                   x.offsets, call.get<Sym>("index"));
    }};

const NestedRule along_one{
    {"unflatten", "index_select", "repeat_interleave", "flip", "glu", "cumsum", "cumprod",
     "logcumsumexp", "cummax", "cummin", "sort", "argsort", "topk", "kthvalue", "median"},
    along_regular_dims};

Tensor join_batches(const std::vector<Jagged>& parts) {
  Tensors values;
  Tensors offsets{narrow(parts[0].offsets, 0, 0, 1)};
  Sym rows = 0;
  for (const Jagged& part : parts) {
    values.push_back(part.values);
    offsets.push_back(narrow(part.offsets, 0, 1, part.batch()) + rows);
    rows += part.rows();
  }
  return Jagged{cat(values, parts[0].dim), cat(offsets, 0), parts[0].dim}.tensor();
}

/// Each member of the result is that member of each part in turn. Returns values and offsets.
TensorPair join_members(const Tensors& rows, const Tensors& offsets) {
  Tensor joined_offsets = offsets[0];
  for (const Tensor& each : std::span(offsets).subspan(1)) {
    require(each.size(0) == offsets[0].size(0), "expected one batch size, but got {} and {}",
            offsets[0].size(0) - 1, each.size(0) - 1);
    joined_offsets = joined_offsets + each;
  }
  Tensor next = Jagged{{}, joined_offsets}.starts();
  Tensors targets;
  for (size_t i = 0; i < rows.size(); ++i) {
    const Sym& count = rows[i].size(0);
    targets.push_back(index_select(next, 0, segment_of_rows(offsets[i], count)) +
                      positions_in_segments(offsets[i], count));
    next = next + Jagged{{}, offsets[i]}.lengths();
  }
  const Tensor all = cat(rows, 0);
  return {index_copy(empty_like(all), 0, cat(targets, 0), all), joined_offsets};
}

/// A dense part counts as members of one length.
Tensor join_nested(const Tensors& tensors, int64_t given_dim) {
  const Tensor& first = *std::ranges::find_if(tensors, is_nested);
  const Jagged& x = jagged(first);
  const int64_t dim = wrap_dim(given_dim, first.dim());
  std::vector<Jagged> parts;
  for (const Tensor& part : tensors) {
    check(part.dim() == first.dim() && (!is_nested(part) || jagged(part).dim == x.dim),
          "expected parts whose ragged dimensions line up, but got {} and {}", describe(first),
          describe(part));
    parts.push_back(is_nested(part) ? jagged(part) : Jagged::from_dense(part, x.dim));
  }
  if (dim == 0) return join_batches(parts);
  Tensors values;
  Tensors offsets;
  for (const Jagged& part : parts) {
    if (dim != x.dim + 1) x.require_same_lengths(part);
    values.push_back(dim == x.dim + 1 ? part.by_row() : part.values);
    offsets.push_back(part.offsets);
  }
  if (dim != x.dim + 1) return x.with(cat(values, dim - 1));
  const auto [rows, bounds] =
      fused([](const auto&... arguments) { return join_members(arguments...); }, values, offsets);
  return Jagged{movedim(rows, Ints{0}, Ints{x.dim}), bounds, x.dim}.tensor();
}

const NestedRule joins{{"cat", "concat", "concatenate", "stack"}, [](NestedCall& call) -> Argument {
                         auto parts = call.get<Tensors>("tensors");
                         const auto dim = call.get<int64_t>("dim");
                         if (call.overload.schema().name == "stack") {
                           for (Tensor& part : parts) part = unsqueeze(part, dim);
                         }
                         return join_nested(parts, dim);
                       }};

}  // namespace
}  // namespace wick
