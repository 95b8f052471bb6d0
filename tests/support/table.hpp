// The tests' CSV files: a header, then cells with no quoting.
#pragma once

#include <Eigen/Core>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include "bayeslin/detail/core/error.hpp"

namespace support {

using Row = std::vector<std::string>;

/// Throws, or aborts in a program built without exceptions.
[[noreturn]] inline void fail(const std::string& cause) {
  bayeslin::detail::refuse<std::runtime_error>("tests", {cause});
}

/// The rows below the header. An empty last cell is dropped.
inline std::vector<Row> read_table(const std::string& path) {
  std::ifstream file(path);
  std::string line;
  if (!std::getline(file, line)) fail("cannot read " + path);
  std::vector<Row> rows;
  while (std::getline(file, line)) {
    std::istringstream cells(line);
    rows.emplace_back();
    for (std::string cell; std::getline(cells, cell, ',');) rows.back().push_back(cell);
  }
  return rows;
}

/// A table whose cells are all numbers.
inline Eigen::MatrixXd read_matrix(const std::string& path) {
  const std::vector<Row> rows = read_table(path);
  Eigen::MatrixXd values(rows.size(), rows.at(0).size());
  for (Eigen::Index i = 0; i < values.rows(); ++i) {
    const Row& row = rows[static_cast<std::size_t>(i)];
    for (Eigen::Index j = 0; j < values.cols(); ++j) values(i, j) = std::stod(row.at(static_cast<std::size_t>(j)));
  }
  return values;
}

/// The last cells of the rows that start with `key`, in the order of the file.
inline Eigen::Matrix<long double, Eigen::Dynamic, 1> look_up(const std::vector<Row>& rows, const Row& key) {
  Eigen::Matrix<long double, Eigen::Dynamic, 1> values;
  for (const Row& row : rows) {
    if (row.size() <= key.size() || !std::equal(key.begin(), key.end(), row.begin())) continue;
    values.conservativeResize(values.size() + 1);
    values(values.size() - 1) = std::stold(row.back());
  }
  if (values.size() == 0) fail("no row starts with " + key.at(0));
  return values;
}

inline std::string reference_file(const std::string& name) { return BAYESLIN_REFERENCE_DIR "/" + name; }
inline std::string data_file(const std::string& name) { return BAYESLIN_DATA_DIR "/" + name; }

}  // namespace support
