// A value is its fields in order, a number takes eight bytes, and a list starts with its length.
// What is shared (an expression, an object, a constant) is spelled out at its first use, and is a
// number from then on.
#include "wick/runtime/plan/serial.h"

#include <map>

#include "wick/runtime/bytes.h"
#include "wick/runtime/checksum.h"
#include "wick/runtime/devices/accelerator.h"
#include "wick/runtime/exec/loader.h"
#include "wick/sym/node.h"

namespace wick::runtime {
namespace {

constexpr std::string_view signature = "wickplan";
constexpr size_t constant_alignment = 64;

template <class T, class Wanted>
concept Is = std::same_as<std::remove_const_t<T>, Wanted>;

template <class T>
concept Number = std::integral<T> || std::is_enum_v<T>;

// The fields of each structure, for both directions. A binding fails to compile if one is added.
// clang-format off
auto fields(Is<Object> auto& x) { auto& [a, b, c, d, e, f, g] = x; return std::tie(a, b, c, d, e, f, g); }
auto fields(Is<Array> auto& x) { auto& [a, b, c, d, e] = x; return std::tie(a, b, c, d, e); }
auto fields(Is<Launch> auto& x) { auto& [a, b, c, d, e, f] = x; return std::tie(a, b, c, d, e, f); }
auto fields(Is<Attribute> auto& x) { auto& [a] = x; return std::tie(a); }
auto fields(Is<HostFunction> auto& x) { auto& [a, b] = x; return std::tie(a, b); }
auto fields(Is<HostStep> auto& x) { auto& [a, b, looked_up] = x; return std::tie(a, b); }
auto fields(Is<Assertion> auto& x) { auto& [a, b] = x; return std::tie(a, b); }
auto fields(Is<Region> auto& x) { auto& [a, b] = x; return std::tie(a, b); }
auto fields(Is<BranchSize> auto& x) { auto& [a, b, c] = x; return std::tie(a, b, c); }
auto fields(Is<Branch> auto& x) { auto& [a, b, c, d] = x; return std::tie(a, b, c, d); }
auto fields(Is<Loop> auto& x) { auto& [a, b, c, d] = x; return std::tie(a, b, c, d); }
auto fields(Is<Group> auto& x) { auto& [a, b, c, d, e, f] = x; return std::tie(a, b, c, d, e, f); }
auto fields(Is<Step> auto& x) { auto& [a, b, c, d, e] = x; return std::tie(a, b, c, d, e); }
// The device comes first, since it says where the constants and the code go.
auto fields(Is<Plan> auto& x) { auto& [a, b, c, d, device] = x; return std::tie(device, a, b, c, d); }
// clang-format on

/// `make_node` derives the others.
auto fields(Is<sym::Node> auto& x) {
  return std::tie(x.kind, x.args, x.coefficients, x.value, x.name, x.example, x.range.min,
                  x.range.max);
}

template <class T>
concept Structure = requires(T value) { fields(value); };

class Writer {
 public:
  template <Structure T>
  void write(const T& value) {
    std::apply([&](const auto&... each) { (this->write(each), ...); }, fields(value));
  }

  std::string bytes;

 private:
  template <Number T>
  void write(T number) {
    if constexpr (std::same_as<T, Device>) device_ = number;
    bytes += to_bytes(static_cast<int64_t>(number));
  }
  void write(const std::string& text) {
    write(text.size());
    bytes += text;
  }
  template <class T>
  void write(const std::optional<T>& value) {
    write(value.has_value());
    if (value) write(*value);
  }
  template <class T>
  void write(const std::vector<T>& items) {
    write(items.size());
    for (const T& item : items) write(item);
  }
  template <class... T>
  void write(const std::variant<T...>& value) {
    write(value.index());
    std::visit([&](const auto& held) { this->write(held); }, value);
  }

  /// Writes the number that stands for the key, and says whether it is new.
  bool is_new(auto& numbers, const auto& key) {
    const auto [entry, is_first] = numbers.try_emplace(key, numbers.size());
    write(entry->second);
    return is_first;
  }

  void write(const Sym& expression) {
    write(expression.is_constant());
    if (expression.is_constant()) return write(expression.value());
    if (is_new(expressions_, expression)) write(*expression.node());
  }
  void write(const SymBool& condition) { write(condition.as_int()); }
  void write(const std::shared_ptr<const Plan>& plan) { write(*plan); }
  void write(const std::shared_ptr<const Code>& code) {
    if (is_new(objects_, code->object.name)) write(code->object);
  }
  void write(const Buffer& constant) {
    if (!is_new(constants_, std::pair(constant.data(), constant.size()))) return;
    write(constant.size());
    const size_t start = bytes.size() + -bytes.size() % constant_alignment;
    bytes.resize(start + constant.size());
    copy_memory(Device::Cpu, bytes.data() + start, device_, constant.data(), constant.size());
  }
  static void write(const Attribute::Handle&) {
    fail<UnsupportedError>("cannot write a plan that refers to an object of this process");
  }

