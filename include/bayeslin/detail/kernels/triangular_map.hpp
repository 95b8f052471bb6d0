// A triangular matrix times one point: the kernel of a single predictive variance or log-density.
#pragma once

#include <array>
#include <cstddef>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/kernels/dispatch.hpp"

namespace bayeslin::detail {

/// The maps x -> U' d + offset and x -> weights . d, with d = x - centre. A null vector counts as zero.
template <class T>
struct TriangularMap {
  Index size;
  const T* upper;  ///< U: size x size, column-major, with zeros stored below the diagonal.
  const T* centre;
  const T* offset;
  const T* weights;
};

/// What a map makes of one point.
template <class T>
struct MappedPoint {
  T norm;  ///< |U' d + offset|^2
  T dot;   ///< weights . d
};

/// The sums lie along the lanes. The columns that fill no tile are the first ones, which are the shortest.
struct MapPoint {
  template <class Path, class T>
  BAYESLIN_INLINE static MappedPoint<T> run(const TriangularMap<T>* map, const T* x) {
    using P = PackOf<Path, T>;
    constexpr int lanes = P::lanes;
    const Index size = map->size;
    const Index head = size % lanes;
    MappedPoint<T> result{0, 0};
    std::array<T, lanes> space{};
    T* head_d = space.data();
    for (Index j = 0; j < head; ++j) {
      head_d[j] = centred<Pack<T, 1>>(*map, x, j).v;
      T y = map->offset != nullptr ? map->offset[j] : 0;
      for (Index k = 0; k <= j; ++k) y += map->upper[j * size + k] * head_d[k];
      result.norm += y * y;
      if (map->weights != nullptr) result.dot += map->weights[j] * head_d[j];
    }
    if (size == head) return result;

    MappedPoint<P> sums{};
    for (Index j = head; j < size; j += lanes) add_tile(*map, x, j, head_d, sums);
    return {result.norm + sum_of_lanes(sums.norm), result.dot + sum_of_lanes(sums.dot)};
  }

  /// Takes in the columns from j on. `head_d` holds the entries of d that fill no pack, and then zeros.
  template <class P, class T>
  BAYESLIN_INLINE static void add_tile(const TriangularMap<T>& map, const T* x, Index j, const T* head_d,
                                       MappedPoint<P>& total) {
    const Index head = map.size % P::lanes;
    const T* u = map.upper + j * map.size;
    const P last = centred<P>(map, x, j);
    std::array<P, P::lanes> registers;
    P* sums = registers.data();
    BAYESLIN_UNROLL
    for (int c = 0; c < P::lanes; ++c) sums[c] = P::load(u + c * map.size + j) * last;
    if (head > 0) add_rows(sums, u, map.size, P::load(head_d));
    for (Index k = head; k < j; k += P::lanes) add_rows(sums, u + k, map.size, centred<P>(map, x, k));
    P y = lane_sums(sums);
    if (map.offset != nullptr) y = y + P::load(map.offset + j);
    total.norm = mul_add(y, y, total.norm);
    if (map.weights != nullptr) total.dot = mul_add(P::load(map.weights + j), last, total.dot);
  }

  template <class P, class T>
  BAYESLIN_INLINE static P centred(const TriangularMap<T>& map, const T* x, Index k) {
    return map.centre != nullptr ? opaque(P::load(x + k) - P::load(map.centre + k)) : P::load(x + k);
  }

  template <class P, class T>
  BAYESLIN_INLINE static void add_rows(P* sums, const T* u, Index stride, const P& d) {
    BAYESLIN_UNROLL
    for (int c = 0; c < P::lanes; ++c) sums[c] = mul_add(P::load(u + c * stride), d, sums[c]);
  }
};

template <class T>
MappedPoint<T> map_point_of_any_size(const TriangularMap<T>& map, const T* x) {
  return dispatch<MapPoint, T>(&map, x);
}

BAYESLIN_INSTANCE(MappedPoint<double> map_point_of_any_size(const TriangularMap<double>&, const double*));

/// `Size` is the map's size, if that is fixed. A point that is not finite gives a norm that is not.
template <int Size, class T>
BAYESLIN_INLINE MappedPoint<T> map_point(const TriangularMap<T>& map, const T* x) {
  using P = PackOf<PortablePath, T>;
  constexpr int unrolled_size = 12;  // Up to this, straight-line code beats a call.
  if constexpr (Size == Eigen::Dynamic || Size > unrolled_size) {
    return map_point_of_any_size(map, x);
  } else if constexpr (P::lanes > 1 && Size % P::lanes == 0) {
    const TriangularMap<T> fixed{Size, map.upper, map.centre, map.offset, map.weights};
    MappedPoint<P> sums{};
    BAYESLIN_UNROLL
    for (int j = 0; j < Size; j += P::lanes) MapPoint::add_tile(fixed, x, j, static_cast<const T*>(nullptr), sums);
    return {sum_of_lanes(sums.norm), sum_of_lanes(sums.dot)};
  } else {
    std::array<T, std::size_t{Size}> space;
    T* d = space.data();
    BAYESLIN_UNROLL
    for (int k = 0; k < Size; ++k) d[k] = MapPoint::centred<Pack<T, 1>>(map, x, k).v;
    MappedPoint<T> result{-T{0}, -T{0}};  // Adding to -0 costs nothing.
    BAYESLIN_UNROLL
    for (int j = 0; j < Size; ++j) {
      T y = -T{0};
      BAYESLIN_UNROLL
      for (int k = 0; k < Size; ++k) {
        if (k <= j) y += map.upper[j * Size + k] * d[k];
      }
      if (map.offset != nullptr) y += map.offset[j];
      result.norm += y * y;
      if (map.weights != nullptr) result.dot += map.weights[j] * d[j];
    }
    return result;
  }
}

}  // namespace bayeslin::detail
