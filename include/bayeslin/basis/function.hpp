// Features from any callable.
#pragma once

#include <functional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/detail/features/basis.hpp"

namespace bayeslin {

/// The features that a callable returns for one observation: a number, or an Eigen vector.
///
/// The callable is copied, is called as const, perhaps more than once a row, and sees only finite inputs. It should
/// leave the constant to `with_intercept`, so that `concat` and flat intercepts know of it.
template <class Scalar = double, int Size = Eigen::Dynamic>
class FunctionBasis
    : public detail::BasisInterface<FunctionBasis<Scalar, Size>, Scalar, Size, detail::BasisTraits<false>> {
 public:
  /// `size` features of one input, which `function` takes as a number.
  template <class Function>
  FunctionBasis(Function function, Index size)
      : FunctionBasis([function = std::move(function)](const Point& x) { return function(x[0]); }, size, 1) {}

  /// `size` features of `inputs` columns, which `function` takes as an Eigen column vector: `const auto&` copies none.
  template <class Function>
  FunctionBasis(Function function, Index size, Index inputs) : state_(State{{}, size, inputs, {}}) {
    detail::check_dimension("FunctionBasis", "size", size, Size, max_wide_features);
    detail::check_at_least("FunctionBasis", "the number of inputs", inputs, 1);
    // The loop is behind the erased call, so the function is inlined in it.
    state_->evaluate = [function = std::move(function), size, inputs](const Scalar* from, Index rows, Scalar* to) {
      for (Index i = 0; i < rows; ++i) {
        write(function(Point(from + i, inputs, Eigen::InnerStride<>(rows))), size, to + i, rows);
      }
    };
  }

  /// A copy whose features have these names.
  [[nodiscard]] FunctionBasis with_names(std::vector<std::string> names) const {
    if (static_cast<Index>(names.size()) != size()) {
      detail::refuse_shape("FunctionBasis::with_names",
                           {"the number of names is ", names.size(), " but must be ", size()});
    }
    FunctionBasis named = *this;
    named.state_->names = std::move(names);
    return named;
  }

  /// The number of features.
  [[nodiscard]] Index size() const { return detail::known_size<Size>(state_->size); }
  /// The number of inputs.
  [[nodiscard]] Index input_size() const { return state_->inputs; }

 private:
  friend detail::Access;
  using Point = Eigen::Map<const Vector<Scalar>, 0, Eigen::InnerStride<>>;

  template <class Result>
  static void write(const Result& result, Index size, Scalar* to, [[maybe_unused]] Index step) {
    if constexpr (std::is_arithmetic_v<Result>) {
      if (size != 1) detail::refuse_shape("FunctionBasis", {"the function returns one number but size is ", size});
      *to = static_cast<Scalar>(result);
    } else {
      const auto& features = result.matrix();
      detail::check_vector("FunctionBasis", "the function's result", features, size);
      for (Index j = 0; j < size; ++j) to[j * step] = static_cast<Scalar>(detail::entry(features, j));
    }
  }

  template <class Inputs, class Sink>
  void expand(const Inputs& inputs, Sink& sink) const {
    sink.call(state_->evaluate, input_size(), size(), inputs);
  }

  [[nodiscard]] detail::Layout layout(detail::Variables /*inputs*/) const {
    return detail::Layout::unstructured(size());
  }

  [[nodiscard]] detail::Names name_features(const detail::Names& inputs) const {
    return state_->names.empty() ? detail::numbered_calls("f", size(), inputs) : state_->names;
  }

  struct State {
    std::function<void(const Scalar*, Index, Scalar*)> evaluate;  // From column-major inputs to column-major features.
    Index size;
    Index inputs;
    detail::Names names;
  };
  detail::Owned<State> state_;
};

/// `FunctionBasis(function, 2)` is a `FunctionBasis<double>`.
template <class Function>
FunctionBasis(Function, Index) -> FunctionBasis<>;
/// The same for several inputs.
template <class Function>
FunctionBasis(Function, Index, Index) -> FunctionBasis<>;

}  // namespace bayeslin
