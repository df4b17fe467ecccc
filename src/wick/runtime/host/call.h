// A step of ordinary C++ between kernels: a name and attributes, and the routine of that name.
#pragma once

#include <functional>
#include <variant>
#include <vector>

#include "wick/base/dtype.h"
#include "wick/sym/bindings.h"

namespace wick::runtime {

struct Attribute {
  using List = std::vector<Attribute>;
  /// An object of this process. A plan that has one cannot be written out.
  using Handle = std::shared_ptr<const void>;

  const Sym& number() const { return std::get<Sym>(value); }
  const std::string& text() const { return std::get<std::string>(value); }
  const List& list() const { return std::get<List>(value); }

  std::variant<Sym, std::string, List, Handle> value;
};

struct HostFunction {
  std::string name;
  Attribute::List attributes;
};

std::string to_string(const HostFunction& function);

/// A contiguous array in host memory.
struct HostArray {
  void* data = nullptr;
  DType dtype = DType::Float32;
  std::vector<int64_t> shape;

  int64_t numel() const {
    int64_t count = 1;
    for (const int64_t size : shape) count *= size;
    return count;
  }
};

struct HostCall {
  const Attribute::List& attributes;
  /// Read-only.
  std::vector<HostArray> inputs;
  /// The routine binds here each symbol that it defines, before it asks for a result.
  sym::Bindings& bindings;
  size_t result_count;
  /// Allocates the result with this position. Call it once for each.
  std::function<HostArray(size_t)> result;
};

using Routine = std::function<void(HostCall&)>;

/// It lives for ever. Throws if there is none.
const Routine& find_routine(std::string_view name);
/// Adds one to wick's own, unless the name is taken.
void define_routine(std::string name, Routine routine);

}  // namespace wick::runtime
