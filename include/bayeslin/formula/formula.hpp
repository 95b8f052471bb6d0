/// @file
/// A model in R's notation.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "bayeslin/detail/formula/fitter.hpp"
#include "bayeslin/detail/formula/planner.hpp"

namespace bayeslin {

/// Rows that do not fit in memory: a function that calls its argument with each chunk in turn. It is called several
/// times, and must give the same rows each time.
using Chunks = std::function<void(const std::function<void(const Table&)>&)>;

/// A target, the terms of its curve and those of its noise, as in "log(y) ~ s(x) + a * b + (1 | g)". docs/formulas.md
/// has the notation.
class Formula {
 public:
  /// @throws std::invalid_argument, which points at the place, if the text is no formula.
  explicit Formula(std::string text) : text_(std::move(text)) {
    const auto [target, terms] = detail::formula::Parser(text_).formula();
    const auto keep = [this](const detail::formula::Node& name) { names_.push_back(name.word); };
    detail::formula::for_each_name(target, keep);
    detail::formula::for_each_name(terms, keep);
    has_dot_ = detail::formula::has_dot(terms);
  }

  /// The name of a column as a formula must spell it, in backquotes if it is odd.
  [[nodiscard]] static std::string quoted(const std::string& column) { return detail::formula::quoted_name(column); }

  /// The text.
  [[nodiscard]] std::string text() const { return text_; }
  /// The names that it mentions.
  [[nodiscard]] std::vector<std::string> names() const { return names_; }

  /// Whether it mentions this name, or for ".", all the other columns.
  [[nodiscard]] bool reads(const std::string& name) const {
    return name == "." ? has_dot_ : detail::formula::place_among(names_, name) >= 0;
  }

  /// A copy whose coefficients are shrunk toward 0 by as much as the data ask: for many or collinear inputs. Each `s()`
  /// is smoothed as before.
  [[nodiscard]] Formula shrunk() const {
    Formula copy = *this;
    copy.shrunk_ = true;
    return copy;
  }

  /// A copy for data that have these columns, which settles what a dot stands for. A table then needs only its
  /// `columns()`.
  /// @throws std::invalid_argument if it names another, or a term is wrong.
  [[nodiscard]] Formula on_columns(const std::vector<std::string>& names) const {
    Formula copy = *this;
    copy.plan_ = detail::formula::Planner::plan(text_, names);
    return copy;
  }

  /// Those that it reads.
  /// @throws std::invalid_argument unless it comes from `on_columns`.
  [[nodiscard]] std::vector<ColumnUse> columns() const { return plan().coding.columns; }
  /// Those that each term of the curve has, likewise.
  [[nodiscard]] std::vector<std::vector<std::string>> terms() const { return plan().columns_of_terms(); }

  /// Fits it by `Regression`. Rows with a missing value are left out, and so is a feature that is a combination of
  /// those before it. The fit's `notes()` say so.
  [[nodiscard]] FormulaFit fit(const Table& table) const { return fit(whole(table)); }

  /// The same in memory that does not grow with the rows, unless the formula has a noise.
  [[nodiscard]] FormulaFit fit(const Chunks& chunks) const {
    return fit(chunks, [this](const Design& design) {
      return shrunk_ ? Regression(design.basis(), Design::shrinkage()) : Regression(design.basis());
    });
  }

  /// Fits it by the model that `choose(design)` returns, such as `MleRegression(design.basis())`. The formula adds its
  /// noise to that. Give a model with a prior a formula that is `shrunk`, so that no feature is left out.
  template <class Choose>
  [[nodiscard]] FormulaFit fit(const Table& table, const Choose& choose) const {
    return fit(whole(table), choose);
  }

  /// The same from chunks.
  template <class Choose>
  [[nodiscard]] FormulaFit fit(const Chunks& chunks, const Choose& choose) const {
    std::optional<detail::formula::Plan> plan = plan_;
    if (!plan) {
      chunks([&](const Table& table) {
        if (!plan) plan = detail::formula::Planner::plan(text_, table.names());
      });
    }
    if (!plan) detail::refuse_value("Formula::fit", {detail::Because::too_few_rows, "there are no chunks"});
    constexpr bool flat = std::is_same_v<std::invoke_result_t<Choose, Design>, MleRegression<AnyBasis<double>>>;
    detail::formula::Fitter fitter(std::move(*plan), chunks, shrunk_, flat);
    const auto model = choose(fitter.design());
    return detail::Access::make<FormulaFit>(std::move(fitter).fit(text_, model));
  }

 private:
  [[nodiscard]] const detail::formula::Plan& plan() const {
    if (!plan_) detail::refuse_shape("Formula", {"the columns of the data are not known; call on_columns first"});
    return *plan_;
  }

  static Chunks whole(const Table& table) {
    return [&table](const std::function<void(const Table&)>& use) { use(table); };
  }

  std::string text_;
  std::vector<std::string> names_;
  bool has_dot_ = false;
  bool shrunk_ = false;
  std::optional<detail::formula::Plan> plan_;
};

}  // namespace bayeslin