  Device device_ = Device::Cpu;
  sym::Map<size_t> expressions_;
  std::map<std::string, size_t> objects_;
  std::map<std::pair<std::byte*, int64_t>, size_t> constants_;
};

class Reader {
 public:
  Reader(const Buffer& bytes, size_t start) : bytes_(bytes), reader_(as_text(bytes), start) {}

  template <Structure T>
  void read(T& value) {
    std::apply([&](auto&... each) { (this->read(each), ...); }, fields(value));
    if constexpr (std::same_as<T, HostStep>) value.routine = &find_routine(value.function.name);
  }

  template <class T>
  T next() {
    T value{};
    read(value);
    return value;
  }

 private:
  template <Number T>
  void read(T& number) {
    number = static_cast<T>(reader_.read<int64_t>());
    if constexpr (std::same_as<T, Device>) device_ = number;
  }
  void read(std::string& text) { text = reader_.take(next<size_t>()); }
  template <class T>
  void read(std::optional<T>& value) {
    if (next<bool>()) value = next<T>();
  }
  template <class T>
  void read(std::vector<T>& items) {
    for (auto count = next<size_t>(); count > 0; --count) items.push_back(next<T>());
  }
  template <class... T>
  void read(std::variant<T...>& value) {
    auto skipped = next<size_t>();
    ((skipped-- == 0 ? read(value.template emplace<T>()) : void()), ...);
  }

  template <class T>
  T shared(std::vector<T>& earlier, const auto& first_use) {
    const auto number = next<size_t>();
    if (number == earlier.size()) {
      earlier.emplace_back();  // Its parts have later numbers.
      T value = first_use();
      earlier[number] = std::move(value);
    }
    return earlier.at(number);
  }

  void read(Sym& expression) {
    expression = next<bool>()
                     ? Sym(next<int64_t>())
                     : shared(expressions_, [&] { return sym::make_node(next<sym::Node>()); });
  }
  void read(SymBool& condition) { condition = SymBool(next<Sym>()); }
  void read(std::shared_ptr<const Plan>& plan) { plan = std::make_shared<Plan>(next<Plan>()); }
  void read(std::shared_ptr<const Code>& code) {
    code = shared(objects_, [&] { return load_code(device_, {next<Object>()})[0]; });
  }
  void read(Buffer& constant) {
    constant = shared(constants_, [&] {
      const auto size = next<int64_t>();
      reader_.take(-static_cast<size_t>(reader_.position()) % constant_alignment);
      const Buffer view = bytes_.slice(reader_.position(), size);
      reader_.take(size);
      return is_accelerator(device_) ? copy_to(device_, Device::Cpu, view.data(), size) : view;
    });
  }
  static void read(Attribute::Handle&) { internal_error("no handle is ever written"); }

  const Buffer& bytes_;
  ByteReader reader_;
  Device device_ = Device::Cpu;
  std::vector<Sym> expressions_;
  std::vector<std::shared_ptr<const Code>> objects_;
  std::vector<Buffer> constants_;
};

Buffer borrowed(std::string_view bytes) {
  return {const_cast<char*>(bytes.data()), std::ssize(bytes), nullptr};
}

}  // namespace

std::string plan_to_bytes(const Plan& plan) {
  Writer writer;
  writer.bytes = signature;
  writer.write(plan);
  writer.bytes += to_bytes(checksum(borrowed(writer.bytes)));
  return std::move(writer.bytes);
}

Plan plan_from_bytes(const Buffer& bytes) {
  const std::string_view all = as_text(bytes);
  check(all.starts_with(signature), "expected the bytes of a plan");
  const std::string_view body = all.substr(0, all.size() - sizeof(uint64_t));
  check(all.ends_with(to_bytes(checksum(borrowed(body)))), "the plan is cut short or damaged");
  return Reader(bytes, signature.size()).next<Plan>();
}

std::string object_to_bytes(const Object& object) {
  Writer writer;
  writer.write(object);
  return std::move(writer.bytes);
}

Object object_from_bytes(std::string_view bytes) {
  const Buffer buffer = borrowed(bytes);
  return Reader(buffer, 0).next<Object>();
}

}  // namespace wick::runtime
