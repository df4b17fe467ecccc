/* wick's C interface: loads a program that `torch.export.save` wrote, and runs it on DLPack
 * tensors. C++ programs have more in <wick/wick.h>. Any function may be called from any thread. */
#ifndef WICK_H
#define WICK_H

#include <dlpack/dlpack.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#ifdef __GNUC__
#pragma GCC visibility push(default)
#endif

/* Later versions may add kinds of failure, so test for `WICK_OK`. */
typedef enum wick_status {
  WICK_OK = 0,
  /* A bad argument, input or file. */
  WICK_ERROR = 1,
  /* PyTorch can do this, but wick cannot. */
  WICK_UNSUPPORTED = 2,
  WICK_OUT_OF_MEMORY = 3,
  WICK_CANCELLED = 4
} wick_status;

typedef struct wick_model wick_model;

/* How a model is loaded. It is opaque, so that later versions can add to it. */
typedef struct wick_options wick_options;

/* Stops calls from another thread. */
typedef struct wick_cancellation wick_cancellation;

/* The application's own threads: calls `work(job, number)` for each number below `count`, on any
 * threads and in any order, and returns when all those calls have. They never wait for one another.
 * Each thread that calls a model may call this. */
typedef void (*wick_fork)(void* context, int count, void (*work)(void* job, int number), void* job);

/* Its pointers are valid until the model is freed. */
typedef struct wick_tensor_info {
  const char* name;
  DLDataType dtype;
  int32_t ndim;
  /* -1 for a size that differs between calls. */
  const int64_t* shape;
} wick_tensor_info;

/* As "0.1.0". */
const char* wick_version(void);

/* Why this thread's latest failed call failed. It is valid until the thread's next failure. */
const char* wick_error_message(void);

/* How many threads each call may use, for all models that have no executor of their own. */
wick_status wick_set_num_threads(int count);

/* `device` is a name such as "cpu" or "opencl:1"; null means "cpu". */
wick_status wick_load(const char* path, const char* device, wick_model** model);

/* New options are those of `wick_load` on the cpu. They may be freed once the model is loaded. */
wick_status wick_new_options(wick_options** options);
void wick_free_options(wick_options* options);
wick_status wick_options_set_device(wick_options* options, const char* device);
/* Either gives the model an executor of its own, in place of any that was set before: with `count`
 * threads of wick's, or up to `count` of the application's. `context` must outlive the model. */
wick_status wick_options_set_threads(wick_options* options, int count);
wick_status wick_options_set_executor(wick_options* options, int count, wick_fork fork,
                                      void* context);
/* Reduces float32 weights to "bfloat16", "int8" or "int4", on the cpu only. "float32" and null
 * leave them as exported. */
wick_status wick_options_set_precision(wick_options* options, const char* precision);
/* Adds a shell-style pattern, such as "lm_head.*", for the exported names of weights that stay in
 * float32. A load fails if it matches none. */
wick_status wick_options_keep_float32(wick_options* options, const char* pattern);

/* Which program of a file with several. */
wick_status wick_options_set_program(wick_options* options, const char* name);

/* What each call may allocate for its results and temporaries. One that needs more gives
 * `WICK_OUT_OF_MEMORY`. */
wick_status wick_options_set_memory_limit(wick_options* options, int64_t bytes);

/* `options` may be null. */
wick_status wick_load_file(const char* path, const wick_options* options, wick_model** model);
/* From a copy of an archive's bytes. */
wick_status wick_load_bytes(const void* bytes, size_t size, const wick_options* options,
                            wick_model** model);

/* Opens a file from `wick compile`. It holds machine code, so it must be trusted as a shared
 * library would be. These two are the only ways in which libwick_rt loads a model. `options` may be
 * null. */
wick_status wick_load_compiled(const char* path, const wick_options* options, wick_model** model);
/* The programs with these `count` names, which share the state that they were compiled to. */
wick_status wick_load_compiled_programs(const char* path, const wick_options* options,
                                        const char* const* names, size_t count,
                                        wick_model** models);

/* A model that shares this one's weights and code, and has fresh state. Either may be freed first.
 */
wick_status wick_new_session(const wick_model* model, wick_model** session);

/* Gives the buffers that calls write to the values that they have in the archive. */
wick_status wick_reset(wick_model* model);

/* Does nothing to null. */
void wick_free(wick_model* model);

size_t wick_input_count(const wick_model* model);
size_t wick_output_count(const wick_model* model);
wick_status wick_input_info(const wick_model* model, size_t index, wick_tensor_info* info);
wick_status wick_output_info(const wick_model* model, size_t index, wick_tensor_info* info);

/* The inputs lie in host memory, with any strides that are not negative. They are used only during
 * the call, and written to if the model mutates them. Each output is contiguous, lies in host
 * memory, and is the caller's until it calls the output's `deleter`. After a failure all are null.
 */
wick_status wick_run(wick_model* model, const DLTensor* inputs, size_t input_count,
                     DLManagedTensor** outputs, size_t output_count);

wick_status wick_new_cancellation(wick_cancellation** cancellation);
/* Not before the calls that were given it have returned. Does nothing to null. */
void wick_free_cancellation(wick_cancellation* cancellation);
/* Returns at once. The calls that were given it, and any later ones, then end with `WICK_CANCELLED`
 * between two kernels. Does nothing to null. */
void wick_cancel(wick_cancellation* cancellation);
/* As `wick_run`. `cancellation` may be null. */
wick_status wick_run_cancellable(wick_model* model, const DLTensor* inputs, size_t input_count,
                                 DLManagedTensor** outputs, size_t output_count,
                                 const wick_cancellation* cancellation);

/* The `wick` command, which prints to the standard streams. Returns its exit status. It is not in
 * libwick_rt. */
int wick_main(int argc, char** argv);

#ifdef __GNUC__
#pragma GCC visibility pop
#endif
#ifdef __cplusplus
}
#endif

#endif
