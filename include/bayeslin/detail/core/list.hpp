// Sequences that are sized and indexed by Index, as Eigen's are.
#pragma once

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/compiler.hpp"

namespace bayeslin::detail {

template <class T>
class List : public std::vector<T> {
  using Base = std::vector<T>;

 public:
  List() = default;
  BAYESLIN_NOINLINE_COPIES(List);
  BAYESLIN_NOINLINE explicit List(Index size) : Base(static_cast<std::size_t>(size)) {}
  BAYESLIN_NOINLINE List(Index size, const T& value) : Base(static_cast<std::size_t>(size), value) {}
  List(Base values) : Base(std::move(values)) {}  // NOLINT(google-explicit-constructor)

  BAYESLIN_NOINLINE void push_back(T value) { Base::push_back(std::move(value)); }

  [[nodiscard]] Index size() const { return static_cast<Index>(Base::size()); }
  T& operator[](Index i) { return Base::data()[i]; }
  const T& operator[](Index i) const { return Base::data()[i]; }
};

/// first, first + 1, ..., `count` in all.
inline List<Index> index_range(Index first, Index count) {
  List<Index> indices(count);
  for (Index i = 0; i < count; ++i) indices[i] = first + i;
  return indices;
}

/// Those of `indices` that lie in a run, counted from its start.
inline List<Index> indices_within(const List<Index>& indices, Index first, Index size) {
  List<Index> result;
  for (const Index j : indices) {
    if (j >= first && j < first + size) result.push_back(j - first);
  }
  return result;
}

/// Uninitialised working space for one call: on the stack up to `Capacity` numbers, else on the heap.
template <class T, int Capacity = 64>
class Workspace {
 public:
  explicit Workspace(Index size) : heap_(size > Capacity ? new T[static_cast<std::size_t>(size)] : nullptr) {}
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace() { delete[] heap_; }

  [[nodiscard]] T* data() { return heap_ != nullptr ? heap_ : stack_.data(); }

 private:
  std::array<T, static_cast<std::size_t>(Capacity)> stack_;
  T* heap_;
};

BAYESLIN_INSTANCE(class List<double>);
BAYESLIN_INSTANCE(class List<Index>);

}  // namespace bayeslin::detail
