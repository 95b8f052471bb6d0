#include "table.hpp"

#include <bayeslin/detail/core/resolution.hpp>
#include <random>

namespace fit_csv {

void Extent::add(const Eigen::Ref<const Eigen::VectorXd>& x) {
  if (count_ == 0) first = x[0];
  least = std::min(least, x.minCoeff());
  greatest = std::max(greatest, x.maxCoeff());
  for (Index i = 0; i < x.size() && some_values.size() < 3; ++i) some_values.insert(x[i]);
  count_ += static_cast<double>(x.size());
  sum_ += (x.array() - first).sum();
  squares_ += (x.array() - first).square().sum();
}

double Extent::sd() const {
  namespace detail = bayeslin::detail;
  const long double variance = std::max(squares_ / count_ - (sum_ / count_) * (sum_ / count_), 0.0);
  const long double mean = first + sum_ / count_;
  if (detail::only_rounding(variance, mean * mean + variance, detail::resolution_of<double, double>)) return 0;
  return std::sqrt(static_cast<double>(variance));
}

Table::Table(support::CsvReader& file, const Columns& columns, const Options& options, std::vector<std::size_t> unnamed)
    : file_(file), options_(options), inputs_(columns.inputs.size()), unnamed_(std::move(unnamed)), extents_(inputs_) {
  for (const Variable& input : columns.inputs) cells_.emplace_back(input, file, CellReader::Role::input);
  cells_.emplace_back(columns.target, file, CellReader::Role::target);
  if (!columns.weights.empty())
    cells_.emplace_back(Variable{columns.weights, Kind::number}, file, CellReader::Role::input);
  gaps_.resize(cells_.size());
  block_.x.resize(0, columns.width());
  if (!read_block()) throw std::runtime_error(file.name() + " has no rows to fit");
}

Columns Table::columns() const {
  Columns columns{cells_[inputs_].variable(), {}, options_.weights.empty() ? "" : cells_.back().variable().column};
  for (std::size_t k = 0; k < inputs_; ++k) columns.inputs.push_back(cells_[k].variable());
  return columns;
}

/// Writes the current row of the file as row i of the block. False if it cannot be fitted.
bool Table::read_row(Index i) {
  for (const std::size_t j : unnamed_) {
    if (!file_.cell(j).empty()) file_.refuse(j, "is in a column with no name; name it, or choose the inputs");
  }
  bool complete = true;
  block_.x(i, 0) = 0;
  block_.weights[i] = 1;
  for (std::size_t k = 0; k < cells_.size(); ++k) {
    double& value = k < inputs_ ? block_.x(i, static_cast<Index>(k)) : k == inputs_ ? block_.y[i] : block_.weights[i];
    value = cells_[k].read();
    if (!std::isnan(value)) continue;
    ++gaps_[k];
    complete = false;
  }
  check_weight(file_, cells_.back().place(), block_.weights[i]);
  if (!complete || block_.weights[i] == 0) {
    ++(complete ? weightless_ : incomplete_);
    return false;
  }
  if (options_.spline) options_.spline->check(file_, cells_[0].place(), block_.x(i, 0));
  for (CellReader& cell : cells_) cell.keep();
  block_.lines[i] = static_cast<double>(file_.line());
  return true;
}

/// False at the end of the file.
bool Table::read_block() {
  block_.resize(block_rows, block_.x.cols());
  Index rows = 0;
  while (rows < block_rows && file_.next()) {
    if (!file_.blank() && read_row(rows)) ++rows;
  }
  block_.resize(rows, block_.x.cols());
  count_ += rows;
  progress_.show(file_, static_cast<std::size_t>(count_));
  for (std::size_t k = 0; k < inputs_ && rows > 0; ++k) extents_[k].add(block_.x.col(static_cast<Index>(k)));
  if (rows > 0) return true;
  progress_.clear();
  report();
  return false;
}

void Table::report() const {
  using std::to_string;
  const std::string all =
      " of " + to_string(static_cast<std::size_t>(count_) + incomplete_ + weightless_) + " rows for ";
  std::string places;
  for (std::size_t k = 0; k < cells_.size(); ++k) {
    const Variable& variable = cells_[k].variable();
    const std::string name = support::cited(variable.column);
    if (gaps_[k] > 0) places += ", " + to_string(gaps_[k]) + " in " + name;
    const auto same = [&](const CellReader& other) { return other.place() == cells_[k].place(); };
    if (std::any_of(cells_.data(), &cells_[k], same)) continue;
    if (variable.kind == Kind::date) note(name + " is in days since 1970-01-01");
    if (variable.kind == Kind::time) note(name + " is in days since midnight");
    for (auto a = variable.levels.begin(); variable.kind == Kind::text && a != variable.levels.end(); ++a) {
      const auto b =
          std::find_if(variable.levels.begin(), a, [&](const std::string& s) { return support::same_letters(*a, s); });
      if (b != a) note(support::cited(*b) + " and " + support::cited(*a) + " are two levels of " + name);
    }
  }
  if (incomplete_ > 0) note("left out " + to_string(incomplete_) + all + "an empty or NA cell" + places);
  if (weightless_ > 0) note("left out " + to_string(weightless_) + all + "a weight of 0");
  if (file_.comments() > 0)
    note("lines that begin with # are comments: " + to_string(file_.comments()) + " among the rows");
}

namespace {

/// Calls `move`, which is fread or fwrite, on each part of `rows`.
template <class Block, class Move>
void transfer(Block& rows, std::FILE* file, const Move& move) {
  const auto part = [&](auto& values) {
    const auto size = static_cast<std::size_t>(values.size());
    if (move(values.data(), sizeof(double), size, file) != size)
      throw std::runtime_error(std::string("cannot keep the rows in a temporary file: ") + std::strerror(errno));
  };
  part(rows.x);
  part(rows.y);
  part(rows.weights);
  part(rows.lines);
}

}  // namespace

void Table::store() {
  decltype(store_) file(std::tmpfile(), store_.get_deleter());
  if (!file) throw std::runtime_error(std::string("cannot make a temporary file: ") + std::strerror(errno));
  for_each_block([&](const Rows& rows) { transfer(rows, file.get(), std::fwrite); });
  store_ = std::move(file);
}

void Table::for_each_block(const std::function<void(const Rows&)>& use) {
  if (!store_) {
    do {
      use(block_);
    } while (read_block());
    return;
  }
  std::rewind(store_.get());
  for (Index first = 0; first < count_; first += block_rows) {
    block_.resize(std::min(block_rows, count_ - first), block_.x.cols());
    transfer(block_, store_.get(), std::fread);
    use(block_);
  }
}

Rows Table::sample(Index most) {
  constexpr Index run = 64;  // It divides a block.
  Rows kept;
  kept.resize(std::min(most, count_), block_.x.cols());
  Index filled = 0;
  Index left = count_;
  std::mt19937_64 rng;
  for_each_block([&](const Rows& rows) {
    for (Index i = 0; i < rows.y.size(); i += run, left -= run) {
      // Selection sampling: each run is taken with the chance that leaves just enough for the rest.
      const Index size = std::min({run, rows.y.size() - i, kept.y.size() - filled});
      if (static_cast<Index>(rng() % static_cast<std::size_t>(left)) >= kept.y.size() - filled) continue;
      kept.x.middleRows(filled, size) = rows.x.middleRows(i, size);
      for (const auto column : {&Rows::y, &Rows::weights, &Rows::lines})
        (kept.*column).segment(filled, size) = (rows.*column).segment(i, size);
      filled += size;
    }
  });
  kept.resize(filled, kept.x.cols());
  return kept;
}

}  // namespace fit_csv
