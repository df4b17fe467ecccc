#include "wick/model/sample_inputs.h"

#include "wick/base/limits.h"
#include "wick/formats/bytes.h"
#include "wick/formats/torch_file.h"

namespace wick::model {
namespace {

using formats::Pickled;

class Converter {
 public:
  explicit Converter(formats::TorchFile& file) : file_(file) {}

  Value convert(const Pickled& object, int depth) {
    count(object, depth);
    using enum Pickled::Kind;
    switch (object.kind) {
      case None: return {};
      case Bool: return object.integer != 0;
      case Integer: return object.integer;
      case Float: return object.real;
      case String: return std::string(object.text);
      case Tuple: return Value::tuple(items(object, depth));
      case List: return Value::list(items(object, depth));
      case Dict: return entries(object, Value::Kind::Dict, depth);
      case Instance: return instance(object, depth);
      default: fail<UnsupportedError>("expected tensors and plain values, but got a Python object");
    }
  }

 private:
  /// A pickle can share an object many times, or hold it within itself.
  void count(const Pickled& object, int depth) {
    count_ += 1 + std::ssize(object.text);
    check(depth <= limits::sample_depth && count_ <= limits::sample_values,
          "expected at most {} values, nested at most {} deep", limits::sample_values,
          limits::sample_depth);
  }

  /// The class is unknown here, so the data that it would be rebuilt from stands for it.
  Value instance(const Pickled& object, int depth) {
    if (formats::TorchFile::is_tensor(object)) return file_.tensor(object);
    if (!object.entries.empty()) return entries(object, Value::Kind::Dict, depth);
    if (!object.items.empty()) return Value::list(items(object, depth));
    if (object.state != nullptr) return entries(*object.state, Value::Kind::Object, depth);
    return Value::tuple(items(*object.arguments, depth));
  }

  std::vector<Value> items(const Pickled& object, int depth) {
    std::vector<Value> values;
    values.reserve(object.items.size());
    for (const Pickled* item : object.items) values.push_back(convert(*item, depth + 1));
    return values;
  }

  Value entries(const Pickled& object, Value::Kind kind, int depth) {
    std::vector<Value::Key> keys;
    std::vector<Value> values;
    for (const auto& [key, value] : object.entries) {
      count(*key, depth);
      const bool is_integer = key->kind == Pickled::Kind::Integer;
      check<UnsupportedError>(is_integer || key->kind == Pickled::Kind::String,
                              "expected a dict's keys to be strings or integers");
      keys.push_back(is_integer ? Value::Key(key->integer) : std::string(key->text));
      values.push_back(convert(*value, depth + 1));
    }
    return {kind, std::move(values), std::move(keys)};
  }

  formats::TorchFile& file_;
  int64_t count_ = 0;
};

}  // namespace

Call read_sample_inputs(const formats::Program& program) {
  check(program.sample_inputs.size() > 0, "the archive has none");
  formats::TorchFile file(formats::copy_bytes(formats::as_text(program.sample_inputs)));
  const Value pair = Converter(file).convert(file.root(), 0);
  check(pair.items().size() == 2, "expected (args, kwargs), but got {}", pair);

  Call call{.args = pair[0].items()};
  for (size_t i = 0; i < pair[1].keys().size(); ++i) {
    const auto* name = std::get_if<std::string>(&pair[1].keys()[i]);
    if (name == nullptr) fail("expected named arguments, but got {}", pair[1]);
    call.kwargs.emplace_back(*name, pair[1].items()[i]);
  }
  return call;
}

}  // namespace wick::model
