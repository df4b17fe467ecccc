#include "wick/backends/cpu/schedules/register_tile.h"

#include <algorithm>

namespace wick::cpu {

int64_t tile_rows(const Target& target, DType dtype, int64_t width) {
  const int64_t vectors = width / target.lanes;
  return std::min((vectors_of(target, dtype) - vectors - 1) / vectors,
                  target.tuning.tile.most_rows);
}

std::array<Tiles, 2> even_tiles(int64_t rows, int64_t most) {
  const int64_t count = std::max<int64_t>((rows + most - 1) / most, 1);
  return {{{rows % count, rows / count + 1}, {rows == 0 ? 0 : count - rows % count, rows / count}}};
}

void RegisterTile::with(kir::Builder& builder, const Target& target, const Microkernel& microkernel,
                        int64_t rows, int64_t width, const ByCell& initial,
                        const std::function<void(RegisterTile&)>& body) {
  builder.vector_loop(target.lanes, target.lanes, [&](const Sym& lane) {
    RegisterTile tile(builder, microkernel, target.tuning.tile);
    for (int64_t column = 0; column < width; column += target.lanes)
      tile.columns_.push_back(lane + column);
    tile.sums_.resize(rows);
    for (int64_t row = 0; row < rows; ++row) {
      for (const Sym& column : tile.columns_)
        tile.sums_[row].push_back(builder.declare(initial(row, column), target.lanes));
    }
    body(tile);
  });
}

void RegisterTile::loop(const Sym& count, const Sym& most,
                        const std::function<void(const Sym&, int64_t)>& body) {
  const int64_t run = tuning_.unrolled_steps;
  const size_t sums = sums_.size() * columns_.size();
  const Sym runs =
      sums >= tuning_.least_unrolled_sums && sums <= tuning_.most_unrolled_sums ? count / run : 0;
  builder_.loop(runs, most / run, [&](const Sym& i) {
    for (int64_t step = 0; step < run; ++step) {
      if (step > 0) builder_.fence();
      body(i * run + step, step == 0 ? run : 0);
    }
  });
  builder_.loop(count - runs * run, most, [&](const Sym& i) { body(runs * run + i, 1); });
}

void RegisterTile::accumulate(kir::Value sum, kir::Value left, kir::Value right) {
  builder_.assign(sum, microkernel_.multiply_add(left, right, builder_.read(sum)));
}

void RegisterTile::multiply_add(const std::function<kir::Value(int64_t)>& left,
                                const std::function<kir::Value(const Sym&)>& right) {
  std::vector<kir::Value> vectors;
  vectors.reserve(columns_.size());
  for (const Sym& column : columns_) vectors.push_back(microkernel_.decode(right(column)));
  for (int64_t row = 0; row < std::ssize(sums_); ++row) {
    const kir::Value element = left(row);
    for (size_t i = 0; i < vectors.size(); ++i) accumulate(sums_[row][i], element, vectors[i]);
  }
}

void RegisterTile::multiply_add(int64_t row, kir::Value left,
                                const std::function<kir::Value(const Sym&)>& right) {
  for (size_t i = 0; i < columns_.size(); ++i)
    accumulate(sums_[row][i], left, microkernel_.decode(right(columns_[i])));
}

void RegisterTile::for_each_total(const std::function<void(const Sym&, kir::Value)>& visit) const {
  for (size_t i = 0; i < columns_.size(); ++i) {
    kir::Value total = builder_.read(sums_[0][i]);
    for (size_t row = 1; row < sums_.size(); ++row) total = total + builder_.read(sums_[row][i]);
    visit(columns_[i], total);
  }
}

void RegisterTile::for_each(
    const std::function<void(int64_t, const Sym&, kir::Value)>& visit) const {
  for (int64_t row = 0; row < std::ssize(sums_); ++row) {
    for (size_t i = 0; i < columns_.size(); ++i)
      visit(row, columns_[i], builder_.read(sums_[row][i]));
  }
}

}  // namespace wick::cpu
