// The primitives that operators are defined with. Each adds nodes to the open trace, so they can be
// called only inside an operator's definition. Results are contiguous and alias nothing. All but
// the composites take complex tensors, as `complex.h` describes.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "wick/ir/scalar_op.h"
#include "wick/runtime/host/call.h"
#include "wick/tensor/generator.h"
#include "wick/tensor/layout.h"

namespace wick::prim {

using ir::ScalarOp;

/// One expression for each dimension.
using Index = std::vector<Sym>;

struct TensorType {
  DType dtype;
  Shape sizes;
};

Tensor full(const Shape& sizes, const Scalar& value, DType dtype);

/// The int64 tensor whose element at each index is `value(index)`.
Tensor iota(const Shape& sizes, const std::function<Sym(const Index&)>& value);
/// The bool tensor whose element at each index is `holds(index)`.
Tensor mask(const Shape& sizes, const std::function<SymBool(const Index&)>& holds);

/// A scalar operation on operands of one dtype, which broadcast. Half types compute in float32.
Tensor map(ScalarOp op, const std::vector<Tensor>& operands);
Tensor cast(const Tensor& x, DType dtype);
/// The same bits as another dtype of the same size.
Tensor bitcast(const Tensor& x, DType dtype);

/// The same values in a new storage with this memory order. It costs nothing inside a graph.
Tensor with_order(const Tensor& x, const DimOrder& order);

/// result[index] = x[source(index)]. The source index must lie inside `x`.
Tensor reindex(const Tensor& x, const Shape& sizes,
               const std::function<Index(const Index&)>& source);

/// An integer tensor that supplies the position along one dimension of another tensor. A value
/// outside [0, size) makes the call throw.
struct Lookup {
  int64_t dim;
  Tensor positions;
};

/// As `reindex`, but the looked-up dimensions ignore `source` and take their position from data.
/// Positions broadcast to `sizes`.
Tensor gather(const Tensor& x, const Shape& sizes, const std::vector<Lookup>& lookups,
              const std::function<Index(const Index&)>& source);

/// A copy of `base` with base[target(index)] = updates[index], in row-major order of `updates`.
/// With a combiner (`Add`, `Mul`, `Min`, `Max`), an update is combined with what is there.
Tensor scatter(const Tensor& base, const Tensor& updates, const std::vector<Lookup>& lookups,
               const std::function<Index(const Index&)>& target,
               std::optional<ScalarOp> combiner = {});

/// Adds `before[d]` and `after[d]` elements around each dimension; negative amounts crop.
Tensor pad(const Tensor& x, const Shape& before, const Shape& after, const Scalar& value);

/// Joins parts of one dtype whose other sizes agree.
Tensor concat(const std::vector<Tensor>& parts, int64_t dim);

/// Combines with `Add`, `Mul`, `Min` or `Max` over distinct dimensions, which remain with size 1.
Tensor reduce(ScalarOp combiner, const Tensor& x, const std::vector<int64_t>& dims);
/// The inclusive running combination along a dimension.
Tensor scan(ScalarOp combiner, const Tensor& x, int64_t dim);

/// 64 random bits for each element, as int64.
Tensor random_bits(const Shape& sizes, const std::optional<Generator>& generator);

/// Stores `value`, of the destination's dtype and broadcast to its sizes, into a tensor or view.
void write(const Tensor& destination, const Tensor& value);

/// A new symbol for a value that a `host` function will define.
Sym data_symbol(sym::Range range);

/// A routine of `runtime/host/`, for what no kernel can express. `defines` lists the symbols that
/// it binds; the results' sizes may use them. It sees a complex tensor as its real pairs.
std::vector<Tensor> host(runtime::HostFunction function, const std::vector<Tensor>& inputs,
                         const std::vector<TensorType>& results,
                         const std::vector<Sym>& defines = {});

/// The value of a tensor of one element, as a scalar that is read at each call.
Scalar item(const Tensor& x);

// The composites. `definition` is the same result, computed from the same operands with other
// primitives: it gives the meaning and the sizes, and runs unless a back end has something faster.

/// [batch..., M, K] times [batch..., K, N], or [rows..., K] times [K, N]. A product of half types
/// has a float32 definition, so that a bias is added before the rounding.
Tensor matmul(const Tensor& a, const Tensor& b, const Tensor& definition);

struct Window {
  std::vector<int64_t> stride;
  /// Zeros before each spatial dimension. The result's sizes imply those after.
  Shape padding;
  std::vector<int64_t> dilation;
};

/// [N, C, spatial...] with [O, C / groups, kernel...]; half types as for `matmul`.
Tensor convolution(const Tensor& x, const Tensor& weight, const Window& window, int64_t groups,
                   const Tensor& definition);

struct AttentionOptions {
  SymFloat scale;
  /// Hides the keys past a query's own position in its sequence.
  bool causal = false;
  /// Both [batch..., L, S]: one is added before the softmax, the other multiplies after it.
  std::optional<Tensor> bias, dropout;
  /// For sequences that lie end to end and see only themselves: their offsets among the queries and
  /// among the keys. Not together with a bias.
  std::optional<std::pair<Tensor, Tensor>> offsets;
};

/// softmax(q k' scale) v on [batch..., L, D], [batch..., S, D] and [batch..., S, E], with zeros for
/// a row that is all -inf. Half types as for `matmul`.
Tensor attention(const Tensor& q, const Tensor& k, const Tensor& v, const AttentionOptions& options,
                 const Tensor& definition);

}  // namespace wick::prim
