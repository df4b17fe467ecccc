// A graph as text.
#include <array>

#include "wick/base/overloaded.h"
#include "wick/ir/graph.h"

namespace wick::ir {

std::string to_string(const Composite& composite) {
  const auto window_text = [](const Convolution& c) {
    return fmt::format("stride [{}] padding {} dilation [{}] groups {}", join(c.stride), c.padding,
                       join(c.dilation), c.groups);
  };
  const auto grouping_text = [](const Grouping& g) {
    return fmt::format(" in groups of {} for int{}{}", g.size, g.weight_bits,
                       g.refines ? " refined" : "");
  };
  const Overloaded text{
      [](const MatMul&) { return std::string("matmul"); },
      [&](const Convolution& c) { return "convolution " + window_text(c); },
      [&](const Contraction& c) {
        return "contraction" + (c.window ? " " + window_text(*c.window) : "") +
               (c.grouping ? grouping_text(*c.grouping) : "") +
               (c.step != 1 ? fmt::format(" step {}", c.step) : "") +
               (c.outside != 0 ? fmt::format(" outside {}", c.outside) : "");
      },
      [&](const Quantization& q) { return "quantization" + grouping_text(q.grouping); },
      [](const Attention& a) {
        std::string steps;
        for (const auto& [op, number] : a.shaping)
          steps += number ? fmt::format(" {}({})", op, *number) : fmt::format(" {}", op);
        return fmt::format("attention{}{}{}{}{}{}", a.causal ? " causal" : "",
                           a.plain_softmax ? " plain" : "", a.dropout ? " dropout" : "",
                           a.ragged ? " ragged" : "", a.bounded ? " bounded" : "", steps);
      },
      [](const BlockTransform& t) {
        std::string rows;
        for (const std::vector<double>& row : t.matrix) rows += wick::to_string(row);
        return fmt::format("transform blocks by {}{}", rows, t.to_image ? " to an image" : "");
      }};
  const std::string claim =
      composite.claim
          ? fmt::format(" tile {} order [{}]", composite.claim->tile, join(composite.claim->order))
          : "";
  return std::visit(text, composite.op) + claim;
}

namespace {

std::string to_string(const IndexMap& map) {
  return fmt::format("{}{}", map.index,
                     map.bounds.empty() ? "" : fmt::format(" within {}", map.bounds));
}

std::string to_string(const Host& host) {
  const Overloaded text{[&](const runtime::HostFunction& function) {
                          return fmt::format("host {} defines {}", runtime::to_string(function),
                                             host.defines);
                        },
                        [](const auto& control) { return heading(control); }};
  return std::visit(text, host.action);
}

std::string to_string(const Primitive& primitive) {
  const Overloaded text{
      [](const Input& p) {
        return fmt::format("{} {}", p.constant ? "constant" : "input", p.slot);
      },
      [](const Fill& p) { return fmt::format("fill {}", p.value); },
      [](const Iota& p) { return fmt::format("iota {}", p.value); },
      [](const Map& p) { return ir::to_string(p.op); },
      [](const Reindex& p) { return "reindex " + to_string(p.source); },
      [](const Pad& p) { return fmt::format("pad {}", p.before); },
      [](const Concat& p) { return fmt::format("concat {}", p.dim); },
      [](const Scatter& p) {
        return fmt::format("scatter {} {}", p.combiner ? ir::to_string(*p.combiner) : "set",
                           to_string(p.target));
      },
      [](const Reduce& p) { return fmt::format("reduce {} [{}]", p.combiner, join(p.dims)); },
      [](const Scan& p) { return fmt::format("scan {} {}", p.combiner, p.dim); },
      [](const Mark&) { return std::string("mark"); },
      [](const Stage& p) {
        constexpr std::array needs{"strided", "unit-stride", "dense"};
        return fmt::format("stage {} [{}]", needs.at(static_cast<size_t>(p.need)), join(p.order));
      },
      [](const Composite& p) { return ir::to_string(p); },
      [](const Host& p) { return to_string(p); },
      [](const Result& p) { return fmt::format("result {}", p.position); }};
  return std::visit(text, primitive);
}

}  // namespace

std::string to_string(const Node& node) {
  std::string text = fmt::format("{}{} = {}", node.dtype, node.sizes, to_string(node.primitive));
  for (const Value input : node.inputs) text += " %" + std::to_string(input);
  return text;
}

std::string to_string(const Graph& graph) {
  std::string text;
  const std::vector<bool> live = live_nodes(graph);
  for (Value value = 0; value < graph.size(); ++value) {
    if (!live[value]) continue;
    const Node& node = graph[value];
    text += fmt::format("%{}: {}{}{}\n", value, to_string(node), node.origin.empty() ? "" : "  # ",
                        node.origin);
    if (!node.is<Host>()) continue;
    for (const Region* region : regions_of(*node.as<Host>()))
      text += runtime::as_block(to_string(*region->graph));
  }
  for (const sym::Assertion& assertion : graph.assertions) {
    text += fmt::format("assert {}  # {}\n", assertion.condition, assertion.message);
  }
  for (const Output& output : graph.outputs) {
    text += fmt::format("output %{} order [{}]{}\n", output.value, join(output.order),
                        output.slot ? fmt::format(" into input {}", *output.slot) : "");
  }
  return text;
}

}  // namespace wick::ir
