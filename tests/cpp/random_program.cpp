#include "random_program.h"

#include "wick/tensor/control_flow.h"
#include "wick/tensor/recorder.h"

namespace wick::testing {
namespace {

class RandomProgram {
 public:
  RandomProgram(uint64_t seed, const Operands& operands, int64_t most_elements)
      : dice_(seed),
        weight_(operands.weight),
        dtype_(weight_.dtype()),
        most_elements_(most_elements),
        has_loops_(operands.has_loops),
        pool_{weight_, operands.state} {
    pool_.insert(pool_.end(), operands.inputs.rbegin(), operands.inputs.rend());
  }

  Tensors run() {
    for (int64_t steps = dice_.between(3, 14); steps > 0; --steps) {
      const Tensor x = any();
      const bool loops = has_loops_ && dice_.one_in(5);
      const Tensor next = loops ? looped(x) : step_from(x);
      if (next.dim() > 0 && next.dim() <= 5 && sym::estimate(next.numel()) <= most_elements_)
        pool_.push_back(next);
    }
    return {pool_.back(), any(), dice_.pick(pool_)};
  }

 private:
  Tensor step_from(const Tensor& x) { return dice_.one_in(3) ? with_effect(x) : pure(x); }
  Tensor any() { return dice_.one_in(2) ? pool_.back() : dice_.pick(pool_); }
  int64_t dim_of(const Tensor& x) { return dice_.below(x.dim()); }

  /// Small again. The remainder keeps more of an error in sight, and the clamp fuses more freely.
  Tensor bounded(const Tensor& x) {
    if (dice_.one_in(4)) return clamp(x, Tensor(-4), Tensor(4));
    return fmod(dtype_ == DType::Float16 ? clamp(x, Tensor(-60000), Tensor(60000)) : x, 5);
  }

  Tensor view_of(const Tensor& x) {
    const int64_t dim = dim_of(x);
    const int64_t other = dim_of(x);
    switch (dice_.below(10)) {
      case 0: return x.dim() > 1 ? select(x, dim, dice_.between(-1, 0)) : x;
      case 1: return x.dim() < 5 ? unsqueeze(x, dim) : x;
      case 2: return dim != other ? diagonal(x, 0, dim, other) : x;
      case 3: return flatten(x, std::min(dim, other), std::max(dim, other));
      case 4:
      case 5:
      case 6: return transpose(x, dim, other);
      default: break;
    }
    const int64_t start = dice_.between(-2, 2);
    const int64_t end = dice_.pick<int64_t>({-1, 1 << 30, 1 << 30});
    const Tensor part = slice(x, dim, start, end, dice_.between(1, 2));
    return sym::estimate(part.numel()) > 0 ? part : x;
  }

  Tensor through_views(Tensor x) {
    for (int64_t views = dice_.pick<int64_t>({0, 1, 1, 2, 4, 9}); views > 0; --views)
      x = view_of(x);
    return x;
  }

  /// A chain whose index maps do not cancel.
  Tensor shuffled(Tensor x) {
    const Shape sizes = x.sizes();
    for (int64_t rounds = dice_.between(2, 12); rounds > 0; --rounds) {
      const int64_t dim = dim_of(x);
      const int64_t other = dim_of(x);
      if (dice_.one_in(3)) x = dice_.one_in(2) ? flip(x, {dim}) : roll(x, {1}, Ints{dim});
      if (dice_.one_in(4)) x = -x;
      x = reshape(transpose(x, dim, other), sizes);
    }
    return x;
  }

  /// The source, repeated or cut to these sizes.
  static Tensor fitted(const Tensor& source, const Shape& sizes) {
    if (same(source.sizes(), sizes)) return source;
    const Tensor counts = arange(0, product(sizes), 1, std::nullopt, std::nullopt, source.device());
    const Tensor positions = remainder(counts, Scalar(source.numel()));
    return view(index_select(flatten(source), 0, positions), sizes);
  }

  Tensor partner_of(const Tensor& x) {
    const int64_t dim = dim_of(x);
    switch (dice_.below(5)) {
      // Which of two zeros is the greater depends on the order of the work.
      case 0: return amax(x, Ints{dim}, true) + 0;
      case 1: return flip(x, {dim});
      case 2: return narrow(x, dim, 0, 1);
      case 3: return fitted(some_constant(x), x.sizes());
      default: return fitted(any(), x.sizes());
    }
  }

  /// One of those so far, or a new one of few enough kinds that equal ones are common.
  Tensor some_constant(const Tensor& like) {
    if (!constants_.empty() && !dice_.one_in(3)) return dice_.pick(constants_);
    switch (dice_.below(4)) {
      case 0: return constants_.emplace_back(zeros(like.sizes(), dtype_));
      case 1: return constants_.emplace_back(clone(weight_));
      case 2: return constants_.emplace_back(cat({weight_, -weight_, weight_, abs(weight_)}, 0));
      default: return constants_.emplace_back(fmod(cumsum(weight_, 0, dtype_), 5));
    }
  }

  Tensor positions_along(const Tensor& x, int64_t dim) {
    const Tensor source = any();
    return remainder(to(fitted(source, {dice_.between(1, 20)}), DType::Int64), Scalar(x.size(dim)));
  }

