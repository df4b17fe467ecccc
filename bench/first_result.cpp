// For bench/compiled.py: a program with only libwick_rt, which times its way to a first result. It
// then waits for the end of its input, so that its memory can be measured beside others'.
#include <wick.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

namespace {

void check(wick_status status) {
  if (status == WICK_OK) return;
  std::fprintf(stderr, "%s\n", wick_error_message());
  std::_Exit(EXIT_FAILURE);
}

double milliseconds(const auto& work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

/// On zeros. The model's sizes must be static.
void call(wick_model* model) {
  std::vector<DLTensor> inputs(wick_input_count(model));
  std::vector<std::vector<char>> zeros;
  for (DLTensor& input : inputs) {
    wick_tensor_info info;
    check(wick_input_info(model, zeros.size(), &info));
    int64_t bytes = info.dtype.bits / 8;
    for (int d = 0; d < info.ndim; ++d) bytes *= info.shape[d];
    input = {zeros.emplace_back(bytes).data(),
             {kDLCPU, 0},
             info.ndim,
             info.dtype,
             const_cast<int64_t*>(info.shape)};
  }
  std::vector<DLManagedTensor*> outputs(wick_output_count(model));
  check(wick_run(model, inputs.data(), inputs.size(), outputs.data(), outputs.size()));
  for (DLManagedTensor* output : outputs) output->deleter(output);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return EXIT_FAILURE;
  wick_model* model = nullptr;
  const double load = milliseconds([&] { check(wick_load_compiled(argv[1], nullptr, &model)); });
  std::vector<double> calls(6);
  for (double& time : calls) time = milliseconds([&] { call(model); });
  std::sort(calls.begin() + 1, calls.end());
  std::printf("%f %f %f\n", load, calls[0], calls[calls.size() / 2]);
  std::fflush(stdout);
  std::getchar();
  wick_free(model);
}
