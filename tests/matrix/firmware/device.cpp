// A predictor on a Cortex-M4, with no heap and no stdio. It reports to the emulator by semihosting.
#include <bayeslin/basis/polynomial.hpp>
#include <bayeslin/regression/predictor.hpp>
#include <cstdint>

namespace {

// The curve 1 + 2 x + 3 x^2, with a noise variance of 4 and U = I / 2, in the layout of `Predictor::to_array`.
const double numbers[] = {1, 3, 1, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 3, 0, 0, 0, 0.5, 0, 0.5, 0, 0, 0.5};

volatile float reading = 2;

[[noreturn]] void finish(bool passed) {
  const std::uint32_t reason = passed ? 0x20026 : 0x20023;  // The application has exited; a run-time error.
  asm volatile("movs r0, #0x18\n mov r1, %0\n bkpt 0xAB" : : "r"(reason) : "r0", "r1");
  __builtin_unreachable();
}

[[gnu::noinline]] bool predicts() {
  using Quadratic = bayeslin::Polynomial<float, 3>;
  const double* volatile stored = numbers;  // As if it came from another file.
  const bayeslin::Predictor<Quadratic> sensor(Quadratic(), stored, std::size(numbers));
  const auto prediction = sensor.predict_one(float{reading});
  return prediction.mean() == 17 && prediction.std_dev() == 5;  // The variance is 4 + (1 + 4 + 16).
}

[[noreturn]] void fault() { finish(false); }

}  // namespace

extern "C" [[noreturn]] void reset() {
  *reinterpret_cast<volatile std::uint32_t*>(0xE000ED88) = 0xF << 20;  // Switches on the floating-point unit.
  finish(predicts());
}

// The top of the stack, and then where to go on a reset and on faults.
extern "C" [[gnu::section(".vectors")]] void (*const vectors[])() = {reinterpret_cast<void (*)()>(0x20010000), reset,
                                                                     fault, fault};
