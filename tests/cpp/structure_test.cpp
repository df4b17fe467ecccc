// What the compiler takes for equal, and what its verifier of fusions refuses.
#include "support.h"
#include "wick/compiler/fuse/fusion.h"
#include "wick/tensor/trace_cache.h"

namespace wick::testing {
namespace {

using compiler::Fusion;
using compiler::Term;

/// All such symbols have one hash, as a crafted archive's might.
Sym colliding(std::string name) {
  sym::Node node = *Sym::symbol(std::move(name), {.min = 0}).node();
  node.hash = 7;
  return Sym(std::make_shared<const sym::Node>(std::move(node)));
}

TEST(Identity, ExpressionsThatShareAHashStayApart) {
  const Sym a = colliding("a");
  const Sym b = colliding("b");
  sym::Bindings bindings;
  bindings.bind(a, 20);
  bindings.bind(b, 3);
  EXPECT_EQ(bindings.evaluate(a * a / b - b), 130);
  EXPECT_TRUE(same(a + b + a, b + a * 2));
  EXPECT_TRUE(same(a * b, b * a));
  EXPECT_TRUE(same(sym::min(a, b), sym::min(b, a)));
  for (const Sym& large : {a, b}) {
    sym::Assumptions assumptions;
    assumptions.assume(large >= 10);
    EXPECT_EQ(known(a >= 5), same(large, a));
  }

  Trace trace;
  const Tensor x = trace.input(DType::Float32, {a, b}, {b, 1});
  const Compiled compiled = trace.compile(Tensors{sum(x, Ints{0}), sum(x, Ints{1})});
  const auto sums = compiled.run({{ones({20, 3})}}, bindings).to<Tensors>();
  EXPECT_TRUE(agree(elements_of(sums[0]), elements_of(ones({3}) * 20)));
  EXPECT_TRUE(agree(elements_of(sums[1]), elements_of(ones({20}) * 3)));
}

TEST(Identity, NodesThatPrintAlikeStayApart) {
  ir::Graph graph;
  const auto iota = [&](int64_t most) {
    return graph.add({ir::Iota{Sym::symbol("n", {0, most})}, {}, DType::Int64, {}});
  };
  EXPECT_EQ(iota(5), iota(5));
  EXPECT_NE(iota(5), iota(6));
  const auto nan = [&](uint64_t bits) {
    return graph.fill(Element::from_bits(bits, DType::Float32), {});
  };
  EXPECT_NE(nan(0x7fc00000), nan(0x7fc00001));
}

TEST(Identity, AValueIsConstantUnlessAnInputOrASymbolReachesIt) {
  ir::Graph graph;
  const ir::Value weight = graph.add({ir::Input{0, true}, {}, DType::Float32, {8}});
  const ir::Value given = graph.add({ir::Input{1}, {}, DType::Float32, {8}});
  const Sym n = Sym::symbol("n", {0, 4});
  EXPECT_TRUE(graph.is_constant(graph.map(ir::ScalarOp::Exp, {weight})));
  EXPECT_FALSE(graph.is_constant(graph.map(ir::ScalarOp::Add, {weight, given})));
  EXPECT_FALSE(graph.is_constant(graph.view(weight, {4}, {sym::axes_of({4})[0] + n})));
}

TEST(TraceCache, DropsWhatWasUsedLongestAgo) {
  const Traced traced{compile_for({}, [](const Tensors&) { return 1; })};
  TraceCache<Traced> cache(2);
  cache.add({{1}}, traced);
  cache.add({{2}}, traced);
  EXPECT_NE(cache.find({{1}}), nullptr);
  cache.add({{3}}, traced);
  EXPECT_EQ(cache.find({{2}}), nullptr);
  EXPECT_NE(cache.find({{1}}), nullptr);
  EXPECT_NE(cache.find({{3}}), nullptr);
}

TEST(FusionVerifier, RefusesEachKindOfSlip) {
  const auto verify_after = [](const std::function<void(Fusion&)>& slip) {
    Fusion copy{.arrays = {DType::Float32, DType::Float32}};
    copy.offset = copy.new_variable(8);
    copy.result = {copy.terms.add({Term::Load{1, copy.offset}, {}, DType::Float32}), {copy.offset}};
    slip(copy);
    verify(copy);
  };
  const auto add = [](Fusion& f, Term term) { f.result.term = f.terms.add(std::move(term)); };
  EXPECT_NO_THROW(verify_after([](Fusion&) {}));
  const std::vector<std::function<void(Fusion&)>> slips{
      [](Fusion& f) { f.arrays.pop_back(); },
      [](Fusion& f) { f.arrays[0] = DType::Int32; },
      [](Fusion& f) { f.offset = f.new_variable(8); },
      [](Fusion& f) { f.combiner = ir::ScalarOp::Add; },
      [&](Fusion& f) { add(f, {Term::Load{1, f.new_variable(8)}, {}, DType::Float32}); },
      [&](Fusion& f) { add(f, {Term::Apply{ir::ScalarOp::Add}, {0}, DType::Float32}); },
      [&](Fusion& f) { add(f, {Term::Apply{ir::ScalarOp::Xor}, {0, 0}, DType::Float32}); },
      [&](Fusion& f) { add(f, {Term::Product{}, {}, DType::Float32}); }};
  for (const auto& slip : slips) EXPECT_THROW(verify_after(slip), Error) << &slip - slips.data();
}

}  // namespace
}  // namespace wick::testing
