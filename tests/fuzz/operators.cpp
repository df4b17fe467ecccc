#include <algorithm>
#include <array>
#include <limits>

#include "targets.h"
#include "wick/base/element.h"
#include "wick/base/settings.h"
#include "wick/tensor/trace.h"
#include "wick/wick.h"

namespace wick::fuzz {
namespace {

constexpr int64_t largest = std::numeric_limits<int64_t>::max();
constexpr auto small_integers = std::to_array<int64_t>({1, 0, 2, -1, 3, 1, 2, 0, 4, -2, 5, -3, 9});
constexpr auto large_integers = std::to_array<int64_t>(
    {largest, -largest - 1, -largest, largest / 2 + 1, int64_t{1} << 40, -(int64_t{1} << 40)});
constexpr auto reals = std::to_array<double>({0.5, 1, 0, 2, -1, 1e-5, 1e300, -1e300, 1e18,
                                              std::numeric_limits<double>::infinity(),
                                              std::numeric_limits<double>::quiet_NaN()});
constexpr auto words = std::to_array<const char*>(
    {"",      "none",  "mean",    "sum",       "prod",    "amax",      "add",
     "floor", "trunc", "tanh",    "constant",  "reflect", "replicate", "circular",
     "same",  "valid", "left",    "right",     "linear",  "nearest",   "ortho",
     "fro",   "nuc",   "reduced", "complete",  "r",       "L",         "U",
     "ij",    "xy",    "gelsd",   "ij,jk->ik", "ii",      "...i,i"});

/// Makes arguments from the fuzzer's bytes. Zeros give plausible ones.
class Arguments {
 public:
  explicit Arguments(std::string_view bytes) : bytes_(bytes) {}

  size_t below(size_t limit) {
    if (bytes_.empty()) return 0;
    const auto byte = static_cast<uint8_t>(bytes_.front());
    bytes_.remove_prefix(1);
    return byte % limit;
  }

  Argument::List of(const Schema& schema) {
    Argument::List arguments;
    for (const Parameter& parameter : schema.parameters) {
      const bool by_default = parameter.default_value && below(2) == 0;
      arguments.push_back(by_default ? *parameter.default_value : value(parameter.type));
    }
    return arguments;
  }

 private:
  auto pick(const auto& choices) { return choices[below(choices.size())]; }
  int64_t integer() { return below(8) == 7 ? pick(large_integers) : pick(small_integers); }
  DType dtype() { return below(2) == 0 ? DType::Float32 : static_cast<DType>(below(dtype_count)); }

  Argument value(std::string_view type) {
    if (type.starts_with("Device")) return Device::Cpu;
    if (type.ends_with('?'))
      return below(3) == 2 ? Argument() : value(type.substr(0, type.size() - 1));
    if (type.ends_with(']')) {
      Argument::List items(pick(std::array{2, 1, 3, 0, 4, 6}));
      for (Argument& item : items) item = value(type.substr(0, type.rfind('[')));
      return items;
    }
    if (type == "Tensor") return tensor();
    if (type == "int" || type == "SymInt") return integer();
    if (type == "bool") return below(2) == 1;
    if (type == "float") return pick(reals);
    if (type == "Scalar") return below(2) == 0 ? Argument(integer()) : pick(reals);
    if (type == "str") return pick(words);
    if (type == "ScalarType") return dtype();
    if (type == "MemoryFormat") return pick(std::array{"contiguous_format", "channels_last"});
    return {};
  }

  /// Often like the one before, as operators want them.
  Tensor tensor() {
    const size_t change = below(4);
    if (change >= 2) shape_.resize(below(6), 2);
    for (int64_t& size : shape_) size = change % 2 == 1 ? pick(std::array{2, 3, 1, 4, 0}) : size;
    const DType type = below(4) == 3 ? DType::Int64 : dtype();
    Tensor made = Tensor::allocate(type, shape_);
    const int64_t last = integer();
    const int64_t count = made.numel().value() * (is_complex(type) ? 2 : 1);
    for (int64_t i = 0; i < count; ++i)
      Element::from_int(i == count - 1 ? last : i % 2, real_type(type)).store(made.data(), i);
    return made;
  }

  std::string_view bytes_;
  std::vector<int64_t> shape_{2, 2};
};

}  // namespace

void operators(std::string_view bytes) {
  static const std::vector<const Operator*> all = all_operators();
  Arguments source(bytes);
  const size_t low = source.below(256);
  const Operator& overload = *all[(source.below(256) * 256 + low) % all.size()];
  const Argument::List arguments = source.of(overload.schema());
  if (debugging("fuzz"))
    fmt::print(stderr, "{} {}\n", overload.schema().qualified_name(), Argument(arguments));
  Keywords keywords;
  for (size_t i = 0; i < arguments.size(); ++i)
    keywords.emplace_back(overload.schema().parameters[i].name, arguments[i]);

  Trace trace;
  const Argument result = overload({}, keywords);
  std::vector<Tensor> tensors;
  collect_tensors(result, tensors);
  // The views are read too.
  for (Tensor& tensor : tensors) {
    if (tensor.numel().is_constant() && tensor.numel().value() > most_elements) return;
    tensor = clone(tensor);
  }
  // Compiling takes a hundred times as long as tracing.
  const bool is_chosen = std::hash<std::string_view>()(bytes) % 32 == 0;
  // These rightly take a step for each degree, however high.
  const bool is_polynomial = overload.schema().name.find("polynomial") != std::string::npos;
  if (is_chosen && !is_polynomial) trace.compile(tensors).run({});
}

}  // namespace wick::fuzz
