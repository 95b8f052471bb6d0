// Receives the features of a block of rows, as columns. formula.hpp says what a sink does.
#pragma once

#include <algorithm>

#include "bayeslin/detail/core/list.hpp"
#include "bayeslin/detail/features/formula.hpp"
#include "bayeslin/detail/kernels/copy_rows.hpp"
#include "bayeslin/detail/pass/matrix_reader.hpp"

namespace bayeslin::detail {

template <class T>
struct ColumnsAt {
  const T* const* columns;
  Index row;

  template <class P>
  [[nodiscard]] BAYESLIN_INLINE P load(Index k) const {
    return P::load(columns[k] + row);
  }
};

template <class Formula, bool LowWords>
struct MapColumns {
  template <class Path, class T>
  BAYESLIN_INLINE static void run(const Formula* formula, const T* const* columns, const double* origins, Index rows,
                                  T* out) {
    using P = PackOf<Path, Working<Formula, T>>;
    const Formula local = *formula;  // So that stores cannot be taken to change it.
    for (Index i = 0; i < rows; i += P::lanes) {
      local(Lanes<P, LowWords, ColumnsAt<T>, T>{
          {columns, i}, origins, out + i, column_stride<T>, local.outputs * column_stride<T>});
    }
  }
};

struct AllFinite {
  template <class Path, class T>
  BAYESLIN_INLINE static bool run(const T* x, Index rows) {
    using P = PackOf<Path, T>;
    FiniteTest<P> test;
    for (Index i = 0; i < rows; i += P::lanes) test.add(P::load(x + i));
    return test.passed();
  }
};

/// The product of two columns, with its low words if those are wanted.
template <bool LowWords>
struct MultiplyColumns {
  template <class Path, class T>
  BAYESLIN_INLINE static void run(Column<T> a, Column<T> b, Index rows, T* out) {
    using P = PackOf<Path, T>;
    for (Index i = 0; i < rows; i += P::lanes) {
      if constexpr (LowWords) {
        const Wide<P> product = Wide<P>{P::load(a.hi + i), a.lo != nullptr ? P::load(a.lo + i) : P{}} *
                                Wide<P>{P::load(b.hi + i), b.lo != nullptr ? P::load(b.lo + i) : P{}};
        product.hi.store(out + i);
        product.lo.store(out + column_stride<T> + i);
      } else {
        (P::load(a.hi + i) * P::load(b.hi + i)).store(out + i);
      }
    }
  }
};

/// (x - shift) scale
template <class T>
struct Affine {
  static constexpr bool monomial = false;
  static constexpr Index inputs = 1;
  static constexpr Index outputs = 1;
  T shift;
  T scale;

  template <class L>
  BAYESLIN_INLINE void operator()(const L& lanes) const {
    using P = typename L::Pack;
    lanes.put(0, opaque(lanes.input(0) - P::all(shift)) * P::all(scale));
  }
};

/// Features of a block of rows, in type `T`, for a basis of type `Scalar`. A fit asks for `LowWords`.
template <class Scalar, class T, bool LowWords>
class BlockSink {
 public:
  using Value = const T*;
  using Number = T;
  static constexpr bool quiet = false;  // A quiet sink has an `outside` flag, to be set in place of a refusal.

  BlockSink(Where where, Block<T>& features, Origins origins) : where_(where), block_(features), origins_(origins) {}

  [[nodiscard]] Where where() const { return where_; }
  [[nodiscard]] Index position() const { return block_.cols(); }
  /// Whether every input that went through a formula was finite. The others show in the features.
  [[nodiscard]] bool clean() const { return clean_; }

  void one() { pass(Block<T>::ones()); }
  void pass(Value column) { block_.refer_to(column); }
  [[nodiscard]] Value feature(Index j) const { return block_[j].hi; }
  void drop(Index j) { block_.columns.erase(block_.columns.begin() + j); }
  Value check(Value column) {
    settle(block_);
    clean_ = clean_ && dispatch<AllFinite, T>(column, block_.padded_rows());
    return column;
  }

  template <class Formula, class Inputs>
  void map(const Formula& formula, const Inputs& inputs) {
    constexpr bool low_words = LowWords && Formula::monomial;
    Workspace<Value, 16> columns(formula.inputs);
    for (Index k = 0; k < formula.inputs; ++k) columns.data()[k] = check(inputs(k));
    const double* origins = Formula::monomial ? take_origins(columns.data(), formula.inputs) : nullptr;
    T* out = block_.scratch(formula.outputs * (low_words ? 2 : 1));
    dispatch<MapColumns<Formula, low_words>, T>(&formula, static_cast<const Value*>(columns.data()), origins,
                                                block_.padded_rows(), out);
    for (Index j = 0; j < formula.outputs; ++j, out += column_stride<T>) {
      block_.columns.push_back({out, low_words ? out + formula.outputs * column_stride<T> : nullptr});
    }
  }

