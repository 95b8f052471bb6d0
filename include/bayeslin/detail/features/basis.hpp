// What a basis is, and how the library calls one.
//
// A basis is any type with `Scalar`, `SizeAtCompileTime`, `size()`, `input_size()` and `evaluate(rows, out)`. It may
// add `constant_feature()`, the index of a feature that is always 1, `feature_names()`, and `fingerprint()`, a
// string that tells it from other bases of its size.
#pragma once

#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/detail/core/access.hpp"
#include "bayeslin/detail/core/checks.hpp"
#include "bayeslin/detail/features/block_sink.hpp"
#include "bayeslin/detail/features/names.hpp"
#include "bayeslin/detail/kernels/read_rows.hpp"
#include "bayeslin/detail/kernels/sharing.hpp"
#include "bayeslin/detail/pass/layout.hpp"

namespace bayeslin::detail {

template <class Basis, class = void>
inline constexpr bool is_basis = false;
template <class Basis>
inline constexpr bool is_basis<
    Basis, std::void_t<typename Basis::Scalar, decltype(Basis::SizeAtCompileTime + std::declval<const Basis&>().size() +
                                                        std::declval<const Basis&>().input_size())>> = true;

template <class Basis>
struct CheckedBasis {
  static_assert(is_basis<Basis>,
                "bayeslin: this needs a basis, such as Polynomial(2) or with_intercept(Linear(columns)); wrap a "
                "function in FunctionBasis. A type of your own needs Scalar, SizeAtCompileTime, size(), input_size() "
                "and evaluate()");
  using Scalar = typename Basis::Scalar;
};

/// The first thing that is asked of a basis, so that a type that is none gets a clear error.
template <class Basis>
using ScalarOf = typename CheckedBasis<Basis>::Scalar;

template <class Basis, class = void>
inline constexpr bool names_a_constant = false;
template <class Basis>
inline constexpr bool names_a_constant<Basis, std::void_t<decltype(std::declval<const Basis&>().constant_feature())>> =
    true;

template <class Basis, class = void>
inline constexpr bool names_its_features = false;
template <class Basis>
inline constexpr bool names_its_features<Basis, std::void_t<decltype(std::declval<const Basis&>().feature_names())>> =
    true;

template <class Basis, class = void>
inline constexpr bool has_fingerprint = false;
template <class Basis>
inline constexpr bool has_fingerprint<Basis, std::void_t<decltype(std::declval<const Basis&>().fingerprint())>> = true;

// A pointer to an inherited member has the base in its type, which tells it from a member that hides it.
template <class Basis, class M = Matrix<typename Basis::Scalar>>
using Definition =
    std::tuple<decltype(&Basis::template evaluate<M, M&>), decltype(&Basis::size), decltype(&Basis::input_size)>;

/// Whether the basis is built in, or is derived from a built-in one whose features it leaves as they are.
template <class Basis, class = void>
inline constexpr bool is_built_in = false;
template <class Basis>
inline constexpr bool is_built_in<Basis, std::enable_if_t<std::is_same_v<typename Basis::BuiltIn, Basis>>> = true;

template <class Basis, class Base, class = void>
inline constexpr bool keeps_features = false;
template <class Basis, class Base>
inline constexpr bool keeps_features<Basis, Base, std::void_t<Definition<Basis>>> =
    std::is_same_v<Definition<Basis>, Definition<Base>> && (Base::Traits::constant || !names_a_constant<Basis>);

template <class Basis>
inline constexpr bool is_built_in<Basis, std::enable_if_t<!std::is_same_v<typename Basis::BuiltIn, Basis>>> =
    keeps_features<Basis, typename Basis::BuiltIn>;

/// Whether the basis has the `feature_names` of a built-in one.
template <class Basis, class = void>
inline constexpr bool keeps_names = false;
template <class Basis>
inline constexpr bool keeps_names<
    Basis,
    std::enable_if_t<std::is_same_v<decltype(&Basis::feature_names), decltype(&Basis::BuiltIn::feature_names)>>> =
    is_built_in<Basis>;

/// Whether some features of the basis sum to 1. Where the size is not fixed, only its `Layout` can say that they do.
template <class Basis>
constexpr bool may_span_constant() {
  if constexpr (is_built_in<Basis>) {
    return Basis::Traits::constant;
  } else {
    return names_a_constant<Basis>;
  }
}

/// The most features that the basis sends beyond its size before it drops them.
template <class Basis>
constexpr int spare_features() {
  if constexpr (is_built_in<Basis>) {
    return Basis::Traits::spare;
  } else {
    return 0;
  }
}

/// That of a family of functions of `count` inputs.
inline Fingerprint fingerprint_of(const char* family, Variables inputs, Index count = 1) {
  Fingerprint print = Fingerprint::of(family);
  for (Index k = 0; k < count; ++k) print = print.with(inputs(k).print);
  return print;
}

template <class Basis>
Layout described(const Basis& basis, [[maybe_unused]] Variables inputs) {
  if constexpr (is_built_in<Basis>) {
    return Access::layout<typename Basis::BuiltIn>(basis, inputs);
  } else {
    check_dimension("basis", "size()", basis.size(), Basis::SizeAtCompileTime, max_wide_features);
    check_at_least("basis", "input_size()", basis.input_size(), 1);
    Layout layout = Layout::unstructured(basis.size());
    if constexpr (names_a_constant<Basis>) {
      const Index constant = basis.constant_feature();
      if (constant < 0 || constant >= layout.size) {
        refuse_shape("basis", {"constant_feature() is ", constant, " but the features are 0 to ", layout.size - 1});
      }
      layout.constant.push_back(constant);
    }
    if constexpr (has_fingerprint<Basis>)
      layout.number_features(fingerprint_of(std::string(basis.fingerprint()).c_str(), inputs, basis.input_size()));
    return layout;
  }
}

template <class Basis>
Layout layout_of(const Basis& basis, Variables inputs) {
  Layout layout = described(basis, inputs);
  Part& part = layout.parts[0];
  if (layout.parts.size() == 1 && part.places.empty() && part.size == layout.size) part.constant = layout.constant;
  return layout;
}

/// On the caller's columns as they are.
template <class Basis>
Layout layout_of(const Basis& basis) {
  Layout layout = layout_of(basis, [](Index k) { return Variable{k}; });
  if (!layout.uncentred.empty()) layout.find_interactions(layout);
  return layout;
}

template <class Basis>
Names names_of(const Basis& basis, const Names& inputs) {
  if constexpr (keeps_names<Basis>) {
    return Access::name_features<typename Basis::BuiltIn>(basis, inputs);
  } else if constexpr (names_its_features<Basis>) {
    Names names = basis.feature_names();
    if (static_cast<Index>(names.size()) != basis.size()) {
      refuse_shape("basis", {"feature_names() gives ", names.size(), " names for ", basis.size(), " features"});
    }
    return names;
  } else {
    return numbered("f", basis.size());
  }
}

/// Changes each part of the basis as its entry of `parts` asks. A basis of fixed size cannot change.
template <class Basis>
void grant([[maybe_unused]] Basis& basis, [[maybe_unused]] const Request* parts) {
  if constexpr (is_built_in<Basis> && Basis::SizeAtCompileTime == Eigen::Dynamic)
    Access::grant<typename Basis::BuiltIn>(basis, parts);
}

/// Has the parts of a basis borrow from each other what they lack. `layout` is that of the basis.
template <class Grant>
void share_feet(const Layout& layout, const Grant& grant) {
  const List<Request> requests = layout.borrowers();
  if (std::count(requests.begin(), requests.end(), Request::borrow) > 0) grant(requests.data());
}

template <class Basis, class Inputs, class Sink>
BAYESLIN_INLINE void expand(const Basis& basis, const Inputs& inputs, Sink& sink) {
  if constexpr (is_built_in<Basis>) {
    Access::expand<typename Basis::BuiltIn>(basis, inputs, sink);
  } else {
    using Scalar = typename Basis::Scalar;
    const auto evaluate = [&basis](const Scalar* from, Index count, Scalar* to) {
      const Eigen::Map<const ColumnMajor<Scalar>> rows(from, count, basis.input_size());
      Eigen::Map<ColumnMajor<Scalar>> out(to, count, basis.size());
      basis.evaluate(rows, out);
    };
    sink.call(evaluate, basis.input_size(), basis.size(), inputs);
  }
}

/// Appends to `features` those of the inputs in `data`. False if an input was found not to be finite.
template <bool LowWords, class Basis, class T>
bool expand_block(Where where, const Basis& basis, const Block<T>& data, Block<T>& features, Origins origins) {
  BlockSink<typename Basis::Scalar, T, LowWords> sink(where, features, origins);
  const auto input = [&data](Index k) { return data[k].hi; };
  expand(basis, input, sink);
  place_deferred(features);
  return sink.clean();
}

template <class Derived>
void check_inputs(Where where, const Eigen::MatrixBase<Derived>& x, Index input_size, const char* hint = "") {
  if (x.cols() == input_size) return;
  const bool one_point = x.cols() == 1 && x.rows() == input_size;
  refuse_shape(where, {"x has ", x.cols(), " column", plural(x.cols()), " but the basis takes ", input_size,
                       one_point && *hint != '\0' ? hint : "; give one observation a row"});
}

template <class T>
void check_domain(Where where, T lower, T upper) {
  check_finite(where, "lower", lower);
  check_finite(where, "upper", upper);
  if (lower >= upper) {
    refuse_value(where, {"the domain from ", lower, " to ", upper, " is empty; lower must be below upper"});
  }
  narrow<T>(where, "the length of the domain", Real{upper} - lower);
}

/// The degree of a basis with a feature for each degree from 0.
inline void check_degree(Where where, Index degree, int fixed_size) {
  check_at_least(where, "degree", degree, 0);
  check_dimension(where, "the number of features", (std::min)(degree, Index{1} << 30) + 1, fixed_size);
}

/// The type in which the features of an `Input` are computed. Doubles that float cannot tell apart, such as timestamps,
/// may well differ in their features, once those are centred.
template <class Scalar, class Input>
using FeatureType = std::conditional_t<std::is_same_v<Input, float>, Scalar, AtLeastDouble<Scalar>>;

/// Calls `use(first, features)` for each block of rows of `x`: in order, unless there are several threads.
/// The features are of the `FeatureType`.
template <class Basis, class Derived, class Use>
void for_each_block(Where where, const Basis& basis, const Eigen::MatrixBase<Derived>& x, const double* origins,
                    const Use& use, Threads threads = {}, Reader reader = Reader::plain) {
  using T = FeatureType<typename Basis::Scalar, typename Derived::Scalar>;
  const auto& rows = sliceable(x);
  share_blocks(threads, x.rows(), [&](BlockQueue& blocks) {
    Block<T> data;
    Block<T> features;
    data.reader = reader;
    while (blocks.advance()) {
      data.reset(blocks.rows());
      read_rows(rows, blocks.first(), data);
      features.follow(data);
      // Origins are written only while they are being chosen.
      if (!expand_block<false>(where, basis, data, features, {const_cast<double*>(origins)})) {
        check_finite(where, "x", rows);
        refuse_value(where, {"an input near row ", blocks.first(), " overflows when it is converted or standardised"});
      }
      use(blocks.first(), features);
    }
  });
}

/// Whether the type alone says that the natural prior is flat. `Regression` then compiles no search.
template <class Basis>
constexpr bool is_unshrunk() {
  if constexpr (is_built_in<Basis>) {
    return Basis::Traits::unshrunk;
  } else {
    return false;
  }
}

template <bool Constant, int Spare = 0, bool Unshrunk = false>
struct BasisTraits {
  static constexpr bool constant = Constant;
  static constexpr int spare = Spare;
  static constexpr bool unshrunk = Unshrunk;
};

/// Of a basis that sends just the features of `Basis`.
template <class Basis>
using TraitsOf = BasisTraits<may_span_constant<Basis>(), spare_features<Basis>()>;

/// The public face of every built-in basis. `Derived` has `size()` and `input_size()`, and privately
/// `expand(inputs, sink)`, `layout(inputs)` and `name_features(inputs)`.
template <class Derived, class ScalarType, int Size, class TraitsType>
class BasisInterface {
  static_assert(std::is_floating_point_v<ScalarType>);

