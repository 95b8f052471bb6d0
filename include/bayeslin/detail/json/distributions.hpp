// The saved forms of the distributions.
#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include "bayeslin/detail/json/document.hpp"
#include "bayeslin/distributions/multivariate_normal.hpp"
#include "bayeslin/distributions/normal.hpp"
#include "bayeslin/distributions/student_t.hpp"

namespace bayeslin::detail::json {

template <class S>
struct Format<Normal<S>> {
  using Scalar = S;
  static constexpr const char* name = "Normal";

  static Json write(const Normal<S>& normal) {
    return {{"mean", number(normal.mean())}, {"std_dev", number(Access::state(normal).scale())}};
  }
  /// In binary arithmetic the root of a rounded square is the number itself, so `StdDev` changes no bit.
  static Normal<S> read(const Field& field) {
    return {field["mean"].number<S>(), StdDev{field["std_dev"].number(Range::positive)}};
  }
};

template <class S>
struct Format<StudentT<S>> {
  using Scalar = S;
  static constexpr const char* name = "StudentT";

  static Json write(const StudentT<S>& t) {
    return {{"degrees_of_freedom", number(t.degrees_of_freedom())},
            {"location", number(t.location())},
            {"scale", number(Access::state(t).scale())}};
  }
  static StudentT<S> read(const Field& field) {
    return {field["degrees_of_freedom"].number<S>(Range::any), field["location"].number<S>(),
            StdDev{field["scale"].number(Range::positive)}};
  }
};

inline constexpr std::array<const char*, 3> form_names{"dense", "diagonal", "semidefinite"};

/// The inverse factor and the determinant are saved because they may hold digits that the rounded factor has lost.
template <class S, int Dim>
struct Format<MultivariateNormal<S, Dim>> {
  using Scalar = S;
  using Root = CovarianceRoot<S, Dim>;
  static constexpr const char* name = "MultivariateNormal";

  static Json write(const MultivariateNormal<S, Dim>& gaussian) {
    const Root& root = Access::state(gaussian).root;
    Json content{{"form", form_names[static_cast<std::size_t>(root.form)]},
                 {"mean", numbers(gaussian.mean())},
                 {"log_determinant", number(root.log_determinant)}};
    if (root.form == Form::diagonal) {
      content["std_devs"] = numbers(root.scales);
      return content;
    }
    content["factor"] = array_of(root.size, [&](Index j) { return numbers(root.terms(j), root.end_source(j)); });
    if (root.form == Form::dense) {
      content["inverse_factor"] =
          array_of(root.size, [&](Index j) { return numbers(root.whitener.data() + j * root.size, j + 1); });
      return content;
    }
    content["rank"] = root.rank;
    content["order"] = array_of(root.size, [&](Index i) { return root.order[i]; });
    content["scales"] = numbers(root.scales);
    content["tolerances"] = numbers(root.slack);
    content["rounding"] = number(root.rounding);
    return content;
  }

  static MultivariateNormal<S, Dim> read(const Field& field) {
    const auto form = static_cast<Form>(field["form"].choice(form_names));
    const Index size = field["mean"].size(form == Form::diagonal ? max_integer : max_features);
    check_at_least(loading, "the size of mean", size, 1);
    if (Dim != Eigen::Dynamic) check_dimension(loading, "the size of mean", size, Dim);
    Root root(form, size, form == Form::semidefinite ? field["rank"].integer(0, size) : size);
    root.log_determinant = field["log_determinant"].number<AtLeastDouble<S>>();
    if (form == Form::diagonal) {
      root.scales = point(field["std_devs"], size, Range::positive);
    } else if (form == Form::dense) {
      root.upper = transposed(field["factor"].rows<S>(size, Field::triangle), size);
      root.whitener = transposed(field["inverse_factor"].rows<S>(size, Field::triangle, Range::any), size);
    } else {
      read_support(field, root);
    }
    for (Index i = 0; i < root.rank; ++i) {
      if (root.term(i, root.variable(i)) <= 0) refuse_value(loading, {"pivot ", i, " of factor is not positive"});
    }
    return gaussian_of(GaussianState<S, Dim>(point(field["mean"], size, Range::finite), std::move(root)));
  }

 private:
  static void read_support(const Field& field, Root& root) {
    List<Index> order = field["order"].sized(root.size).integers(0, root.size - 1);
    root.order.resize(root.size);
    std::copy(order.begin(), order.end(), root.order.data());
    std::sort(order.begin(), order.end());
    if (order != index_range(0, root.size)) field["order"].refuse({"names a variable twice"});
    root.scales = point(field["scales"], root.size, Range::not_negative);
    root.slack = point(field["tolerances"], root.size, Range::not_negative);
    root.rounding = field["rounding"].number<S>(Range::positive);
    root.upper = transposed(field["factor"].rows<S>(root.size, root.rank), root.rank);
  }

  static Vector<S, Dim> point(const Field& field, Index size, Range range) {
    return vector_at(field.numbers<S>(size, range).data(), size);
  }

  /// The matrix whose columns begin with these rows. They are `height` long, unless `Dim` fixes that.
  static ColumnMajor<S, Dim> transposed(const List<List<S>>& rows, Index height) {
    ColumnMajor<S, Dim> matrix;
    matrix.setZero(known_size<Dim>(height), rows.size());
    for (Index j = 0; j < rows.size(); ++j)
      std::copy(rows[j].begin(), rows[j].end(), matrix.data() + j * matrix.rows());
    return matrix;
  }
};

}  // namespace bayeslin::detail::json
