// The C interface. Sessions and writes to inputs need other archives, and are tested from Python.
#include <array>
#include <thread>

#include "files.h"
#include "support.h"
#include "wick.h"

namespace wick::testing {
namespace {

class CInterface : public ::testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(wick_load(digits_archive, nullptr, &model), WICK_OK); }
  void TearDown() override { wick_free(model); }

  static void expect_failure(wick_status status, std::string_view message,
                             wick_status kind = WICK_ERROR) {
    EXPECT_EQ(status, kind);
    EXPECT_NE(std::string(wick_error_message()).find(message), std::string::npos)
        << wick_error_message();
  }

  wick_status run() { return wick_run(model, &input, 1, &output, 1); }

  wick_model* model = nullptr;
  Tensor images = load(digits_archive).sample_inputs().args[0].tensor();
  std::vector<int64_t> shape = images.shape();
  DLTensor input{images.data(), {kDLCPU, 0}, 4, {kDLFloat, 32, 1}, shape.data()};
  DLManagedTensor* output = nullptr;
};

TEST_F(CInterface, DescribesAModel) {
  EXPECT_EQ(std::ranges::count(std::string_view(wick_version()), '.'), 2);
  EXPECT_EQ(wick_input_count(model), 1);
  EXPECT_EQ(wick_output_count(model), 1);
  wick_tensor_info info{};
  ASSERT_EQ(wick_input_info(model, 0, &info), WICK_OK);
  EXPECT_STREQ(info.name, "images");
  EXPECT_EQ(Ints(info.shape, info.shape + info.ndim), (Ints{-1, 1, 16, 16}));
  EXPECT_TRUE(info.dtype.code == kDLFloat && info.dtype.bits == 32 && info.dtype.lanes == 1);
  ASSERT_EQ(wick_output_info(model, 0, &info), WICK_OK);
  EXPECT_EQ(Ints(info.shape, info.shape + info.ndim), (Ints{-1, 10}));
  expect_failure(wick_output_info(model, 1, &info), "expected an index below 1, but got 1");
}

TEST_F(CInterface, RunsOnStridedMemoryAndTheResultOutlivesTheModel) {
  std::array<int64_t, 4> strides{512, 256, 16, 1};
  shape[0] = 2;
  input.strides = strides.data();
  input.byte_offset = 256 * sizeof(float);
  ASSERT_EQ(run(), WICK_OK) << wick_error_message();
  wick_free(std::exchange(model, nullptr));
  const DLTensor& scores = output->dl_tensor;
  EXPECT_EQ(Ints(scores.shape, scores.shape + scores.ndim), (Ints{2, 10}));
  EXPECT_GT(static_cast<float*>(scores.data)[1], 0.9);
  EXPECT_GT(static_cast<float*>(scores.data)[10 + 9], 0.9);
  output->deleter(output);
}

TEST_F(CInterface, IsCancelledFromAnotherThread) {
  wick_cancellation* cancellation = nullptr;
  ASSERT_EQ(wick_new_cancellation(&cancellation), WICK_OK);
  const auto call = [&] {
    return wick_run_cancellable(model, &input, 1, &output, 1, cancellation);
  };
  ASSERT_EQ(call(), WICK_OK);
  std::thread other(wick_cancel, cancellation);
  wick_status status = WICK_OK;
  for (; status == WICK_OK; status = call()) output->deleter(output);
  other.join();
  expect_failure(status, "cancelled", WICK_CANCELLED);
  EXPECT_EQ(output, nullptr);
  wick_free_cancellation(std::exchange(cancellation, nullptr));
  ASSERT_EQ(call(), WICK_OK);
  output->deleter(output);
}

