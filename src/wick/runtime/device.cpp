#include "wick/runtime/device.h"

#include "wick/base/error.h"

namespace wick {

Device parse_device(std::string_view name) {
  if (name == "cpu" || name == "cpu:0") return Device::Cpu;
  check<UnsupportedError>(name == "meta", R"(expected the device "cpu" or "meta", but got "{}")",
                          name);
  return Device::Meta;
}

std::string to_string(Device device) { return device == Device::Cpu ? "cpu" : "meta"; }

}  // namespace wick
