/// @file
/// The statistics of rows that are spread over the ranks of an MPI job. Link with MPI's C library.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/detail/features/point_features.hpp"
#include "bayeslin/detail/mpi/ranks.hpp"
#include "bayeslin/statistics/statistics.hpp"

namespace bayeslin {
namespace detail {

/// Calls `visit` on each number of `moments` that is sent: of a symmetric matrix, the upper triangle.
template <class Visit>
void for_each_field(Moments& moments, const Visit& visit) {
  visit(&moments.count, 1);
  visit(&moments.log_weight_sum, 1);
  visit(&moments.resolution, 1);
  visit(&moments.turns, 1);
  visit(&moments.single_precision, 1);
  visit(&moments.subtracted, 1);
  visit(moments.origins.data(), moments.origins.size());
  visit(moments.shifts.data(), moments.shifts.size());
  for (Gram* gram : {&moments.gram, &moments.squared_weights}) {
    visit(gram->scales.data(), gram->size());
    for (Index j = 0; j < gram->size(); ++j) {
      const WidePointer<double> column = gram->scaled.col(j);
      visit(column.hi, j + 1);
      visit(column.lo(), j + 1);
    }
  }
}

/// Replaces `moments`, which have one layout and kind on all ranks, by their total.
inline void sum_over_ranks(Where where, const Ranks& ranks, Moments& moments) {
  List<char> message;
  const auto each_span = [](Moments& fields, const auto& use) {
    std::size_t place = 0;
    for_each_field(fields, [&](auto* values, Index count) {
      const std::size_t bytes = static_cast<std::size_t>(count) * sizeof(*values);
      if (bytes != 0) use(static_cast<void*>(values), place, bytes);
      place += bytes;
    });
    return place;
  };
  const auto read = [&](Moments& to) {
    each_span(to, [&](void* at, std::size_t place, std::size_t n) { std::memcpy(at, message.data() + place, n); });
    mirror(to.gram.scaled);
  };
  const auto write = [&] {
    each_span(moments, [&](void* at, std::size_t place, std::size_t n) { std::memcpy(message.data() + place, at, n); });
  };
  const auto absorb = [&] {
    Moments received = moments;
    read(received);
    moments.add(where, std::move(received));
  };
  ranks.together([&] { message.resize(each_span(moments, [](void*, std::size_t, std::size_t) {})); });
  ranks.reduce(message, absorb, write);
  read(moments);
}

/// The layout of `root`, as far as sums need it: `Model::fit` supplies the rest.
inline Layout layout_from(const Ranks& ranks, int root, const Layout& own) {
  List<Index> words;
  const auto put = [&words](const List<Index>& list) {
    words.push_back(list.size());
    words.append(list.begin(), list.end());
  };
  words.push_back(own.origins);
  put(own.constant);
  for (const Feature& feature : own.features) {  // In halves, as an `Index` may have 32 bits.
    for (const unsigned shift : {32U, 0U}) words.push_back(static_cast<std::int32_t>(feature.print.bits() >> shift));
  }
  for (const Chain& chain : own.chains) {
    words.push_back(chain.origin);
    put(chain.features);
    List<Index> foot;
    for (const auto& [j, sign] : chain.foot) foot.push_back(sign < 0 ? ~j : j);
    put(foot);
  }
  words = ranks.from(root, std::move(words));

  Index next = 0;
  const auto take = [&] {
    List<Index> list(words[next++]);
    for (Index& value : list) value = words[next++];
    return list;
  };
  Layout layout = Layout::unstructured(own.size);
  layout.origins = words[next++];
  layout.constant = take();
  for (Feature& feature : layout.features) {
    const std::uint64_t high = static_cast<std::uint32_t>(words[next++]);
    feature.print = Fingerprint(high << 32U | static_cast<std::uint32_t>(words[next++]));
  }
  while (next < words.size()) {
    const Index origin = words[next++];
    layout.chains.push_back({origin, take()});
    for (const Index j : take()) layout.chains.back().foot.emplace_back(j < 0 ? ~j : j, j < 0 ? -1 : 1);
  }
  return layout;
}

/// Gives `moments` the layout and kind of the other ranks', by the rules of `Statistics::merge`, or throws on all.
inline void agree(Where where, const Ranks& ranks, Moments& moments, Index scalar_digits) {
  const int with_rows = (std::max)(0, ranks.first_with(moments.count != 0));
  const auto theirs = ranks.from(with_rows, std::vector<Index>{moments.features(), moments.targets(), scalar_digits});
  const auto kind = [](Index targets) { return targets == 0 ? "points" : "rows with targets"; };
  ranks.together([&] {
    if (moments.features() != theirs[0]) {
      throw std::invalid_argument(join({"it has ", moments.features(), " feature", plural(moments.features()),
                                        " but rank ", with_rows, " has ", theirs[0]}));
    }
    if (scalar_digits != theirs[2])
      throw std::invalid_argument(join({"its scalar type is not rank ", with_rows, "'s"}));
    if (moments.count == 0) moments = Moments::empty(moments.layout, theirs[1], moments.single_precision);
    if (moments.targets() != theirs[1]) {
      throw std::invalid_argument(
          join({"it has ", kind(moments.targets()), " but rank ", with_rows, " has ", kind(theirs[1])}));
    }
    if (moments.squared_weights.size() == 0 || moments.targets() != 0)
      moments.squared_weights = moments.targets() == 0 ? Gram(1) : Gram();
  });

  // The first rank that knows the most of its basis speaks for all.
  int root = ranks.first_with(!moments.layout->chains.empty());
  if (root < 0) root = ranks.first_with(moments.layout->knows_more_than(Layout::unstructured(moments.features())));
  if (root < 0) return;
  const auto layout = std::make_shared<const Layout>(layout_from(ranks, root, *moments.layout));
  ranks.together([&] {
    const Layout& own = *moments.layout;
    const bool other_powers = !own.chains.empty() && (own.chains != layout->chains || own.constant != layout->constant);
    const Index other = own.first_difference(*layout);
    if (other_powers || other >= 0) {
      throw std::invalid_argument(
          join({"its basis is not rank ", root, "'s",
                other >= 0 ? join({": at the same input feature ", other, " is another function"}) : "",
                "; build it from the same knots, centres, scales and seed on every rank"}));
    }
    if (layout->knows_more_than(own)) moments.adopt(where, layout);
  });
}

/// For ranks that do not know their basis.
struct NoProbe {
  [[nodiscard]] static List<double> take() { return {}; }
  static void compare(int /*rank*/, const List<double>& /*probe*/) {}
};

/// Tells bases apart by their features at a few rows of the data. A probe is the number of inputs, then for each row
/// its inputs and its features.
template <class Basis, class X, class W>
struct BasisProbe {
  using Scalar = typename Basis::Scalar;
  static constexpr Index most_rows = 8;

