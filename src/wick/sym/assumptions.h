// The three ways to ask about a symbolic condition, and the record that they leave.
#pragma once

#include <string>
#include <vector>

#include "wick/base/error.h"
#include "wick/sym/sym.h"

namespace wick {

/// True only if the condition is proved. Shortcuts ask this way.
bool known(const SymBool& condition);

/// The condition's value on the example sizes; the code traced is valid only while it stays so.
/// Throws `DataDependentError` if it depends on a value read from data.
bool guard(const SymBool& condition);
int64_t guard_int(const Sym& value);

/// Whether `guard` can answer.
bool can_guard(const SymBool& condition);

namespace sym {

struct Assertion {
  SymBool condition;
  std::string message;
};

void add_assertion(Assertion assertion);

/// Collects this thread's guards and assertions while it lives, and lets `known` use them.
class Assumptions {
 public:
  enum class Outer : uint8_t { Inherit, Ignore };

  /// An inheriting scope shares its guards with the outer ones and keeps its own assertions.
  explicit Assumptions(Outer outer = Outer::Inherit);
  ~Assumptions();
  Assumptions(const Assumptions&) = delete;
  Assumptions& operator=(const Assumptions&) = delete;

  static Assumptions* current();

  void add_guard(const SymBool& condition);
  void add_assertion(Assertion assertion);
  /// Says where the assertions from the `first` on came from.
  void label_assertions(size_t first, std::string_view place);
  /// Takes a condition as true without checking it: the caller has.
  void assume(const SymBool& condition);

  const std::vector<SymBool>& guards() const { return guards_; }
  const std::vector<Assertion>& assertions() const { return assertions_; }
  /// Conditions that hold, and expressions that are not negative.
  const std::vector<Sym>& truths() const { return truths_; }
  const std::vector<Sym>& non_negatives() const { return non_negatives_; }
  /// On one thread, scopes with the same number have the same truths. It is 0 if there are none.
  uint64_t edition() const { return edition_; }

 private:
  Assumptions* previous_;
  Assumptions* outermost_ = this;
  std::vector<SymBool> guards_;
  std::vector<Assertion> assertions_;
  std::vector<Sym> truths_;
  std::vector<Sym> non_negatives_;
  uint64_t edition_ = 0;
};

}  // namespace sym

/// Refuses now if the condition is false; if that is open, each call of the traced code checks it.
template <class... Args>
void require(const SymBool& condition, fmt::format_string<Args...> message, Args&&... args) {
  if (known(condition)) return;
  sym::add_assertion({condition, fmt::vformat(message, fmt::make_format_args(args...))});
}

}  // namespace wick
