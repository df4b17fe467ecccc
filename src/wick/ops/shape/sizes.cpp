#include "wick/ops/sizes.h"

#include "wick/ops/conversion.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/support.h"

namespace wick {
namespace {

const Op sym_size{"sym_size.int(Tensor self, int dim) -> SymInt", View,
                  [](const Tensor& x, int64_t dim) { return x.size(dim); }};
const Op sym_stride{"sym_stride.int(Tensor self, int dim) -> SymInt", View,
                    [](const Tensor& x, int64_t dim) { return x.stride(dim); }};
const Op sym_numel{"sym_numel(Tensor self) -> SymInt", View,
                   [](const Tensor& x) { return x.numel(); }};
const Op sym_storage_offset{"sym_storage_offset(Tensor self) -> SymInt", View,
                            [](const Tensor& x) { return x.offset(); }};

const Op sym_is_contiguous{
    "sym_is_contiguous(Tensor self, MemoryFormat memory_format=contiguous_format) -> SymBool", View,
    [](const Tensor& x, const MemoryFormat& format) {
      const Shape dense = dense_strides(x.sizes(), format_order(x, format));
      SymBool holds = true;
      for (int64_t dim = 0; dim < x.dim(); ++dim)
        holds = holds && (x.size(dim) == 1 || x.stride(dim) == dense[dim]);
      return holds || x.numel() == 0;
    }};

const Op is_nonzero{"is_nonzero(Tensor self) -> bool", View,
                    [](const Tensor& x) { return item(to(x, DType::Bool)); }};

// What `torch._check_tensor_all` leaves in a graph.
const Op is_all_true{"_is_all_true(Tensor self) -> Tensor", Plain, [](const Tensor& x) {
                       check_dtype(x, DType::Bool, "the tensor");
                       return all(x, std::nullopt, false);
                     }};

const Op assert_scalar{"_assert_scalar(Scalar self, str assert_msg) -> ()", View,
                       [](const Scalar& condition, const std::string& message) {
                         require(condition.to_sym_bool(), "{}", message);
                       }};

const Op assert_with_message{
    "_assert_async.msg(Tensor self, str assert_msg) -> ()", View,
    [](const Tensor& x, const std::string& message) { assert_scalar(is_nonzero(x), message); }};

const Op assert_nonzero{"_assert_async(Tensor self) -> ()", View, [](const Tensor& x) {
                          assert_with_message(x, "expected a value that is not zero");
                        }};

const Op constrain_range{
    "sym_constrain_range(Scalar size, *, int? min=None, int? max=None) -> ()", View | WideIntegers,
    [](const Sym& value, std::optional<int64_t> low, std::optional<int64_t> high) {
      if (low) require(value >= *low, "expected {} to be at least {}", value, *low);
      if (high) require(value <= *high, "expected {} to be at most {}", value, *high);
    }};

const Op constrain_size{
    "sym_constrain_range_for_size(Scalar size, *, int? min=None, int? max=None) -> ()",
    View | WideIntegers,
    [](const Sym& size, std::optional<int64_t> low, std::optional<int64_t> high) {
      constrain_range(size, low.value_or(0), high);
    }};

// The device and the strides are left unchecked: they say where the program was exported and how
// its example lay in memory, and a program may run anywhere on any strides.
const Op assert_tensor_metadata{
    "_assert_tensor_metadata(Tensor a, SymInt[]? size=None, SymInt[]? stride=None, "
    "ScalarType? dtype=None, *, Device? device=None, Layout? layout=None) -> ()",
    View,
    [](const Tensor& x, const std::optional<Shape>& sizes, const Argument& /*strides*/,
       std::optional<DType> dtype, const Argument& /*device*/,
       const std::optional<std::string>& layout) {
      if (sizes) require_sizes(x, *sizes, "the tensor");
      if (dtype) check_dtype(x, *dtype, "the tensor");
      if (layout) check(layout == "strided", "expected the {} layout, but got strided", *layout);
    }};

}  // namespace

const decltype(item) item{
    {"item(Tensor self) -> Scalar", "_local_scalar_dense(Tensor self) -> Scalar"},
    Plain,
    prim::item};

}  // namespace wick
