// Takes the effects of groups out of rows that are otherwise white.
//
// Let the columns of T be the slots, scaled so that the effects are standard normals. The rows then have the covariance
// I + T T'. With I + T'T = L L', the rows X - T (L + I)^-T L^-1 T'X are white (Andrews, 1968), and the effects have the
// posterior precision L L'. That is done for each level of the first grouping, and once for all the others.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <utility>

#include "bayeslin/detail/kernels/cholesky.hpp"
#include "bayeslin/detail/kernels/vectors.hpp"
#include "bayeslin/detail/noise/latent_rows.hpp"

namespace bayeslin::detail {

/// The rows of the levels of the first grouping, whose slots begin at column `slots`.
struct LevelRows {
  double* values;
  const Index* bounds;
  Index width;
  Index slots;
  Index size;  // The effects of one level.

  /// Writes L and the rows of L^-1 T'X for a level. False if rounding has made L singular.
  template <class P, int Size>
  BAYESLIN_INLINE bool factor(Index level, double* l, double* solved) const {
    const Index n = Size > 0 ? Size : size;
    for (Index j = 0; j < slots + n; j += P::lanes) {
      BAYESLIN_UNROLL_FEW
      for (Index k = 0; k < n; ++k) {
        P sum{};
        for (Index i = bounds[level]; i < bounds[level + 1]; ++i)
          sum = mul_add(P::all(values[i * width + slots + k]), P::load(values + i * width + j), sum);
        sum.store(solved + k * width + j);
      }
    }
    BAYESLIN_UNROLL_FEW
    for (Index k = 0; k < n; ++k) {
      double pivot = 1 + solved[k * width + slots + k];
      for (Index b = 0; b < k; ++b) pivot -= square(l[k * n + b] = solved[b * width + slots + k]);
      if (pivot < 0.5) return false;
      const P scale = P::all(1 / (l[k * n + k] = std::sqrt(pivot)));
      for (Index j = 0; j < slots + n; j += P::lanes) {
        P rest = P::load(solved + k * width + j);
        for (Index b = 0; b < k; ++b) rest = mul_add(P::all(-l[k * n + b]), P::load(solved + b * width + j), rest);
        (rest * scale).store(solved + k * width + j);
      }
    }
    return true;
  }

  /// Whitens so many levels, and multiplies `determinant` by that of each L. `solved` is room for `size` rows.
  template <class Path>
  BAYESLIN_INLINE static bool run(LevelRows rows, Index count, double* solved, LogProduct* determinant) {
    using P = PackOf<Path>;
    if (rows.size == 1) return rows.whiten<P, 1>(count, solved, *determinant);
    return rows.size == 2 ? rows.whiten<P, 2>(count, solved, *determinant)
                          : rows.whiten<P, 0>(count, solved, *determinant);
  }

  template <class P, int Size>
  BAYESLIN_INLINE bool whiten(Index count, double* solved, LogProduct& determinant) const {
    constexpr Index room = Size > 0 ? Size : GroupSettings::most_effects;
    const Index n = Size > 0 ? Size : size;
    std::array<double, room*(room + 1)> space;
    double* l = space.data();
    double* t = l + room * room;
    for (Index level = 0; level < count; ++level) {
      if (!factor<P, Size>(level, l, solved)) return false;
      BAYESLIN_UNROLL_FEW
      for (Index k = 0; k < n; ++k) {
        determinant.multiply(l[k * n + k]);
        l[k * n + k] = 1 / (l[k * n + k] + 1);
      }
      for (double* row = values + bounds[level] * width; row != values + bounds[level + 1] * width; row += width) {
        BAYESLIN_UNROLL_FEW
        for (Index k = 0; k < n; ++k) t[k] = (row[slots + k] - inner(l + k * n, t, k)) * l[k * n + k];
        for (Index j = 0; j < slots; j += P::lanes) {
          P rest = P::load(row + j);
          BAYESLIN_UNROLL_FEW
          for (Index k = 0; k < n; ++k) rest = mul_add(P::all(-t[k]), P::load(solved + k * width + j), rest);
          rest.store(row + j);
        }
      }
    }
    return true;
  }
};

/// The posterior of the effects, for each column as if it were all noise. With B = L1^-1 T1'T2 for a level of the first
/// grouping, its effects are L1^-T (L1^-1 T1'X - B u + a standard normal), where u is those of the others.
struct EffectsPosterior {
  List<double> factors;                 // L1, for each level,
  List<double> solved;                  // and L1^-1 T1'X.
  List<Index> starts = List<Index>(1);  // Where each level begins in the next two, and then the end.
  List<Index> reached;                  // The effects of the others in which B is not 0,
  List<double> couplings;               // and those columns of B.
  List<double> means;                   // Of the others, a column after a column.
  List<double> inverse;                 // The columns of their L^-1.
};

class Effects {
 public:
  Effects(const LatentRows& rows, const LatentVariances& at)
      : rows_(rows), at_(at), width_(rows.table.width), n_(rows.first_size), work_(rows.table.size() * width_) {
    const auto scale_slots = [this](Index first, Index count) {
      if (n_ == 1) scale_own<1>(first, count);
      if (n_ == 2) scale_own<2>(first, count);
      if (n_ > 2) scale_own<0>(first, count);
      for (Index i = first; rows_.others() > 0 && i < first + count; ++i) scale_others(i, row(i) + rows_.columns);
    };
    log_precision_ = rows.whiten(
        at.series, [this](Index first) { return row(first); }, scale_slots);
  }

