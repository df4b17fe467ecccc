#include "wick/backends/cpu/llvm/pass_gate.h"

#include <llvm/IR/LLVMContext.h>
#include <llvm/IR/OptBisect.h>

namespace wick::cpu {
namespace {

struct Gate final : llvm::OptPassGate {
  bool isEnabled() const override { return true; }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef /*code*/) override {
    return pass != "Loop Strength Reduction";
  }
};

}  // namespace

void skip_strength_reduction(LLVMContextRef context) {
  static Gate gate;
  llvm::unwrap(context)->setOptPassGate(gate);
}

}  // namespace wick::cpu
