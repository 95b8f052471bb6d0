#include "options.hpp"

#include <CLI/CLI.hpp>
#include <cstdlib>
#include <tuple>

namespace fit_csv {
namespace {

void require(bool condition, const std::string& message) {
  if (!condition) throw CLI::ValidationError(message);
}

bool positive(double value) { return std::isfinite(value) && value > 0; }

char separator_named(const std::string& name) {
  if (name == "tab" || name == "\\t" || name == "\t") return '\t';
  if (name == "space" || name == " ") return ' ';
  require(name.size() == 1 && std::strchr(",;|:", name[0]) != nullptr,
          "--separator must be tab, space or one of , ; | :");
  return name[0];
}

/// CLI11 reads integers as C does, so that 010 would be 8. This rewrites one with no leading zeros.
std::string as_decimal(std::string& text) {
  char* end = nullptr;
  const long long value = std::strtoll(text.c_str(), &end, 10);
  if (text.empty() || *end != '\0') return support::cited(text) + " is not a whole number in decimal digits";
  text = std::to_string(value);
  return "";
}

/// CLI11 would take the name [m] for a list that holds m. A NUL, which no argument has, hides the last bracket from it.
void parse_as_typed(CLI::App& app, int argc, char** argv) {
  std::vector<std::string> reversed;
  for (int k = argc - 1; k > 0; --k) {
    std::string& word = reversed.emplace_back(argv[k]);
    if (!word.empty() && word.back() == ']') word += '\0';
  }
  for (CLI::Option* option : app.get_options())
    option->transform([](const std::string& word) { return word.substr(0, word.find('\0')); });
  app.parse(reversed);
}

constexpr const char* noise_kinds =
    "serial TIME [GROUP], grouped GROUP [SLOPE...], robust, varying [COLUMN...], known UNCERTAINTY [excess], or input "
    "COLUMN UNCERTAINTY";

NoiseFlag noise_of(const std::vector<std::string>& words) {
  NoiseFlag flag{words.at(0), {words.begin() + 1, words.end()}};
  flag.has_excess = flag.kind == "known" && flag.words.size() == 2 && flag.words[1] == "excess";
  if (flag.has_excess) flag.words.pop_back();
  const std::size_t count = flag.words.size();
  require(std::count(words.begin(), words.end(), "") == 0, "--noise is empty");
  require((flag.kind == "serial" && count > 0 && count <= 2) || (flag.kind == "grouped" && count > 0) ||
              (flag.kind == "robust" && count == 0) || flag.kind == "varying" || (flag.kind == "known" && count == 1) ||
              (flag.kind == "input" && count == 2),
          std::string("write --noise ") + noise_kinds);
  return flag;
}

}  // namespace

Options parse_options(int argc, char** argv) {
  Options o;
  std::string separator;
  int skip = 0;
  std::tuple<double, double, int> knots;
  std::tuple<double, int> cycle;
  std::tuple<double, int> full_cycle;

  CLI::App app("Fits a regression to the columns of a CSV file.", "fit_csv");
  app.get_formatter()->column_width(34);
  const auto add = [&app](const char* name, const char* value, auto& variable, const char* help) {
    return app.add_option(name, variable, help)->option_text(value);
  };

  app.option_defaults()->group("Data");
  auto* file = add("FILE", " ", o.file, "CSV with a header; - is standard input");
  auto* target = add("--target", "NAME", o.target, "The column to explain");
  auto* inputs = add("--inputs", "NAME...", o.inputs, "The columns that explain it (default: all others)");
  auto* weights = add("--weights", "NAME", o.weights, "A column of inverse relative noise variances");
  add("--separator", "CHAR", separator, "tab, space or one of , ; | : (default: the header's)");
  app.add_flag("--decimal-comma", o.format.decimal_comma, "Numbers are written as 3,14");
  auto* lines =
      add("--skip", "LINES", skip, "Lines above the header (default: those above the first that has the columns)");

  app.option_defaults()->group("The model");
  auto* formula = add("--formula", "TEXT", o.formula, "As in 'log(y) ~ x + poly(t, 2) + s(z) + a * b + (1 | g)'");
  auto* shrink = app.add_flag("--shrink", o.shrink, "Shrink the coefficients, for many or collinear inputs");
  const auto add_noise = [&o](const std::vector<std::string>& words) { o.noises.push_back(noise_of(words)); };
  auto* kind = app.add_option_function<std::vector<std::string>>("--noise", add_noise,
                                                                 std::string(noise_kinds) + "; may be repeated");
  kind->option_text("KIND [COLUMN...]")->trigger_on_parse();

  auto* model = add("--model", "NAME", o.model, "regression (the default), mle, map, bayes or evidence");
  auto* prior = add("--prior-sd", "SD", o.prior_sd, "For map and bayes: the spread of each coefficient");
  auto* noise = add("--noise-sd", "SD", o.noise_sd, "The spread of the noise, for map, bayes and evidence");

  app.option_defaults()->group("A formula for --target (default: linear in the inputs, with an intercept)");
  auto* degree = add("--polynomial", "DEGREE", o.degree, "All products of the inputs up to this degree");
  auto* season = add("--season", "PERIOD HARMONICS", cycle, "Add sines and cosines of the one input");
  auto* full_season = add("--full-season", "PERIOD STEPS", full_cycle, "Add a level for each equal step of the period");
  auto* spline = add("--spline", "FROM TO PIECES", knots, "A cubic spline of the one input, on even knots");

  app.option_defaults()->group("Results");
  auto* predict = add("--predict", "FILE", o.predict, "Predict the target for each row of this CSV file");
  auto* output = add("--output", "FILE", o.output, "Where the predictions go");
  add("--level", "P", o.level, "The probability of predicted and plotted intervals (default: 0.95)");
  auto* plot = add("--plot", "FILE", o.plot, "Draw the fit, as PNG");
  add("--save", "FILE", o.save, "Save the model, as JSON");
  auto* load = add("--load", "FILE", o.load, "Use a saved model instead of fitting one");

  model->check(CLI::IsMember({"regression", "mle", "map", "bayes", "evidence"}));
  const CLI::Validator decimal(as_decimal, "");
  lines->transform(decimal);
  degree->transform(decimal);
  season->transform(decimal.application_index(1));
  full_season->transform(decimal.application_index(1));
  spline->transform(decimal.application_index(2));
  spline->excludes(degree, season, full_season);
  season->excludes(full_season);
  formula->excludes(target, inputs, degree, season, full_season, spline, load);
  predict->needs(output);
  output->needs(predict);
  load->excludes(file, target, inputs, weights, degree, season, full_season, spline, model, prior, noise, plot, shrink,
                 kind);

  try {
    parse_as_typed(app, argc, argv);
    for (const CLI::Option* option : app.get_options()) {
      for (const std::string& value : option->results()) require(!value.empty(), option->get_name() + " is empty");
    }
    require(*load || (*file && (*target || *formula)),
            "give FILE --formula TEXT or FILE --target NAME, with FILE first, or --load a saved model");
    require(o.file != "-" || o.predict != "-", "FILE and --predict cannot both be standard input");
    require(skip >= 0, "--skip must not be negative");
    require(o.degree >= 0, "--polynomial must not be negative");
    require(o.level > 0 && o.level < 1, "--level must be between 0 and 1, as in 0.95");
    require(positive(o.prior_sd) && positive(o.noise_sd.value_or(1)), "--prior-sd and --noise-sd must be positive");
    if (*noise && !*model) o.model = "evidence";
    require(!o.shrink || o.model == "regression" || o.model == "evidence", "--shrink is for the default model");
    require(o.noises.empty() || (!*noise && (o.model == "regression" || o.model == "evidence")),
            "--noise is for the default model, or for evidence with no --noise-sd");
    if (o.model == "map" || o.model == "bayes") {
      require(*prior && *noise, "--model " + o.model + " needs --prior-sd and --noise-sd; evidence learns them");
    } else {
      require(!*prior, "--prior-sd is for --model map or bayes");
      require(!*noise || o.model == "evidence", "--noise-sd is for --model evidence, map or bayes");
    }
    if (!separator.empty()) o.format.separator = separator_named(separator);
    if (*lines) o.format.skip = static_cast<std::size_t>(skip);
    if (*spline) {
      const auto [from, to, pieces] = knots;
      require(positive(to - from) && pieces > 0, "--spline needs FROM below TO, and at least 1 piece");
      o.spline = {from, to, pieces};
    }
    if (*season) {
      const auto [period, harmonics] = cycle;
      require(positive(period) && harmonics > 0, "--season needs a positive period, and at least 1 harmonic");
      o.season = {period, harmonics};
    }
    if (*full_season) {
      const auto [period, steps] = full_cycle;
      require(positive(period) && steps > 1, "--full-season needs a positive period, and at least 2 steps");
      o.full_season = {period, steps};
    }
  } catch (const CLI::ParseError& error) {
    std::exit(app.exit(error) == 0 ? 0 : 2);
  }
  return o;
}

}  // namespace fit_csv
