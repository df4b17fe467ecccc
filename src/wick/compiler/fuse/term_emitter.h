// Writes a fusion's terms as kernel IR, wherever a schedule wants them.
#pragma once

#include <optional>
#include <vector>

#include "wick/compiler/fuse/fusion.h"
#include "wick/ir/kernel_builder.h"

namespace wick::compiler {

/// Remembers what has been computed at one point of a kernel. A nested block works on a copy.
class TermEmitter {
 public:
  /// Declares the fusion's arrays as the kernel's arguments.
  TermEmitter(kir::Builder& builder, const Fusion& fusion);

  /// From now on the fusion's variable stands for this expression.
  void bind(const Sym& variable, const Sym& value);
  /// A copy in which an operand's axes stand for this index.
  TermEmitter at(const Operand& operand, const sym::Index& index) const;
  /// From now on this condition of the fusion's is true, alone and within conjunctions.
  void assume(const Sym& condition) { assumed_.push_back(condition); }
  /// From now on it reports no fault.
  void trust() { is_trusting_ = true; }
  Sym resolve(const Sym& expression) const;

  bool has(TermId id) const { return values_[id].has_value(); }
  void set(TermId id, kir::Value value) { values_[id] = value; }
  /// Computes the term if need be. Reductions and products are the schedule's to `set` first.
  kir::Value get(TermId id);

  /// For a selection that needs no code here, the operand that it gives.
  std::optional<TermId> decided(TermId id) const;
  kir::Value element(const Operand& operand, const sym::Index& index) const {
    return at(operand, index).get(operand.term);
  }

  struct Address {
    kir::Value array;
    Sym offset;
  };
  bool is_in_memory(const Operand& operand) const;
  /// Where an element of an operand is. For one that is decoded, that is in its narrowest array.
  Address address(const Operand& operand, const sym::Index& index) const;
  /// That of a load, whose positions must have been computed.
  Address address(const Term::Load& load) const {
    return {arrays_[load.array], resolve(load.offset)};
  }
  Address destination() const { return {arrays_[0], resolve(fusion_->offset)}; }

  /// Finishes one element of a composite: applies the epilogue and stores the result.
  void store_product(const sym::Index& index, kir::Value product) const;

 private:
  kir::Value compute(const Term& term, std::vector<kir::Value> operands);
  void check(const Term& term, kir::Value holds, kir::Fault fault,
             std::vector<kir::Value> details = {});

  kir::Builder* builder_;
  const Fusion* fusion_;
  std::vector<kir::Value> arrays_;
  sym::Substitution variables_;
  Shape assumed_;
  bool is_trusting_ = false;
  std::vector<std::optional<kir::Value>> values_;
};

}  // namespace wick::compiler
