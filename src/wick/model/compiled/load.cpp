#include "wick/model/compiled/load.h"

#include <algorithm>

#include "wick/base/settings.h"
#include "wick/formats/file.h"
#include "wick/formats/pt2/program_name.h"
#include "wick/model/compiled.h"
#include "wick/model/input_layout.h"
#include "wick/model/programs.h"
#include "wick/platform/cpu_features.h"
#include "wick/platform/fork.h"
#include "wick/runtime/bytes.h"
#include "wick/runtime/exec/budget.h"
#include "wick/runtime/exec/workers.h"
#include "wick/runtime/threads.h"
#include "wick/tensor/plain_copy.h"

namespace wick {
namespace model {
namespace {

/// It has all the code that it will ever have.
class StoredExecutable final : public Executable {
 public:
  StoredExecutable(const Buffer& file, const Contents& contents, const StoredProgram& program,
                   std::vector<Specialisation> code, const std::optional<Executor>& executor)
      : Executable({program.signature,
                    {program.inputs, program.symbolic, Device::Cpu},
                    program.state,
                    code[0],
                    executor}),
        file_(file),
        samples_(program.samples),
        extra_files_(contents.extra_files) {
    for (Specialisation& other : std::span(code).subspan(1))
      others_.push_back(std::make_shared<const Specialisation>(std::move(other)));
  }

  Argument trace(std::span<const Tensor>, const NamedTensors&) const override {
    fail<UnsupportedError>(
        "a compiled model cannot become a part of a traced function; `load` its archive for that");
  }

  std::optional<Call> sample_inputs() const override {
    return samples_.size() == 0 ? std::nullopt : std::optional(read_samples(file_, samples_));
  }

  std::map<std::string, std::string> extra_files() const override {
    std::map<std::string, std::string> files;
    for (const auto& [name, bytes] : extra_files_) files.emplace(name, as_text(bytes));
    return files;
  }

 private:
  Shared other_for(const Example& call) const override {
    check<UnsupportedError>(call.aliases.empty(),
                            "a compiled model has no code for inputs that share memory which it "
                            "writes to; pass a copy of one");
    for (const Shared& other : others_) {
      if (other->accepts(call.values)) return other;
    }
    std::vector<std::string> sizes;
    for (size_t i = 0; i < call.values.size(); ++i)
      sizes.push_back(fmt::format("{} = {}", first().symbols[i], call.values[i]));
    fail<UnsupportedError>(
        "the compiled model has no code for {}; `wick inspect` lists the sizes that it refuses",
        join(sizes));
  }

  void copy(const Tensor& destination, const Tensor& source) const override {
    copy_plainly(destination, source);
  }

  Tensor convert(const Tensor& tensor, DType dtype) const override {
    Tensor result = Tensor::allocate(dtype, tensor.shape());
    copy_plainly(result, tensor);
    return result;
  }

  Buffer file_;
  Buffer samples_;
  std::vector<std::pair<std::string, Buffer>> extra_files_;
  std::vector<Shared> others_;
};

/// `WICK_CPU` keeps to a narrower set here as it does in the compiler.
std::vector<std::string_view> usable_features() {
  std::vector<std::string_view> features = platform::cpu_features();
  const std::optional<std::string> wanted = setting("WICK_CPU");
  std::erase_if(features, [&](std::string_view name) {
    return wanted == "sse2" ||
           (wanted == "avx2" && (name == "x86-64-v4" || name.starts_with("avx512")));
  });
  return features;
}

const std::vector<std::string_view>& features() {
  static Lazy<std::vector<std::string_view>> read_once;
  return read_once.get(usable_features);
}

/// Calls `load` with the opened file and the options, which then have their executor, and names the
/// file in any error.
auto with_file(const std::filesystem::path& path, LoadOptions options, const auto& load) {
  check<UnsupportedError>(options.device == Device::Cpu,
                          "a compiled model runs only on the cpu, not on {}", options.device);
  check(!options.precision && options.keep_float32.empty(),
        "the precision of a compiled model is chosen when it is compiled");
  options.executor = executor_of(options);
  const runtime::ExecutorScope scope(options.executor);
  const runtime::Budget budget(options.memory_limit);
  return within(place_of(path),
                [&] { return load(CompiledFile(formats::map_file(path)), options); });
}

}  // namespace

std::string to_string(const StoredCpu& cpu) {
  return fmt::format("{} ({}{}{})", cpu.name, cpu.architecture, cpu.needs.empty() ? "" : " with ",
                     join(cpu.needs));
}

const StoredProgram& CompiledFile::program(const std::optional<std::string>& name) const {
  std::vector<std::string> names(contents_.programs.size());
  std::ranges::transform(contents_.programs, names.begin(), &StoredProgram::name);
  return contents_.programs[formats::choose_program(names, name)];
}

std::optional<size_t> CompiledFile::best_cpu() const {
  const auto is_here = [](const std::string& need) {
    return std::ranges::count(features(), need) > 0;
  };
  for (size_t i = 0; const StoredCpu& cpu : contents_.cpus) {
    if (cpu.architecture == platform::architecture && std::ranges::all_of(cpu.needs, is_here))
      return i;
    ++i;
  }
  return std::nullopt;
}

Model CompiledFile::load(const StoredProgram& program, const LoadOptions& options) const {
  const std::optional<size_t> cpu = best_cpu();
  if (!cpu) {
    const StoredCpu own{"this processor",
                        std::string(platform::architecture),
                        {features().begin(), features().end()}};
    fail<UnsupportedError>("has no code for {}, only for {}", own,
                           excerpt(join(contents_.cpus), 600));
  }
  const std::vector<int>& threads = contents_.threads;
  const auto enough = std::lower_bound(threads.begin(), threads.end() - 1, num_threads());
  const Buffer& code = program.code[*cpu * threads.size() + (enough - threads.begin())];
  return Programs::with_fresh_state(
      std::make_shared<StoredExecutable>(bytes_, contents_, program, read_code(bytes_, code),
                                         options.executor),
      options.memory_limit);
}

}  // namespace model

Model load_compiled(const std::filesystem::path& path, const LoadOptions& options) {
  return model::with_file(path, options,
                          [&](const model::CompiledFile& file, const LoadOptions& chosen) {
                            return file.load(file.program(options.program), chosen);
                          });
}

std::map<std::string, Model> load_compiled_programs(const std::filesystem::path& path,
                                                    const LoadOptions& options) {
  check(!options.program, "expected no one program's name, since all are loaded");
  return model::with_file(path, options,
                          [](const model::CompiledFile& file, const LoadOptions& chosen) {
                            std::map<std::string, Model> models;
                            for (const model::StoredProgram& program : file.contents().programs)
                              models.emplace(program.name, file.load(program, chosen));
                            model::Programs::share_state(models, file.contents().shared_state);
                            return models;
                          });
}

}  // namespace wick
