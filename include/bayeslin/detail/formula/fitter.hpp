// The passes over the rows that lead from a plan to a fit.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "bayeslin/detail/formula/designer.hpp"
#include "bayeslin/detail/formula/noises.hpp"
#include "bayeslin/formula/design.hpp"
#include "bayeslin/formula/fit.hpp"

namespace bayeslin::detail::formula {

using Pass = FunctionRef<void(const std::function<void(const Table&)>&)>;

class Fitter {
 public:
  /// Reads the rows for their levels, and for the features that they cannot tell apart.
  /// @param flat whether the model has no prior, even for a spline.
  Fitter(Plan plan, Pass pass, bool shrunk, bool flat) : plan_(std::move(plan)), pass_(pass) {
    Survey survey(plan_);
    pass_([&](const Table& table) { survey.add(where, table); });
    survey.finish(where);
    rows_ = survey.rows;
    check_noises(where, plan_);
    basis_ = Designer(where, plan_, survey.extents, plan_.terms, plan_.intercept, shrunk && !flat).basis();
    for (const NoiseTerm& noise : plan_.noises) {
      for (const Index k : noise.columns) {
        if (survey.extents[k].least == survey.extents[k].most)
          refuse_value(where, {cited(plan_.coding.inputs[k].label()),
                               " is the same in every row, so the noise cannot follow it; leave it out"});
      }
      if (!noise.terms.empty()) spread_ = Designer(where, plan_, survey.extents, noise.terms, true, false).basis();
    }
    sums_ = summed(MleRegression<Basis>(*basis_));
    const auto layout = std::make_shared<const Layout>(layout_of(*basis_));
    const PriorRecipe prior = flat     ? PriorRecipe::of(IsotropicPrior{0})
                              : shrunk ? PriorRecipe::of(ShrinkagePrior{})
                                       : PriorRecipe::of(NaturalPriors{});
    Moments penalised = penalised_sums(where, {layout, {prior.on(where, {*layout, true})}}, Access::state(*sums_));
    if (const List<Index> gone = undetermined(penalised); !gone.empty()) leave_out(gone, std::move(penalised));
  }

  [[nodiscard]] Design design() const { return Access::make<Design>(*basis_); }

  template <class Model>
  [[nodiscard]] Fitted fit(const std::string& text, const Model& model) && {
    if (model.basis().size() != basis_->size()) sums_.reset();  // Its prior took a feature back.
    const auto fit = [&]() -> AnyFit {
      if (plan_.noises.empty()) return model.fit(sums_ ? *sums_ : summed(model));
      const Coded all = all_rows();
      note_shared_times(all);
      return with_noises(where, model, plan_, all, spread_).fit(all.x, as_vector(all.y), as_vector(all.weights));
    };
    AnyFit result = fit();
    std::vector<std::vector<std::string>> terms = plan_.columns_of_terms();
    return {text,
            std::move(plan_.coding),
            std::move(result),
            std::move(relation_),
            to_vector(plan_.notes),
            std::move(terms)};
  }

 private:
  static constexpr const char* where = "Formula::fit";

  void for_each_chunk(FunctionRef<void(const Coded&)> use) const {
    Index count = 0;
    const auto check = [&](bool same) {
      if (!same)
        refuse_shape(where,
                     {"the chunks had ", rows_, " rows the first time, and others now; give the same each time"});
    };
    pass_([&](const Table& table) {
      check((count += table.rows()) <= rows_);
      if (table.rows() > 0) use(plan_.coding.code(where, table, true));
    });
    check(count == rows_);
  }

  template <class Model>
  [[nodiscard]] Statistics<double> summed(const Model& model) const {
    std::optional<Statistics<double>> sums;
    for_each_chunk([&](const Coded& rows) {
      const bool even = std::count(rows.weights.begin(), rows.weights.end(), 1.0) == rows.weights.size();
      Statistics<double> own = even ? model.statistics(rows.x, as_vector(rows.y))
                                    : model.statistics(rows.x, as_vector(rows.y), as_vector(rows.weights));
      sums ? static_cast<void>(sums->merge(own)) : static_cast<void>(sums = std::move(own));
    });
    return std::move(*sums);
  }

  [[nodiscard]] Coded all_rows() const {
    Coded all{Matrix<double>(rows_, plan_.coding.width())};
    all.uncertainties.resize(plan_.coding.uncertainties.size());
    const auto append = [](List<double>& to, const List<double>& more) { to.append(more.begin(), more.end()); };
    for_each_chunk([&](const Coded& rows) {
      all.x.middleRows(all.y.size(), rows.x.rows()) = rows.x;
      for (const auto member : {&Coded::y, &Coded::weights, &Coded::known}) append(all.*member, rows.*member);
      for (Index k = 0; k < all.uncertainties.size(); ++k) append(all.uncertainties[k], rows.uncertainties[k]);
    });
    return all;
  }

  /// One of a spline only fixes which of the fits that predict alike is taken, and so gets no note.
  void leave_out(const List<Index>& gone, Moments penalised) {
    const std::shared_ptr<const Layout> layout = penalised.layout;
    relation_ = Relation::of(where, *basis_, std::move(penalised), gone);
    for_each_chunk([&](const Coded& rows) {
      const List<double> misses = relation_->misses(where, within_range(plan_.coding, rows.x));
      for (Index i = 0; i < misses.size(); ++i)
        relation_->tolerance = (std::max)(relation_->tolerance, rows.used[i] != 0 ? 100 * misses[i] : 0);
    });
    const std::vector<std::string> names = basis_->feature_names(plan_.coding.labels());
    List<Index> kept;
    std::string list;
    Index listed = 0;
    for (const Part& part : layout->parts) {
      for (Index j = part.first; j < part.first + part.size; ++j) {
        const bool is_gone = std::binary_search(gone.begin(), gone.end(), j);
        if (!is_gone) kept.push_back(j);
        if (is_gone && part.prior == NaturalPrior::flat && ++listed <= 21)
          list += " " + (listed <= 20 ? cited(names.data()[j]) : "...");
      }
    }
    if (kept.empty()) refuse_value(where, {"every term of the formula is 0 in these rows"});
    const bool wide = static_cast<double>(basis_->size()) > sums_->count();
    if (listed > 0)
      plan_.notes.push_back("left out what is a combination of the terms before it:" + list +
                            (wide ? "; with more coefficients than rows, shrink them instead" : ""));
    basis_ = select_features(*basis_, to_vector(kept));
    sums_.reset();
  }

  void note_shared_times(const Coded& all) {
    for (const NoiseTerm& noise : plan_.noises) {
      if (noise.kind != NoiseTerm::Kind::serial || !noise.labels.empty()) continue;
      std::set<double> times;
      Index count = 0;
      for (Index i = 0; i < all.x.rows(); ++i) {
        if (all.weights[i] == 0) continue;
        times.insert(all.x(i, noise.columns[0]));
        ++count;
      }
      if (2 * static_cast<Index>(times.size()) <= count)
        plan_.notes.emplace_back(
            "many rows share a time, and are taken as one series; for one in each group, write serial(time | group)");
    }
  }

  Plan plan_;
  Pass pass_;
  Index rows_ = 0;
  std::optional<Basis> basis_;
  std::optional<Basis> spread_;
  std::optional<Statistics<double>> sums_;  // Under `basis_`.
  std::optional<Relation> relation_;
};

}  // namespace bayeslin::detail::formula