 public:
  /// The type of inputs and features.
  using Scalar = ScalarType;
  /// The number of features, or `Eigen::Dynamic`.
  static constexpr int SizeAtCompileTime = Size;  // NOLINT(readability-identifier-naming): Eigen's name
  /// @cond
  using BuiltIn = Derived;
  using Traits = TraitsType;
  /// @endcond

  /// Writes the features of each of `rows` to the same row of `out`, which must have the right size.
  template <class In, class Out>
  void evaluate(const Eigen::MatrixBase<In>& rows, Out&& out) const {
    const char* where = "basis";
    check_inputs(where, rows, self().input_size());
    check_shape(where, "out", out, rows.rows(), self().size());
    for_each_block(where, self(), rows, nullptr, [&](Index first, const auto& features) {
      for (Index j = 0; j < features.cols(); ++j) {
        for (Index i = 0; i < features.rows(); ++i) {
          const auto value = static_cast<Scalar>(features[j].hi[i]);
          if (!is_finite(value)) {
            check_finite(where, "x", sliceable(rows));
            refuse_value(where, {Because::not_finite, "feature ", j, " of row ", Place{first + i}, " is ", value,
                                 ", which is not finite"});
          }
          out(first + i, j) = value;
        }
      }
    });
  }

  /// The design matrix of `x`, one observation a row. Fits and predictions never build it.
  template <class In, IfData<In> = 0>
  [[nodiscard]] Matrix<Scalar, Eigen::Dynamic, Size> operator()(const In& x) const {
    Matrix<Scalar, Eigen::Dynamic, Size> design(as_matrix(x).rows(), self().size());
    evaluate(as_matrix(x), design);
    return design;
  }

