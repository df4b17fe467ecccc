// The memory that a call needs for itself. Each thread keeps its own between calls, so that a warm
// call allocates only its outputs.
#pragma once

#include <memory>
#include <vector>

#include "wick/runtime/buffer.h"

namespace wick::runtime {

struct Workspace {
  std::vector<Buffer> blocks;
  std::vector<void*> addresses;
  std::vector<void*> arguments;
  std::vector<int64_t> parameters;
  /// While it is idle, the one for the calls inside its own.
  std::unique_ptr<Workspace> next;
};

struct ReturnWorkspace {
  void operator()(Workspace* workspace) const;
};
using BorrowedWorkspace = std::unique_ptr<Workspace, ReturnWorkspace>;

BorrowedWorkspace borrow_workspace();

/// Frees those of every thread that are not in use.
void free_idle_workspaces();

/// Makes a block at least this large, and keeps nothing if it has to grow.
void* reserve(Buffer& block, int64_t bytes);

}  // namespace wick::runtime
