// Tables for the tests of formulas.
#pragma once

#include <bayeslin/formula.hpp>
#include <bayeslin/interop/json.hpp>

#include "support/seeded.hpp"
#include "support/table.hpp"

namespace tables {

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::VectorXd;

/// The first three firms of Grunfeld's data.
inline bl::Table firms() {
  std::vector<support::Row> rows = support::read_table(support::data_file("grunfeld.csv"));
  rows.resize(60);
  std::vector<std::string> names;
  std::vector<bool> late;
  for (const support::Row& row : rows) {
    names.push_back(row[3]);
    late.push_back(std::stod(row[4]) > 1944);
  }
  const auto column = [&](std::size_t j) {
    return VectorXd::NullaryExpr(60, [&rows, j](Index i) { return std::stod(rows[static_cast<std::size_t>(i)][j]); })
        .eval();
  };
  bl::Table table;
  table.add("invest", column(0))
      .add("value", column(1))
      .add("capital", column(2))
      .add("firm", names)
      .add("year", column(4))
      .add("late", late);
  return table;
}

/// 150 rows of three numbers, two categories, and ten subjects. x and z can be moved, and the rows reversed.
inline bl::Table study(double x_origin = 0, double z_origin = 0, bool reversed = false) {
  support::Seeded seeded(1);
  Eigen::MatrixXd all(150, 7);
  all << seeded.integers(150, 3, 512) / 1024, seeded.integers(150, 1, 1), VectorXd::LinSpaced(150, 0, 149),
      seeded.normal(150, 1), seeded.uniform(150, 1, 0.1, 0.3);
  if (reversed) all = all.colwise().reverse().eval();
  const Eigen::ArrayXd subject = (all.col(4).array() / 15).floor();
  std::vector<std::string> g;
  std::vector<std::string> h;
  for (Index i = 0; i < 150; ++i) {
    g.push_back(all(i, 3) < 0 ? "a" : all(i, 3) > 0 ? "b" : "c");
    h.push_back(static_cast<Index>(all(i, 4)) % 2 == 0 ? "u" : "v");
  }
  const Eigen::ArrayXd x = all.col(0);
  const Eigen::ArrayXd z = all.col(1);
  const VectorXd y = (6 * all.col(2).array()).sin() * (1 + x * z + all.col(3).array() / 3) + 3 * x * x +
                     subject.sin() * (1 + x) / 3 + 0.2 * all.col(5).array();
  bl::Table table;
  table.add("x", VectorXd(x + x_origin)).add("z", VectorXd(z + z_origin)).add("v", all.col(2)).add("g", g).add("h", h);
  table.add("t", all.col(4)).add("subject", VectorXd(subject)).add("u", all.col(6)).add("y", y);
  return table;
}

inline VectorXd numbers(const bl::Table& table, const std::string& name) {
  return VectorXd::Map(table.column(name).values.data(), table.rows());
}

inline bl::FormulaFit reloaded(const bl::FormulaFit& fit) {
  return nlohmann::json::parse(nlohmann::json(fit).dump()).get<bl::FormulaFit>();
}

inline bool has_note(const bl::FormulaFit& fit, const std::string& text) {
  const std::vector<std::string> notes = fit.notes();
  return std::any_of(notes.begin(), notes.end(), [&](const std::string& note) { return note.find(text) != note.npos; });
}

}  // namespace tables
