#pragma once

#include <string_view>

#include "wick/formats/pt2/program.h"

namespace wick::model {

/// `torch.vmap` is recorded inline: its function's nodes lie between a `Begin` and an `End`.
enum class Vmap : uint8_t { None, Prepare, Begin, Input, Output, End };

inline Vmap vmap_role(const formats::Node& node) {
  std::string_view name = node.target;
  if (!name.starts_with("torch._functorch.")) return Vmap::None;
  name.remove_prefix(name.rfind('.') + 1);
  if (name == "lazy_load_decompositions") return Vmap::Prepare;
  if (name == "_vmap_increment_nesting") return Vmap::Begin;
  if (name == "_add_batch_dim") return Vmap::Input;
  if (name == "_remove_batch_dim") return Vmap::Output;
  return name == "_vmap_decrement_nesting" ? Vmap::End : Vmap::None;
}

}  // namespace wick::model