  template <class Formula, class Inputs>
  void map_band(const Formula& formula, const Inputs& inputs) {
    constexpr Index least_size = 8;
    const Formula packed = formula.packed();
    const bool wanted = block_.takes_bands && formula.outputs >= (std::max)(least_size, 2 * packed.outputs);
    map(wanted ? packed : formula, inputs);
    if (!wanted) return;
    List<Column<T>>& columns = block_.columns;
    const Band<T>& band =
        block_.bands.emplace_back(Band<T>{formula.outputs, {columns.end() - packed.outputs, columns.end()}});
    columns.erase(columns.end() - packed.outputs, columns.end());
    columns.resize(columns.size() + band.size, {nullptr, band.starts()});
  }

  template <class Send>
  void combine(const Combination& recipe, const Send& send) {
    settle(block_);
    const Index first = position();
    const Origins origins = origins_;
    const bool took_bands = std::exchange(block_.takes_bands, false);
    Workspace<double> inner(recipe.origins);
    if (origins.values != nullptr) recipe.scatter(origins.values, origins_.values = inner.data());
    send();
    if (origins.choosing) recipe.gather(inner.data(), origins.values);
    if (origins.choosing &&
        recipe.kept_origins.size() < recipe.origins) {  // The others were chosen too, but must be 0.
      block_.columns.erase(block_.columns.begin() + first, block_.columns.end());
      recipe.scatter(origins.values, inner.data());
      origins_ = {inner.data()};
      send();
      origins_.choosing = true;
    }
    if (origins.values != nullptr) origins_.values = origins.values + recipe.kept_origins.size();
    block_.takes_bands = took_bands;
    multiply(recipe, first);
  }

  /// (value - shift) scale, as an input for another basis.
  Value affine(Value column, T shift, T scale) {
    map(Affine<T>{shift, scale}, [column](Index /*k*/) { return column; });
    const Value result = block_.columns.back().hi;
    block_.columns.pop_back();
    return result;
  }

  /// Calls `function(rows, out)` on matrices of `Scalar`.
  template <class Function, class Inputs>
  void call(const Function& function, Index input_size, Index size, const Inputs& inputs) {
    const Index rows = block_.rows();
    List<Scalar> space(rows * (input_size + size));
    for (Index k = 0; k < input_size; ++k) convert(check(inputs(k)), rows, space.data() + k * rows);
    if (clean_) function(space.data(), rows, space.data() + rows * input_size);
    T* out = block_.append(size);
    for (Index j = 0; j < size; ++j) convert(space.data() + (input_size + j) * rows, rows, out + j * column_stride<T>);
    block_.pad(out, size);
  }

  /// Calls `visit` on the value in each row.
  template <class Visit>
  void for_each(Value column, const Visit& visit) const {
    settle(block_);
    std::for_each(column, column + block_.rows(), visit);
  }

 private:
  BAYESLIN_NOINLINE void multiply(const Combination& recipe, Index first) {
    const List<Column<T>> sent(block_.columns.begin() + first, block_.columns.end());
    block_.columns.erase(block_.columns.begin() + first, block_.columns.end());
    for (const auto& [i, j] : recipe.pairs) {
      if (j == Combination::alone || sent[j].hi == Block<T>::ones()) {
        block_.columns.push_back(sent[i]);
      } else if (sent[i].hi == Block<T>::ones()) {
        block_.columns.push_back(sent[j]);
      } else {
        T* out = block_.scratch(LowWords ? 2 : 1);
        dispatch<MultiplyColumns<LowWords>, T>(sent[i], sent[j], block_.padded_rows(), out);
        block_.columns.push_back({out, LowWords ? out + column_stride<T> : nullptr});
      }
    }
  }

  template <class From, class To>
  static void convert(const From* from, Index rows, To* to) {
    for (Index i = 0; i < rows; ++i) to[i] = static_cast<To>(from[i]);
  }

  /// An origin is a median, so no outlier, and of many rows, as off centre it costs digits. `Scalar` can hold it.
  const double* take_origins(const Value* columns, Index count) {
    double* origins = origins_.values;
    if (origins == nullptr) return nullptr;
    origins_.values += count;
    for (Index k = 0; origins_.choosing && clean_ && k < count; ++k)
      origins[k] = static_cast<double>(static_cast<Scalar>(typical_value(columns[k], block_.rows())));
    return origins;
  }

  Where where_;
  Block<T>& block_;
  Origins origins_;
  bool clean_ = true;
};

}  // namespace bayeslin::detail
