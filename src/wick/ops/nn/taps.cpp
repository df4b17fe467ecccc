// Along the innermost dimension each tap is a gather, which costs several times what a tap along
// any other does. So that pass runs where the image is smallest, and is stored for the passes after
// it.
#include "wick/ops/nn/taps.h"

#include "wick/ops/joining.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/slicing.h"
#include "wick/ops/views.h"
#include "wick/sym/bindings.h"
#include "wick/tensor/recorder.h"

namespace wick {
namespace {

/// Channels that fill a vector.
constexpr int64_t many_channels = 8;
constexpr int64_t most_unrolled_taps = 4;
/// A shorter run saves too few gathers to pay for another pass.
constexpr int64_t long_run = 4;

/// The same tensor, which the compiler must put in memory, in this order.
Tensor stored(const Tensor& x, const DimOrder& order) {
  Recorder& recorder = Recorder::current();
  return recorder.wrap(recorder.graph.stage(recorder.read(x), ir::Stage::Need::Dense, order),
                       order);
}

Tensor shared(const Tensor& table, const Sym& slices) {
  return sym::estimate(slices) > 1 ? stored(table, ir::row_major(table.dim())) : table;
}

Taps as_tables(Taps taps, const Tensor& x) {
  const Sym slices = product(erased(x.sizes(), taps.dim));
  taps.positions = shared_positions(taps.positions, x.size(taps.dim), slices);
  if (taps.weights) taps.weights = shared(*taps.weights, slices);
  if (taps.present) taps.present = shared(*taps.present, slices);
  return taps;
}

/// The terms of each sum, along a new dimension before the filter's own.
Tensor terms_of(const Tensor& x, const Taps& taps) {
  const auto spread = [&](const Tensor& table) {
    return append_dims(table, x.dim() - 1 - taps.dim);
  };
  const Shape sizes = inserted(replaced(x.sizes(), taps.dim, taps.positions.size(1)), taps.dim,
                               taps.positions.size(0));
  const Tensor values = prim::gather(x, sizes, {{taps.dim, spread(taps.positions)}},
                                     [&](const Index& i) { return erased(i, taps.dim); });
  const Tensor kept = taps.present ? where(spread(*taps.present), values, 0) : values;
  return taps.weights ? kept * spread(*taps.weights) : kept;
}

/// Pointwise if the taps are few, so that it can fuse with whatever reads it.
Tensor summed(const Tensor& x, const Taps& taps) {
  const Sym& count = taps.positions.size(0);
  if (taps.present || !taps.weights || !count.is_constant() || count.value() > most_unrolled_taps)
    return drop_dims(reduce_over(ScalarOp::Add, terms_of(x, taps), {taps.dim}), {taps.dim});
  OptionalTensor total;
  for (int64_t tap = 0; tap < count.value(); ++tap) {
    const Taps one{taps.dim, narrow(taps.positions, 0, tap, 1), narrow(*taps.weights, 0, tap, 1)};
    const Tensor term = drop_dims(terms_of(x, one), {taps.dim});
    total = total ? *total + term : term;
  }
  return *total;
}

/// Gathers once for each run of outputs, which then only repeat what they find.
Tensor by_runs(const Tensor& x, const Taps& taps) {
  const Taps firsts{taps.dim, slice(taps.positions, 1, 0, {}, taps.run)};
  const Tensor values = stored(terms_of(x, as_tables(firsts, x)), ir::row_major(x.dim() + 1));
  const Tensor terms =
      repeat_interleave(values, taps.run, -1) * as_tables(taps, x).weights.value_or(1);
  return drop_dims(reduce_over(ScalarOp::Add, terms, {taps.dim}), {taps.dim});
}

/// Inputs for each output.
double shrinkage(const Tensor& x, const Taps& taps) {
  return static_cast<double>(sym::estimate(x.size(taps.dim))) /
         static_cast<double>(std::max<int64_t>(sym::estimate(taps.positions.size(1)), 1));
}

/// Those that shrink from the outside in, then those that grow from the inside out.
void order_passes(const Tensor& x, std::vector<Taps>& filters) {
  std::ranges::sort(filters, {}, [&](const Taps& taps) {
    return shrinkage(x, taps) >= 1 ? taps.dim - x.dim() : x.dim() - taps.dim;
  });
}

/// Whether the next pass skips so much that the first is better computed only where it reads.
bool is_read_sparsely(const Tensor& x, const Taps& first, const Taps& next, bool has_gathers) {
  const int64_t extra_taps =
      (sym::estimate(first.positions.size(0)) - 1) * sym::estimate(next.positions.size(0));
  return shrinkage(x, next) >= (has_gathers ? 1.5 * static_cast<double>(extra_taps) : 1);
}

/// `layout` is the memory order of what lies between the passes.
Tensor run_passes(Tensor x, std::vector<Taps> filters, const DimOrder& layout) {
  order_passes(x, filters);
  const bool has_gathers = layout.back() == x.dim() - 1;
  for (size_t i = 0; i < filters.size(); ++i) {
    const Taps& taps = filters[i];
    const bool fuses =
        i + 1 == filters.size() || is_read_sparsely(x, taps, filters[i + 1], has_gathers);
    const bool has_runs = !fuses && taps.dim == layout.back() && taps.run >= long_run;
    x = has_runs ? by_runs(x, taps) : summed(x, as_tables(taps, x));
    if (!fuses) x = stored(x, layout);
  }
  return x;
}

/// Between convolutions an image lies with its channels last, whatever its strides say.
bool is_likely_a_feature_map(const Tensor& x) {
  const auto convolves = [](const ir::Node& node) {
    const auto* composite = node.as<ir::Composite>();
    return composite != nullptr && std::holds_alternative<ir::Convolution>(composite->op);
  };
  return known(x.size(1) % many_channels == 0) &&
         std::ranges::any_of(Recorder::current().graph, convolves);
}

/// For a few channels that lie last: each row and its channels become one long dimension.
Tensor run_on_joined_rows(const Tensor& x, std::vector<Taps> filters) {
  const Sym& channels = x.size(1);
  const Tensor rows = flatten(movedim(x, {1}, {-1}), -2);
  for (Taps& taps : filters) {
    if (--taps.dim + 1 < rows.dim()) continue;
    const auto repeated = [&](const Tensor& table) {
      return flatten(expand(unsqueeze(table, -1), joined(table.sizes(), {channels})), -2);
    };
    const Tensor starts = unsqueeze(cast_to(taps.positions, DType::Int64), -1) * channels;
    taps.positions = flatten(starts + positions_along({channels}, 0), -2);
    if (taps.weights) taps.weights = repeated(*taps.weights);
    if (taps.present) taps.present = repeated(*taps.present);
    taps.run = 1;
  }
  const Tensor y = run_passes(rows, std::move(filters), ir::row_major(rows.dim()));
  return movedim(unflatten(y, -1, {y.size(-1) / channels, channels}), {-1}, {1});
}

}  // namespace

Tensor shared_positions(const Tensor& positions, const Sym& bound, const Sym& slices) {
  const bool is_narrow = known(bound <= std::numeric_limits<int32_t>::max());
  return shared(cast_to(positions, is_narrow ? DType::Int32 : DType::Int64), slices);
}

Tensor apply_taps(const Tensor& x, std::vector<Taps> filters) {
  const Sym& channels = x.size(1);
  const bool channels_last = is_channels_last(x);
  if (channels_last && channels.is_constant() && channels.value() < many_channels)
    return run_on_joined_rows(x, std::move(filters));
  return run_passes(x, std::move(filters),
                    channels_last || is_likely_a_feature_map(x) ? channels_last_order(x.dim())
                                                                : ir::row_major(x.dim()));
}

Tensor apply_taps_plainly(const Tensor& x, std::vector<Taps> filters) {
  order_passes(x, filters);
  Tensor y = x;
  for (const Taps& taps : filters) y = summed(y, as_tables(taps, y));
  return y;
}

}  // namespace wick
