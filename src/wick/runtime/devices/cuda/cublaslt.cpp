// Its matrices lie by columns, so it computes the transposed result: D is the product of A, which
// is the right operand, and B.
#include "wick/runtime/devices/cuda/cublaslt.h"

namespace wick::runtime::cuda {
namespace {

constexpr uint64_t workspace_bytes = 32 << 20;
constexpr size_t most_recipes = 1024;

void set(const auto& function, const std::shared_ptr<void>& object, int attribute, auto value) {
  perform(function, object.get(), attribute, &value, sizeof value);
}

/// The largest power of two, up to the most that matters, that divides where each array begins.
uint32_t alignment_of(const DeviceProduct& p) {
  const int64_t size = size_of(p.operands);
  Address bits =
      256 | on_device(p.left) | on_device(p.right) | on_device(p.result) | on_device(p.bias);
  if (p.batches > 1)
    bits |= p.rows * p.depth * size | p.depth * p.columns * size | p.rows * p.columns * 4;
  return bits & -bits;
}

}  // namespace

std::unique_ptr<CublasLt> CublasLt::find(int driver_version) {
  for (const std::string& file :
       places_of("WICK_CUBLASLT", "cublasLt", "cublas", driver_version / 1000)) {
    if (platform::Library::open({file.c_str()})) return std::make_unique<CublasLt>(file);
  }
  return nullptr;
}

CublasLt::Recipe CublasLt::recipe_for(const DeviceProduct& p, uint32_t alignment) const {
  const auto layout = [&](int type, int64_t rows, int64_t columns) {
    const std::shared_ptr made = create(api_.cublasLtMatrixLayoutDestroy,
                                        api_.cublasLtMatrixLayoutCreate, type, rows, columns, rows);
    set(api_.cublasLtMatrixLayoutSetAttribute, made, BatchCount, static_cast<int32_t>(p.batches));
    set(api_.cublasLtMatrixLayoutSetAttribute, made, BatchStride, rows * columns);
    return made;
  };
  const int type = p.operands == DType::Float32   ? Real32
                   : p.operands == DType::Float16 ? Real16
                                                  : RealBFloat16;
  Recipe recipe{
      create(api_.cublasLtMatmulDescDestroy, api_.cublasLtMatmulDescCreate,
             p.allows_tf32 && type == Real32 ? ComputeTf32 : Compute32, Real32),
      p.right_is_transposed ? layout(type, p.depth, p.columns) : layout(type, p.columns, p.depth),
      layout(type, p.depth, p.rows), layout(Real32, p.columns, p.rows)};
  if (p.right_is_transposed)
    set(api_.cublasLtMatmulDescSetAttribute, recipe.operation, TransposeA, int32_t{Transposed});
  if (p.bias != nullptr) {
    set(api_.cublasLtMatmulDescSetAttribute, recipe.operation, Epilogue, uint32_t{EpilogueBias});
    set(api_.cublasLtMatmulDescSetAttribute, recipe.operation, BiasPointer, p.bias);
  }

  const std::shared_ptr wishes =
      create(api_.cublasLtMatmulPreferenceDestroy, api_.cublasLtMatmulPreferenceCreate);
  set(api_.cublasLtMatmulPreferenceSetAttribute, wishes, MostWorkspace, workspace_bytes);
  for (int matrix = 0; matrix < 4; ++matrix)
    set(api_.cublasLtMatmulPreferenceSetAttribute, wishes, AlignmentOfA + matrix, alignment);
  int found = 0;
  perform(api_.cublasLtMatmulAlgoGetHeuristic, handle_, recipe.operation.get(), recipe.a.get(),
          recipe.b.get(), recipe.d.get(), recipe.d.get(), wishes.get(), 1, &recipe.heuristic,
          &found);
  check<UnsupportedError>(found == 1,
                          "cuBLASLt cannot multiply {} x {} by {} x {}; WICK_CUBLASLT=none does "
                          "without it",
                          p.rows, p.depth, p.depth, p.columns);
  return recipe;
}

void CublasLt::multiply(const DeviceProduct& p, Handle stream) {
  const std::scoped_lock lock(mutex_);
  if (handle_ == nullptr) perform(api_.cublasLtCreate, &handle_);
  if (workspace_ == 0) perform(api().cuMemAlloc_v2, &workspace_, workspace_bytes);
  if (recipes_.size() > most_recipes) recipes_.clear();
  const uint32_t alignment = alignment_of(p);
  const auto key = [](auto... each) { return std::array{static_cast<int64_t>(each)...}; }(
                       p.operands, p.batches, p.rows, p.columns, p.depth, p.right_is_transposed,
                       p.allows_tf32, p.bias != nullptr, alignment);
  auto found = recipes_.find(key);
  if (found == recipes_.end()) found = recipes_.emplace(key, recipe_for(p, alignment)).first;
  const Recipe& recipe = found->second;
  if (p.bias != nullptr)
    set(api_.cublasLtMatmulDescSetAttribute, recipe.operation, BiasPointer, p.bias);
  const float one = 1;
  const float zero = 0;
  perform(api_.cublasLtMatmul, handle_, recipe.operation.get(), &one, p.right, recipe.a.get(),
          p.left, recipe.b.get(), &zero, p.result, recipe.d.get(), p.result, recipe.d.get(),
          &recipe.heuristic, reinterpret_cast<void*>(workspace_), workspace_bytes, stream);
}

}  // namespace wick::runtime::cuda
