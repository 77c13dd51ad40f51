// Keeps the solver's floating-point environment out of our work, and our work out of its flags.
#pragma once

#ifdef __x86_64__
#include <fpu_control.h>
#include <xmmintrin.h>
#endif

#include <cfenv>
#include <optional>

namespace fieldfold::kernels {

/// Gives this thread the default arithmetic for a scope, whatever the solver has set: no traps, no flushing to zero,
/// and rounding to nearest.
class DefaultArithmetic {
 public:
  DefaultArithmetic(const DefaultArithmetic&) = delete;
  DefaultArithmetic& operator=(const DefaultArithmetic&) = delete;

#ifdef __x86_64__
  // fesetenv reloads the whole x87 unit, which takes a twentieth of a small step. Only libraries use that unit, so
  // the full switch is left for solvers that have changed its mode.
  DefaultArithmetic() {
    fpu_control_t x87_mode = 0;
    _FPU_GETCW(x87_mode);
    if (x87_mode != _FPU_DEFAULT) {
      std::fegetenv(&saved_.emplace());
      std::fesetenv(FE_DFL_ENV);
    }
    _mm_setcsr(_MM_MASK_MASK);
  }
  ~DefaultArithmetic() {
    if (saved_) std::fesetenv(&*saved_);
    _mm_setcsr(sse_);
  }

 private:
  unsigned sse_ = _mm_getcsr();
  std::optional<std::fenv_t> saved_;
#else
  DefaultArithmetic() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultArithmetic() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
#endif
};

}  // namespace fieldfold::kernels
