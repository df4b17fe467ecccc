// Copies that stand in for a caller's memory. A write to one would be lost, so it is refused.
#pragma once

#include <string>

#include "wick/tensor/tensor.h"

namespace wick {

/// The same elements in a storage that refuses writes. `origin` says what they are a copy of, as in
/// "a read-only array". A meta or traced tensor comes back as it is.
Tensor write_protected(const Tensor& copy, std::string origin);

bool is_write_protected(const Storage& storage);

/// Throws if the storage is protected.
void check_writable(const Storage& storage);

}  // namespace wick
