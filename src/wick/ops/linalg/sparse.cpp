// Sparse matrices, as far as graph networks use them: they are built, multiplied, and made dense.
#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/indexing.h"
#include "wick/ops/joining.h"
#include "wick/ops/matmul.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/scatter.h"
#include "wick/ops/searching.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

/// Coordinates as [sparse dimension, entry], and the entries' values. Repeated ones add up.
class Sparse final : public Structure {
 public:
  Sparse(Tensor indices, Tensor values, Shape sizes)
      : indices_(std::move(indices)), values_(std::move(values)), sizes_(std::move(sizes)) {}

  static Tensor make(const Tensor& indices, const Tensor& values, const Shape& sizes) {
    check_rank(indices, 2, "indices");
    check(is_integer(indices.dtype()), "expected integer indices, but got {}", describe(indices));
    const int64_t dims = guard_int(indices.size(0));
    check(dims >= 1 && dims <= std::ssize(sizes), "expected 1 to {} rows of indices, but got {}",
          sizes.size(), dims);
    require_sizes(values, inserted(last(sizes, std::ssize(sizes) - dims), 0, indices.size(1)),
                  "values");
    const Tensor facade(values.storage(), values.dtype(), sizes, Shape(sizes.size()));
    return {facade, std::make_shared<Sparse>(indices, values, sizes)};
  }

  Argument call(const Operator& overload, const Argument::List& arguments) const override {
    const std::string& name = overload.schema().name;
    const auto is_this = [&](size_t i) {
      const auto* x = i < arguments.size() ? arguments[i].get_if<Tensor>() : nullptr;
      return x != nullptr && x->structure() == this;
    };
    if (name == "sym_size") return sizes_[wrap_dim(arguments[1].to<int64_t>(), std::ssize(sizes_))];
    if (name == "to_dense")
      return to(dense(), arguments[1].to<std::optional<DType>>().value_or(values_.dtype()));
    if (name == "coalesce" || name == "detach" || name == "_assert_tensor_metadata")
      return name[0] == '_' ? Argument() : arguments[0];
    if (name == "t" && is_matrix()) return transposed();
    const bool multiplies =
        (name == "mm" || name == "matmul" || name == "_sparse_mm") && arguments.size() == 2;
    if (multiplies && is_matrix() && is_this(0)) return times(arguments[1].to<Tensor>());
    if (multiplies && is_matrix() && arguments[0].to<Tensor>().dim() == 2)
      return contiguous(transpose(
          overload({transposed(), transpose(arguments[0].to<Tensor>(), 0, 1)}).to<Tensor>(), 0, 1));
    fail<UnsupportedError>("does not support this sparse tensor; call `to_dense` first");
  }

 private:
  bool is_matrix() const { return sizes_.size() == 2 && values_.dim() == 1; }

  Tensor transposed() const { return make(flip(indices_, {0}), values_, {sizes_[1], sizes_[0]}); }

  Tensor zeros_of(const Shape& sizes) const {
    return zeros(sizes, values_.dtype(), {}, values_.device());
  }

  Tensor dense() const {
    const Tensors rows = unbind(indices_, 0);
    return index_put(zeros_of(sizes_), Indices(rows.begin(), rows.end()), values_, true);
  }

  Tensor times(const Tensor& x) const {
    check(x.dim() == 1 || x.dim() == 2, "expected a vector or a matrix, but got {}", describe(x));
    check_dtype(x, values_.dtype(), "the dense operand");
    require(x.size(0) == sizes_[1], "cannot multiply {} and {}", sizes_, x.sizes());
    const Tensor terms =
        index_select(x, 0, select(indices_, 0, 1)) * append_dims(values_, x.dim() - 1);
    return index_add(zeros_of(replaced(x.sizes(), 0, sizes_[0])), 0, select(indices_, 0, 0), terms);
  }

  Tensor indices_;
  Tensor values_;
  Shape sizes_;
};

constexpr std::string_view options =
    "ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None";

using Layout = const std::optional<std::string>&;

const Op from_coordinates{
    {fmt::format(
        "sparse_coo_tensor.indices_size(Tensor indices, Tensor values, SymInt[] size, *, {}, "
        "bool? is_coalesced=None) -> Tensor",
        options)},
    View,
    [](const Tensor& indices, const Tensor& values, const Shape& sizes, std::optional<DType> dtype,
       Layout, std::optional<Device>, std::optional<bool>, std::optional<bool>) {
      return Sparse::make(indices, to(values, dtype.value_or(values.dtype())), sizes);
    }};

const Op from_rows{
    {fmt::format("sparse_csr_tensor.crow_col_value_size(Tensor crow_indices, Tensor col_indices, "
                 "Tensor values, SymInt[] size, *, {}) -> Tensor",
                 options)},
    View,
    [](const Tensor& offsets, const Tensor& columns, const Tensor& values, const Shape& sizes,
       std::optional<DType> dtype, Layout, std::optional<Device>, std::optional<bool>) {
      check_rank(columns, 1, "col_indices");
      check<UnsupportedError>(sizes.size() == 2, "expected a matrix, but got the sizes {}", sizes);
      require_sizes(offsets, {sizes[0] + 1}, "crow_indices");
      const Tensor entries =
          arange(0, Scalar(columns.size(0)), 1, offsets.dtype(), {}, offsets.device());
      const Tensor rows = searchsorted(offsets, entries, false, true) - 1;
      return Sparse::make(stack({rows, to(columns, DType::Int64)}, 0),
                          to(values, dtype.value_or(values.dtype())), sizes);
    }};

// With a sparse operand, these three never reach their definitions.

const Op sparse_mm{"_sparse_mm(Tensor sparse, Tensor dense) -> Tensor", View,
                   [](const Tensor& a, const Tensor& b) { return mm(a, b); }};

const Op to_dense{
    "to_dense(Tensor self, ScalarType? dtype=None, *, bool? masked_grad=None) -> Tensor", View,
    [](const Tensor& x, std::optional<DType> dtype, std::optional<bool>) {
      return to(x, dtype.value_or(x.dtype()));
    }};

const Op coalesce{"coalesce(Tensor(a) self) -> Tensor(a)", View, [](const Tensor& x) -> Tensor {
                    fail("expected a sparse tensor, but got {}", describe(x));
                  }};

}  // namespace
}  // namespace wick
