#include "wick/model/guard_paths.h"

#include <locale>

namespace wick::model {
namespace {

/// In lower case, with an underscore for each character that is not an ASCII letter or digit.
std::string as_identifier(std::string_view text) {
  const std::locale& ascii = std::locale::classic();
  std::string identifier;
  for (const char byte : text) {
    const bool goes_on_a_character = (byte & 0xc0) == 0x80;
    if (!goes_on_a_character)
      identifier += std::isalnum(byte, ascii) ? std::tolower(byte, ascii) : '_';
  }
  return identifier;
}

std::optional<size_t> input_named(const formats::Program& program, const std::string& name) {
  for (size_t i = 0; i < program.user_inputs.size(); ++i) {
    const formats::Operand& input = program.graph.inputs[program.user_inputs[i].position];
    const auto* named = std::get_if<formats::Operand::Named>(&input.value);
    if (named != nullptr && named->name == name) return i;
  }
  return std::nullopt;
}

}  // namespace

std::optional<size_t> find_input_by_name(const formats::Program& program, GuardPath& path) {
  const auto is_property = [](const formats::Variable::value_type& key) {
    const auto* name = std::get_if<std::string>(&key);
    return name != nullptr && (*name == "size" || *name == "stride" || *name == "storage_offset");
  };
  std::string name;
  for (size_t taken = 1; taken <= path.size(); ++taken) {
    const auto text = [](const auto& key) { return fmt::format("{}", key); };
    name.append(taken > 1 ? "_" : "").append(as_identifier(std::visit(text, path[taken - 1])));
    if (taken < path.size() && !is_property(path[taken])) continue;
    const std::optional<size_t> input = input_named(program, name);
    // Of two paths that give one name, the later gets a number, and either could be meant.
    if (!input || input_named(program, name + "_1")) continue;
    path = path.subspan(taken);
    return input;
  }
  return std::nullopt;
}

}  // namespace wick::model
