#include "wick/runtime/host/call.h"

#include "wick/base/error.h"
#include "wick/base/overloaded.h"
#include "wick/platform/fork.h"
#include "wick/runtime/host/routines.h"

namespace wick::runtime {
namespace {

ForkSafeMutex mutex;

/// Under the mutex.
Routines& registry() {
  static Routines& all = *new Routines([] {
    Routines own;
    for (const auto family : {scalar_routines, ranking_routines, element_routines, matrix_routines,
                              fourier_routines, sampling_routines, box_routines})
      own.merge(family());
    return own;
  }());
  return all;
}

std::string text_of(const Attribute::List& attributes) {
  const Overloaded text{[](const Sym& number) { return wick::to_string(number); },
                        [](const std::string& words) { return '"' + words + '"'; },
                        [](const Attribute::List& list) { return text_of(list); },
                        [](const Attribute::Handle&) { return std::string("an object"); }};
  std::vector<std::string> parts;
  for (const Attribute& attribute : attributes) parts.push_back(std::visit(text, attribute.value));
  return "[" + join(parts) + "]";
}

}  // namespace

std::string to_string(const HostFunction& function) {
  return function.name + (function.attributes.empty() ? "" : " " + text_of(function.attributes));
}

const Routine& find_routine(std::string_view name) {
  const std::scoped_lock lock(mutex);
  const auto found = registry().find(name);
  check<UnsupportedError>(found != registry().end(), "there is no host routine {}", name);
  return found->second;
}

void define_routine(std::string name, Routine routine) {
  const std::scoped_lock lock(mutex);
  registry().insert({std::move(name), std::move(routine)});
}

}  // namespace wick::runtime
