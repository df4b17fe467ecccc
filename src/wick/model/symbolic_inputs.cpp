#include "wick/model/symbolic_inputs.h"

#include <map>
#include <set>

#include "wick/base/error.h"
#include "wick/base/excerpt.h"
#include "wick/formats/containers/scanner.h"
#include "wick/formats/pt2/expression.h"
#include "wick/model/guard_paths.h"

namespace wick::model {
namespace {

using formats::Variable;

/// Export reasons as if no dynamic size were 0 or 1, and records a minimum of 2 for that reason
/// alone. Where such a minimum is real, a guard repeats it.
sym::Range enforced(sym::Range range) {
  if (range.min > 0 && range.min <= 2) range.min = 0;
  return range;
}

/// The symbols among the sizes of the tensors.
std::set<std::string> size_symbols(const formats::Program& program) {
  std::set<std::string> names;
  const auto note = [&](const Variable& variable) {
    return Sym::symbol(*names.insert(std::get<std::string>(variable[0])).first);
  };
  for (const formats::UserInput& input : program.user_inputs) {
    if (input.is_integer) continue;
    for (const formats::Extent& size : input.sizes)
      formats::parse_expression(size.expression, note);
  }
  return names;
}

/// An archive's own name for a size is kept if it is like "s77". Another could be that of one of
/// the compiler's symbols, and would reach the text of a kernel.
std::string symbol_name(const std::string& name, size_t position) {
  const bool is_usual = name.size() > 1 && name.size() <= 10 && name[0] == 's' &&
                        name.find_first_not_of("0123456789", 1) == std::string::npos;
  return is_usual ? name : fmt::format("size{}", position);
}

class Reader {
 public:
  Reader(const formats::Program& program, const Signature& signature,
         const std::vector<int64_t>* examples)
      : program_(program),
        signature_(signature),
        examples_(examples),
        size_symbols_(size_symbols(program)) {}

  SymbolicInputs read() && {
    for (const formats::UserInput& input : program_.user_inputs) {
      Shape& sizes = result_.sizes.emplace_back();
      const auto value_of = [&](const Variable& variable) { return declare(variable); };
      for (const formats::Extent& size : input.sizes) {
        sizes.push_back(formats::parse_expression(size.expression, value_of).to_sym());
      }
    }
    for (const auto& range : program_.ranges) {
      if (symbols_.contains(range.first)) continue;
      add_or_pin(range.first, [&] { add_derived_range(range.first, enforced(range.second)); });
    }
    for (const std::string& guard : program_.guards) add_or_pin(guard, [&] { add_guard(guard); });
    return std::move(result_);
  }

 private:
  Sym declare(const Variable& variable) {
    const auto& name = std::get<std::string>(variable[0]);
    if (const auto found = symbols_.find(name); found != symbols_.end()) return found->second;
    sym::Range range;
    const bool is_size = size_symbols_.contains(name);
    if (is_size) range.min = 0;
    for (const auto& [expression, recorded] : program_.ranges) {
      if (expression != name) continue;
      range = enforced(recorded);
      // Every integer gets the minimum 0, even a negative one. Here too a guard repeats a real one.
      if (!is_size && recorded.min == 0) range.min = sym::Range().min;
    }
    const std::string own_name = symbol_name(name, result_.symbols.size());
    const Sym symbol = examples_ == nullptr
                           ? Sym::symbol(own_name)
                           : Sym::symbol(own_name, range, (*examples_)[result_.symbols.size()]);
    result_.symbols.push_back(symbol);
    result_.ranges.push_back(range);
    return symbols_.emplace(name, symbol).first->second;
  }

  /// A condition that wick cannot read held for the export's own sizes, so those are safe.
  void add_or_pin(const std::string& text, const std::function<void()>& add_condition) {
    try {
      within("guard " + excerpt(text), add_condition);
    } catch (const formats::SyntaxError&) {
      pin_sizes(text);
    } catch (const UnsupportedError&) {
      pin_sizes(text);
    }
  }

  void pin_sizes(const std::string& condition) {
    const std::string text =
        excerpt(condition) + ", which wick can vouch for only at the sizes of the export";
    for (size_t i = 0; i < result_.sizes.size(); ++i) {
      for (size_t dim = 0; dim < result_.sizes[i].size(); ++dim) {
        const std::optional<int64_t>& example = program_.user_inputs[i].sizes[dim].example;
        add(example ? result_.sizes[i][dim] == *example : SymBool(false), text);
      }
    }
  }

  void add_derived_range(const std::string& expression, sym::Range range) {
    // Values read from data have ranges too, but the graph asserts those itself.
    bool from_inputs = true;
    const Scalar value = formats::parse_expression(expression, [&](const Variable& variable) {
      const auto found = symbols_.find(std::get<std::string>(variable[0]));
      from_inputs &= found != symbols_.end();
      return found != symbols_.end() ? found->second : Sym::symbol("unknown");
    });
    if (!from_inputs) return;
    if (range.min > 0) {
      add(value.to_sym() >= range.min, fmt::format("{} >= {}", excerpt(expression), range.min));
    }
    if (range.max < sym::Range().max) {
      add(value.to_sym() <= range.max, fmt::format("{} <= {}", excerpt(expression), range.max));
    }
  }

  void add_guard(const std::string& text) {
    // A call brings each input into the layout that the trace declared, whatever it had.
    bool about_layout = false;
    const Scalar holds = formats::parse_expression(text, [&](const Variable& variable) {
      std::span<const Value::Key> path = std::span(variable).subspan(1);
      std::optional<size_t> input = signature_.find_input(path);
      if (!input) input = find_input_by_name(program_, path = std::span(variable).subspan(1));
      check<UnsupportedError>(input.has_value(), "names something that is not an input");
      const Shape& sizes = result_.sizes[input.value_or(0)];
      if (path.empty() && sizes.size() == 1) return sizes[0];
      const auto is = [&](const char* name) {
        return !path.empty() && path[0] == Value::Key(name);
      };
      // An example that was a view has its `_base` described too.
      if (is("stride") || is("storage_offset") || is("_base")) {
        about_layout = true;
        return Sym::symbol("layout");
      }
      const auto* dim = path.size() == 2 ? std::get_if<int64_t>(&path[1]) : nullptr;
      if (dim != nullptr && !sizes.empty() && (is("size") || is("shape"))) {
        return sizes[wrap_dim(*dim, std::ssize(sizes))];
      }
      fail<UnsupportedError>("asks about something other than a size");
    });
    if (!about_layout) add(holds.to_sym_bool(), excerpt(text));
  }

  void add(const SymBool& holds, std::string text) {
    if (!holds.as_int().is(1)) result_.conditions.push_back({holds, std::move(text)});
  }

  const formats::Program& program_;
  const Signature& signature_;
  const std::vector<int64_t>* examples_;
  std::set<std::string> size_symbols_;
  std::map<std::string, Sym> symbols_;
  SymbolicInputs result_;
};

}  // namespace

SymbolicInputs read_symbolic_inputs(const formats::Program& program, const Signature& signature) {
  return with_brief_errors([&] { return Reader(program, signature, nullptr).read(); });
}

SymbolicInputs read_symbolic_inputs(const formats::Program& program, const Signature& signature,
                                    const std::vector<int64_t>& examples) {
  return Reader(program, signature, &examples).read();
}

}  // namespace wick::model
