#include "wick/compiler/fuse/pending_symbols.h"

#include <algorithm>

namespace wick::compiler {
namespace {

bool is_among(const Sym& symbol, const std::vector<Sym>& symbols) {
  return std::ranges::any_of(symbols, [&](const Sym& other) { return same(symbol, other); });
}

}  // namespace

PendingSymbols::PendingSymbols(const ir::Graph& graph, Draft& draft)
    : draft_(draft), assertions_(graph.assertions) {
  for (const ir::Node& node : graph) {
    if (const auto* host = node.as<ir::Host>())
      std::ranges::copy(host->defines, std::back_inserter(unknown_));
  }
  define({});
}

void PendingSymbols::define(const std::vector<Sym>& symbols) {
  std::erase_if(unknown_, [&](const Sym& symbol) { return is_among(symbol, symbols); });
  std::erase_if(assertions_, [&](const sym::Assertion& assertion) {
    if (!is_known(assertion.condition.as_int())) return false;
    draft_.add({runtime::Assertion{assertion.condition, assertion.message}});
    return true;
  });
}

bool PendingSymbols::is_known(const Sym& expression) const {
  return std::ranges::none_of(sym::symbols_of(expression),
                              [&](const Sym& symbol) { return is_among(symbol, unknown_); });
}

}  // namespace wick::compiler
