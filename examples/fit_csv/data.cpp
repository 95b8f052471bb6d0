#include "data.hpp"

#include <bayeslin/detail/core/resolution.hpp>
#include <bayeslin/regression/mle.hpp>
#include <optional>
#include <random>

#include "progress.hpp"

// This file is optimised and model.cpp is not, so the solver that every model uses is compiled here.
template class bayeslin::MleRegression<fit_csv::Powers>;

namespace fit_csv {
namespace {

using support::cited;
using support::CsvReader;

/// Where the columns are in the file.
struct Places {
  std::vector<std::size_t> used;     // The inputs, the target, and the weights if there are any.
  std::vector<std::size_t> unnamed;  // Those that would have been inputs if they had names. They must be empty.
  Columns names;
};

Places find_columns(const CsvReader& file, const Options& options) {
  std::vector<std::size_t> others{file.column(options.target)};
  if (!options.weights.empty()) others.push_back(file.column(options.weights));

  Places places;
  for (const std::string& name : options.inputs) places.used.push_back(file.column(name));
  for (std::size_t j = 0; options.inputs.empty() && j < file.header().size(); ++j) {
    if (file.header()[j].empty()) {
      places.unnamed.push_back(j);
    } else if (std::find(others.begin(), others.end(), j) == others.end()) {
      places.used.push_back(file.column(file.header()[j]));  // Which refuses a name that comes twice.
    }
  }
  if (places.used.empty()) file.refuse("no column is left to be an input; check --separator and --skip");

  places.names.target = file.header()[others[0]];
  if (!options.weights.empty()) places.names.weights = file.header()[others[1]];
  for (const std::size_t j : places.used) {
    const std::string& name = file.header()[j];
    if (j == others[0]) file.refuse(cited(name) + " is the --target, so it cannot be among the --inputs");
    if (std::count(places.used.begin(), places.used.end(), j) > 1) file.refuse("--inputs repeats " + cited(name));
    places.names.inputs.push_back(name);
  }
  places.used.insert(places.used.end(), others.begin(), others.end());
  return places;
}

/// `first_input` is that of the first row to be fitted. It tells where the steps of a full season fall.
AnyBasis choose_basis(const Options& options, Index inputs, double first_input) {
  if (inputs > 1 && (options.spline || options.season || options.full_season || !options.plot.empty())) {
    throw std::runtime_error("--spline, --season, --full-season and --plot are for one input, but there are " +
                             std::to_string(inputs) + "; choose one with --inputs");
  }
  if (const auto& knots = options.spline) return Spline::uniform(knots->from, knots->to, Index{knots->pieces} + 3);
  const Powers powers(inputs, options.degree);
  if (const auto& season = options.season) {
    return Seasonal(powers, bl::Fourier<double>(season->period, season->harmonics));
  }
  if (const auto& season = options.full_season) {
    return Seasonal(powers, bl::Fourier<double>::season(season->period, season->steps, first_input));
  }
  return powers;
}

/// Gathers complete rows, and adds them to the sums a block at a time.
class Gatherer {
 public:
  Gatherer(Columns columns, const AnyBasis& basis, Index inputs)
      : data_{std::move(columns),
              basis,
              bl::Statistics<double>(std::visit([](auto& b) { return b.size(); }, basis)),
              Eigen::VectorXd(inputs),
              {}},
        x_(Eigen::MatrixXd::Zero(block_rows, inputs)),
        y_(Eigen::VectorXd::Zero(block_rows)),
        weights_(block_rows),
        moments_(static_cast<std::size_t>(inputs)) {}

  void add(const double* inputs, double target, double weight) {
    if (count_++ == 0) {
      for (std::size_t j = 0; j < moments_.size(); ++j) moments_[j].origin = inputs[j];
    }
    for (Index j = 0; j < x_.cols(); ++j) {
      x_(filled_, j) = inputs[j];
      moments_[static_cast<std::size_t>(j)].add(inputs[j]);
    }
    y_[filled_] = target;
    weights_[filled_] = weight;
    sample(inputs[0], target);
    if (++filled_ == block_rows) sum_block();
  }

  Data finish() && {
    std::fill(weights_.data() + filled_, weights_.data() + block_rows, 0.0);  // Weight 0 leaves a row out.
    if (filled_ > 0) sum_block();
    for (Index j = 0; j < x_.cols(); ++j) data_.input_sds[j] = moments_[static_cast<std::size_t>(j)].sd(count_);
    return std::move(data_);
  }

