// The arrays of a draft, and where in them each stored node lies.
#pragma once

#include <map>

#include "wick/compiler/fuse/partition.h"
#include "wick/runtime/plan/plan.h"

namespace wick::compiler {

/// In `offset`, variable d is the position along dimension d.
struct Placement {
  runtime::ArrayId array;
  Sym offset;
};

Sym dense_offset(const Shape& sizes, const ir::DimOrder& order);

class Placements {
 public:
  Placements(const ir::Graph& graph, const std::vector<bool>& live, const Partition& partition,
             std::vector<runtime::Array>& arrays);

  /// Nothing until the node has been stored.
  std::optional<Placement>& operator[](ir::Value value) { return by_node_[value]; }
  const std::optional<Placement>& operator[](ir::Value value) const { return by_node_[value]; }

  /// The memory order that the node's user asks for.
  const std::optional<ir::DimOrder>& wanted_order(ir::Value value) const { return wanted_[value]; }

  runtime::ArrayId add_array(runtime::Array array);
  /// The one array of a caller's storage, which has the node's size.
  runtime::ArrayId input_array(int64_t slot, const ir::Node& node);
  /// A new temporary for the node.
  Placement allocate(ir::Value value, const ir::DimOrder& order);

  struct Joined {
    Placement placement;
    ir::DimOrder order;
  };
  /// A concatenation's array, which its first part to be computed allocates in this order.
  const Joined& join(ir::Value concat, const ir::DimOrder& order);
  Placement place_of_part(ir::Value concat, size_t part) const;
  /// The first stored concatenation that the node is a part of.
  std::optional<ir::Value> joined_in(ir::Value part) const;

 private:
  const ir::Graph& graph_;
  std::vector<runtime::Array>& arrays_;
  std::vector<std::optional<Placement>> by_node_;
  std::vector<std::optional<ir::DimOrder>> wanted_;
  std::map<int64_t, runtime::ArrayId> inputs_;
  std::map<ir::Value, ir::Value> joined_in_;
  std::map<ir::Value, Joined> joined_;
};

}  // namespace wick::compiler