TEST_F(CInterface, KeepsToAMemoryLimit) {
  wick_options* options = nullptr;
  ASSERT_EQ(wick_new_options(&options), WICK_OK);
  ASSERT_EQ(wick_options_set_memory_limit(options, 100'000'000), WICK_OK);
  wick_free(model);
  ASSERT_EQ(wick_load_file(digits_archive, options, &model), WICK_OK);
  wick_free_options(options);
  ASSERT_EQ(run(), WICK_OK) << wick_error_message();
  output->deleter(output);
  std::vector<float> many(size_t{16} * 16 * (shape[0] = 50'000));
  input.data = many.data();
  expect_failure(run(), "memory limit is 100000000", WICK_OUT_OF_MEMORY);
}

TEST_F(CInterface, LoadsBytesWithTheCallersThreads) {
  wick_options* options = nullptr;
  ASSERT_EQ(wick_new_options(&options), WICK_OK);
  expect_failure(wick_options_set_device(options, "tpu"), "tpu", WICK_UNSUPPORTED);
  expect_failure(wick_options_set_threads(options, 0), "threads");
  expect_failure(wick_options_set_executor(options, 2, nullptr, nullptr), "`fork`");
  const auto fork = [](void* forks, int count, void (*work)(void*, int), void* job) {
    ++*static_cast<int*>(forks);
    for (int number = 0; number < count; ++number) work(job, number);
  };
  int forks = 0;
  ASSERT_EQ(wick_options_set_threads(options, 1), WICK_OK);
  ASSERT_EQ(wick_options_set_executor(options, 3, fork, &forks), WICK_OK);
  wick_free(std::exchange(model, nullptr));
  expect_failure(wick_load_bytes("none", 4, options, &model), "the archive in memory");
  expect_failure(wick_load_file("absent.pt2", nullptr, &model), "absent.pt2");
  const Buffer archive = formats::map_file(digits_archive);
  ASSERT_EQ(wick_load_bytes(archive.data(), archive.size(), options, &model), WICK_OK);
  wick_free_options(options);
  std::fill_n(archive.data(), archive.size(), std::byte{});

  forks = 0;
  ASSERT_EQ(run(), WICK_OK);
  EXPECT_GT(forks, 0);
  EXPECT_GT(static_cast<float*>(output->dl_tensor.data)[3], 0.9);
  output->deleter(output);
}

TEST_F(CInterface, TakesAPrecision) {
  wick_options* options = nullptr;
  ASSERT_EQ(wick_new_options(&options), WICK_OK);
  const auto reload = [&] {
    wick_free(model);
    return wick_load_file(digits_archive, options, &model);
  };
  expect_failure(wick_options_set_precision(options, "int3"), R"("int4", but got "int3")");
  expect_failure(wick_options_keep_float32(options, nullptr), "`pattern`");
  ASSERT_EQ(wick_options_set_precision(options, "int8"), WICK_OK);
  ASSERT_EQ(wick_options_keep_float32(options, "scores.0.*"), WICK_OK);
  ASSERT_EQ(reload(), WICK_OK) << wick_error_message();
  ASSERT_EQ(run(), WICK_OK);
  EXPECT_GT(static_cast<float*>(output->dl_tensor.data)[3], 0.9);
  output->deleter(output);

  ASSERT_EQ(wick_options_set_device(options, "opencl"), WICK_OK);
  expect_failure(reload(), "int8 is supported only on the cpu", WICK_UNSUPPORTED);
  ASSERT_EQ(wick_options_set_device(options, "cpu"), WICK_OK);
  ASSERT_EQ(wick_options_set_precision(options, nullptr), WICK_OK);
  ASSERT_EQ(wick_options_keep_float32(options, "scores.7"), WICK_OK);
  expect_failure(reload(), "such as 'scores.7.weight'");
  wick_free_options(options);
}

TEST_F(CInterface, RefusesBadInputs) {
  const auto with = [&](auto& field, auto value) {
    const auto before = std::exchange(field, value);
    const wick_status status = run();
    field = before;
    EXPECT_EQ(output, nullptr);
    return status;
  };
  std::array<int64_t, 4> backwards{-256, 256, 16, 1};
  expect_failure(with(shape[3], 8), "input 'images'");
  expect_failure(with(shape[0], -1), "input 'images'");
  expect_failure(with(shape[0], int64_t{1} << 62), "64 bits");
  expect_failure(with(input.dtype.bits, 64), "float64");
  expect_failure(with(input.dtype.lanes, 4), "4 lanes", WICK_UNSUPPORTED);
  expect_failure(with(input.device.device_type, kDLCUDA), "CPU memory", WICK_UNSUPPORTED);
  expect_failure(with(input.data, nullptr), "null pointer");
  expect_failure(with(input.shape, nullptr), "null pointer");
  expect_failure(with(input.ndim, -1), "dimensions");
  expect_failure(with(input.byte_offset, 1), "aligned");
  expect_failure(with(input.strides, backwards.data()), "negative stride");
  expect_failure(with(model, nullptr), "`model`");
  expect_failure(wick_run(model, nullptr, 1, &output, 1), "`inputs`");
  expect_failure(wick_run(model, &input, 0, &output, 1), "expected 1 inputs, but got 0");
  expect_failure(wick_run(model, &input, 1, nullptr, 0), "room for 1 outputs");
}

TEST_F(CInterface, ReportsTheKindOfAFailure) {
  wick_model* other = model;
  expect_failure(wick_load("absent.pt2", "cpu", &other), "absent.pt2: cannot open the file");
  EXPECT_EQ(other, nullptr);
  expect_failure(wick_load(digits_archive, "meta", &other), "meta", WICK_UNSUPPORTED);
  expect_failure(wick_load(nullptr, nullptr, &other), "`path`");
  expect_failure(wick_set_num_threads(0), "threads");

  std::array<int64_t, 4> repeated{0, 256, 16, 1};
  shape[0] = int64_t{1} << 40;
  input.strides = repeated.data();
  expect_failure(run(), "cannot allocate", WICK_OUT_OF_MEMORY);
}

}  // namespace
}  // namespace wick::testing
