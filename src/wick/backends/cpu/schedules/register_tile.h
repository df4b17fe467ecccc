// The loop under matrix products, convolutions and attention: a block of sums that stays in
// registers while one operand is broadcast by element and the other is read by vector.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "wick/backends/cpu/microkernels.h"

namespace wick::cpu {

/// The most rows that leave a register for each vector of one operand and one for the other.
int64_t tile_rows(const Target& target, DType dtype, int64_t width);

struct Tiles {
  int64_t count;
  int64_t rows;
};
/// The fewest tiles of at most `most` rows that cover `rows`, in two heights that differ by one. A
/// short tile for the remainder would have too few sums to hide their latency.
std::array<Tiles, 2> even_tiles(int64_t rows, int64_t most);

class RegisterTile {
 public:
  using ByCell = std::function<kir::Value(int64_t row, const Sym& column)>;

  /// Runs `body` on a tile whose sums start as `initial`. `width` is a multiple of the lanes.
  static void with(kir::Builder& builder, const Target& target, const Microkernel& microkernel,
                   int64_t rows, int64_t width, const ByCell& initial,
                   const std::function<void(RegisterTile&)>& body);

  /// A loop of `multiply_add`s. A small tile's is unrolled, since its few
  /// instructions leave little room for the loop's own. The body learns the length of the unrolled
  /// run that its step starts, or 0.
  void loop(const Sym& count, const Sym& most,
            const std::function<void(const Sym& step, int64_t run)>& body);

  /// sum[row, column] += left(row) * right(column), where the latter is as it is held.
  void multiply_add(const std::function<kir::Value(int64_t row)>& left,
                    const std::function<kir::Value(const Sym& column)>& right);

  /// The same for one row alone.
  void multiply_add(int64_t row, kir::Value left,
                    const std::function<kir::Value(const Sym& column)>& right);

  /// With the sum down each column.
  void for_each_total(const std::function<void(const Sym& column, kir::Value sum)>& visit) const;
  void for_each(
      const std::function<void(int64_t row, const Sym& column, kir::Value sum)>& visit) const;

 private:
  RegisterTile(kir::Builder& builder, const Microkernel& microkernel, const Tuning::Tile& tuning)
      : builder_(builder), microkernel_(microkernel), tuning_(tuning) {}

  void accumulate(kir::Value sum, kir::Value left, kir::Value right);

  kir::Builder& builder_;
  const Microkernel& microkernel_;
  const Tuning::Tile& tuning_;
  std::vector<Sym> columns_;
  std::vector<std::vector<kir::Value>> sums_;
};

}  // namespace wick::cpu
