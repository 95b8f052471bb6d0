// The saved forms of the built-in bases. Loading goes through their constructors, and so through their checks.
#pragma once

#include <algorithm>
#include <array>
#include <tuple>
#include <utility>

#include "bayeslin/basis/bspline.hpp"
#include "bayeslin/basis/categorical.hpp"
#include "bayeslin/basis/chebyshev.hpp"
#include "bayeslin/basis/concat.hpp"
#include "bayeslin/basis/fourier.hpp"
#include "bayeslin/basis/gaussian_radial.hpp"
#include "bayeslin/basis/intercept.hpp"
#include "bayeslin/basis/legendre.hpp"
#include "bayeslin/basis/linear.hpp"
#include "bayeslin/basis/multivariate_polynomial.hpp"
#include "bayeslin/basis/polynomial.hpp"
#include "bayeslin/basis/product.hpp"
#include "bayeslin/basis/random_fourier.hpp"
#include "bayeslin/basis/select_columns.hpp"
#include "bayeslin/basis/select_features.hpp"
#include "bayeslin/basis/sigmoid.hpp"
#include "bayeslin/basis/standardize.hpp"
#include "bayeslin/detail/json/document.hpp"

namespace bayeslin::detail::json {

template <class T>
Json write_matrix(const ColumnMajor<T>& m) {
  return array_of(m.rows(), [&](Index i) { return numbers(m.data() + i, m.cols(), m.rows()); });
}

/// Of 1 to `max_features` rows, and at most as many columns.
template <class T>
ColumnMajor<T> read_matrix(const Field& field) {
  if (field.size(max_features) == 0) field.refuse({"is empty"});
  const List<List<T>> rows = field.rows<T>(field.size(), field.at(0).size(max_features));
  ColumnMajor<T> m(rows.size(), rows[0].size());
  for (Index i = 0; i < m.rows(); ++i) {
    for (Index j = 0; j < m.cols(); ++j) m(i, j) = rows[i][j];
  }
  return m;
}

template <class T>
Vector<T> read_vector(const Field& field, Index size, Range range = Range::finite) {
  const List<T> values = field.numbers<T>(size, range);
  Vector<T> vector(size);
  std::copy(values.begin(), values.end(), vector.data());
  return vector;
}

template <class S, int Size>
struct Format<Linear<S, Size>> {
  static constexpr const char* name = "Linear";
  static Json write(const Linear<S, Size>& basis) { return {{"inputs", basis.size()}}; }
  static Linear<S, Size> read(const Field& field) { return Linear<S, Size>(field["inputs"].integer()); }
};

template <class S, int Size>
struct Format<Polynomial<S, Size>> {
  static constexpr const char* name = "Polynomial";
  static Json write(const Polynomial<S, Size>& basis) { return {{"degree", basis.degree()}}; }
  static Polynomial<S, Size> read(const Field& field) { return Polynomial<S, Size>(field["degree"].integer()); }
};

inline constexpr std::array<const char*, 2> terms_names{"all", "interactions"};

template <class S, int Size>
struct Format<MultivariatePolynomial<S, Size>> {
  static constexpr const char* name = "MultivariatePolynomial";
  static Json write(const MultivariatePolynomial<S, Size>& basis) {
    return {{"inputs", basis.input_size()},
            {"degree", basis.degree()},
            {"terms", terms_names[static_cast<std::size_t>(Access::state(basis).terms)]}};
  }
  static MultivariatePolynomial<S, Size> read(const Field& field) {
    return {field["inputs"].integer(), field["degree"].integer(),
            static_cast<Terms>(field["terms"].choice(terms_names))};
  }
};

template <class Basis>
struct OrthogonalFormat {
  using T = AtLeastDouble<typename Basis::Scalar>;
  static Json write(const Basis& basis) {
    return {
        {"lower", number(basis.domain().lower)}, {"upper", number(basis.domain().upper)}, {"degree", basis.degree()}};
  }
  static Basis read(const Field& field) {
    return {field["lower"].number<T>(), field["upper"].number<T>(), field["degree"].integer()};
  }
};

template <class S, int Size>
struct Format<Chebyshev<S, Size>> : OrthogonalFormat<Chebyshev<S, Size>> {
  static constexpr const char* name = "Chebyshev";
};

template <class S, int Size>
struct Format<Legendre<S, Size>> : OrthogonalFormat<Legendre<S, Size>> {
  static constexpr const char* name = "Legendre";
};

template <class S, int Size>
struct Format<Fourier<S, Size>> {
  static constexpr const char* name = "Fourier";
  static Json write(const Fourier<S, Size>& basis) {
    if (basis.size() % 2 == 0) return {{"period", number(basis.period())}, {"harmonics", basis.size() / 2}};
    return {
        {"period", number(basis.period())}, {"steps", basis.size() + 1}, {"first", number(Access::state(basis).crest)}};
  }
  static Fourier<S, Size> read(const Field& field) {
    using T = AtLeastDouble<S>;
    const auto period = field["period"].number<T>();
    if (!field.has("steps")) return Fourier<S, Size>(period, field["harmonics"].integer());
    return Fourier<S, Size>::season(period, field["steps"].integer(), field["first"].number<T>());
  }
};

template <class Basis>
struct CentresFormat {
  using S = typename Basis::Scalar;
  static Json write(const Basis& basis) {
    return {{"centres", write_matrix<S>(Access::state(basis).centres)}, {"width", number(basis.width())}};
  }
  static Basis read(const Field& field) {
    return {read_matrix<S>(field["centres"]), field["width"].number<AtLeastDouble<S>>()};
  }
};

template <class S, int Size>
struct Format<GaussianRadial<S, Size>> : CentresFormat<GaussianRadial<S, Size>> {
  static constexpr const char* name = "GaussianRadial";
};

template <class S, int Size>
struct Format<Sigmoid<S, Size>> : CentresFormat<Sigmoid<S, Size>> {
  static constexpr const char* name = "Sigmoid";
};

inline constexpr std::array<const char*, 5> extension_names{"refuse", "constant", "linear", "polynomial", "periodic"};

template <class S, int Size>
struct Format<BSpline<S, Size>> {
  static constexpr const char* name = "BSpline";
  static Json write(const BSpline<S, Size>& basis) {
    return {{"knots", numbers(Access::state(basis).knots)},
            {"degree", basis.degree()},
            {"extension", extension_names[static_cast<std::size_t>(basis.extension())]}};
  }
  static BSpline<S, Size> read(const Field& field) {
    return BSpline<S, Size>(field["knots"].numbers<S>(field["knots"].size(max_features + 1)), field["degree"].integer(),
                            static_cast<Extension>(field["extension"].choice(extension_names)));
  }
};

template <class S, int Size>
struct Format<RandomFourier<S, Size>> {
  using Basis = RandomFourier<S, Size>;
  static constexpr const char* name = "RandomFourier";
  static Json write(const Basis& basis) {
    return {{"draws", write_matrix<double>(Access::state(basis).draws)},
            {"length_scale", number(basis.length_scale())}};
  }
  static Basis read(const Field& field) {
    StateOf<Basis> state{read_matrix<double>(field["draws"]),
                         field["length_scale"].number<AtLeastDouble<S>>(Range::positive)};
    check_dimension(loading, "the number of features", 2 * state.draws.cols(), Size);
    check_finite(loading, "1 / length_scale", 1 / state.length_scale);
    return Access::make<Basis>(std::move(state));
  }
};

template <class Inner>
struct Format<WithIntercept<Inner>> {
  static constexpr const char* name = "WithIntercept";
  static Json write(const WithIntercept<Inner>& basis) { return {{"basis", json::write(Access::state(basis))}}; }
  static WithIntercept<Inner> read(const Field& field) {
    return WithIntercept<Inner>(json::read<Inner>(field["basis"]));
  }
};

template <class Inner>
struct Format<SelectedColumns<Inner>> {
  static constexpr const char* name = "SelectedColumns";
  static Json write(const SelectedColumns<Inner>& basis) {
    const auto& state = Access::state(basis);
    return {{"basis", json::write(state.basis)}, {"columns", integers(state.indices)}, {"inputs", state.input_count}};
  }
  static SelectedColumns<Inner> read(const Field& field) {
    return {json::read<Inner>(field["basis"]), detail::to_vector(field["columns"].integers(0, max_integer)),
            field["inputs"].integer()};
  }
};

template <class Inner>
struct Format<Standardized<Inner>> {
  using Basis = Standardized<Inner>;
  using S = typename Inner::Scalar;
  static constexpr const char* name = "Standardized";
  static Json write(const Basis& basis) {
    const auto& state = Access::state(basis);
    return {
        {"basis", json::write(state.basis)}, {"means", numbers(state.means)}, {"std_devs", numbers(state.std_devs)}};
  }
  static Basis read(const Field& field) {
    auto inner = json::read<Inner>(field["basis"]);
    const Index inputs = inner.input_size();
    return Access::make<Basis>(StateOf<Basis>{std::move(inner), read_vector<S>(field["means"], inputs),
                                              read_vector<S>(field["std_devs"], inputs, Range::positive)});
  }
};

template <class S>
struct Format<Categorical<S>> {
  static constexpr const char* name = "Categorical";

