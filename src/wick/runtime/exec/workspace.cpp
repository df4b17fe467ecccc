#include "wick/runtime/exec/workspace.h"

#include <algorithm>
#include <atomic>
#include <list>
#include <utility>

#include "wick/platform/fork.h"
#include "wick/runtime/exec/huge_pages.h"

namespace wick::runtime {
namespace {

/// One thread's stack of idle workspaces. Others may empty it, and only its owner fills it.
struct alignas(64) Shelf {
  std::atomic<Workspace*> top = nullptr;

  std::unique_ptr<Workspace> take() { return std::unique_ptr<Workspace>(top.exchange(nullptr)); }
  void put(std::unique_ptr<Workspace> stack) {
    top.store(stack.release(), std::memory_order_release);
  }
};

struct Shelves {
  ForkSafeMutex mutex;
  std::list<Shelf> all;
};

Shelves& shelves() {
  // Never destroyed, since threads may end after the static objects have.
  static auto* const instance = new Shelves;
  return *instance;
}

/// Null once this thread's objects have been destroyed.
Shelf* own_shelf() {
  thread_local Shelf* shelf = nullptr;
  thread_local const struct Membership {
    std::list<Shelf>::iterator place;

    Membership() {
      const std::scoped_lock lock(shelves().mutex);
      place = shelves().all.emplace(shelves().all.end());
      shelf = &*place;
    }
    ~Membership() {
      std::exchange(shelf, nullptr)->take();
      const std::scoped_lock lock(shelves().mutex);
      shelves().all.erase(place);
    }
  } membership;
  return shelf;
}

}  // namespace

BorrowedWorkspace borrow_workspace() {
  Shelf* const shelf = own_shelf();
  std::unique_ptr<Workspace> top = shelf == nullptr ? nullptr : shelf->take();
  if (!top) return BorrowedWorkspace(new Workspace);
  shelf->put(std::move(top->next));
  return BorrowedWorkspace(top.release());
}

void ReturnWorkspace::operator()(Workspace* workspace) const {
  std::unique_ptr<Workspace> top(workspace);
  if (Shelf* const shelf = own_shelf()) {
    top->next = shelf->take();
    shelf->put(std::move(top));
  }
}

void free_idle_workspaces() {
  const std::scoped_lock lock(shelves().mutex);
  for (Shelf& shelf : shelves().all) shelf.take();
}

void* reserve(Buffer& block, int64_t bytes) {
  if (block.data() == nullptr || block.size() < bytes) {
    // Headroom, so that slowly rising sizes seldom allocate.
    const int64_t size = std::max(bytes, block.size() + block.size() / 2);
    block = {};
    block = allocate_lasting(size);
  }
  return block.data();
}

}  // namespace wick::runtime
