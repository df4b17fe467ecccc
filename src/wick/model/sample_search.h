// Finds the sample inputs inside an object whose class would have to run to say where they are.
#pragma once

#include <string>
#include <vector>

#include "wick/formats/containers/torch_file.h"
#include "wick/formats/pt2/program.h"
#include "wick/model/value.h"

namespace wick::model {

class SampleSearch {
 public:
  SampleSearch(const formats::Program& program, formats::TorchFile& file)
      : program_(program), file_(file) {}

  /// The pattern with a value for each leaf. A tensor is known by its dtype and sizes, and then by
  /// the name that export made from its path. Throws rather than guess between two.
  Value fill(const Value& pattern, const formats::Pickled& object);

 private:
  struct Candidate {
    const formats::Pickled* object;
    Tensor tensor;
    /// Those of the attributes, keys and positions that lead to it.
    std::vector<std::string> words;
  };

  void collect(const formats::Pickled& object, const std::string& path);
  Value fill(const Value& pattern);
  Tensor find(const formats::UserInput& input, const std::string& name);
  void spend(size_t steps);

  const formats::Program& program_;
  formats::TorchFile& file_;
  std::vector<Candidate> candidates_;
  /// The objects that are being walked, which may hold themselves.
  std::vector<const formats::Pickled*> open_;
  size_t steps_ = 0;
};

}  // namespace wick::model
