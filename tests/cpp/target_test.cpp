// Compiling for other machines than this one.
#include <set>

#include "devices.h"
#include "plan_files.h"
#include "wick/backends/cpu/backend.h"
#include "wick/tensor/compiled_parts.h"
#include "wick/tensor/host_target.h"

namespace wick::testing {
namespace {

using compiler::Capability;
using compiler::Target;

Target named(std::string_view name) { return Target::of(cpu::processor_named(name)); }

/// A product with a weight that is packed ahead, and a function from the C library.
class Targets : public ::testing::Test {
 protected:
  Tensor layer() const { return tan(softmax(matmul(x, weight), -1)); }

  Compiled compiled_for(const Target& target) const {
    Trace trace({.keep_text = true, .target = &target});
    trace.input(x);
    trace.constant(weight);
    return trace.compile(layer());
  }

  Dice dice{0};
  const Tensor x = dice.tensor(DType::Float32, {192, 9});
  const Tensor weight = dice.tensor(DType::Float32, {9, 256});
};

TEST_F(Targets, HaveTheirCapabilities) {
  EXPECT_FALSE(named("sse2").has(Capability::HalfConversion));
  EXPECT_TRUE(named("haswell").has(Capability::HalfConversion));
  EXPECT_FALSE(named("skylake-avx512").has(Capability::ByteDot));
  EXPECT_TRUE(named("alderlake").has(Capability::ByteDot));
  EXPECT_TRUE(named("znver4").has(Capability::BFloat16Dot));
  EXPECT_TRUE(named("neoverse-n1").has(Capability::SignedByteDot));
  EXPECT_TRUE(named("neoverse-v1").has(Capability::ByteDot));
  EXPECT_FALSE(named("neoverse-n1").has(Capability::BFloat16Dot));
  for (const char* name : {"", "i686", "no-such-cpu"}) EXPECT_THROW(named(name), Error) << name;
}

TEST_F(Targets, ThreeInstructionSetsCompileInOneProcess) {
  struct Expected {
    const char* name;
    const char* architecture;
    int64_t lanes;
  };
  std::set<std::string> products;
  const Target host = host_target(Device::Cpu);
  for (const auto& [name, architecture, lanes] :
       {Expected{"avx2", "x86_64", 8}, Expected{"avx512", "x86_64", 16},
        Expected{"neon", "aarch64", 4}}) {
    SCOPED_TRACE(name);
    const Compiled compiled = compiled_for(never_grouping(named(name)));
    EXPECT_NE(compiled.kernels_text().find(fmt::format("in {} lanes", lanes)), std::string::npos);
    const runtime::Plan& plan = compiled.parts().plan;
    ASSERT_EQ(plan.steps.size(), 2) << "the packing has run, here";
    const auto object = [&](size_t step) {
      return std::get<runtime::Launch>(plan.steps[step].action).code->object;
    };
    EXPECT_EQ(object(0).architecture, architecture);
    EXPECT_TRUE(products.insert(object(0).bytes).second);
    EXPECT_EQ(object(1).imports, std::vector<std::string>{"tanf"});
    if (!host.processor.triple.starts_with(architecture)) {
      EXPECT_THROW(compiled.run({{x}}), UnsupportedError);
    } else if (lanes <= host.processor.lanes) {
      EXPECT_TRUE(agree(elements_of(compiled.run({{x}}).to<Tensor>()), elements_of(layer()), 1e-6));
    }
  }
}

TEST_F(Targets, AloneDecideTheCode) {
  const auto bytes_for = [&](int64_t threads) {
    Target target = named("avx2");
    target.threads = threads;
    return plan_to_bytes(compiled_for(target).parts().plan);
  };
  const std::string for_one = bytes_for(1);
  const int usual = num_threads();
  set_num_threads(64);
  EXPECT_TRUE(bytes_for(1) == for_one);
  set_num_threads(usual);
  EXPECT_TRUE(bytes_for(64) != for_one);
}

}  // namespace
}  // namespace wick::testing
