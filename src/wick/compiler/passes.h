// The passes that `compile` runs, in order. Each has a file of its own.
#pragma once

#include <vector>

#include "wick/compiler/compile.h"
#include "wick/compiler/plan/draft.h"

namespace wick::compiler {

/// All of them.
runtime::Plan run_passes(ir::Graph graph, const Backend& backend, const Target& target,
                         const Options& options);

/// Drops what only gradients needed.
ir::Graph remove_marks(ir::Graph graph);

/// Gives each region of a branch or a loop its plan.
ir::Graph compile_regions(ir::Graph graph, const Backend& backend, const Target& target,
                          const Options& options);

/// Turns a matrix product, a softmax and another product into one attention composite.
ir::Graph find_attention(const ir::Graph& graph);

/// Lets a few queries take over the projections of the many keys and values that they attend to.
ir::Graph absorb_projections(ir::Graph graph, const Tuning& tuning);

/// Computes only those rows of a matrix product that a view then picks.
ir::Graph skip_unread_rows(ir::Graph graph);

/// Turns each matrix product and convolution into a contraction, or into its definition.
ir::Graph find_contractions(const ir::Graph& graph);

/// Drops the subtraction of a quantised weight's zero points where they are all zero.
ir::Graph drop_zero_points(ir::Graph graph, const Options& options);

/// Gives the weights of contractions, and embedding tables, the precision that was asked for.
ir::Graph reduce_precision(ir::Graph graph, const Target& target, const Options& options);

/// Makes one product of those that multiply the same few rows by different weights.
ir::Graph merge_siblings(ir::Graph graph, const Tuning& tuning);

/// Cuts a contraction with few results and a long depth into pieces, which threads can share.
ir::Graph split_depth(const ir::Graph& graph, const Tuning& tuning);

/// Stores transposed what many results of a short reduction share, such as the points of distances.
ir::Graph transpose_shared_operands(ir::Graph graph, const Tuning& tuning);

/// Offers each composite to the back end, and puts its definition in its place if refused.
ir::Graph claim_composites(const ir::Graph& graph, const Backend& backend, const Target& target,
                           const Options& options);

/// Splits a long reduction with few results in two stages, so that threads can share the first.
ir::Graph split_reductions(const ir::Graph& graph, const Tuning& tuning);
/// Likewise for an accelerator, and scans too, wherever some of its processors would have no group.
ir::Graph split_to_fill(const ir::Graph& graph, const Target& target);

/// Puts what leaves the graph or goes to the host into dense memory.
ir::Graph stage_boundaries(const ir::Graph& graph);

/// Groups nodes into kernels and chooses each array's layout.
Draft fuse(const ir::Graph& graph, const Tuning& tuning, const Options& options);

/// Lets consecutive steps share a loop over tiles, where the cost model expects a gain.
void form_groups(Draft& draft, const Target& target);

/// Removes a copy where its two arrays can be one. This is what makes writes happen in place.
void elide_copies(Draft& draft);

/// Gives each update of a caller's memory a launch before it that looks for its faults, so that an
/// update which is refused writes nothing.
void check_before_writing(Draft& draft);

/// Schedules each distinct fusion and gives each launch its code.
void generate_code(Draft& draft, const Backend& backend, const Target& target,
                   const Options& options);

/// Copies the constants to the plan's accelerator, once for all the plans that share them.
void upload_constants(runtime::Plan& plan, const Options& options);

/// Runs now the launches that give the same result at every call: packing weights, above all.
/// Returns those steps, which have left the plan.
std::vector<runtime::Step> fold_constants(Draft& draft, const Options& options);

/// Lets temporaries whose lives do not overlap share a block.
void plan_memory(runtime::Plan& plan);

/// Makes equal sizes one object, so that a call knows one that it has evaluated without reading it.
void share_expressions(runtime::Plan& plan);

}  // namespace wick::compiler