  [[nodiscard]] List<double> take() const {
    List<double> probe;
    const auto& inputs = sliceable(x);
    const auto& precisions = sliceable(weights);
    for (Index k = 0, i = 0; k < most_rows; ++k, ++i) {
      i = (std::max)(i, k * x.rows() / most_rows);
      while (i < x.rows() && entry(precisions, i) == 0) ++i;
      if (i >= x.rows()) break;
      if (probe.empty()) probe.push_back(static_cast<double>(x.cols()));
      for (Index j = 0; j < x.cols(); ++j) probe.push_back(static_cast<double>(inputs(i, j)));
      const List<double> features = features_at(probe.data() + probe.size() - x.cols());
      probe.append(features.begin(), features.end());
    }
    return probe;
  }

  void compare(int rank, const List<double>& probe) const {
    const Index inputs = basis.input_size();
    if (probe[0] != static_cast<double>(inputs))
      throw std::invalid_argument(join({"its basis takes ", inputs, " inputs but rank ", rank, "'s takes ", probe[0]}));
    // Processors round differently, so features need agree only to half their digits.
    const double tolerance = std::sqrt(std::is_same_v<Scalar, float> ? double{epsilon<float>} : epsilon<double>);
    for (Index at = 1; at < probe.size(); at += inputs + basis.size()) {
      const List<double> own = features_at(probe.data() + at);
      double unit = 0;
      for (const double feature : own) unit = (std::min)(1.0, (std::max)(unit, std::abs(feature)));
      for (Index j = 0; j < own.size(); ++j) {
        const double theirs = probe[at + inputs + j];
        if (!is_finite(theirs) || std::abs(own[j] - theirs) <= tolerance * (std::abs(theirs) + unit)) continue;
        throw std::invalid_argument(
            join({"its basis is not rank ", rank, "'s: at the same input feature ", j, " is ", own[j], " against ",
                  theirs, "; build it from the same knots, centres, scales and seed on every rank"}));
      }
    }
  }

