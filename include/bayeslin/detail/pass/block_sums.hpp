// What a pass over the data needs of an accumulator.
#pragma once

#include <memory>

#include "bayeslin/detail/kernels/block.hpp"
#include "bayeslin/detail/pass/gram.hpp"

namespace bayeslin::detail {

class BlockSums {
 public:
  virtual ~BlockSums() = default;

  /// @param root the square roots of the weights; null for none.
  /// @return -1, or else some value is not finite or cannot be scaled.
  virtual Index add(Block<double>& block, Column<double> root) = 0;
  /// Adds any rows that still wait. False if one of them is bad.
  virtual bool flush() { return true; }
  /// Whether the sums of the rows so far keep their digits under any later rows and any prior. Exact ones do.
  [[nodiscard]] virtual bool keeps_digits(double /*limit*/) { return true; }
  /// Adds the flushed sums to the upper triangle of `total`, which at first has no size, and starts again as new.
  virtual void move_to(Gram& total) = 0;

  /// The place in `move_to`'s total of each column, and last of the ones.
  [[nodiscard]] const List<Index>& slots() const { return slots_; }
  [[nodiscard]] const List<double>& shifts() const { return shifts_; }

 protected:
  explicit BlockSums(Index columns) : shifts_(columns), slots_(columns + 1, -1) {}

  List<double> shifts_;
  List<Index> slots_;
};

/// The sums that suit the bands of `sample`. Its body is in banded_accumulator.hpp.
BAYESLIN_DECL std::unique_ptr<BlockSums> make_banded_sums(const Block<double>& sample, Column<double> root);

}  // namespace bayeslin::detail
