// An orthonormal basis V for the rows of Z = Phi S, where S is diagonal: Z = L V.
//
// If Z Z' proves well conditioned, L is its Cholesky factor and V = L^-1 Z is never formed. Otherwise V comes from Gram
// and Schmidt's method, twice over, which also drops the rows that add nothing.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <optional>
#include <utility>

#include "bayeslin/detail/wide/rows.hpp"

namespace bayeslin::detail {

class RowSpace {
 public:
  /// @param scales the diagonal of S, padded as a row is.
  BAYESLIN_DECL RowSpace(std::shared_ptr<const WideRows> given, List<double> scales);

  [[nodiscard]] Index rank() const { return rank_; }
  [[nodiscard]] bool is_well_conditioned() const { return implicit_.has_value(); }
  [[nodiscard]] const List<double>& scales() const { return scales_; }
  /// Row i of L.
  [[nodiscard]] const double* lower(Index i) const { return &lower_[i * rows_->count]; }

  /// V z
  [[nodiscard]] List<double> coordinates(List<double> z) const {
    for (Index j = 0; implicit_ && j < rows_->size(); ++j) z[j] *= scales_[j];
    List<double> products(rank_);
    for (Index i = 0; i < rank_; ++i) products[i] = plain_dot(stored(i), z.data(), rows_->size());
    return from_products(std::move(products));
  }

  /// Column j of V.
  [[nodiscard]] List<double> coordinates_of_axis(Index j) const {
    List<double> products(rank_);
    for (Index i = 0; i < rank_; ++i) products[i] = stored(i)[j] * (implicit_ ? scales_[j] : 1);
    return from_products(std::move(products));
  }

  /// V'c
  [[nodiscard]] List<double> combination(const double* c) const {
    List<double> factors(rank_);
    for (Index k = 0; k < rank_; ++k)
      implicit_ ? plain_add(factors.data(), c[k], implicit_->inverse_col(k).hi, k + 1)
                : static_cast<void>(factors[k] = c[k]);
    List<double> z(rows_->stride);
    for (Index i = 0; i < rank_; ++i) plain_add(z.data(), factors[i], stored(i), rows_->size());
    for (Index j = 0; implicit_ && j < rows_->size(); ++j) z[j] *= scales_[j];
    return z;
  }

  /// |z|^2 - |c|^2 for the coordinates c of z. Where that would cancel, it is the sum of the squares of z - V'c.
  [[nodiscard]] double outside(const List<double>& z, const List<double>& c) const {
    const double whole = plain_dot(z.data(), z.data(), rows_->size());
    const double rest = whole - inner(c, c);
    if (rest > whole / 4) return rest;
    List<double> inside = combination(c.data());
    plain_add(inside.data(), -1, z.data(), rows_->size());
    return plain_dot(inside.data(), inside.data(), rows_->size());
  }

 private:
  [[nodiscard]] const double* stored(Index i) const { return implicit_ ? rows_->row(i) : &basis_[i * rows_->stride]; }

  [[nodiscard]] List<double> from_products(List<double> products) const {
    for (Index k = rank_ - 1; implicit_ && k >= 0; --k)
      products[k] = plain_dot(implicit_->inverse_col(k).hi, products.data(), k + 1);
    return products;
  }

  /// The sums of products are those of a pass whose rows are the features, and whose weights are S^2.
  bool factor() {
    const Index n = rows_->count;
    std::optional<Accumulator> sums;
    Block<double> block;
    for (Index first = 0; first < rows_->size(); first += block_rows) {
      block.reset((std::min)(block_rows, rows_->size() - first));
      block.refer_to(rows_->row(0) + first, n, rows_->stride);
      if (!sums) sums.emplace(block, Accumulator::Mode::plain_unshifted);
      if (sums->add(block, {&scales_[first], nullptr}) >= 0) return false;
    }
    const Gram products = std::move(*sums).gram();
    TallMatrix tall(n + 1, n, Words::high);
    if (products.factor<false>(tall, 200 + 3 * static_cast<double>(n)) < n) return false;
    for (Index j = 0; j < n; ++j) {
      if (products.exponent(j) != 0) return false;
      for (Index i = j; i < n; ++i) lower_[i * n + j] = tall.m.col(j).hi[i];
    }
    implicit_ = std::move(tall);
    rank_ = n;
    return true;
  }

  void orthogonalize() {
    const Index n = rows_->count;
    const Index size = rows_->size();
    std::fill(lower_.begin(), lower_.end(), 0.0);
    basis_ = List<double>(n * rows_->stride);
    for (Index i = 0; i < n; ++i) {
      double* z = &basis_[rank_ * rows_->stride];
      for (Index j = 0; j < size; ++j) z[j] = rows_->row(i)[j] * scales_[j];
      const double whole = std::sqrt(plain_dot(z, z, size));
      for (Index turn = 0; turn < 2 * rank_; ++turn) {
        const double part = plain_dot(stored(turn % rank_), z, size);
        plain_add(z, -part, stored(turn % rank_), size);
        lower_[i * n + turn % rank_] += part;
      }
      const double rest = std::sqrt(plain_dot(z, z, size));
      if (rest <= 4 * epsilon<double> * whole) continue;
      for (Index j = 0; j < size; ++j) z[j] /= rest;
      lower_[i * n + rank_++] = rest;
    }
  }

  std::shared_ptr<const WideRows> rows_;
  List<double> scales_;
  List<double> lower_;
  Index rank_ = 0;
  std::optional<TallMatrix> implicit_;  // It holds L^-T,
  List<double> basis_;                  // or else this holds V.
};

#if BAYESLIN_BODIES

BAYESLIN_DECL RowSpace::RowSpace(std::shared_ptr<const WideRows> given, List<double> scales)
    : rows_(std::move(given)), scales_(std::move(scales)), lower_(rows_->count * rows_->count) {
  if (!factor()) orthogonalize();
}

#endif

}  // namespace bayeslin::detail