  /// A name for each feature, made from the names of the inputs: by default x, or x0, x1, ...
  [[nodiscard]] std::vector<std::string> feature_names(const std::vector<std::string>& inputs = {}) const {
    if (!inputs.empty() && static_cast<Index>(inputs.size()) != self().input_size()) {
      refuse_shape("feature_names",
                   {"there are ", inputs.size(), " names but the basis takes ", self().input_size(), " inputs"});
    }
    return names_of(self(), inputs.empty() ? numbered("x", self().input_size()) : inputs);
  }

 private:
  friend Access;

  static void grant(const Request* /*parts*/) {}
  /// The same features from a type of dynamic size, which is how an `AnyBasis` holds and saves them.
  [[nodiscard]] Derived loosened() const { return self(); }

  [[nodiscard]] const Derived& self() const { return static_cast<const Derived&>(*this); }
};

/// Whether `T` is itself a built-in basis, and not a user's type that is derived from one.
template <class T, class = void>
inline constexpr bool is_our_basis = false;
template <class T>
inline constexpr bool is_our_basis<T, std::enable_if_t<std::is_same_v<typename T::BuiltIn, T>>> = true;

/// The size of a basis, as a constant where the type fixes it.
template <int Size>
constexpr Index known_size(Index size) {
  return Size == Eigen::Dynamic ? size : Size;
}

}  // namespace bayeslin::detail