  static Json write(const Categorical<S>& basis) {
    const auto& state = Access::state(basis);
    return {{"levels", numbers(state.levels)},
            {"names", array_of(state.names.size(), [&](Index k) { return state.names[k]; })},
            {"all_levels", state.all}};
  }

  static Categorical<S> read(const Field& field) {
    StateOf<Categorical<S>> state{
        field["levels"].numbers<S>(field["levels"].size(max_features)), {}, field["all_levels"].boolean()};
    for (Index k = 0; k < field["names"].size(); ++k)
      state.names.push_back(field["names"].sized(state.levels.size()).at(k).text());
    return Access::make<Categorical<S>>(std::move(state));
  }
};

template <class First, class Second>
struct Format<Product<First, Second>> {
  static constexpr const char* name = "Product";

  static Json write(const Product<First, Second>& basis) {
    return {{"first", json::write(Access::state(basis).first)}, {"second", json::write(Access::state(basis).second)}};
  }

  static Product<First, Second> read(const Field& field) {
    return {json::read<First>(field["first"]), json::read<Second>(field["second"])};
  }
};

template <class Inner>
struct Format<SelectedFeatures<Inner>> {
  static constexpr const char* name = "SelectedFeatures";

  static Json write(const SelectedFeatures<Inner>& basis) {
    return {{"basis", json::write(Access::state(basis).basis)}, {"features", integers(Access::state(basis).indices)}};
  }

