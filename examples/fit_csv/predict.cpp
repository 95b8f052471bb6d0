#include "predict.hpp"

#include <array>
#include <charconv>
#include <optional>

#include "progress.hpp"

namespace fit_csv {
namespace {

using support::CsvFormat;

void append_quoted(std::string& line, std::string_view text) {
  const std::size_t start = line.size();
  const std::size_t room = 2 * text.size() + 2;
  line.resize(start + room);
  line.resize(start + csv_write(line.data() + start, room, text.data(), text.size()));
}

/// Text is quoted. If a spreadsheet would run it as a formula, it gets an apostrophe first.
void append_cell(std::string& line, std::string_view cell, const CsvFormat& format) {
  if (cell.empty() && format.separator != ' ') return;
  if (std::isnan(support::parse_number(cell, format.decimal_comma))) {
    append_quoted(line, (!cell.empty() && std::strchr("=+-@\r\n", cell[0]) != nullptr ? "'" : "") + std::string(cell));
  } else if (cell.find(format.separator) != cell.npos) {
    append_quoted(line, cell);
  } else {
    line += cell;
  }
}

/// The shortest digits that read back as `value`.
void append_number(std::string& line, double value, const CsvFormat& format) {
  std::array<char, 32> digits{};
  char* const end = std::to_chars(digits.data(), digits.data() + digits.size(), value).ptr;
  if (format.decimal_comma) std::replace(digits.data(), end, '.', ',');
  append_cell(line, {digits.data(), static_cast<std::size_t>(end - digits.data())}, format);
}

std::string header_line(const Model& model, const support::CsvReader& file, const CsvFormat& format) {
  std::vector<std::string> names = file.header();
  for (const char* suffix : {"_predicted", "_lower", "_upper"}) {
    const std::string name = model.columns.target.column + suffix;
    if (std::count(names.begin(), names.end(), name) > 0) {
      file.refuse_header("there is already a column " + support::cited(name) +
                         ", which --predict would add; rename it");
    }
    names.push_back(name);
  }
  std::string line;
  for (const std::string& name : names) {
    append_cell(line, name, format);
    line += format.separator;
  }
  line.back() = '\n';
  return line;
}

/// Where `file` has the model's column of weights, if it does.
std::optional<std::size_t> find_weights(const Model& model, const support::CsvReader& file) {
  const std::string& name = model.columns.weights;
  const auto matches = [&name](const std::string& other) { return support::same_letters(other, name); };
  if (name.empty() || std::none_of(file.header().begin(), file.header().end(), matches)) return std::nullopt;
  return file.column(name);
}

struct Row {
  std::string cells;       // Each with a separator after it.
  bool complete = true;    // It has every input, and so gets a prediction.
  bool has_weight = true;  // Its weight is neither 0 nor missing, so the prediction gets an interval.
};

/// The first rows of `x` and `weights` belong to the complete ones among `rows`.
void write_block(const Model& model, const std::vector<Row>& rows, const Eigen::MatrixXd& x,
                 const Eigen::VectorXd& weights, Index complete, double level, const CsvFormat& format,
                 std::ostream& out) {
  const Forecast forecast =
      complete > 0 ? model.predict(x.topRows(complete), weights.head(complete), level) : Forecast{};
  std::string line;
  Index i = 0;
  for (const Row& row : rows) {
    line = row.cells;
    for (const Eigen::VectorXd* values : {&forecast.mean, &forecast.lower, &forecast.upper}) {
      const bool known = row.complete && (row.has_weight || values == &forecast.mean);
      known ? append_number(line, (*values)[i], format) : append_cell(line, "", format);
      line += format.separator;
    }
    line.back() = '\n';
    out << line;
    if (row.complete) ++i;
  }
}

}  // namespace

void write_predictions(const Model& model, support::CsvReader& file, double level, std::ostream& out) {
  const CsvFormat& format = file.format();
  std::vector<CellReader> columns;
  for (const Variable& input : model.columns.inputs) {
    CellReader fresh(input, file, CellReader::Role::input_of_a_fitted_model);
    const auto clashes = [&](const CellReader& c) {
      return c.place() == fresh.place() && c.variable().column != input.column;
    };
    if (std::any_of(columns.begin(), columns.end(), clashes))
      file.refuse_header("two inputs of the model match the column " + support::cited(file.header()[fresh.place()]));
    columns.push_back(std::move(fresh));
  }
  const std::optional<std::size_t> weights_column = find_weights(model, file);
  out << header_line(model, file, format);

  constexpr std::size_t most_bytes = 1 << 22;  // A block of long rows ends early.
  Eigen::MatrixXd x = Eigen::MatrixXd::Zero(block_rows, model.columns.width());
  Eigen::VectorXd weights(block_rows);
  std::size_t total = 0;
  std::size_t predicted = 0;
  std::size_t weightless = 0;
  for (Progress progress; out; progress.show(file, total)) {
    std::vector<Row> rows;
    Index complete = 0;
    for (std::size_t bytes = 0; rows.size() < block_rows && bytes < most_bytes && file.next();) {
      Row& row = rows.emplace_back();
      for (std::size_t j = 0; j < file.header().size(); ++j) {
        append_cell(row.cells, file.cell(j), format);
        row.cells += format.separator;
      }
      for (std::size_t k = 0; k < columns.size(); ++k) {
        const double value = columns[k].read();
        if (model.knots) model.knots->check(file, columns[k].place(), value);
        x(complete, static_cast<Index>(k)) = value;
        row.complete = row.complete && !std::isnan(value);
      }
      const double weight = weights_column ? file.number(*weights_column) : 1;
      if (weights_column) check_weight(file, *weights_column, weight);
      row.has_weight = weight > 0;
      weights[complete] = row.has_weight ? weight : 1;
      if (row.complete && !row.has_weight) ++weightless;
      if (row.complete) ++complete;
      bytes += row.cells.size();
    }
    if (rows.empty()) break;
    write_block(model, rows, x, weights, complete, level, format, out);
    total += rows.size();
    predicted += static_cast<std::size_t>(complete);
  }
  if (predicted < total) {
    std::fprintf(stderr, "fit_csv: %zu of %zu rows have no prediction, for an empty or NA input, or a new level\n",
                 total - predicted, total);
  }
  if (weightless > 0) {
    std::fprintf(stderr, "fit_csv: %zu of %zu rows have no interval, for a weight that is 0, empty or NA\n", weightless,
                 total);
  }
}

}  // namespace fit_csv
