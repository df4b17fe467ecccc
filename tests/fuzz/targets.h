// Each takes any bytes. It may throw `Error` or `std::bad_alloc`, and must do nothing worse.
#pragma once

#include <cstdint>
#include <string_view>

namespace wick::fuzz {

/// A file may rightly ask for any amount of work, so only small tensors are computed on.
inline constexpr int64_t most_elements = 4096;

void archive(std::string_view bytes);
/// The JSON of a program that has no weights.
void graph(std::string_view bytes);
/// A compiled file, whose size and checksum are made to fit. Nothing in it is run.
void compiled(std::string_view bytes);
void expression(std::string_view bytes);
void pickle(std::string_view bytes);
void npy(std::string_view bytes);
void safetensors(std::string_view bytes);
/// Any operator on any arguments of its schema's types, as a node of a graph may ask for.
void operators(std::string_view bytes);

}  // namespace wick::fuzz
