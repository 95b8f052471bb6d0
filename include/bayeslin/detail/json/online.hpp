// The saved form of an online learner. It keeps no sums, so its posterior is saved as it stands.
#pragma once

#include <algorithm>
#include <limits>
#include <utility>

#include "bayeslin/detail/json/statistics.hpp"
#include "bayeslin/regression/online.hpp"

namespace bayeslin::detail::json {

template <class T, int Size>
Json write_information(const Information<T, Size>& gaussian) {
  const auto write_row = [&](Index i) {
    return array_of(i + 1, [&](Index j) { return number(i == j ? 1 : gaussian.lower(i, j)); });
  };
  return {{"factor", array_of(gaussian.size(), write_row)},
          {"means", numbers(gaussian.means.data(), gaussian.size())},
          {"variances", numbers(gaussian.variances.data(), gaussian.size())}};
}

template <class T>
void read_into(const Field& field, T* values, Index count, Range range = Range::finite) {
  std::copy_n(field.numbers<T>(count, range).data(), count, values);
}

template <class T, int Size>
Information<T, Size> read_information(const Field& field, Index size) {
  const List<List<T>> rows = field["factor"].rows<T>(size, Field::triangle);
  Information<T, Size> gaussian(size);
  for (Index i = 0; i < size; ++i) {
    if (rows[i][i] != 1) field["factor"].refuse({"must have 1 at the end of each row"});
    for (Index j = 0; j < i; ++j) gaussian.lower(i, j) = rows[i][j];
  }
  read_into(field["means"], gaussian.means.data(), size);
  read_into(field["variances"], gaussian.variances.data(), size, Range::positive);
  return gaussian;
}

template <class Basis>
struct Format<OnlineRegression<Basis>> {
  using State = OnlineState<Basis>;
  using T = typename State::T;
  static constexpr const char* name = "OnlineRegression";

  static Json write(const OnlineRegression<Basis>& learner) {
    const State& state = Access::state(learner);
    const Index origins = layout_of(state.basis).origins;
    Json content{{"basis", json::write(state.basis)},
                 {"posterior", write_information(state.posterior)},
                 {"noise_variance", number(state.noise_variance)},
                 {"forgetting", number(state.forgetting)},
                 {"process_noise", numbers(state.drift)},
                 {"steps", state.steps},
                 {"origins", numbers(state.inputs.origins.data(), origins)},
                 {"input_means", numbers(state.inputs.means.data(), origins)},
                 {"input_variances", numbers(state.inputs.variances.data(), origins)},
                 {"input_weight", number(state.inputs.weight)}};
    if (state.forgetting < 1) content["prior"] = write_information(state.prior);
    return content;
  }

  static OnlineRegression<Basis> read(const Field& field) {
    auto basis = json::read<Basis>(field["basis"]);
    const Layout layout = layout_of(basis);
    auto posterior = read_information<T, Basis::SizeAtCompileTime>(field["posterior"], layout.size);
    State state(std::move(basis));
    state.posterior = std::move(posterior);
    state.noise_variance = field["noise_variance"].number<T>(Range::positive);
    state.forgetting = field["forgetting"].number<T>();
    check_forgetting(loading, state.forgetting);
    if (state.forgetting < 1) state.prior = read_information<T, Basis::SizeAtCompileTime>(field["prior"], layout.size);
    read_into(field["process_noise"], state.drift.data(), layout.size, Range::not_negative);
    state.steps = field["steps"].integer(0, (std::numeric_limits<Index>::max)() / 2);
    const auto read_inputs = [&](const char* key, double* values, Range range) {
      std::copy_n(read_origins(field, field[key], layout, range).data(), layout.origins, values);
    };
    read_inputs("origins", state.inputs.origins.data(), Range::finite);
    read_inputs("input_means", state.inputs.means.data(), Range::finite);
    read_inputs("input_variances", state.inputs.variances.data(), Range::not_negative);
    state.inputs.weight = field["input_weight"].number<double>(Range::not_negative);
    return Access::make<OnlineRegression<Basis>>(std::move(state));
  }
};

}  // namespace bayeslin::detail::json
