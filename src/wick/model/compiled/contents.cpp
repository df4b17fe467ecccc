#include "wick/model/compiled/contents.h"

#include <algorithm>

#include "wick/base/overloaded.h"
#include "wick/runtime/plan/coding.h"
#include "wick/tensor/compiled_parts.h"
#include "wick/tensor/transfer.h"

namespace wick::runtime {

using namespace model;
using Parts = Compiled::Parts;

template <>
struct Coding<Device> : UpTo<Device::Meta> {};

template <>
struct Coding<Storage> : Fields<Storage, &Storage::device, &Storage::bytes, &Storage::buffer> {};

template <>
struct Coding<std::shared_ptr<Storage>> {
  static void write(Writer& out, const std::shared_ptr<Storage>& storage) {
    if (out.is_first_use(out.storages, storage.get())) out.write(*storage);
  }
  static std::shared_ptr<Storage> read(Reader& in) {
    return in.shared(in.storages, [&] { return std::make_shared<Storage>(in.read<Storage>()); });
  }
};

template <>
struct Coding<Tensor> {
  static void write(Writer& out, const Tensor& x) {
    out.write(x.storage(), x.dtype(), x.sizes(), x.strides(), x.offset(), x.is_mirrored());
  }
  static Tensor read(Reader& in) {
    const Tensor x{in.read<std::shared_ptr<Storage>>(), in.read<DType>(), in.read<Shape>(),
                   in.read<Shape>(), in.read<Sym>()};
    return x.mirrored(in.read<bool>());
  }
};

template <>
struct Coding<Scalar> {
  static void write(Writer& out, const Scalar& number) {
    out.write(number.dtype());
    if (category(number.dtype()) <= 1) return out.write(number.to_sym());
    out.write(number.real().to_sym_float().bits());
    if (is_complex(number.dtype())) out.write(number.imag().to_sym_float().bits());
  }
  static Scalar read(Reader& in) {
    const auto dtype = in.read<DType>();
    const auto first = in.read<Sym>();
    if (dtype == DType::Bool) return SymBool(first);
    if (is_integer(dtype)) return first;
    const SymFloat real = SymFloat::from_bits(first);
    return is_complex(dtype) ? Scalar::complex(real, SymFloat::from_bits(in.read<Sym>())) : real;
  }
};

template <>
struct Coding<std::monostate> : Fields<std::monostate> {};

template <>
struct Coding<Argument> {
  using Held =
      std::variant<std::monostate, Tensor, Scalar, std::string, DType, Device, Argument::List>;

  template <class... T>
  static Held held_by(const Argument& argument, std::type_identity<std::variant<T...>>) {
    std::optional<Held> held;
    ((argument.get_if<T>() != nullptr
          ? void(held.emplace(std::in_place_type<T>, *argument.get_if<T>()))
          : void()),
     ...);
    if (!held) fail<UnsupportedError>("cannot store {} in a compiled file", argument);
    return *held;
  }