  Tensor product_of(const Tensor& x) {
    // The evaluator holds every term of a product at once.
    const int64_t most_columns = 40 * most_elements_ / sym::estimate(x.numel());
    const Shape sizes{x.size(-1), dice_.between(1, std::clamp<int64_t>(most_columns, 1, 70))};
    return bounded(matmul(x, fitted(dice_.one_in(2) ? weight_ : any(), sizes)));
  }

  Tensor pure(const Tensor& x) {
    const int64_t dim = dim_of(x);
    const bool keep = dice_.one_in(2);
    switch (dice_.below(19)) {
      case 0:
      case 1: return through_views(x);
      case 2: return reshape(x, keep ? Shape{x.size(dim), -1} : Shape{-1, x.size(dim)});
      case 3: return bounded(x + partner_of(x));
      case 4: return bounded(x * partner_of(x));
      case 5: return where(x < partner_of(x), x, -x);
      case 6: return bounded(sum(x, Ints{dim}, keep, dtype_));
      case 7: {
        const Ints dims = dim + 1 < x.dim() ? Ints{dim, x.dim() - 1} : Ints{dim};
        return bounded(x - (keep ? sum(x, dims, true, dtype_) : sum(x, Ints{}, true, dtype_)));
      }
      case 8: return bounded(to(argmax(x, dim, keep), dtype_));
      case 9: return bounded(cumsum(x, dim, dtype_));
      case 10: return cat(keep ? Tensors{x, -x} : Tensors{x, narrow(x, dim, 0, 1), abs(x), x}, dim);
      case 11: return constant_pad_nd(x, {dice_.between(0, 2), dice_.between(0, 18)}, 3);
      case 12: return index_select(x, dim, positions_along(x, dim));
      case 13: {
        const bool fits = sym::estimate(x.numel() * x.size(dim)) <= most_elements_;
        return fits ? bounded(unsqueeze(x, dim) + unsqueeze(x, dim + 1)) : x;
      }
      case 14: return product_of(x);
      case 15: return added_at_positions(x, dim);
      case 16: return shuffled(x);
      case 17: {
        const auto other = dice_.pick<DType>({DType::Float16, DType::BFloat16, DType::Int8});
        return to(to(x, other), dtype_);
      }
      default: return some_constant(x);
    }
  }

  /// Two carried tensors, one of which may pass through or take the other's place, and a stacked
  /// one.
  Tensor looped(const Tensor& x) {
    const int64_t steps = dice_.between(1, 4);
    const int64_t dim = dim_of(x);
    const int64_t kind = dice_.below(3);
    const bool multiplies = sym::estimate(x.size(-1)) <= 64;
    const Tensor matrix = multiplies ? fitted(any(), {x.size(-1), x.size(-1)}) : x;
    const auto body = [&](const Sym& step, const Tensors& state) {
      const Tensor mixed = multiplies ? fmod(matmul(state[0], matrix), 5) : -state[0];
      const Tensor next = fmod(mixed + flip(state[1], {dim}) + Scalar(step), 5);
      const Tensor other = kind == 2 ? amax(next, Ints{dim}, true) - abs(next) : state[kind];
      return Tensors{next, fmod(other, 5), kind == 0 ? next : mixed};
    };
    Tensors results{x, clone(x)};
    if (Recorder::active() != nullptr) {
      results = prim::loop(steps, results, body);
    } else {
      Tensors history;
      for (int64_t step = 0; step < steps; ++step)
        history.push_back((results = body(step, results))[2]);
      results[2] = stack(history);
    }
    return bounded(results[0] - results[1] + sum(results[2], Ints{0}, false, dtype_));
  }

  Tensor added_at_positions(const Tensor& x, int64_t dim) {
    const Tensor positions = positions_along(x, dim);
    return bounded(index_add(x, dim, positions, index_select(x, dim, flip(positions, {0}))));
  }

  void write_through(const Tensor& destination) {
    const int64_t dim = dim_of(destination);
    switch (dice_.below(5)) {
      case 0: copy_(destination, Tensor(dice_.between(-4, 4))); break;
      case 1: copy_(destination, clone(partner_of(destination))); break;
      case 2: {
        const Tensor positions = positions_along(destination, dim);
        const Tensor rows = index_select(-destination, dim, positions);
        copy_(destination, index_copy(destination, dim, positions, rows));
        break;
      }
      default: copy_(destination, bounded(destination + partner_of(destination)));
    }
  }

  Tensor with_effect(const Tensor& x) {
    if (!x.is_alias_of(weight_) && !dice_.one_in(3)) {
      write_through(through_views(x));
      return x;
    }
    return between_writes_to_a_constant(x);
  }

  /// Only numbers are written, so it stays a constant. A scan makes a read a kernel of its own.
  Tensor between_writes_to_a_constant(Tensor x) {
    const Tensor constant = some_constant(x);
    for (int64_t writes = dice_.between(1, 3); writes > 0; --writes) {
      const Tensor part = through_views(constant);
      copy_(part, Tensor(dice_.between(-4, 4)));
      x = x + fitted(constant, x.sizes());
      x = bounded(dice_.one_in(2) ? cumsum(x, dim_of(x), dtype_) : x);
    }
    return x;
  }

  Dice dice_;
  Tensor weight_;
  DType dtype_;
  int64_t most_elements_;
  bool has_loops_;
  Tensors pool_;
  /// Made of numbers and the weight alone.
  Tensors constants_;
};

}  // namespace

Tensors run_random_program(uint64_t seed, const Operands& operands, int64_t most_elements) {
  return RandomProgram(seed, operands, most_elements).run();
}

}  // namespace wick::testing
