// Products, embeddings, norms and attention on nested tensors.
#include "wick/ops/conversion.h"
#include "wick/ops/maths.h"
#include "wick/ops/matmul.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/reductions.h"
#include "wick/ops/shape/segments.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"
#include "wick/transforms/jagged.h"

namespace wick {
namespace {

/// Counted from the end, where -1 is the last; 0 for a dense tensor.
int64_t ragged_from_end(const Tensor& x) { return is_nested(x) ? jagged(x).dim + 1 - x.dim() : 0; }

Tensor unpadded(const Tensor& padded, const Jagged& like, int64_t dim) {
  const Tensor rows = fused([](const auto&... arguments) { return unpad_segments(arguments...); },
                            movedim(padded, Ints{dim + 1}, Ints{1}), like.offsets, like.rows());
  return like.with(movedim(rows, Ints{0}, Ints{dim}), dim);
}

Tensor multiply(const Tensor& a, const Tensor& b) {
  const auto refuse = [&](std::string_view reason) {
    fail("cannot multiply {} by {}: {}", describe(a), describe(b), reason);
  };
  if (a.dim() == 1) return squeeze(multiply(unsqueeze(a, 0), b), Ints{-2});
  if (b.dim() == 1 && ragged_from_end(a) != -1) return jagged(a).with(matmul(values(a), b));
  const int64_t left = ragged_from_end(a);
  const int64_t right = ragged_from_end(b);
  if ((left == -1) != (right == -2))
    refuse("a ragged dimension can be summed only against another");
  if (left == -2 && right == -1)
    refuse("the result would have two ragged dimensions; scaled_dot_product_attention needs none");
  if (left == -1) {
    if (a.dim() != b.dim() || a.dim() < 3) refuse("their batches do not line up");
    jagged(a).require_same_lengths(jagged(b));
    return matmul(to_padded(a), to_padded(b));
  }
  const Tensor& first = is_nested(a) ? a : b;
  const Tensor& other = is_nested(a) ? b : a;
  const Jagged& x = jagged(first);
  if (left < -2 || right < -2) return x.with(matmul(x.aligned(a), x.aligned(b)));
  if (other.dim() > first.dim()) refuse("the batch must stay the first dimension");
  if (other.dim() < first.dim() || first.dim() == 2)
    return x.with(is_nested(a) ? matmul(x.values, b) : matmul(a, x.values));
  // Each member has a matrix of its own.
  return unpadded(is_nested(a) ? matmul(to_padded(a), b) : matmul(a, to_padded(b)), x, x.dim);
}

const NestedRule products{{"matmul", "linalg_matmul", "bmm"}, [](NestedCall& call) -> Argument {
                            for (const Tensor& x : {call.tensor(0), call.tensor(1)}) {
                              check_least_rank(x, 1);
                              if (call.overload.schema().name == "bmm")
                                check_rank(x, 3, "each operand");
                            }
                            return multiply(call.tensor(0), call.tensor(1));
                          }};

const NestedRule linears{{"linear"}, [](NestedCall& call) {
                           const Jagged x = call.unwrap();
                           regular_dim(x, -1);
                           return wrap_results(call(), x, x.dim);
                         }};

const NestedRule embeddings{{"embedding"}, [](NestedCall& call) {
                              check<UnsupportedError>(!is_nested(call.tensor(0)),
                                                      "only its indices can be nested");
                              const Jagged x = jagged(call.tensor(1));
                              call.arguments[1] = x.values;
                              return wrap_results(call(), x, x.dim);
                            }};

/// Each member by its own statistics, widened.
Tensor standardised(const Tensor& nested, const Ints& dims, double eps, bool centre = true) {
  check_floating(nested);
  Tensor x = to(nested, compute_type(nested.dtype()));
  if (centre) x = x - mean(x, dims, true);
  return x * rsqrt(mean(square(x), dims, true) + eps);
}

const NestedRule layer_norms{
    {"layer_norm", "rms_norm"}, [](NestedCall& call) -> Argument {
      const Tensor self = call.tensor(0);
      const Jagged x = call.unwrap();
      const auto sizes = call.get<Shape>("normalized_shape");
      const int64_t count = std::ssize(sizes);
      if (count < -ragged_from_end(self)) return wrap_results(call(), x, x.dim);
      check(count < self.dim() && same(sizes, last(self.sizes(), count)),
            "expected the last sizes of {} without its batch, but got {}", describe(self), sizes);
      check(!call.get<OptionalTensor>("weight") && !call.get<OptionalTensor>("bias"),
            "no weight or bias can span a ragged dimension");
      const double eps =
          call.get<std::optional<double>>("eps").value_or(epsilon_of(compute_type(self.dtype())));
      return to(standardised(self, dim_range(self.dim() - count, self.dim()), eps,
                             call.overload.schema().name == "layer_norm"),
                self.dtype());
    }};

const NestedRule batch_norms{{"batch_norm"}, [](NestedCall& call) -> Argument {
                               const Jagged x = call.unwrap();
                               regular_dim(x, 1);
                               call.arguments[0] = unsqueeze(x.values, 0);
                               return x.with(squeeze(call().to<Tensor>(), Ints{0}));
                             }};

const NestedRule group_norms{
    {"group_norm", "instance_norm"}, [](NestedCall& call) -> Argument {
      const Tensor self = call.tensor(0);
      regular_dim(call.unwrap(), 1);
      const bool grouped = call.find("num_groups") != nullptr;
      check<UnsupportedError>(grouped || (call.get<bool>("use_input_stats") &&
                                          !call.get<OptionalTensor>("running_mean")),
                              "cannot keep running statistics of a nested tensor");
      const Tensor groups =
          unflatten(self, 1, {grouped ? call.get<Sym>("num_groups") : self.size(1), -1});
      Tensor y =
          flatten(standardised(groups, dim_range(2, groups.dim()), call.get<double>("eps")), 1, 2);
      const auto by_channel = [&](const Tensor& parameter) {
        require_sizes(parameter, {self.size(1)}, "weight and bias");
        return append_dims(parameter, self.dim() - 2);
      };
      if (const auto weight = call.get<OptionalTensor>("weight")) y = y * by_channel(*weight);
      if (const auto bias = call.get<OptionalTensor>("bias")) y = y + by_channel(*bias);
      return to(y, self.dtype());
    }};

/// A dense operand counts as sequences of one length.
Jagged sequences_of(const Tensor& x) {
  check_least_rank(x, 3, "query, key and value");
  if (!is_nested(x)) return Jagged::from_dense(x, x.dim() - 3);
  check(ragged_from_end(x) == -2,
        "expected sizes [batch, heads, ragged, features], but got {}; transpose it", describe(x));
  return jagged(x);
}

const NestedRule attention{
    {"scaled_dot_product_attention"}, [](NestedCall& call) -> Argument {
      check(!call.get<OptionalTensor>("attn_mask"),
            "no mask fits sequences of unequal lengths; a nested batch needs none for padding, and "
            "takes is_causal");
      const Tensor query = call.tensor(0);
      const Jagged q = sequences_of(query);
      const Jagged k = sequences_of(call.tensor(1));
      const Jagged v = sequences_of(call.tensor(2));
      check(k.dim == q.dim && v.dim == q.dim, "expected a query, a key and a value of one rank");
      require(q.batch() == k.batch(),
              "expected one batch size, but got {} for the query and {} for the key", q.batch(),
              k.batch());
      k.require_same_lengths(v);
      const Tensor y =
          fused([](const auto&... arguments) { return attend_in_segments(arguments...); }, q.values,
                k.values, v.values, q.offsets, k.offsets, call.get<double>("dropout_p"),
                call.get<bool>("is_causal"), call.get<std::optional<SymFloat>>("scale"),
                call.get<bool>("enable_gqa"));
      if (is_nested(query)) return q.with(y);
      return movedim(unflatten(y, q.dim, {query.size(0), query.size(-2)}), Ints{q.dim}, Ints{0});
    }};

}  // namespace
}  // namespace wick
