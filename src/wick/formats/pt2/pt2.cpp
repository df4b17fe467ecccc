#include "wick/formats/pt2/pt2.h"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "wick/base/excerpt.h"
#include "wick/formats/containers/torch_file.h"
#include "wick/formats/file.h"
#include "wick/formats/pt2/operands.h"
#include "wick/formats/pt2/program_json.h"
#include "wick/formats/pt2/program_name.h"
#include "wick/formats/pt2/saved_tensors.h"
#include "wick/formats/pt2/subclasses.h"
#include "wick/formats/safetensors.h"
#include "wick/runtime/bytes.h"
#include "wick/runtime/plan/file.h"

namespace wick::formats {
namespace {

[[noreturn]] void refuse_kind(std::string_view kind, std::string_view remedy = "Export the model") {
  fail(
      "expected an archive written by torch.export.save, but got {}. {} like this:\n"
      "    program = torch.export.export(model.eval(), example_args)\n"
      "    torch.export.save(program, \"model.pt2\")",
      kind, remedy);
}

constexpr std::string_view saved_by_torch = "a state dict or other object written by torch.save";
constexpr std::string_view weights_only = "Load the weights into the model, and export it";

[[noreturn]] void refuse_other_file(const Buffer& file) {
  const std::string_view data = as_text(file);
  if (data.empty()) refuse_kind("an empty file");
  if (data.starts_with("version https://git-lfs")) {
    fail("is a Git LFS pointer, not the archive itself; fetch that with `git lfs pull`");
  }
  check(!runtime::is_compiled_file(file),
        "is a compiled model, which holds machine code. If you trust it, open it with "
        "`load_compiled`, or give the command a name that ends in .wick");
  if (data.starts_with("\x80\x02")) refuse_kind(saved_by_torch, weights_only);
  if (is_safetensors(file)) refuse_kind("a .safetensors file", weights_only);
  refuse_kind("a file that is not a zip archive");
}

[[noreturn]] void refuse_other_zip(const Zip& zip) {
  const auto in_folder = [&](std::string_view folder) {
    return std::ranges::any_of(zip.names(), [&](std::string_view name) {
      return name.find(folder) != std::string_view::npos;
    });
  };
  if (in_folder("data/aotinductor/")) {
    refuse_kind("an AOTInductor package, which holds machine code in place of the graph",
                "Save the exported program itself");
  }
  if (zip.folder_of("constants.pkl") && in_folder("code/")) {
    refuse_kind("a TorchScript file", "Export the original module");
  }
  if (zip.folder_of("data.pkl")) refuse_kind(saved_by_torch, weights_only);
  refuse_kind("a zip archive with no exported program in it");
}

/// The entries of one program.
struct Layout {
  std::string graph;
  /// The parameters and persistent buffers, and the other tensors. Each entry is either a pickled
  /// dict, or a JSON table of raw files that lie beside it.
  std::array<std::string, 2> weights;
  std::string sample_inputs;
};

constexpr std::string_view old_graph = "serialized_exported_program.json";  // Before 2.8.

std::vector<std::string> program_names(const Zip& zip) {
  if (zip.folder_of(old_graph)) return {"model"};
  const std::optional<std::string> root = zip.folder_of("archive_format");
  if (!root) refuse_other_zip(zip);
  const std::string folder = *root + "models/";
  constexpr std::string_view extension = ".json";
  std::vector<std::string> names;
  for (std::string_view entry : zip.names()) {
    if (!entry.starts_with(folder) || !entry.ends_with(extension)) continue;
    entry.remove_suffix(extension.size());
    names.emplace_back(entry.substr(folder.size()));
  }
  if (names.empty()) refuse_other_zip(zip);
  return names;
}

Layout find_layout(const Zip& zip, const std::string& name) {
  if (const auto root = zip.folder_of(old_graph)) {
    return {*root + std::string(old_graph),
            {*root + "serialized_state_dict.pt", *root + "serialized_constants.pt"},
            *root + "serialized_example_inputs.pt"};
  }
  const std::string root = zip.folder_of("archive_format").value_or("");
  check_byte_order(zip, root);
  const auto weights = [&](std::string_view kind) {
    const std::string table = fmt::format("{0}data/{1}/{2}_{1}_config.json", root, kind, name);
    return zip.contains(table) ? table : fmt::format("{}data/{}/{}.pt", root, kind, name);
  };
  return {fmt::format("{}models/{}.json", root, name),
          {weights("weights"), weights("constants")},
          fmt::format("{}data/sample_inputs/{}.pt", root, name)};
}

/// The names of all that the graph reads, returns or overwrites.
std::unordered_set<std::string> used_names(const Program& program) {
  const Graph& graph = program.graph;
  std::unordered_set<std::string> names;
  const auto add = [&](const Operand& leaf) { names.insert(name_in(leaf)); };
  for (const Node& node : graph.nodes) {
    for (const auto& [parameter, operand] : node.inputs) for_each_leaf(operand, add);
  }
  for (const Operand& output : graph.outputs) for_each_leaf(output, add);
  for (const Mutation& mutation : program.mutations) add(graph.inputs[mutation.input]);
  return names;
}

/// A quantised archive may still hold the float weights, four times the size of those in use. The
/// bytes of unused weights are left alone, but come last, since one may share a used one's storage.
void read_weights(Program& program, SavedTensors& saved, const OnFault& on_fault) {
  const std::unordered_set<std::string> used = used_names(program);
  for (const Checksum checksum : {Checksum::Verify, Checksum::Skip}) {
    for (Weight& weight : program.weights) {
      const bool is_used = used.contains(name_in(program.graph.inputs[weight.position]));
      if (is_used != (checksum == Checksum::Verify)) continue;
      attempt(on_fault, [&] {
        weight.tensor = within(fmt::format("weight '{}'", weight.name),
                               [&] { return saved.read(weight.name, checksum); });
      });
    }
  }
}

Zip open_zip(const Buffer& data) {
  if (!Zip::recognises(data)) refuse_other_file(data);
  return Zip(data);
}

Program read_archive(const Buffer& data, const std::optional<std::string>& wanted,
                     const OnFault& on_fault) {
  const Zip zip = open_zip(data);
  const std::vector<std::string> names = program_names(zip);
  const std::string& name = names[choose_program(names, wanted)];
  const Layout layout = find_layout(zip, name);

  const Buffer graph = zip.read(layout.graph);
  Program program =
      within(layout.graph, [&] { return parse_program(Json::parse(as_text(graph)), on_fault); });

  SavedTensors saved(zip);
  for (const std::string& entry : layout.weights) saved.add(entry);
  unwrap_subclasses(program, saved);
  read_weights(program, saved, on_fault);
  if (zip.contains(layout.sample_inputs)) program.sample_inputs = zip.read(layout.sample_inputs);
  program.archive = data;
  program.name = name;
  return program;
}

}  // namespace

Program parse_pt2(const Buffer& data, const std::optional<std::string>& name,
                  const OnFault& on_fault) {
  return with_brief_errors([&] { return read_archive(data, name, on_fault); });
}

std::vector<std::string> programs_in(const Buffer& data) {
  return with_brief_errors([&] { return program_names(open_zip(data)); });
}

}  // namespace wick::formats