  /// Makes the rows white. Returns the sum of their log precisions, unless V is singular to rounding.
  [[nodiscard]] std::optional<Real> whiten() {
    if (!log_precision_) return std::nullopt;
    LogProduct determinant;
    if (const Index m = rows_.others(); m > 0) {
      const std::optional<TallMatrix> tall = factor_others(nullptr);
      if (!tall) return std::nullopt;
      for (Index j = 0; j < m; ++j) determinant.multiply(tall->m.col(j).hi[j]);
      const List<double> shares = substitute_back(*tall, 1);
      for (Index i = 0; i < rows_.table.size(); ++i) {
        const auto [effects, count] = rows_.effects_of(i);
        for (Index j = 0; j < rows_.columns; ++j) {
          for (Index a = 0; a < count; ++a) row(i)[j] -= row(i)[rows_.columns + n_ + a] * shares[j * m + effects[a]];
        }
      }
    }
    List<double> solved(n_ * width_);
    if (n_ > 0 && !dispatch<LevelRows>(levels(), rows_.bounds.size() - 1, solved.data(), &determinant))
      return std::nullopt;
    return *log_precision_ - 2 * determinant.value();
  }

  /// In place of that.
  [[nodiscard]] std::optional<EffectsPosterior> posterior() {
    EffectsPosterior kept;
    const std::optional<TallMatrix> tall = log_precision_ ? factor_others(&kept) : std::nullopt;
    if (!tall) return std::nullopt;
    const Index m = rows_.others();
    kept.means = substitute_back(*tall, 0);
    kept.inverse = List<double>(m * m);
    for (Index k = 0; k < m; ++k) {
      for (Index j = 0; j <= k; ++j) kept.inverse[j * m + k] = tall->inverse_col(k).hi[j];
    }
    return kept;
  }

  [[nodiscard]] double* row(Index i) const { return work_.data() + i * width_; }

 private:
  [[nodiscard]] LevelRows levels() const { return {work_.data(), rows_.bounds.data(), width_, rows_.columns, n_}; }

  template <int Size>
  void scale_own(Index first, Index count) const {
    const double* root = at_.roots[rows_.first].data();
    const bool alike = at_.are_alike(rows_.first);
    for (Index i = first; alike && i < first + count; ++i)
      times_root(root, Size > 0 ? Size : n_, row(i) + rows_.columns);
    for (Index i = first; !alike && i < first + count; ++i)
      at_.apply_root(rows_.first, rows_.first_level(i), row(i) + rows_.columns);
  }

  void scale_others(Index i, double* slots) const {
    const auto [effects, count] = rows_.effects_of(i);
    for (Index a = 0, size = 0; a < count; a += size) {
      const Index g = rows_.owners[effects[a]];
      size = at_.groupings[g].size();
      at_.apply_root(g, (effects[a] - rows_.offsets[g]) / size, slots + n_ + a);
    }
  }

