// The columns of the file that a formula reads.
#pragma once

#include <bayeslin/formula.hpp>
#include <cstdio>
#include <functional>
#include <memory>
#include <vector>

#include "cells.hpp"

namespace fit_csv {

/// Parses the file once, and keeps its numbers in a temporary file, so that memory does not grow with the rows.
class Sheet {
 public:
  /// @param unnamed columns that must be empty.
  Sheet(support::CsvReader& file, const std::vector<bl::ColumnUse>& columns, const std::vector<std::size_t>& unnamed);

  void for_each_chunk(const std::function<void(const bl::Table&)>& use) const;
  /// The rows, or if there are more than `most`, runs of neighbours from all through the file.
  [[nodiscard]] bl::Table sample(Index most) const;

  [[nodiscard]] Index rows() const { return rows_; }

 private:
  using Block = std::vector<std::vector<double>>;  // Each column, and then the lines.

  void for_each_block(const std::function<void(const Block&)>& use) const;
  [[nodiscard]] bl::Table table_of(const Block& block) const;

  std::vector<CellReader> cells_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> store_{std::tmpfile(),
                                                         [](std::FILE* file) { return std::fclose(file); }};
  Index rows_ = 0;
};

}  // namespace fit_csv
