// Every constant by which the compiler and its back ends choose between forms that are all correct.
// A cost is in vector instructions, as `ir::cost` gives it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace wick::compiler {

struct Tuning {
  /// These change the order of sums, so none may depend on the number of threads.
  struct Splitting {
    /// A reduction with fewer results than this, of at least this many elements each, is done in
    /// pieces of this many, which threads can share.
    int64_t few_results = 8;
    int64_t long_reduction = 1 << 18;
    int64_t reduction_piece = 1 << 14;
    /// So are the statistics of a convolution's channels, if they are at most this many and have
    /// that many elements in all, since one task would take them side by side.
    int64_t few_channels = 64;
    int64_t channels_piece = 1 << 11;
    /// The rows and columns of the least block of a product that is worth a task.
    int64_t block_rows = 8;
    int64_t block_columns = 64;
    /// A product with fewer such blocks than this is cut along its depth, to give up to twice as
    /// many.
    int64_t few_blocks = 32;
    /// The least depth of such a piece, beside which adding up the pieces costs little.
    int64_t product_piece = 1024;
    /// A float32 sum of more steps than this is carried on in a second, wider total.
    int64_t exact_steps = 64;
  } splitting;

  struct Fusing {
    /// With its sizes, a kernel of this many arrays fits the 1024 bytes of arguments that OpenCL
    /// promises.
    size_t most_arrays = 48;
    /// Nodes. It bounds a kernel's size, and with it compile time and recursion.
    int longest_chain = 200;
    /// An inlined concatenation computes every part for each element.
    size_t most_inlined_parts = 3;
    /// A node needed at more indices than this is stored, or chains of stencils would grow without
    /// bound.
    size_t most_repeats = 6;
    /// An index formula up to this cost is cheaper to compute than to load.
    int cheap_formula = 8;
    /// A term up to this cost is as cheap to repeat as a load.
    int cheap_term = 1;
    /// A costlier one is stored if it would run this many times for each element.
    double repeated = 1.9;
    /// A reduction with fewer rows than this would keep a kernel of that many elements from using
    /// threads.
    double few_rows = 4;
    double large_kernel = 1 << 19;
    /// Steps. A shorter innermost loop fills no vector, so it is not worth a split or an order of
    /// its own.
    int64_t long_loop = 16;
    /// An operand of a reduction of at most this many steps is stored transposed if this many
    /// results read each of its elements.
    int64_t short_reduction = 24;
    int64_t shared_operand = 16;
  } fusing;

  /// Consecutive kernels that share a loop over tiles. Costs here are in cycles.
  struct Groups {
    size_t most_members = 8;
    int64_t most_tiles = 4096;
    /// Of the L2 cache, for a tile's intermediates and weights.
    double cache_share = 0.75;
    /// What a byte costs more if it comes from beyond that cache, or goes there.
    double far_byte = 0.08;
    /// And on average if the next kernel may divide its work among the threads differently.
    double shared_byte = 0.01;
    /// A product prefetches its weights, which hides most of their cost.
    double weight_byte = 0.02;
    /// Threads waiting for one another at the end of a launch; and starting one of a tile's.
    double barrier = 3000;
    double launch = 500;
  } groups;

  /// How a CPU's kernels divide into tasks.
  struct Tasks {
    /// For each thread, in products and attention, so that those which are late are evened out.
    int64_t per_thread = 8;
    /// No further axis is divided once there are this many.
    int64_t enough = 512;
    /// With this many, a row that is reduced is not divided too.
    int64_t enough_rows = 16;
    /// The elements of a long innermost axis that one task takes.
    int64_t pointwise_chunk = 2048;
    /// A task of a kernel that transposes takes this many rows, of one vector each.
    int64_t transposed_rows = 64;
  } tasks;

  /// A CPU's pointwise kernels and reductions.
  struct Loops {
    /// The cost of a load or a store, and for each element that of lanes which are not neighbours.
    int memory_cost = 3;
    double gather_cost = 8;
    /// A term that costs more than this is kept for the row's later loops.
    int worth_keeping = 12;
    /// The steps of a reduction inside a vector loop, such as a window's.
    int64_t most_unrolled_steps = 27;
    /// More terms than this would not stay in registers, at several registers each.
    int most_interleaved_terms = 64;
    /// Masks are slow on some processors, so a rest of this many steps of this many terms is
    /// scalar.
    int64_t most_scalar_steps = 4;
    int most_scalar_terms = 12;
    /// The places where a loop is cut for padding. Each run has its own copy of the code.
    size_t most_edges = 3;
    /// Elements. A kernel transposes if it reads this far apart along a row that is longer than
    /// that; the cache lines of a shorter one are still there for the next.
    int64_t far_apart = 16;
    int64_t long_row = 256;
    /// Rows that are picked by data are prefetched this many steps ahead, up to that many lines.
    int64_t rows_ahead = 12;
    int64_t prefetched_lines = 8;
  } loops;

