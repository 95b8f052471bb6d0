// Reads the examples' data files, with libcsv.
#pragma once

#include <csv.h>

#include <Eigen/Core>
#include <algorithm>
#include <fstream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

namespace support {

using Record = std::vector<std::string>;

/// The cells of a CSV file, header included.
inline std::vector<Record> read_records(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open " + path);
  const std::string text(std::istreambuf_iterator<char>(file), {});

  std::vector<Record> records(1);
  const auto on_cell = [](void* cell, std::size_t size, void* all) {
    static_cast<std::vector<Record>*>(all)->back().emplace_back(static_cast<const char*>(cell), size);
  };
  const auto on_record_end = [](int /*terminator*/, void* all) {
    static_cast<std::vector<Record>*>(all)->emplace_back();
  };
  csv_parser parser{};
  csv_init(&parser, CSV_STRICT | CSV_STRICT_FINI);
  const bool parsed = csv_parse(&parser, text.data(), text.size(), on_cell, on_record_end, &records) == text.size() &&
                      csv_fini(&parser, on_cell, on_record_end, &records) == 0;
  csv_free(&parser);
  records.pop_back();
  if (!parsed || records.empty()) throw std::runtime_error(path + " is not a CSV file");
  return records;
}

/// The named columns of a CSV file, without the rows in which one of them is empty.
inline Eigen::MatrixXd read_columns(const std::string& path, const Record& names) {
  const std::vector<Record> records = read_records(path);
  const Record& header = records.front();
  std::vector<std::size_t> columns;
  for (const std::string& name : names) {
    const auto found = std::find(header.begin(), header.end(), name);
    if (found == header.end()) throw std::runtime_error(std::string(path).append(" has no column ").append(name));
    columns.push_back(static_cast<std::size_t>(found - header.begin()));
  }

  std::vector<double> values;
  std::for_each(records.begin() + 1, records.end(), [&](const Record& record) {
    if (std::any_of(columns.begin(), columns.end(), [&](std::size_t j) { return record.at(j).empty(); })) return;
    for (const std::size_t j : columns) values.push_back(std::stod(record[j]));
  });
  const auto width = static_cast<Eigen::Index>(names.size());
  return Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>::Map(
      values.data(), static_cast<Eigen::Index>(values.size()) / width, width);
}

}  // namespace support
