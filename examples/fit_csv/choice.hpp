// The columns that are inputs when none are named.
#pragma once

#include <string>
#include <vector>

#include "table.hpp"

namespace fit_csv {

struct Others {
  std::vector<std::string> names;
  std::vector<std::size_t> unnamed;  ///< Those that would be inputs if they had names. They must be empty.
};

/// All but the row names and those that are `taken`, of which some may be empty.
inline Others other_columns(const support::CsvReader& file, const std::vector<std::string>& taken) {
  std::vector<bool> skipped(file.header().size());
  for (const std::string& name : taken) {
    if (!name.empty()) skipped[file.column(name)] = true;
  }
  if (file.has_row_names() && !skipped[0]) note("left out the first column, which holds the names of the rows");
  Others others;
  for (std::size_t j = file.has_row_names() ? 1 : 0; j < skipped.size(); ++j) {
    if (skipped[j]) continue;
    file.header()[j].empty() ? others.unnamed.push_back(j) : others.names.push_back(file.header()[j]);
  }
  return others;
}

/// Refuses a column of text that says nothing but which row is which.
inline void check_levels(const Table& table) {
  for (const Variable& input : table.columns().inputs) {
    if (input.kind != Kind::text || static_cast<Index>(input.levels.size()) < table.count()) continue;
    throw std::runtime_error(support::cited(input.column) +
                             " has other text in every row, so it can explain nothing; " +
                             "leave it out, with --inputs or with - in a --formula");
  }
}

}  // namespace fit_csv
