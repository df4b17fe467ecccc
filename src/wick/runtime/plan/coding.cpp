#include "wick/runtime/plan/coding.h"

#include "wick/runtime/exec/loader.h"

namespace wick::runtime {

template <>
struct Coding<sym::Kind> : UpTo<sym::Kind::Integer> {};

/// `make_node` derives the others.
template <>
struct Coding<sym::Node>
    : Fields<sym::Node, &sym::Node::kind, &sym::Node::args, &sym::Node::coefficients,
             &sym::Node::value, &sym::Node::name, &sym::Node::example, &sym::Node::range> {};

namespace {

bool is_well_formed(const sym::Node& node) {
  using enum sym::Kind;
  const size_t count = node.args.size();
  const auto is_up_to = [&](auto last) {
    return node.value >= 0 && node.value <= static_cast<int64_t>(last);
  };
  switch (node.kind) {
    case Symbol: return count == 0;
    case Sum: return count == node.coefficients.size();
    case Product: return true;
    case Index:
    case NonNegative:
    case Zero:
    case NonZero: return count == 1;
    case Float: return (count == 1 || count == 2) && is_up_to(sym::FloatOp::Le);
    case Integer: return count == 2 && is_up_to(sym::IntegerOp::Pow);
    default: return count == 2;
  }
}

}  // namespace

void Coding<Sym>::write(Writer& out, const Sym& expression) {
  out.write(expression.is_constant());
  if (expression.is_constant()) return out.write(expression.value());
  if (out.is_first_use(out.expressions, expression)) out.write(*expression.node());
}

Sym Coding<Sym>::read(Reader& in) {
  if (in.read<bool>()) return in.read<int64_t>();
  return in.shared(in.expressions, [&] {
    auto node = in.read<sym::Node>();
    check(is_well_formed(node), "is damaged: an expression has the wrong operands");
    return sym::make_node(std::move(node));
  });
}

template <>
struct Coding<Object>
    : Fields<Object, &Object::name, &Object::architecture, &Object::imports, &Object::bytes> {};

template <>
struct Coding<std::shared_ptr<const Code>> {
  static void write(Writer& out, const std::shared_ptr<const Code>& code) {
    if (out.is_first_use(out.kernels, code->object.name)) out.write(code->object);
  }
  static std::shared_ptr<const Code> read(Reader& in) {
    return in.shared(in.kernels, [&] { return load_stored_code(in.read<Object>()); });
  }
};

template <>
struct Coding<Launch> : Fields<Launch, &Launch::code, &Launch::parameters, &Launch::tasks,
                               &Launch::scratch_bytes, &Launch::work, &Launch::flops> {};

template <>
struct Coding<Attribute::Handle> {
  static void write(Writer&, const Attribute::Handle&) {
    fail<UnsupportedError>("cannot write a plan that refers to an object of this process");
  }
  static Attribute::Handle read(Reader&) { fail("is damaged: an attribute is of no known kind"); }
};

template <>
struct Coding<Attribute> : Fields<Attribute, &Attribute::value> {};

template <>
struct Coding<HostStep> {
  static void write(Writer& out, const HostStep& step) {
    out.write(step.function.name, step.function.attributes, step.sizes);
  }
  static HostStep read(Reader& in) {
    HostStep step{{in.read<std::string>(), in.read<Attribute::List>()},
                  in.read<std::vector<Shape>>()};
    step.routine = &find_routine(step.function.name);
    return step;
  }
};

template <>
struct Coding<Assertion> : Fields<Assertion, &Assertion::condition, &Assertion::message> {};

template <>
struct Coding<std::shared_ptr<const Plan>> {
  static void write(Writer& out, const std::shared_ptr<const Plan>& plan) { out.write(*plan); }
  static std::shared_ptr<const Plan> read(Reader& in) {
    return std::make_shared<const Plan>(in.read<Plan>());
  }
};

template <>
struct Coding<Region> : Fields<Region, &Region::plan, &Region::captures> {};

template <>
struct Coding<BranchSize>
    : Fields<BranchSize, &BranchSize::symbol, &BranchSize::if_true, &BranchSize::if_false> {};

template <>
struct Coding<Branch>
    : Fields<Branch, &Branch::condition, &Branch::if_true, &Branch::if_false, &Branch::sizes> {};

template <>
struct Coding<Loop> : Fields<Loop, &Loop::carried, &Loop::body, &Loop::counter, &Loop::extent> {};

template <>
struct Coding<Group> : Fields<Group, &Group::plan, &Group::tiles, &Group::symbols, &Group::values,
                              &Group::work, &Group::flops> {};

template <>
struct Coding<Step> : Fields<Step, &Step::action, &Step::name, &Step::arrays, &Step::written> {};

template <>
struct Coding<Array::Kind> : UpTo<Array::Kind::Output> {};

template <>
struct Coding<Array> : Fields<Array, &Array::kind, &Array::dtype, &Array::count, &Array::position,
                              &Array::constant> {};

using PlanFields =
    Fields<Plan, &Plan::arrays, &Plan::steps, &Plan::block_count, &Plan::output_count>;

void Coding<Plan>::write(Writer& out, const Plan& plan) {
  check<UnsupportedError>(!is_accelerator(plan.device), "cannot write a plan for {}", plan.device);
  PlanFields::write(out, plan);
}

Plan Coding<Plan>::read(Reader& in) { return PlanFields::read(in); }

std::string object_to_bytes(const Object& object) {
  FileWriter unused;
  return std::string(as_text(to_section(unused, object)));
}

Object object_from_bytes(std::string_view bytes) {
  const Buffer no_file;
  return Reader{no_file, ByteReader(bytes)}.read<Object>();
}

}  // namespace wick::runtime