  static void write(Writer& out, const Argument& argument) {
    out.write(held_by(argument, std::type_identity<Held>()));
  }
  static Argument read(Reader& in) {
    const Overloaded as_argument{[](std::monostate) { return Argument(); },
                                 [](const auto& value) { return Argument(value); }};
    return std::visit(as_argument, in.read<Held>());
  }
};

template <>
struct Coding<Value::Kind> : UpTo<Value::Kind::Object> {};

template <>
struct Coding<Value> {
  static void write(Writer& out, const Value& value) {
    out.write(value.kind());
    if (value.kind() == Value::Kind::Leaf) return out.write(value.leaf());
    out.write(value.items(), value.keys(), value.type_name(), value.context() != nullptr);
    if (value.context()) out.write(*value.context());
  }
  static Value read(Reader& in) {
    const auto kind = in.read<Value::Kind>();
    if (kind == Value::Kind::Leaf) return in.read<Argument>();
    return {kind, in.read<std::vector<Value>>(), in.read<std::vector<Value::Key>>(),
            in.read<std::string>(),
            in.read<bool>() ? std::make_shared<const Value>(in.read<Value>()) : nullptr};
  }
};

template <>
struct Coding<Call> : Fields<Call, &Call::args, &Call::kwargs> {};

template <>
struct Coding<TensorInfo>
    : Fields<TensorInfo, &TensorInfo::name, &TensorInfo::dtype, &TensorInfo::sizes> {};

template <>
struct Coding<External> {
  static void write(Writer& out, const External& external) {
    out.write(external.input, external.offset, external.written, external.captured != nullptr);
    if (external.captured) out.write(external.captured);
  }
  static External read(Reader& in) {
    External external{in.read<std::optional<size_t>>(), in.read<int64_t>()};
    external.written = in.read<bool>();
    if (in.read<bool>()) external.captured = in.read<std::shared_ptr<Storage>>();
    return external;
  }
};

template <>
struct Coding<RandomStream> {
  static void write(Writer& out, const RandomStream& stream) {
    check<UnsupportedError>(stream.generator == default_generator(),
                            "cannot store a generator in a compiled file");
    out.write(stream.seed, stream.offset, stream.draws);
  }
  static RandomStream read(Reader& in) {
    return {default_generator(), in.read<Sym>(), in.read<Sym>(), in.read<int64_t>()};
  }
};

template <>
struct Coding<Parts::Source::Kind> : UpTo<Parts::Source::Kind::Meta> {};

/// It follows the results, whose storages it names by their numbers.
template <>
struct Coding<Parts::Source> {
  static void write(Writer& out, const Parts::Source& source) {
    out.write(out.storages.at(source.traced), source.kind, source.position);
  }
  static Parts::Source read(Reader& in) {
    const auto no_new = []() -> std::shared_ptr<Storage> { fail("is damaged: no result has it"); };
    return {in.shared(in.storages, no_new).get(), in.read<Parts::Source::Kind>(),
            in.read<int64_t>()};
  }
};

template <>
struct Coding<Parts>
    : Fields<Parts, &Parts::plan, &Parts::guards, &Parts::externals, &Parts::mirrored_inputs,
             &Parts::streams, &Parts::results, &Parts::sources> {};

namespace {

/// A trace holds on to every weight, though the plan has what it needs of most among its constants.
Parts without_unused_weights(Parts parts) {
  std::vector<bool> is_used(parts.externals.size());
  for (const Array& array : parts.plan.arrays) {
    if (array.kind == Array::Kind::Input) is_used[array.position] = true;
  }
  for (const Parts::Source& source : parts.sources) {
    if (source.kind == Parts::Source::Kind::External) is_used[source.position] = true;
  }
  for (size_t slot = 0; slot < is_used.size(); ++slot) {
    if (!is_used[slot]) parts.externals[slot].captured = nullptr;
  }
  return parts;
}

}  // namespace

template <>
struct Coding<Specialisation> {
  static void write(Writer& out, const Specialisation& code) {
    out.write(without_unused_weights(code.compiled.parts()), code.symbols, code.state, code.mutated,
              code.outputs);
  }
  static Specialisation read(Reader& in) {
    return {{Compiled(std::make_shared<const Parts>(in.read<Parts>())), in.read<Shape>()},
            in.read<std::vector<size_t>>(),
            in.read<std::vector<size_t>>(),
            in.read<std::vector<TensorInfo>>()};
  }
};

template <>
struct Coding<Signature::Slot> : Fields<Signature::Slot, &Signature::Slot::input,
                                        &Signature::Slot::is_integer, &Signature::Slot::fixed> {};

template <>
struct Coding<Signature>
    : Fields<Signature, &Signature::arguments, &Signature::positional_count, &Signature::result,
             &Signature::slots, &Signature::input_names, &Signature::result_names> {};

template <>
struct Coding<ExportedInput>
    : Fields<ExportedInput, &ExportedInput::info, &ExportedInput::order, &ExportedInput::example> {
};

template <>
struct Coding<Condition> : Fields<Condition, &Condition::holds, &Condition::text> {};

template <>
struct Coding<SymbolicInputs>
    : Fields<SymbolicInputs, &SymbolicInputs::symbols, &SymbolicInputs::ranges,
             &SymbolicInputs::sizes, &SymbolicInputs::conditions> {};

template <>
struct Coding<StoredCpu>
    : Fields<StoredCpu, &StoredCpu::name, &StoredCpu::architecture, &StoredCpu::needs> {};

template <>
struct Coding<StoredProgram>
    : Fields<StoredProgram, &StoredProgram::name, &StoredProgram::signature, &StoredProgram::inputs,
             &StoredProgram::symbolic, &StoredProgram::outputs, &StoredProgram::state,
             &StoredProgram::refusals, &StoredProgram::samples, &StoredProgram::code> {};

template <>
struct Coding<Contents>
    : Fields<Contents, &Contents::writer, &Contents::precision, &Contents::cpus, &Contents::threads,
             &Contents::programs, &Contents::shared_state, &Contents::extra_files> {};

}  // namespace wick::runtime

namespace wick::model {

Buffer write_section(runtime::FileWriter& file, const Contents& contents) {
  return runtime::to_section(file, contents);
}

Buffer write_section(runtime::FileWriter& file, const Call& samples) {
  return runtime::to_section(file, samples);
}

Buffer write_section(runtime::FileWriter& file, const std::vector<Specialisation>& code) {
  return runtime::to_section(file, code);
}

Contents read_contents(const Buffer& file) {
  auto contents = runtime::from_section<Contents>(file, runtime::checked_root(file));
  const auto has_all_code = [&](const StoredProgram& program) {
    return program.code.size() == contents.cpus.size() * contents.threads.size();
  };
  check(!contents.threads.empty() && std::ranges::all_of(contents.programs, has_all_code),
        "is damaged: some code is missing");
  return contents;
}

Call read_samples(const Buffer& file, const Buffer& section) {
  runtime::Reader in{file, ByteReader(as_text(section))};
  auto samples = in.read<Call>();
  for (const auto& each : in.storages) {
    if (each) **each = *copy_of(**each, Device::Cpu);
  }
  return samples;
}

std::vector<Specialisation> read_code(const Buffer& file, const Buffer& section) {
  auto code = runtime::from_section<std::vector<Specialisation>>(file, section);
  check(!code.empty(), "is damaged: some code is missing");
  return code;
}

}  // namespace wick::model
