// Values as the bytes of a compiled file. docs/format.md specifies them, so a change to any
// `Coding` is a new version of the format.
#pragma once

#include <map>
#include <optional>
#include <variant>

#include "wick/base/override.h"
#include "wick/runtime/bytes.h"
#include "wick/runtime/plan/file.h"
#include "wick/runtime/plan/plan.h"
#include "wick/sym/node.h"

namespace wick {
struct Storage;
}

namespace wick::runtime {

/// Has `write(Writer&, const T&)` and `read(Reader&)`.
template <class T>
struct Coding;

/// Of one section.
struct Writer {
  template <class... T>
  void write(const T&... values) {
    (Coding<T>::write(*this, values), ...);
  }

  /// What is shared is spelled out at its first use, and is only a number from then on.
  bool is_first_use(auto& numbers, const auto& key) {
    const auto [entry, is_new] = numbers.try_emplace(key, numbers.size());
    write(entry->second);
    return is_new;
  }

  FileWriter& file;
  std::string bytes;
  sym::Map<size_t> expressions;
  std::map<std::string, size_t> kernels;
  std::map<const Storage*, size_t> storages;
};

struct Reader {
  template <class T>
  T read() {
    constexpr int deepest = 4000;
    const Override deeper(depth, depth + 1);
    check(depth <= deepest, "is damaged: it nests more than {} deep", deepest);
    return Coding<T>::read(*this);
  }

  template <class T>
  T shared(std::vector<std::optional<T>>& earlier, const auto& first_use) {
    const auto number = read<size_t>();
    if (number != earlier.size()) {
      const std::optional<T> value = number < earlier.size() ? earlier[number] : std::nullopt;
      if (!value) fail("is damaged: it refers to a value that is not there");
      return *value;
    }
    earlier.emplace_back();  // Its parts have later numbers.
    T value = first_use();
    earlier[number] = value;
    return value;
  }

  const Buffer& file;
  ByteReader bytes;
  int depth = 0;
  std::vector<std::optional<Sym>> expressions;
  std::vector<std::optional<std::shared_ptr<const Code>>> kernels;
  std::vector<std::optional<std::shared_ptr<Storage>>> storages;
};

/// The blocks that the value holds are added to the file, and the section itself is not.
template <class T>
Buffer to_section(FileWriter& file, const T& value) {
  Writer writer{file};
  writer.write(value);
  return copy_bytes(writer.bytes);
}

/// Loads any code in it. Its blocks are views of the file.
template <class T>
T from_section(const Buffer& file, const Buffer& section) {
  return Reader{file, ByteReader(as_text(section))}.read<T>();
}

/// These members of a structure, in order.
template <class T, auto... Members>
struct Fields {
  static void write(Writer& out, const T& value) { out.write(value.*Members...); }
  static T read(Reader& in) {
    T value{};
    ((value.*Members = in.read<std::remove_reference_t<decltype(value.*Members)>>()), ...);
    return value;
  }
};

/// An enumerator from the first up to `Last`.
template <auto Last>
struct UpTo {
  using Enum = decltype(Last);
  static void write(Writer& out, Enum value) { out.write(static_cast<uint64_t>(value)); }
  static Enum read(Reader& in) {
    const auto number = in.read<uint64_t>();
    check(number <= static_cast<uint64_t>(Last), "is damaged: {} is no known kind", number);
    return static_cast<Enum>(number);
  }
};

template <std::integral T>
struct Coding<T> {
  static void write(Writer& out, T number) { out.bytes += to_bytes(static_cast<int64_t>(number)); }
  static T read(Reader& in) { return static_cast<T>(in.bytes.read<int64_t>()); }
};

template <>
struct Coding<std::string> {
  static void write(Writer& out, const std::string& text) {
    out.write(text.size());
    out.bytes += text;
  }
  static std::string read(Reader& in) { return std::string(in.bytes.take(in.read<size_t>())); }
};

template <>
struct Coding<Buffer> {
  static void write(Writer& out, const Buffer& block) {
    out.write(out.file.add(block), block.size());
  }
  static Buffer read(Reader& in) {
    const auto offset = in.read<int64_t>();
    return in.file.slice(offset, in.read<int64_t>());
  }
};

template <class T>
struct Coding<std::optional<T>> {
  static void write(Writer& out, const std::optional<T>& value) {
    out.write(value.has_value());
    if (value) out.write(*value);
  }
  static std::optional<T> read(Reader& in) {
    return in.read<bool>() ? std::optional<T>(in.read<T>()) : std::nullopt;
  }
};

template <class T>
struct Coding<std::vector<T>> {
  static void write(Writer& out, const std::vector<T>& items) {
    out.write(items.size());
    for (const T& item : items) out.write(item);
  }
  static std::vector<T> read(Reader& in) {
    std::vector<T> items;
    for (auto count = in.read<size_t>(); count > 0; --count) items.push_back(in.read<T>());
    return items;
  }
};

template <class A, class B>
struct Coding<std::pair<A, B>>
    : Fields<std::pair<A, B>, &std::pair<A, B>::first, &std::pair<A, B>::second> {};

template <class... T>
struct Coding<std::variant<T...>> {
  static void write(Writer& out, const std::variant<T...>& value) {
    std::visit([&](const auto& held) { out.write(value.index(), held); }, value);
  }
  static std::variant<T...> read(Reader& in) {
    auto skipped = in.read<size_t>();
    check(skipped < sizeof...(T), "is damaged: {} is no known kind", skipped);
    std::variant<T...> value;
    ((skipped-- == 0 ? void(value.template emplace<T>(in.read<T>())) : void()), ...);
    return value;
  }
};

template <>
struct Coding<DType> : UpTo<DType::Complex128> {};

template <>
struct Coding<sym::Range> : Fields<sym::Range, &sym::Range::min, &sym::Range::max> {};

template <>
struct Coding<Sym> {
  static void write(Writer& out, const Sym& expression);
  static Sym read(Reader& in);
};

template <>
struct Coding<SymBool> {
  static void write(Writer& out, const SymBool& condition) { out.write(condition.as_int()); }
  static SymBool read(Reader& in) { return SymBool(in.read<Sym>()); }
};

/// With its code, constants and regions. It must be a CPU's.
template <>
struct Coding<Plan> {
  static void write(Writer& out, const Plan& plan);
  static Plan read(Reader& in);
};

/// A CPU's object by itself, as the kernel cache keeps it.
std::string object_to_bytes(const Object& object);
Object object_from_bytes(std::string_view bytes);

}  // namespace wick::runtime
