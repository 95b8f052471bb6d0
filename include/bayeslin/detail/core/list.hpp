// Sequences that are sized and indexed by Index, as Eigen's are.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>
#include <initializer_list>
#include <limits>
#include <new>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/core/types.hpp"
#include "bayeslin/detail/core/compiler.hpp"

namespace bayeslin::detail {

/// What the library needs of `std::vector`, under the same names. There are lists of about a hundred types, and the
/// standard one's layers of allocators and iterators took a fifth of a small program's time to compile.
template <class T>
class List {
 public:
  using value_type = T;
  using iterator = T*;
  using const_iterator = const T*;

  // The others delegate to this, so that the destructor frees what they have made if an element throws.
  List() noexcept = default;
  explicit List(Index size) : List() { resize(size); }
  List(Index size, const T& value) : List() { resize(size, value); }
  template <class Iterator, class = decltype(*std::declval<Iterator>())>
  List(Iterator first, Iterator last) : List() {
    append(first, last);
  }
  template <class Allocator>
  List(const std::vector<T, Allocator>& values)  // NOLINT(google-explicit-constructor)
      : List(values.data(), values.data() + values.size()) {}
  /// A constructor from braces would hide those from a size.
  [[nodiscard]] static List of(std::initializer_list<T> values) { return {values.begin(), values.end()}; }

  BAYESLIN_NOINLINE List(const List& other) : List(other.begin(), other.end()) {}
  List(List&& other) noexcept { swap(other); }
  BAYESLIN_NOINLINE List& operator=(const List& other) {
    if (this != &other) assign(other.begin(), other.end());
    return *this;
  }
  BAYESLIN_NOINLINE List& operator=(List&& other) noexcept {
    List(static_cast<List&&>(other)).swap(*this);
    return *this;
  }
  BAYESLIN_NOINLINE ~List() {
    clear();
    release(data_);
  }

  [[nodiscard]] Index size() const { return size_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] T* data() { return data_; }
  [[nodiscard]] const T* data() const { return data_; }
  [[nodiscard]] T* begin() { return data_; }
  [[nodiscard]] const T* begin() const { return data_; }
  [[nodiscard]] T* end() { return data_ + size_; }
  [[nodiscard]] const T* end() const { return data_ + size_; }
  T& operator[](Index i) { return data_[i]; }
  const T& operator[](Index i) const { return data_[i]; }
  [[nodiscard]] T& front() { return *data_; }
  [[nodiscard]] const T& front() const { return *data_; }
  [[nodiscard]] T& back() { return data_[size_ - 1]; }
  [[nodiscard]] const T& back() const { return data_[size_ - 1]; }

  /// Makes room for `count` elements in all, and at least doubles it. A negative count is too many.
  void reserve(Index count) {
    if (count > capacity_ || count < 0) move_to(count < 0 ? count : (std::max)(count, 2 * capacity_));
  }

  BAYESLIN_NOINLINE void resize(Index size) {
    reserve(size);
    for (Index i = size_; i < size; size_ = ++i) new (data_ + i) T();
    truncate(size);
  }

  BAYESLIN_NOINLINE void resize(Index size, T value) {
    reserve(size);
    for (Index i = size_; i < size; size_ = ++i) new (data_ + i) T(value);
    truncate(size);
  }

  /// Keeps the first `size` elements, and all the room.
  void truncate(Index size) {
    if constexpr (!is_plain) {
      for (Index i = size; i < size_; ++i) data_[i].~T();
    }
    size_ = size;
  }
  void clear() { truncate(0); }
  void pop_back() { truncate(size_ - 1); }

  /// Either may be given one of its own elements. This one is compiled once, and the next is for inner loops.
  BAYESLIN_NOINLINE void push_back(T value) {
    reserve(size_ + 1);
    new (data_ + size_) T(static_cast<T&&>(value));
    ++size_;
  }

  template <class... Args>
  T& emplace_back(Args&&... args) {
    if (size_ == capacity_) {
      push_back(T(static_cast<Args&&>(args)...));
    } else {
      new (data_ + size_) T(static_cast<Args&&>(args)...);
      ++size_;
    }
    return back();
  }

  /// These take a range that is not its own.
  template <class Iterator>
  void assign(Iterator first, Iterator last) {
    clear();
    append(first, last);
  }
  void assign(std::initializer_list<T> values) { assign(values.begin(), values.end()); }
  template <class Iterator>
  BAYESLIN_NOINLINE void append(Iterator first, Iterator last) {
    if constexpr (std::is_pointer_v<Iterator>) reserve(size_ + (last - first));
    if constexpr (is_plain && std::is_convertible_v<Iterator, const T*>) {
      if (first != last) std::memcpy(data_ + size_, first, static_cast<std::size_t>(last - first) * sizeof(T));
      size_ += last - first;
    } else {
      for (; first != last; ++first) emplace_back(static_cast<T>(*first));
    }
  }
  void append(std::initializer_list<T> values) { append(values.begin(), values.end()); }

  BAYESLIN_NOINLINE T* insert(const T* place, T value) {
    const Index first = place - data_;
    push_back(static_cast<T&&>(value));
    for (Index i = size_ - 1; i > first; --i) std::swap(data_[i], data_[i - 1]);
    return data_ + first;
  }

  BAYESLIN_NOINLINE T* erase(const T* first, const T* last) {
    const Index gap = last - first;
    for (Index i = last - data_; gap > 0 && i < size_; ++i) data_[i - gap] = static_cast<T&&>(data_[i]);
    truncate(size_ - gap);
    return data_ + (first - data_);
  }
  T* erase(const T* place) { return erase(place, place + 1); }

  void swap(List& other) noexcept {
    T* const data = data_;
    data_ = other.data_;
    other.data_ = data;
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  static constexpr bool is_plain = std::is_trivially_copyable_v<T>;

  BAYESLIN_NOINLINE void move_to(Index capacity) {
    static_assert(alignof(T) <= __STDCPP_DEFAULT_NEW_ALIGNMENT__);
    constexpr auto most = static_cast<std::size_t>((std::numeric_limits<Index>::max)());
    const auto count = static_cast<std::size_t>(capacity);
    T* const moved = static_cast<T*>(::operator new(count <= most / sizeof(T) ? count * sizeof(T) : most));
    for (Index i = 0; i < size_; ++i) {
      new (moved + i) T(static_cast<T&&>(data_[i]));
      data_[i].~T();
    }
    release(data_);
    data_ = moved;
    capacity_ = capacity;
  }

  static void release(T* data) {
    if (data != nullptr) ::operator delete(data);
  }

  T* data_ = nullptr;
  Index size_ = 0;
  Index capacity_ = 0;
};

template <class T>
bool operator==(const List<T>& a, const List<T>& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end());
}

template <class T>
bool operator!=(const List<T>& a, const List<T>& b) {
  return !(a == b);
}

template <class T>
bool operator<(const List<T>& a, const List<T>& b) {
  return std::lexicographical_compare(a.begin(), a.end(), b.begin(), b.end());
}

/// For a public function's result.
template <class T>
std::vector<T> to_vector(const List<T>& values) {
  return std::vector<T>(values.begin(), values.end());
}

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
