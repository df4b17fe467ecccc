#include "wick/formats/print.h"

#include <algorithm>
#include <cmath>

#include "wick/base/element.h"
#include "wick/ops/slicing.h"
#include "wick/tensor/trace.h"
#include "wick/tensor/transfer.h"
#include "wick/transforms/nested.h"

namespace wick {
namespace {

constexpr size_t line_width = 80;
constexpr int64_t most_shown_whole = 1000;
constexpr int64_t edge = 3;
constexpr std::string_view opening = "tensor(";
/// Among positions, stands for those left out.
constexpr int64_t gap = -1;

/// One notation and one width for a set of numbers, so that they line up.
class Notation {
 public:
  Notation() = default;
  explicit Notation(std::vector<Element> numbers) {
    if (is_floating(numbers.at(0).dtype())) {
      std::erase_if(numbers,
                    [](Element x) { return !std::isfinite(x.to_double()) || x.to_double() == 0; });
      double least = HUGE_VAL;
      double most = 0;
      for (const Element& number : numbers) {
        const double magnitude = std::abs(number.to_double());
        least = std::min(least, magnitude);
        most = std::max(most, magnitude);
        whole_ &= magnitude == std::floor(magnitude);
      }
      scientific_ = most / least > 1e3 || most > 1e8 || least < 1e-4;
    }
    for (const Element& number : numbers) width = std::max(width, text(number).size());
  }

  std::string text(const Element& number) const {
    if (number.dtype() == DType::Bool) return number.bits() != 0 ? "True" : "False";
    if (!is_floating(number.dtype())) return to_string(number);
    const double x = number.to_double();
    if (!std::isfinite(x)) return std::isnan(x) ? "nan" : fmt::format("{}", x);
    if (scientific_) return fmt::format("{:.4e}", x);
    return whole_ ? fmt::format("{:.0f}.", x) : fmt::format("{:.4f}", x);
  }

  size_t width = 1;

 private:
  bool whole_ = true;
  bool scientific_ = false;
};

/// The elements of a tensor that has some, in nested brackets.
class Table {
 public:
  explicit Table(const Tensor& tensor) : tensor_(tensor), complex_(is_complex(tensor.dtype())) {
    real_ = notation_of(0);
    if (complex_) imaginary_ = notation_of(1);
  }

  std::string text(int64_t dim, int64_t offset, size_t indent) const {
    if (dim == tensor_.dim()) return cell(offset);
    const bool innermost = dim + 1 == tensor_.dim();
    const size_t width = real_.width + 2 + (complex_ ? imaginary_.width + 1 : 0);
    const size_t per_line =
        innermost ? std::max<size_t>((line_width - std::min(indent, line_width)) / width, 1) : 1;
    const std::string line_break =
        "," + std::string(std::max<int64_t>(tensor_.dim() - dim - 1, 1), '\n') +
        std::string(indent + 1, ' ');
    std::string result = "[";
    size_t count = 0;
    for (const int64_t position : shown(dim)) {
      if (count > 0) result += count % per_line == 0 ? line_break : ", ";
      ++count;
      if (position == gap) {
        result += innermost ? " ..." : "...";
      } else {
        result += text(dim + 1, offset + position * tensor_.stride(dim).value(), indent + 1);
      }
    }
    return result + "]";
  }

 private:
  std::vector<int64_t> shown(int64_t dim) const {
    const int64_t size = tensor_.size(dim).value();
    const bool abridged = size > 2 * edge && tensor_.numel().value() > most_shown_whole;
    std::vector<int64_t> positions;
    for (int64_t i = 0; i < size; ++i) {
      if (abridged && i == edge) {
        positions.push_back(gap);
        i = size - edge;
      }
      positions.push_back(i);
    }
    return positions;
  }

  Element load(int64_t offset, int64_t part) const {
    return Element::load(tensor_.data(), complex_ ? 2 * offset + part : offset,
                         real_type(tensor_.dtype()));
  }

  void collect(int64_t dim, int64_t offset, int64_t part, std::vector<Element>& numbers) const {
    if (dim == tensor_.dim()) return numbers.push_back(load(offset, part));
    for (const int64_t position : shown(dim)) {
      if (position != gap)
        collect(dim + 1, offset + position * tensor_.stride(dim).value(), part, numbers);
    }
  }

  Notation notation_of(int64_t part) const {
    std::vector<Element> numbers;
    collect(0, 0, part, numbers);
    return Notation(std::move(numbers));
  }

  std::string cell(int64_t offset) const {
    std::string real = fmt::format("{:>{}}", real_.text(load(offset, 0)), real_.width);
    if (!complex_) return real;
    const std::string imaginary = imaginary_.text(load(offset, 1));
    return fmt::format("{}{}{}j", real, imaginary.starts_with('-') ? "" : "+", imaginary);
  }

  const Tensor& tensor_;
  bool complex_;
  Notation real_, imaginary_;
};

std::string size_note(const Tensor& tensor) {
  return fmt::format("size=({}{})", join(tensor.sizes()), tensor.dim() == 1 ? "," : "");
}

std::string printed_members(const Tensor& tensor) {
  std::string text = "nested([";
  for (const Tensor& member : unbind(tensor, 0)) {
    for (const char letter : "\n" + printed(member) + ",") {
      if (letter != '\n' && text.ends_with('\n')) text += "  ";
      text += letter;
    }
  }
  return text + "\n])";
}

}  // namespace

std::string printed(const Tensor& tensor) {
  // In a trace, what lies in memory may be out of date.
  const bool has_elements = tensor.storage()->buffer && !Trace::active();
  if (has_elements && is_nested(tensor)) return printed_members(tensor);
  if (const std::optional<Scalar>& number = tensor.storage()->number) return to_string(*number);
  std::string text(opening);
  std::vector<std::string> notes;
  const DType dtype = tensor.dtype();
  if (tensor.device() != Device::Cpu)
    notes.push_back(fmt::format("device='{}'", to_string(tensor.device())));
  bool dtype_shows = dtype == DType::Float32;
  if (!has_elements) {
    text += "...";
    notes.push_back(size_note(tensor));
  } else if (tensor.numel().is(0)) {
    text += "[]";
    if (tensor.dim() != 1) notes.push_back(size_note(tensor));
  } else {
    text += Table(on_host(tensor)).text(0, 0, opening.size());
    dtype_shows |= dtype == DType::Bool || dtype == DType::Int64 || dtype == DType::Complex64;
  }
  if (!dtype_shows) notes.push_back(fmt::format("dtype=wick.{}", dtype));
  for (const std::string& note : notes) {
    const size_t used = text.size() - (text.rfind('\n') + 1);
    const bool fits = used + note.size() + 4 <= line_width;
    text += (fits ? ", " : ",\n" + std::string(opening.size(), ' ')) + note;
  }
  return text + ")";
}

}  // namespace wick
