#include "bayeslin/detail/kernels/triangular.hpp"

#include <limits>

#include "bayeslin/detail/kernels/read_rows.hpp"
#include "support/closeness.hpp"
#include "support/seeded.hpp"

namespace triangular_test {

namespace detail = bayeslin::detail;
using bayeslin::Index;
using bayeslin::Vector;
using support::LongMatrix;

/// Small whole numbers, so that every result is exact in float and the order of the sums cannot matter.
template <class T>
struct Problem {
  detail::ColumnMajor<T> x, upper;
  Vector<T> centre, offset, weights;
  Vector<T> norms = Vector<T>::Constant(detail::block_rows, -1);
  Vector<T> dots = norms;

  Problem(support::Seeded& seeded, Index rows, Index size) {
    const auto draw = [&](Index m, Index n) { return detail::ColumnMajor<T>(seeded.integers(m, n, 2).cast<T>()); };
    x = draw(rows, size);
    upper = draw(size, size).template triangularView<Eigen::Upper>();
    centre = draw(size, 1);
    offset = draw(size, 1);
    weights = draw(size, 1);
  }

  bool run(bool has_upper, bool has_centre, bool has_offset, bool has_weights) {
    detail::Block<T> block;
    block.reset(x.rows());
    detail::read_rows(x, 0, block);
    const detail::TriangularMap<T> map{x.cols(), has_upper ? upper.data() : nullptr,
                                       has_centre ? centre.data() : nullptr, has_offset ? offset.data() : nullptr,
                                       has_weights ? weights.data() : nullptr};
    return detail::squared_norms<T>(map, block, {has_upper ? norms.data() : nullptr},
                                    {has_weights ? dots.data() : nullptr});
  }

  [[nodiscard]] LongMatrix deviations(bool has_centre) const {
    LongMatrix d = support::widened(x);
    if (has_centre) d -= support::widened(centre).transpose().replicate(d.rows(), 1);
    return d;
  }

  [[nodiscard]] LongMatrix mapped(bool has_centre, bool has_offset) const {
    LongMatrix y = deviations(has_centre).lazyProduct(support::widened(upper));
    if (has_offset) y += support::widened(offset).transpose().replicate(y.rows(), 1);
    return y;
  }
};

TEMPLATE_TEST_CASE("squared_norms is exact on whole numbers, with any of its parts", "", float, double, long double) {
  support::Seeded seeded(1);
  for (const Index size : {1, 2, 3, 4, 5, 6, 7, 11, 12, 16, 33, 64}) {
    for (int parts = 0; parts < 16; ++parts) {
      const Index rows = parts % 5 == 0 ? detail::block_rows : 1 + seeded.below(detail::block_rows);
      CAPTURE(size, rows, parts);
      const bool upper = (parts & 1) != 0;
      const bool centre = (parts & 2) != 0;
      const bool offset = (parts & 4) != 0;
      const bool weights = (parts & 8) != 0;
      Problem<TestType> p(seeded, rows, size);
      CHECK(p.run(upper, centre, offset, weights));
      if (upper) CHECK((support::widened(p.norms.head(rows)) == p.mapped(centre, offset).rowwise().squaredNorm()));
      if (weights) {
        CHECK((support::widened(p.dots.head(rows)) == p.deviations(centre).lazyProduct(support::widened(p.weights))));
      }
    }
  }
}

TEMPLATE_TEST_CASE("a value that is not finite spoils its row and no other", "", float, double, long double) {
  using Limits = std::numeric_limits<TestType>;
  support::Seeded seeded(2);
  for (Index column = 0; column < 8; ++column) {
    Problem<TestType> p(seeded, 70, 8);
    p.upper.row(column).setZero();  // Even a coefficient of zero must not hide it.
    p.weights[column] = 0;
    p.x(3, column) = Limits::quiet_NaN();
    p.x(69, column) = Limits::infinity();
    CHECK_FALSE(p.run(true, true, true, true));
    for (Index i = 0; i < 70; ++i) {
      CHECK(std::isfinite(p.norms[i]) == (i != 3 && i != 69));
      CHECK(std::isfinite(p.dots[i]) == (i != 3 && i != 69));
    }
  }
}

template <int Size, class T>
void check_point(const Problem<T>& p, bool whole) {
  const detail::TriangularMap<T> map{p.x.cols(), p.upper.data(), whole ? p.centre.data() : nullptr,
                                     whole ? p.offset.data() : nullptr, p.weights.data()};
  const auto [norm, dot] = detail::map_point<Size>(map, p.x.data());
  CHECK(norm == p.mapped(whole, whole).squaredNorm());
  CHECK(dot == p.deviations(whole).row(0).dot(support::widened(p.weights).col(0)));
}

TEMPLATE_TEST_CASE("map_point is exact on whole numbers, and no entry can hide a NaN", "", float, double, long double) {
  support::Seeded seeded(4);
  for (Index size = 1; size <= 50; ++size) {
    CAPTURE(size);
    Problem<TestType> p(seeded, 1, size);
    for (const bool whole : {false, true}) {
      check_point<Eigen::Dynamic>(p, whole);
      if (size == 5) check_point<5>(p, whole);
      if (size == 8) check_point<8>(p, whole);
    }
    p.upper.setZero();
    p.x(seeded.below(size)) = std::numeric_limits<TestType>::quiet_NaN();
    const detail::TriangularMap<TestType> map{size, p.upper.data(), nullptr, nullptr, nullptr};
    CHECK(std::isnan(detail::map_point<Eigen::Dynamic>(map, p.x.data()).norm));
  }
}

TEMPLATE_TEST_CASE("map_panel writes its rows and nothing between them", "", float, double, long double) {
  support::Seeded seeded(3);
  for (const Index size : {1, 5, 6, 20}) {
    const Problem<TestType> p(seeded, detail::row_granule, size);
    detail::ColumnMajor<TestType> out = detail::ColumnMajor<TestType>::Constant(detail::row_granule + 1, size, 99);
    detail::map_panel<TestType>({size, p.upper.data(), nullptr, p.offset.data(), nullptr}, p.x.data(), out.data(),
                                out.rows());
    CHECK((support::widened(out.topRows(detail::row_granule)) == p.mapped(false, true)));
    CHECK((out.bottomRows(1).array() == 99).all());
  }
}

}  // namespace triangular_test
