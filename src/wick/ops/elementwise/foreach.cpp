// `_foreach_f` calls `f` on each item of its lists. Arguments that are no lists serve every item.
#include <array>

#include "wick/ops/reductions.h"
#include "wick/ops/sizes.h"
#include "wick/ops/slicing.h"
#include "wick/ops/support.h"

namespace wick {
namespace {

struct Overload {
  std::string_view name;
  /// After the first list.
  std::string_view parameters;
  /// The overload of `f`, whose parameters come in the same order.
  std::string_view of_item;
};

Argument item_of(const Argument& argument, const Parameter& parameter, size_t i, size_t count) {
  // The scalars of `addcmul` may also come as one tensor.
  if (parameter.name == "scalars" && parameter.type == "Tensor")
    return item(select(argument.to<Tensor>(), 0, i));
  const auto* list = argument.get_if<Argument::List>();
  if (list == nullptr) return argument;
  check(list->size() == count, "expected {} items in {}, but got {}", count, parameter.name,
        list->size());
  return (*list)[i];
}

Argument::List call_on_each(const Operator& function, const Schema& schema,
                            const Argument::List& arguments) {
  const auto is_list = [](const Argument& each) {
    return each.get_if<Argument::List>() != nullptr;
  };
  const size_t count = std::ranges::find_if(arguments, is_list)->get_if<Argument::List>()->size();
  check(count > 0, "expected at least one tensor");
  Argument::List results;
  for (size_t i = 0; i < count; ++i) {
    Keywords keywords;
    for (size_t k = 0; k < arguments.size(); ++k) {
      keywords.emplace_back(function.schema().parameters[k].name,
                            item_of(arguments[k], schema.parameters[k], i, count));
    }
    results.push_back(function({}, keywords));
  }
  return results;
}

/// `target` is looked up at each call, since it may be registered after this.
void define(const std::string& text, const std::string& target) {
  const Schema schema = Schema::parse(text);
  const auto definition = [schema, target](const Argument::List& arguments) {
    const Operator* function = find_operator("aten." + target);
    invariant(function != nullptr, "each foreach operator has its function");
    const Argument results = call_on_each(*function, schema, arguments);
    return schema.returns == "()" ? Argument() : results;
  };
  register_operator({schema, View, definition, std::vector<bool>(schema.parameters.size())});
}

void define_both(std::initializer_list<std::string_view> names,
                 std::initializer_list<Overload> overloads) {
  for (const std::string_view name : names) {
    // These two have no form in place of their own, and the clamps do the same.
    const std::string_view function = name == "maximum"   ? "clamp_min"
                                      : name == "minimum" ? "clamp_max"
                                                          : name;
    for (const auto& [overload, parameters, of_item] : overloads) {
      define(fmt::format("_foreach_{}{}(Tensor[] self{}) -> Tensor[]", name, overload, parameters),
             fmt::format("{}.{}", function, of_item));
      define(fmt::format("_foreach_{}_{}(Tensor(a!)[] self{}) -> ()", name, overload, parameters),
             fmt::format("{}_.{}", function, of_item));
    }
  }
}

const bool are_defined = [] {
  define_both({"abs",   "acos", "asin",  "atan",  "ceil",  "cos",        "cosh", "erf",
               "erfc",  "exp",  "expm1", "floor", "frac",  "lgamma",     "log",  "log10",
               "log1p", "log2", "neg",   "round", "rsqrt", "reciprocal", "sign", "sigmoid",
               "sin",   "sinh", "sqrt",  "tan",   "tanh",  "trunc",      "zero"},
              {{"", "", "default"}});
  define_both({"add", "sub", "mul", "div"}, {{".Scalar", ", Scalar scalar", "Scalar"},
                                             {".ScalarList", ", Scalar[] scalars", "Scalar"}});
  define_both({"add", "sub"}, {{".List", ", Tensor[] other, *, Scalar alpha=1", "Tensor"}});
  define_both({"add"}, {{".Tensor", ", Tensor other, *, Scalar alpha=1", "Tensor"}});
  define_both({"mul", "div"},
              {{".List", ", Tensor[] other", "Tensor"}, {".Tensor", ", Tensor other", "Tensor"}});
  define_both({"clamp_min", "clamp_max", "maximum", "minimum"},
              {{".Scalar", ", Scalar scalar", "default"},
               {".ScalarList", ", Scalar[] scalars", "default"},
               {".List", ", Tensor[] other", "Tensor"}});
  define_both({"addcmul", "addcdiv"},
              {{".Scalar", ", Tensor[] tensor1, Tensor[] tensor2, Scalar value=1", "default"},
               {".ScalarList", ", Tensor[] tensor1, Tensor[] tensor2, Scalar[] scalars", "default"},
               {".Tensor", ", Tensor[] tensor1, Tensor[] tensor2, Tensor scalars", "default"}});
  define_both({"lerp"}, {{".List", ", Tensor[] tensors1, Tensor[] weights", "Tensor"},
                         {".Scalar", ", Tensor[] tensors1, Scalar weight", "Scalar"},
                         {".ScalarList", ", Tensor[] tensors1, Scalar[] weight", "Scalar"}});
  define_both({"copy"}, {{"", ", Tensor[] src, bool non_blocking=False", "default"}});
  for (const auto& [overload, parameters, of_item] :
       std::to_array<Overload>({{"Scalar", "Scalar", "Scalar"},
                                {"ScalarList", "Scalar[]", "Scalar"},
                                {"List", "Tensor[]", "Tensor"}})) {
    define(fmt::format("_foreach_pow.{}(Tensor[] self, {} exponent) -> Tensor[]", overload,
                       parameters),
           fmt::format("pow.Tensor_{}", of_item));
    define(
        fmt::format("_foreach_pow_.{}(Tensor(a!)[] self, {} exponent) -> ()", overload, parameters),
        fmt::format("pow_.{}", of_item));
  }
  define("_foreach_pow.ScalarAndTensor(Scalar self, Tensor[] exponent) -> Tensor[]", "pow.Scalar");
  define("_foreach_max(Tensor[] self) -> Tensor[]", "max.default");
  define("_foreach_mm(Tensor[] self, Tensor[] mat2) -> Tensor[]", "mm.default");
  define("_foreach_clone(Tensor[] self, *, MemoryFormat? memory_format=None) -> Tensor[]",
         "clone.default");
  return true;
}();

const Op norms{
    "_foreach_norm.Scalar(Tensor[] self, Scalar ord=2, ScalarType? dtype=None) -> Tensor[]", Plain,
    [](Tensors all, const Scalar& order, std::optional<DType> dtype) {
      for (Tensor& x : all) x = linalg_vector_norm(x, order, {}, false, dtype);
      return all;
    }};

}  // namespace
}  // namespace wick