  static SelectedFeatures<Inner> read(const Field& field) {
    return {json::read<Inner>(field["basis"]), detail::to_vector(field["features"].integers(0, max_integer))};
  }
};

template <class Joint>
Json write_parts(const Joint& basis) {
  Json content{{"parts", Json::array()}};
  for_each_part(Access::state(basis),
                [&](const auto& part, Index /*k*/) { content["parts"].push_back(json::write(part)); });
  if (!basis.whole().empty()) content["whole"] = integers(basis.whole());
  return content;
}

inline List<Index> read_whole(const Field& field) {
  return field.has("whole") ? field["whole"].integers(0, field["parts"].size() - 1) : List<Index>();
}

template <class... Parts>
struct Format<Concat<Parts...>> {
  static constexpr const char* name = "Concat";
  static Json write(const Concat<Parts...>& basis) { return write_parts(basis); }
  static Concat<Parts...> read(const Field& field) {
    return read_parts(field["parts"].sized(sizeof...(Parts)), std::index_sequence_for<Parts...>())
        .with_whole(read_whole(field));
  }

 private:
  template <std::size_t... K>
  static Concat<Parts...> read_parts(const Field& parts, std::index_sequence<K...> /*places*/) {
    return Concat<Parts...>{json::read<Parts>(parts.at(K))...};
  }
};

}  // namespace bayeslin::detail::json