  /// L for the others, once the first grouping is taken out, with the rows of (L^-1 T'X)' below it.
  [[nodiscard]] std::optional<TallMatrix> factor_others(EffectsPosterior* kept) const {
    const Index m = rows_.others();
    const Index columns = rows_.columns;
    TallMatrix tall(m + columns, m, Words::high);
    tall.inverts = kept != nullptr;
    List<double> l(n_ * n_);
    List<double> solved(n_ * width_);
    List<double> coupling(m * n_);
    List<Index> reached;
    List<Index> last_level(m, -1);
    for (Index level = 0; level + 1 < rows_.bounds.size(); ++level, reached.clear()) {
      if (!levels().factor<Pack<double, 1>, 0>(level, l.data(), solved.data())) return std::nullopt;
      for (Index i = rows_.bounds[level]; m > 0 && i < rows_.bounds[level + 1]; ++i) {
        const auto [effects, count] = rows_.effects_of(i);
        const double* t = row(i) + columns + n_;
        for (Index a = 0; a < count; ++a) {
          if (std::exchange(last_level[effects[a]], level) != level) reached.emplace_back(effects[a]);
          double* sums = tall.m.col(effects[a]).hi;
          for (Index b = a; b < count; ++b) sums[effects[b]] += t[a] * t[b];
          for (Index j = 0; j < columns; ++j) sums[m + j] += t[a] * row(i)[j];
          for (Index k = 0; k < n_; ++k) coupling[effects[a] * n_ + k] += t[a] * row(i)[columns + k];
        }
      }
      std::sort(reached.begin(), reached.end());
      for (Index a = reached.size() - 1; n_ > 0 && a >= 0; --a) {
        double* b = &coupling[reached[a] * n_];
        double* sums = tall.m.col(reached[a]).hi;
        for (Index k = 0; k < n_; ++k) b[k] = (b[k] - inner(&l[k * n_], b, k)) / l[k * n_ + k];
        for (Index k = 0; k < n_; ++k) {
          for (Index later = a; later < reached.size(); ++later)
            sums[reached[later]] -= b[k] * coupling[reached[later] * n_ + k];
          for (Index j = 0; j < columns; ++j) sums[m + j] -= b[k] * solved[k * width_ + j];
        }
      }
      if (kept != nullptr && n_ > 0) keep(l, solved, reached, coupling, *kept);
      for (const Index effect : reached) std::fill_n(coupling.begin() + effect * n_, n_, 0.0);
    }
    for (Index j = 0; j < m; ++j) tall.m.col(j).hi[j] += 1;
    const List<double> no_sizes(round_up(m, wide_granule));
    if (dispatch<Cholesky<false>>(&tall, no_sizes.data(), 1.0) < m) return std::nullopt;
    for (Index j = 0; j < m; ++j) {
      if (tall.m.col(j).hi[j] < 0.7) return std::nullopt;
    }
    return tall;
  }

  void keep(const List<double>& l, const List<double>& solved, const List<Index>& reached, const List<double>& coupling,
            EffectsPosterior& kept) const {
    kept.factors.append(l.begin(), l.end());
    for (Index k = 0; k < n_; ++k) kept.solved.append(&solved[k * width_], &solved[k * width_] + rows_.columns);
    for (const Index effect : reached) {
      kept.reached.emplace_back(effect);
      kept.couplings.append(&coupling[effect * n_], &coupling[effect * n_] + n_);
    }
    kept.starts.emplace_back(kept.reached.size());
  }

  /// (L + `shift` I)^-T L^-1 T'X, a column after a column.
  [[nodiscard]] List<double> substitute_back(const TallMatrix& tall, double shift) const {
    const Index m = tall.size;
    List<double> result(m * rows_.columns);
    for (Index k = m - 1; k >= 0; --k) {
      const double* l = tall.m.col(k).hi;
      for (Index j = 0; j < rows_.columns; ++j)
        result[j * m + k] =
            (l[m + j] - plain_dot(l + k + 1, result.data() + j * m + k + 1, m - k - 1)) / (l[k] + shift);
    }
    return result;
  }

  const LatentRows& rows_;
  const LatentVariances& at_;
  Index width_;
  Index n_;
  Buffer<double> work_;
  std::optional<Real> log_precision_;
};

}  // namespace bayeslin::detail