 private:
  static constexpr std::size_t sample_size = 3000;

  /// Taken about the first value, so that a far offset cancels nothing.
  struct Moments {
    double origin = 0;
    double sum = 0;
    double squares = 0;

    void add(double x) {
      sum += x - origin;
      squares += (x - origin) * (x - origin);
    }
    [[nodiscard]] double sd(std::size_t count) const {
      const auto n = static_cast<double>(count);
      const long double variance = std::max(squares / n - (sum / n) * (sum / n), 0.0);
      const long double mean = origin + sum / n;
      const bool constant =
          bl::detail::only_rounding(variance, mean * mean + variance, bl::detail::resolution_of<double, double>);
      return constant ? 0 : std::sqrt(static_cast<double>(variance));
    }
  };

  /// Reservoir sampling: Vitter (1985), Algorithm R.
  void sample(double x, double y) {
    Sample& kept = data_.sample;
    kept.least = std::min(kept.least, x);
    kept.greatest = std::max(kept.greatest, x);
    kept.partial = count_ > sample_size;
    if (count_ <= sample_size) {
      kept.x.push_back(x);
      kept.y.push_back(y);
    } else if (const std::size_t place = rng_() % count_; place < sample_size) {
      kept.x[place] = x;
      kept.y[place] = y;
    }
  }

  /// Every model of a basis takes the same sums.
  void sum_block() {
    const auto sums = [this](const auto& basis) { return bl::MleRegression(basis).statistics(x_, y_, weights_); };
    data_.sums.merge(std::visit(sums, data_.basis));
    filled_ = 0;
  }

  Data data_;
  Eigen::MatrixXd x_;
  Eigen::VectorXd y_;
  Eigen::VectorXd weights_;
  Index filled_ = 0;
  std::size_t count_ = 0;
  std::vector<Moments> moments_;
  std::mt19937_64 rng_;
};

}  // namespace

Data read_data(const Options& options) {
  CsvReader file(options.file, options.format);
  const Places places = find_columns(file, options);
  const std::vector<std::size_t>& used = places.used;
  const std::size_t inputs = places.names.inputs.size();
  const auto width = static_cast<Index>(inputs);
  std::optional<Gatherer> gatherer;

  std::vector<double> row(inputs + 2, 1.0);  // The last is the weight.
  std::vector<std::size_t> gaps(used.size());
  std::size_t rows = 0;
  std::size_t incomplete = 0;
  std::size_t weightless = 0;
  for (Progress progress; file.next();) {
    if (file.blank()) continue;
    if (++rows % block_rows == 0) progress.show(file, rows);
    for (const std::size_t j : places.unnamed) {
      if (!file.cell(j).empty()) file.refuse(j, "is in a column with no name; name it, or choose the --inputs");
    }
    bool complete = true;
    for (std::size_t k = 0; k < used.size(); ++k) {
      row[k] = file.number(used[k]);
      if (!std::isnan(row[k])) continue;
      ++gaps[k];
      complete = false;
    }
    check_weight(file, used.back(), row.back());
    if (!complete || row.back() == 0) {
      ++(complete ? weightless : incomplete);
      continue;
    }
    if (options.spline) check_domain(*options.spline, file, used[0], row[0]);
    if (!gatherer) gatherer.emplace(places.names, choose_basis(options, width, row[0]), width);
    gatherer->add(row.data(), row[inputs], row.back());
  }

  if (incomplete > 0) {
    std::fprintf(stderr, "fit_csv: left out %zu of %zu rows for an empty or NA cell", incomplete, rows);
    for (std::size_t k = 0; k < used.size(); ++k) {
      if (gaps[k] > 0) std::fprintf(stderr, ", %zu in %s", gaps[k], cited(file.header()[used[k]]).c_str());
    }
    std::fputc('\n', stderr);
  }
  if (weightless > 0) std::fprintf(stderr, "fit_csv: left out %zu of %zu rows for a weight of 0\n", weightless, rows);
  if (!gatherer) throw std::runtime_error(file.name() + " has no rows to fit");
  return std::move(*gatherer).finish();
}

}  // namespace fit_csv
