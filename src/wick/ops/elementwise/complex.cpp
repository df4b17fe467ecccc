#include "wick/ops/complex.h"

#include <numbers>

#include "wick/ops/conversion.h"
#include "wick/ops/creation.h"
#include "wick/ops/maths.h"
#include "wick/ops/pointwise.h"
#include "wick/ops/support.h"
#include "wick/ops/views.h"

namespace wick {
namespace {

void check_part(const Tensor& x) {
  check<UnsupportedError>(x.dtype() != DType::Float16, "complex32 is not supported");
  check(x.dtype() == DType::Float32 || x.dtype() == DType::Float64,
        "expected float32 or float64 parts, but got {}", x.dtype());
}

bool is_conjugated(const Tensor& x) { return x.is_mirrored() && is_complex(x.dtype()); }
bool is_negated(const Tensor& x) { return x.is_mirrored() && !is_complex(x.dtype()); }

const Op<bool(const Tensor&)> is_conj{"is_conj(Tensor self) -> bool", View | PerElement,
                                      is_conjugated};
const Op<bool(const Tensor&)> is_neg{"is_neg(Tensor self) -> bool", View | PerElement, is_negated};

const Op negative_view{
    "_neg_view(Tensor(a) self) -> Tensor(a)", View | PerElement, [](const Tensor& x) {
      check<UnsupportedError>(is_floating(x.dtype()), "expected a floating tensor, but got {}",
                              describe(x));
      return x.is_number() ? -x : x.mirrored();
    }};

const Op conjugate_copy{"_conj_physical(Tensor self) -> Tensor", Elementwise, [](const Tensor& z) {
                          return is_complex(z.dtype()) ? complex(real_part(z), -imag_part(z)) : z;
                        }};

const Op conj_physical{
    "conj_physical(Tensor self) -> Tensor", View | PerElement,
    [](const Tensor& z) { return is_complex(z.dtype()) ? conjugate_copy(z) : z; }};

const Op conjugate_in_place{"conj_physical_(Tensor(a!) self) -> Tensor(a!)", Mutates | PerElement,
                            [](const Tensor& z) { return store_result(z, conj(z)); }};

const Op matrix_adjoint{"matrix_H(Tensor(a) self) -> Tensor(a)", View, [](const Tensor& a) {
                          if (a.dim() != 0) check_rank(a, 2, "input");
                          return adjoint(a);
                        }};

const Op isreal{"isreal(Tensor self) -> Tensor", Elementwise, [](const Tensor& z) {
                  return is_complex(z.dtype()) ? imag_part(z) == 0 : ones_like(z, DType::Bool);
                }};

}  // namespace

const UnaryOp view_as_real{"view_as_real(Tensor(a) self) -> Tensor(a)", View | CopyForm,
                           [](const Tensor& z) {
                             check_complex(z);
                             return as_pairs(resolve_conj(z));
                           }};

const UnaryOp view_as_complex{
    "view_as_complex(Tensor(a) self) -> Tensor(a)", View | AutocastWide | CopyForm,
    [](const Tensor& x) {
      check_part(x);
      check_least_rank(x, 1);
      SymBool aligned = x.size(-1) == 2 && x.stride(-1) == 1 && x.offset() % 2 == 0;
      for (int64_t dim = 0; dim + 1 < x.dim(); ++dim)
        aligned = aligned && (x.stride(dim) % 2 == 0 || x.size(dim) == 1);
      require(
          aligned,
          "expected adjacent pairs at even positions, but got sizes {}, strides {} and offset {}",
          x.sizes(), x.strides(), x.offset());
      return as_complex(resolve_neg(x));
    }};

const UnaryOp real{"real(Tensor(a) self) -> Tensor(a)", View,
                   [](const Tensor& z) { return is_complex(z.dtype()) ? real_part(z) : z; }};

const UnaryOp imag{"imag(Tensor(a) self) -> Tensor(a)", View, [](const Tensor& z) {
                     check_complex(z);
                     return imag_part(z);
                   }};

const UnaryOp conj{{"conj(Tensor(a) self) -> Tensor(a)", "_conj(Tensor(a) self) -> Tensor(a)"},
                   View | PerElement,
                   [](const Tensor& z) {
                     return z.is_number() ? conj_physical(z) : z.mirrored(is_complex(z.dtype()));
                   }};

const UnaryOp resolve_conj{"resolve_conj(Tensor(a) self) -> Tensor(a)", View | PerElement,
                           [](const Tensor& z) { return is_conjugated(z) ? clone(z) : z; }};

const UnaryOp resolve_neg{"resolve_neg(Tensor(a) self) -> Tensor(a)", View | PerElement,
                          [](const Tensor& x) { return is_negated(x) ? clone(x) : x; }};

const UnaryOp adjoint{{"adjoint(Tensor(a) self) -> Tensor(a)", "mH(Tensor(a) self) -> Tensor(a)"},
                      View,
                      [](const Tensor& a) {
                        if (a.dim() != 0) check_least_rank(a, 2);
                        return conj(a.dim() == 0 ? a : transpose(a, -2, -1));
                      }};

const UnaryOp angle{
    "angle(Tensor self) -> Tensor", Elementwise | Promote | ToFloat, [](const Tensor& z) {
      if (is_complex(z.dtype())) return atan2(imag_part(z), real_part(z));
      return where(isnan(z), z, where(z < 0, constant(std::numbers::pi, z.dtype()), 0));
    }};

const BinaryOp complex{"complex(Tensor real, Tensor imag) -> Tensor", Elementwise | ExactOut,
                       [](const Tensor& x, const Tensor& y) {
                         check_part(x);
                         check_dtype(y, x.dtype(), "the second part");
                         return prim::complex(x, y);
                       }};

const BinaryOp polar{"polar(Tensor abs, Tensor angle) -> Tensor",
                     Elementwise | ExactOut | AutocastWide,
                     [](const Tensor& magnitude, const Tensor& phase) {
                       check_part(magnitude);
                       check_dtype(phase, magnitude.dtype(), "angle");
                       return complex(magnitude * cos(phase), magnitude * sin(phase));
                     }};

}  // namespace wick
