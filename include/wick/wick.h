// All that a program needs to use wick: models, tensors, operators and tensor files.
#pragma once

#include "wick/base/error.h"
#include "wick/formats/file.h"
#include "wick/formats/npy.h"
#include "wick/formats/print.h"
#include "wick/formats/safetensors.h"
#include "wick/model/custom_operator.h"
#include "wick/model/model.h"
#include "wick/ops/ops.h"
#include "wick/runtime/executor.h"
#include "wick/runtime/stats.h"
#include "wick/runtime/threads.h"
#include "wick/tensor/generator.h"
#include "wick/tensor/tensor.h"
#include "wick/transforms/compile.h"
#include "wick/transforms/grad.h"
#include "wick/transforms/nested.h"