  /// The block of sums that stays in a CPU's registers.
  struct Tile {
    /// Each row may need an address register, and eight sums already hide the latency.
    int64_t most_rows = 8;
    /// A tile with this range of sums takes this many steps in each turn of its loop. Fewer wait on
    /// one another anyway, and more dwarf the loop's own instructions.
    size_t least_unrolled_sums = 8;
    size_t most_unrolled_sums = 12;
    int64_t unrolled_steps = 4;
    /// What a panel costs beside its vectors, in vectors. One that is wider than usual has few
    /// rows, and so reads more of itself for each product.
    double panel_cost = 0.25;
    double wide_panel_cost = 0.5;
  } tile;

  /// A CPU's products and convolutions.
  struct Products {
    /// With fewer rows or columns than this, a plain reduction beats packing and tiling.
    int64_t few_lines = 4;
    /// Rows. A block's sums should stay in the L1 cache, unless a taller block saves a pass over
    /// the panel.
    int64_t usual_block = 96;
    int64_t tallest_block = 256;
    /// Tiles. A shorter block reads its panel from memory for too few products.
    int64_t shortest_block = 4;
    /// Even so, one is taken if the last thread then ends sooner by this factor. Reading the panel
    /// counts as this many rows.
    double clear_gain = 1.1;
    int64_t panel_rows = 4;
    /// And in a launch's work as this many, or as none in a loop whose weights stay in the cache.
    int64_t reading_rows = 2;
    int64_t usual_columns = 64;
    /// Up to this depth, the epilogue is a notable part of the time. If it costs no more than this,
    /// it works on the registers, where each vector has its own copy of the code.
    int64_t shallow = 512;
    int short_epilogue = 10;
    /// With this few rows, the time is that of reading the panels, which this many streams do
    /// faster than one.
    int64_t streamed_rows = 2;
    int64_t streams = 3;
    /// Bytes by which a long stream's prefetches run ahead.
    int64_t stream_lead = 1024;
    /// With fewer channels than this, choosing each tap's row would cost more than its products.
    int64_t few_channels = 8;
    /// In a batch of this many images of at most this many pixels, tiles run across the batch, and
    /// so can skip the taps that see padding.
    int64_t large_batch = 16;
    int64_t small_image = 16;
  } products;

  /// What `precision=` does to a product or a convolution.
  struct Precision {
    /// Rounding a group of inputs costs about as much as this many products save, so a layer that
    /// has fewer for each group stays in floats. So does one that has too few in all for a launch.
    int64_t group_products = 1536;
    int64_t launch_products = 1 << 13;
    /// Of the depth. A smaller group is taken if the last one would be padded by more than this.
    double most_padding = 0.1;
    /// A product with this many columns scores a vocabulary. Errors show most in such a model, and
    /// in that layer of it.
    int64_t vocabulary = 16384;
    /// A smaller embedding table stays as it is.
    int64_t least_table_rows = 1024;
    /// Elements. A smaller constant is held in whatever form is fastest.
    int64_t least_encoded = 4096;
    /// The elements that a task rounds.
    int64_t task_elements = 4096;
  } precision;

  struct Winograd {
    /// It rounds differently from the direct sum.
    bool is_allowed = true;
    double cycles_to_read_a_weight = 0.8;
    double cycles_to_transform_a_vector = 7;
  } winograd;

  /// A CPU's attention.
  struct Attention {
    /// With fewer queries than this, most lanes of a tile would idle.
    int64_t few_queries = 4;
    /// The keys of a block, which must pay for rescaling the results.
    int64_t most_keys = 128;
    /// The queries of a task where their number is not known; and where their length is not, or the
    /// sequences of a ragged batch are tasks enough.
    int64_t usual_queries = 128;
    int64_t most_queries = 256;
    /// Queries are projected in place of keys and values where that is this many times less work.
    int64_t absorbing_gain = 8;
  } attention;

  /// None of these has been tuned on a GPU.
  struct Gpu {
    /// Threads: of a pointwise group, of the largest that shares a row, and of those that run in
    /// step.
    int64_t usual_group = 128;
    int64_t largest_group = 256;
    int64_t warp = 32;
    /// With fewer rows or columns than this, most of a tile would idle, and a plain reduction is
    /// faster.
    int64_t few_lines = 8;
    /// The least piece that is worth splitting off to fill the device: of a product's depth, of a
    /// sum along memory and of one across it, and of a scan.
    int64_t depth_piece = 64;
    int64_t row_piece = 2048;
    int64_t column_piece = 32;
    int64_t scan_piece = 4096;
    /// From this many keys on, few queries are better served by reductions, which can be split.
    int64_t many_keys = 256;
    /// A kernel of more terms is not written four times over for the sake of wider loads.
    int64_t most_terms_in_fours = 64;
    /// Tensor cores may round float32 operands to 11 bits.
    bool allows_tf32 = false;
  } gpu;
};

}  // namespace wick::compiler
