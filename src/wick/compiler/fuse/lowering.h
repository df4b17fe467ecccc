// Turns "this node at this index" into terms, reading through every node that is not stored.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "wick/compiler/fuse/fusion.h"
#include "wick/compiler/fuse/placements.h"
#include "wick/compiler/tuning.h"

namespace wick::compiler {

/// Builds one fusion.
class Lowering {
 public:
  Lowering(const ir::Graph& graph, const Placements& placements, const Tuning::Fusing& tuning)
      : graph_(graph), placements_(placements), tuning_(tuning) {}

  /// A new variable for each dimension, or 0 where the size is 1.
  sym::Index new_axes(const Shape& sizes);

  TermId element(ir::Value value, const sym::Index& index, const SymBool& guard = true);

  /// A gather's or scatter's map at an index, and the `Position` terms that the result uses.
  std::pair<sym::Index, std::vector<TermId>> locate(const ir::IndexMap& map,
                                                    std::span<const ir::Value> positions,
                                                    const sym::Index& index, const SymBool& guard);

  Fusion fusion;
  /// The plan's arrays that the kernel reads. They follow the one that it stores to.
  std::vector<runtime::ArrayId> reads;
  /// The nodes that the terms were made from.
  std::vector<ir::Value> nodes;
  /// Nodes that cannot be computed in this kernel. If there are any, the fusion is not valid.
  std::vector<ir::Value> refused;
  /// Likewise, those through which an index would grow too large.
  std::vector<ir::Value> tangled;

 private:
  struct Site {
    ir::Value value;
    const ir::Node& node;
    const sym::Index& index;
    const SymBool& guard;
  };

  TermId add(const Site& site, decltype(Term::kind) kind, std::vector<TermId> operands = {},
             const SymBool& guard = true);
  /// The `Position` terms whose variables the expressions use.
  std::vector<TermId> positions_in(const Shape& expressions) const;
  TermId index_term(const Sym& value, DType dtype);
  TermId choose(const Site& site, const SymBool& condition,
                const std::function<TermId(const SymBool&)>& a,
                const std::function<TermId(const SymBool&)>& b);
  TermId refuse(const Site& site, std::vector<ir::Value>& list);

  TermId load(const Site& site, const Placement& placement);
  TermId lower(const Site& site);
  TermId lower_map(const Site& site, ir::ScalarOp op);
  TermId lower_pad(const Site& site, const ir::Pad& pad);
  TermId lower_concat(const Site& site, int64_t dim, size_t part, const Sym& start);
  TermId lower_reduce(const Site& site, const ir::Reduce& reduce);

  const ir::Graph& graph_;
  const Placements& placements_;
  const Tuning::Fusing& tuning_;
  /// For each node, the terms made of it so far, by index and guard.
  std::map<ir::Value, std::vector<std::pair<sym::Index, TermId>>> known_;
  std::map<int64_t, TermId> positions_;
};

}  // namespace wick::compiler
