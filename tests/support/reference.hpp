// R's data sets and answers, from the reference folder.
#pragma once

#include <algorithm>
#include <map>

#include "support/table.hpp"

namespace support {

/// A table in which each distinct text cell of a column becomes the next number from 0.
inline Eigen::MatrixXd read_coded(const std::string& path) {
  const std::vector<Row> rows = read_table(path);
  Eigen::MatrixXd values(rows.size(), rows.at(0).size());
  for (Eigen::Index j = 0; j < values.cols(); ++j) {
    std::map<std::string, double> codes;
    for (Eigen::Index i = 0; i < values.rows(); ++i) {
      const std::string& cell = rows[static_cast<std::size_t>(i)].at(static_cast<std::size_t>(j));
      const bool number = cell.find_first_not_of("0123456789.-+e") == std::string::npos && cell != "e";
      values(i, j) = number ? std::stod(cell) : codes.emplace(cell, codes.size()).first->second;
    }
  }
  return values;
}

inline Eigen::MatrixXd r_data(const std::string& name) { return read_coded(reference_file("r/" + name + ".csv")); }

/// The answer of this name, or all those of the form name[...], in the order of the file.
inline Eigen::VectorXd r_values(const std::string& of_case, const std::string& name,
                                const std::string& file = "values") {
  std::vector<double> found;
  for (Row row : read_table(reference_file("r/" + file + ".csv"))) {
    for (std::string& cell : row) cell.erase(std::remove(cell.begin(), cell.end(), '"'), cell.end());
    if (row[0] == of_case && (row[1] == name || row[1].rfind(name + "[", 0) == 0))
      found.push_back(std::stod(row.back()));
  }
  if (found.empty()) fail("R has no answer " + name + " for " + of_case);
  return Eigen::VectorXd::Map(found.data(), static_cast<Eigen::Index>(found.size()));
}

/// Years and concentrations, for the weeks that have one.
inline Eigen::MatrixXd co2_record() {
  std::vector<Row> rows = read_table(data_file("co2.csv"));
  rows.erase(std::remove_if(rows.begin(), rows.end(), [](const Row& row) { return row.size() < 3; }), rows.end());
  Eigen::MatrixXd record(rows.size(), 2);
  for (Eigen::Index i = 0; i < record.rows(); ++i) {
    for (const Eigen::Index j : {0, 1})
      record(i, j) = std::stod(rows[static_cast<std::size_t>(i)][static_cast<std::size_t>(j + 1)]);
  }
  return record;
}

}  // namespace support
