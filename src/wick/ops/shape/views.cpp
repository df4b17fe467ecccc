#include "wick/ops/views.h"

#include <algorithm>

#include "wick/ops/conversion.h"
#include "wick/ops/support.h"

namespace wick {
namespace {

/// The size that stands for -1, given the other sizes.
Sym missing_size(Shape old_sizes, const Shape& others) {
  // Cancelling symbolic factors first keeps the quotient simple, and defined when one is 0.
  Sym divisor = 1;
  for (const Sym& size : others) {
    const auto match =
        std::ranges::find_if(old_sizes, [&](const Sym& old) { return same(old, size); });
    if (size.is_constant() || match == old_sizes.end()) {
      divisor *= size;
    } else {
      old_sizes.erase(match);
    }
  }
  require(divisor != 0, "cannot infer a size of -1 beside the sizes {}", others);
  return product(old_sizes) / divisor;
}

/// The requested sizes with -1 resolved, once they are known to hold as many elements as the old.
Shape resolve_sizes(const Shape& old_sizes, const Shape& requested) {
  Shape sizes = requested;
  const auto open = std::ranges::find_if(sizes, [](const Sym& size) { return size.is(-1); });
  if (open != sizes.end()) {
    const Shape others = erased(sizes, open - sizes.begin());
    require_valid_sizes(others);
    *open = missing_size(old_sizes, others);
  }
  require_valid_sizes(sizes);
  require(product(sizes) == product(old_sizes), "sizes {} do not hold the elements of sizes {}",
          requested, old_sizes);
  return sizes;
}

/// Elements at equal distances: one dimension, or several that can merge.
struct Run {
  Sym length;
  Sym stride;
};

using Question = bool (*)(const SymBool&);

/// The runs of a tensor, innermost first.
std::vector<Run> runs_of(const Tensor& x, Question holds) {
  std::vector<Run> runs;
  for (int64_t dim = x.dim() - 1; dim >= 0; --dim) {
    if (holds(x.size(dim) == 1)) continue;
    if (!runs.empty() && holds(x.stride(dim) == runs.back().length * runs.back().stride)) {
      runs.back().length *= x.size(dim);
    } else {
      runs.push_back({x.size(dim), x.stride(dim)});
    }
  }
  return runs;
}

/// A view with these sizes, which exists if no new dimension straddles two runs.
OptionalTensor try_view(const Tensor& x, const Shape& sizes, Question holds) {
  if (same(sizes, x.sizes())) return x;
  if (x.is_contiguous() || holds(x.numel() == 0)) {
    return x.restride(sizes, contiguous_strides(sizes), x.offset());
  }
  std::vector<Run> runs = runs_of(x, holds);
  if (runs.empty()) runs.push_back({1, 1});
  auto run = runs.begin();
  Shape strides(sizes.size());
  Sym covered = 1;
  for (int64_t dim = std::ssize(sizes) - 1; dim >= 0; --dim) {
    if (run + 1 != runs.end() && holds(covered == run->length) && !holds(sizes[dim] == 1)) {
      ++run;
      covered = 1;
    }
    strides[dim] = covered * run->stride;
    covered *= sizes[dim];
  }
  if (run + 1 != runs.end()) return std::nullopt;
  return x.restride(sizes, strides, x.offset());
}

/// Specialises on the example where there is one; a size read from data counts as general.
bool guard_if_possible(const SymBool& condition) {
  return can_guard(condition) ? guard(condition) : known(condition);
}

Tensor transpose_matrices(const Tensor& x) {
  check(x.dim() != 1, "expected a matrix or a batch of matrices, but got sizes {}", x.sizes());
  return x.dim() == 0 ? x : transpose(x, -2, -1);
}

const Op view_dtype{"view.dtype(Tensor(a) self, ScalarType dtype) -> Tensor(a)", View | CopyForm,
                    [](const Tensor& given, DType dtype) {
                      if (dtype == given.dtype()) return given;
                      const Tensor x = given.is_mirrored() ? clone(given) : given;
                      const int64_t from = size_of(x.dtype());
                      const int64_t to = size_of(dtype);
                      if (from == to)
                        return Tensor(x.storage(), dtype, x.sizes(), x.strides(), x.offset());
                      check_least_rank(x, 1);
                      const auto rescaled = [&](const Sym& count) {
                        require(count * from % to == 0 && x.stride(-1) == 1,
                                "cannot view {} with strides {} and offset {} as {}", describe(x),
                                x.strides(), x.offset(), dtype);
                        return count * from / to;
                      };
                      Shape strides;
                      for (const Sym& stride : without_last(x.strides(), 1))
                        strides.push_back(rescaled(stride));
                      return Tensor(x.storage(), dtype,
                                    replaced(x.sizes(), x.dim() - 1, rescaled(x.size(-1))),
                                    joined(strides, {1}), rescaled(x.offset()));
                    }};

const Op view_as{"view_as(Tensor(a) self, Tensor other) -> Tensor(a)", View,
                 [](const Tensor& x, const Tensor& other) { return view(x, other.sizes()); }};

const Op reshape_as{"reshape_as(Tensor(a) self, Tensor other) -> Tensor(a)", View,
                    [](const Tensor& x, const Tensor& other) { return reshape(x, other.sizes()); }};

const Op ravel{"ravel(Tensor(a) self) -> Tensor(a)", View,
               [](const Tensor& x) { return flatten(contiguous(x)); }};

const Op squeeze_all{"squeeze(Tensor(a) self) -> Tensor(a)", View | InPlace | CopyForm,
                     [](const Tensor& x) { return squeeze(x, dim_range(0, x.dim())); }};

const Op expand_as{"expand_as(Tensor(a) self, Tensor other) -> Tensor(a)", View,
                   [](const Tensor& x, const Tensor& other) { return expand(x, other.sizes()); }};

const Op broadcast_to{"broadcast_to(Tensor(a) self, SymInt[] size) -> Tensor(a)", View,
                      [](const Tensor& x, const Shape& sizes) { return expand(x, sizes); }};

const Op meshgrid_indexing{"meshgrid.indexing(Tensor[] tensors, *, str indexing) -> Tensor[]", View,
                           [](const Tensors& vectors, const std::string& indexing) {
                             check(!vectors.empty(), "expected at least one tensor");
                             check(indexing == "ij" || indexing == "xy",
                                   "expected indexing 'ij' or 'xy', but got '{}'", indexing);
                             const int64_t rank = std::ssize(vectors);
                             Tensors axes;
                             for (int64_t i = 0; i < rank; ++i) {
                               const Tensor axis = with_a_dim(vectors[i]);
                               check_rank(axis, 1, "each tensor");
                               check_dtype(axis, vectors[0].dtype(), "each tensor");
                               const int64_t dim =
                                   indexing == "xy" && rank > 1 && i < 2 ? 1 - i : i;
                               axes.push_back(append_dims(axis, rank - 1 - dim));
                             }
                             return broadcast_tensors(axes);
                           }};

const Op unsafe_view{"_unsafe_view(Tensor self, SymInt[] size) -> Tensor", View,
                     [](const Tensor& x, const Shape& sizes) { return view(x, sizes); }};

const Op swapdims{
    {"swapdims(Tensor(a) self, int dim0, int dim1) -> Tensor(a)",
     "swapaxes(Tensor(a) self, int axis0, int axis1) -> Tensor(a)"},
    View | InPlace,
    [](const Tensor& x, int64_t first, int64_t second) { return transpose(x, first, second); }};

const Op matrix_transpose{
    "t(Tensor(a) self) -> Tensor(a)", View | InPlace | CopyForm, [](const Tensor& x) {
      check(x.dim() <= 2, "expected at most 2 dimensions, but got sizes {}", x.sizes());
      return transpose(x, 0, -1);
    }};

const UnaryOp batch_transpose{"mT(Tensor(a) self) -> Tensor(a)", View, transpose_matrices};

const Op reverse_dims{"numpy_T(Tensor(a) self) -> Tensor(a)", View, [](const Tensor& x) {
                        const Ints dims = dim_range(0, x.dim());
                        return permute(x, Ints(dims.rbegin(), dims.rend()));
                      }};

const Op transpose_in_place{
    "transpose_(Tensor(a!) self, int dim0, int dim1) -> Tensor(a!)", View,
    [](const Tensor& x, int64_t first, int64_t second) { return transpose(x, first, second); }};

}  // namespace

const UnaryOp alias{"alias(Tensor(a) self) -> Tensor(a)", View | CopyForm,
                    [](const Tensor& x) { return x; }};
const UnaryOp lift_fresh{"lift_fresh(Tensor(a) self) -> Tensor(a)", View,
                         [](const Tensor& x) { return x; }};

const UnaryOp detach_{"detach_(Tensor(a!) self) -> Tensor(a!)", View | PerElement,
                      [](const Tensor& x) {
                        if (autodiff::is_recording()) prim::write(x, without_gradient(x));
                        return x;
                      }};

const UnaryOp detach{"detach(Tensor(a) self) -> Tensor(a)", View | PerElement | CopyForm,
                     without_gradient};

const decltype(view) view{
    "view(Tensor(a) self, SymInt[] size) -> Tensor(a)", View | CopyForm,
    [](const Tensor& x, const Shape& requested) {
      const Shape sizes = resolve_sizes(x.sizes(), requested);
      if (const OptionalTensor proved = try_view(x, sizes, known)) return *proved;
      if (const OptionalTensor specialised = try_view(x, sizes, guard_if_possible))
        return *specialised;
      fail("cannot view sizes {} with strides {} as sizes {}; use reshape", x.sizes(), x.strides(),
           sizes);
    }};

const decltype(reshape) reshape{"reshape(Tensor(a) self, SymInt[] shape) -> Tensor(a)", View,
                                [](const Tensor& x, const Shape& requested) {
                                  const Shape sizes = resolve_sizes(x.sizes(), requested);
                                  const OptionalTensor proved = try_view(x, sizes, known);
                                  return proved ? *proved : view(contiguous(x), sizes);
                                }};

const decltype(flatten) flatten{
    "flatten.using_ints(Tensor(a) self, int start_dim=0, int end_dim=-1) -> Tensor(a)", View,
    [](const Tensor& x, int64_t start_dim, int64_t end_dim) {
      const Shape sizes = with_a_dim(x).sizes();
      const int64_t begin = wrap_dim(start_dim, x.dim());
      const int64_t end = wrap_dim(end_dim, x.dim()) + 1;
      check(begin < end, "start_dim {} comes after end_dim {}", start_dim, end_dim);
      const Shape kept = joined(sublist(sizes, 0, begin), sublist(sizes, end, std::ssize(sizes)));
      return reshape(x, inserted(kept, begin, product(sublist(sizes, begin, end))));
    }};

const decltype(unflatten) unflatten{
    "unflatten.int(Tensor(a) self, int dim, SymInt[] sizes) -> Tensor(a)", View,
    [](const Tensor& x, int64_t dim, const Shape& requested) {
      check_least_rank(x, 1);
      check(!requested.empty(), "expected at least one size");
      dim = wrap_dim(dim, x.dim());
      const Shape sizes = resolve_sizes({x.size(dim)}, requested);
      Shape strides = contiguous_strides(sizes);
      for (Sym& stride : strides) stride *= x.stride(dim);
      const auto spliced = [&](const Shape& all, const Shape& part) {
        return joined(joined(sublist(all, 0, dim), part), sublist(all, dim + 1, x.dim()));
      };
      return x.restride(spliced(x.sizes(), sizes), spliced(x.strides(), strides), x.offset());
    }};

const decltype(squeeze) squeeze{
    {"squeeze.dims(Tensor(a) self, int[] dim) -> Tensor(a)",
     "squeeze.dim(Tensor(a) self, int dim) -> Tensor(a)"},
    View | InPlace | CopyForm,
    [](const Tensor& x, const Ints& candidates) {
      Ints dims = wrap_dims(candidates, x.dim());
      std::erase_if(dims, [&](int64_t dim) { return !guard_if_possible(x.size(dim) == 1); });
      return drop_dims(x, dims);
    }};

const decltype(unsqueeze) unsqueeze{
    "unsqueeze(Tensor(a) self, int dim) -> Tensor(a)", View | InPlace | CopyForm,
    [](const Tensor& x, int64_t dim) {
      dim = wrap_dim(dim, x.dim() + 1);
      const Sym stride = dim == x.dim() ? Sym(1) : x.size(dim) * x.stride(dim);
      return x.restride(inserted(x.sizes(), dim, 1), inserted(x.strides(), dim, stride),
                        x.offset());
    }};

const decltype(expand) expand{
    "expand(Tensor(a) self, SymInt[] size, *, bool implicit=False) -> Tensor(a)", View | CopyForm,
    [](const Tensor& x, const Shape& requested, bool /*implicit*/) {
      const int64_t added = std::ssize(requested) - x.dim();
      check(added >= 0, "cannot expand sizes {} to the fewer sizes {}", x.sizes(), requested);
      Shape sizes = requested;
      for (int64_t dim = 0; dim < x.dim(); ++dim) {
        if (sizes[added + dim].is(-1)) sizes[added + dim] = x.size(dim);
      }
      require_valid_sizes(sizes);
      return broadcast_view(x, sizes);
    }};

const decltype(broadcast_tensors) broadcast_tensors{
    "broadcast_tensors(Tensor[] tensors) -> Tensor[]", View, [](const Tensors& tensors) {
      Shape sizes;
      for (const Tensor& x : tensors) sizes = broadcast_sizes(sizes, x.sizes());
      Tensors views;
      for (const Tensor& x : tensors) views.push_back(broadcast_view(x, sizes));
      return views;
    }};

const decltype(meshgrid) meshgrid{
    "meshgrid(Tensor[] tensors) -> Tensor[]", View,
    [](const Tensors& vectors) { return meshgrid_indexing(vectors, "ij"); }};

const decltype(permute) permute{
    "permute(Tensor(a) self, int[] dims) -> Tensor(a)", View | CopyForm,
    [](const Tensor& x, const Ints& dims) {
      check(std::ssize(dims) == x.dim(), "expected an order of {} dimensions, but got {}", x.dim(),
            dims.size());
      Shape sizes;
      Shape strides;
      for (const int64_t dim : wrap_dims(dims, x.dim())) {
        sizes.push_back(x.size(dim));
        strides.push_back(x.stride(dim));
      }
      return x.restride(std::move(sizes), std::move(strides), x.offset());
    }};

const decltype(transpose) transpose{
    "transpose.int(Tensor(a) self, int dim0, int dim1) -> Tensor(a)", View | InPlace | CopyForm,
    [](const Tensor& x, int64_t first, int64_t second) {
      first = wrap_dim(first, x.dim());
      second = wrap_dim(second, x.dim());
      if (first == second) return x;
      const auto swapped = [&](Shape items) {
        std::swap(items[first], items[second]);
        return items;
      };
      return x.restride(swapped(x.sizes()), swapped(x.strides()), x.offset());
    }};

const decltype(movedim) movedim{
    {"movedim.intlist(Tensor(a) self, int[] source, int[] destination) -> Tensor(a)",
     "movedim.int(Tensor(a) self, int source, int destination) -> Tensor(a)"},
    View,
    [](const Tensor& x, const Ints& source, const Ints& destination) {
      check(source.size() == destination.size(), "expected {} destinations, but got {}",
            source.size(), destination.size());
      const Ints from = wrap_dims(source, x.dim());
      const Ints to = wrap_dims(destination, x.dim());
      Ints dims = dim_range(0, x.dim());
      for (const int64_t dim : from) std::erase(dims, dim);
      for (int64_t place = 0; place < x.dim(); ++place) {
        const auto moved = std::ranges::find(to, place);
        if (moved != to.end()) dims.insert(dims.begin() + place, from[moved - to.begin()]);
      }
      return permute(x, dims);
    }};

const decltype(as_strided) as_strided{
    "as_strided(Tensor(a) self, SymInt[] size, SymInt[] stride, SymInt? storage_offset=None) "
    "-> Tensor(a)",
    SeesStorage | View | InPlace | CopyForm,
    [](const Tensor& x, const Shape& sizes, const Shape& strides,
       const std::optional<Sym>& storage_offset) {
      const Sym offset = storage_offset.value_or(x.offset());
      require_valid_layout(sizes, strides);
      const Sym span = span_of(sizes, strides);
      const Sym capacity = x.storage()->bytes / size_of(x.dtype());
      require(offset >= 0 && (span == 0 || offset + span <= capacity),
              "sizes {} with strides {} at offset {} lie outside a storage of {} elements", sizes,
              strides, offset, capacity);
      return x.restride(sizes, strides, offset);
    }};

}  // namespace wick