  [[nodiscard]] List<double> features_at(const double* inputs) const {
    PointFeatures<Basis> features(basis);
    expand_point("all_reduce", basis, Eigen::Map<const Vector<double>>(inputs, basis.input_size()), nullptr,
                 features.data());
    List<double> result(basis.size());
    for (Index j = 0; j < result.size(); ++j) result[j] = static_cast<double>(features.data()[j]);
    return result;
  }

  Basis basis;
  const X& x;
  const W& weights;
};

/// Every form of `all_reduce` takes these same steps, so ranks may mix them.
template <class Scalar, class Local, class Probe>
Statistics<Scalar> reduce_statistics(const Local& local, const Probe& prober, MPI_Comm communicator) {
  const char* where = "all_reduce";
  const Ranks ranks(where, communicator);
  Moments moments;
  List<double> probe;
  ranks.together([&] {
    Statistics<Scalar> own = local();
    moments = Access::take(own);
    probe = prober.take();
  });
  agree(where, ranks, moments, std::numeric_limits<Scalar>::digits);
  if (const int root = ranks.first_with(!probe.empty()); root >= 0) {
    probe = ranks.from(root, std::move(probe));
    ranks.together([&] { prober.compare(root, probe); });
  }
  sum_over_ranks(where, ranks, moments);
  return Access::make<Statistics<Scalar>>(std::move(moments));
}

template <class T>
struct ScalarOfStatistics {};
template <class Scalar>
struct ScalarOfStatistics<Statistics<Scalar>> {
  using Type = Scalar;
};

}  // namespace detail

/// The statistics of the rows of all ranks: the same bits on each, and from run to run.
///
/// Every rank of `communicator` must call some form of `all_reduce`, with rows or with none. The ranks must share one
/// representation of numbers. A message is about 8 D^2 bytes whatever the number of rows, and P ranks take log2 P
/// rounds.
///
/// Statistics know a built-in basis by its fingerprint. Bases that have none, such as a `FunctionBasis`, are told apart
/// only by the form that takes the model.
/// @throws std::invalid_argument on every rank, naming one that differs in size, scalar type, kind of rows or basis.
template <class Scalar>
[[nodiscard]] Statistics<Scalar> all_reduce(const Statistics<Scalar>& local, MPI_Comm communicator) {
  return detail::reduce_statistics<Scalar>([&] { return local; }, detail::NoProbe{}, communicator);
}

/// The same for the statistics that `local()` returns. It may read files and sum chunks, but must not communicate.
/// @throws on every rank what it throws on any, with that rank's number: a std::invalid_argument or std::domain_error
/// as such, and anything else as a std::runtime_error. So no rank is left waiting for one that has failed.
template <class Local,
          class Scalar = typename detail::ScalarOfStatistics<std::decay_t<std::invoke_result_t<Local&>>>::Type>
[[nodiscard]] Statistics<Scalar> all_reduce(Local&& local, MPI_Comm communicator) {
  return detail::reduce_statistics<Scalar>([&] { return local(); }, detail::NoProbe{}, communicator);
}

/// The same for `model.statistics(x, y, threads)` of each rank's rows. It also checks, at a few rows, that all the
/// bases give the same features: one standardised on a rank's own rows, or drawn from its own seed, does not.
template <class Model, class X, class Y, detail::IfData<X, Y> = 0>
[[nodiscard]] Statistics<typename Model::Scalar> all_reduce(const Model& model, const X& x, const Y& y,
                                                            MPI_Comm communicator, Threads threads = {}) {
  const auto& inputs = detail::as_matrix(x);
  const auto ones = Vector<double>::Ones(inputs.rows());
  const detail::BasisProbe<decltype(model.basis()), detail::MatrixOf<X>, decltype(ones)> probe{model.basis(), inputs,
                                                                                               ones};
  return detail::reduce_statistics<typename Model::Scalar>([&] { return model.statistics(x, y, threads); }, probe,
                                                           communicator);
}

/// The same with weights.
template <class Model, class X, class Y, class W, detail::IfData<X, Y, W> = 0>
[[nodiscard]] Statistics<typename Model::Scalar> all_reduce(const Model& model, const X& x, const Y& y,
                                                            const W& weights, MPI_Comm communicator,
                                                            Threads threads = {}) {
  const auto& inputs = detail::as_matrix(x);
  const auto& precisions = detail::as_matrix(weights);
  const detail::BasisProbe<decltype(model.basis()), detail::MatrixOf<X>, detail::MatrixOf<W>> probe{model.basis(),
                                                                                                    inputs, precisions};
  return detail::reduce_statistics<typename Model::Scalar>([&] { return model.statistics(x, y, weights, threads); },
                                                           probe, communicator);
}

}  // namespace bayeslin
