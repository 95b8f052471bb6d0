// The basis of a list of terms: the intercept, the terms without a spline, and then those with one.
#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "bayeslin/basis/any_basis.hpp"
#include "bayeslin/detail/formula/monomials.hpp"
#include "bayeslin/detail/formula/slices.hpp"
#include "bayeslin/detail/formula/survey.hpp"

namespace bayeslin::detail::formula {

using Basis = AnyBasis<double>;

class Designer {
  using Shape = Factor::Shape;
  using Coded = Slice::Coded;

 public:
  Designer(Where where, Plan& plan, const List<Extent>& extents, const List<Term>& terms, bool intercept, bool shrunk)
      : where_(where), plan_(plan), extents_(extents), shrunk_(shrunk) {
    const TermCoder coder(plan, terms, intercept, shrunk);
    intercept_ = coder.intercept;
    parts_ = coder.flat_parts;
    parts_.append(coder.smooth_parts.begin(), coder.smooth_parts.end());
  }

  Basis basis() {
    Basis plain = joined();
    std::set<Index> bare;    // The inputs that have a power which no part can move to another origin alone,
    std::set<Index> raised;  // and those that are more than a term of their own.
    for (const Slices& part : parts_) {
      for (const Slice& slice : part) {
        const Factor& factor = plan_.factors[slice.factor];
        if (!has_powers(factor) || (part.size() == 1 && factor.shape == Shape::plain)) continue;
        raised.insert(factor.inputs.begin(), factor.inputs.end());
        if (slice.coded == Coded::bare) bare.insert(factor.inputs.begin(), factor.inputs.end());
      }
    }
    if (bare.empty()) return plain;
    Monomials algebra = monomials(layout_of(plain));
    List<PowerRun> runs;
    for (const Index k : raised) {
      const std::optional<List<PowerRun>> found = algebra.runs_of(k);
      if (!found) note_raw_powers(k);
      if (!found) continue;
      for (const PowerRun& run : *found) runs.push_back({centred_.size(), run.foot, run.powers});
      centred_.push_back(k);
    }
    if (std::none_of(centred_.begin(), centred_.end(), [&](Index k) { return bare.count(k) > 0; })) return plain;
    return Centred<Basis>(joined(), centred_, std::move(runs));
  }

 private:
  [[nodiscard]] const Quantity& input_of(const Factor& factor) const { return plan_.coding.inputs[factor.inputs[0]]; }
  [[nodiscard]] bool has_powers(const Factor& factor) const {
    return factor.shape <= Shape::powers && !input_of(factor).has_levels();
  }

  void check_size(Index size) const {
    if (size > max_features)
      refuse_value(where_,
                   {Because::too_large, "the formula has more than ", max_features, " coefficients; use fewer terms"});
  }

  static Basis some_of(const Basis& basis, Index first, Index count) {
    return select_features(basis, to_vector(index_range(first, count)));
  }

  /// Powers read the copy of an input that is centred, if there is one.
  [[nodiscard]] Basis placed(const Basis& basis, List<Index> inputs, bool powers) const {
    for (Index& k : inputs) {
      const auto copy = std::lower_bound(centred_.begin(), centred_.end(), k);
      if (powers && copy != centred_.end() && *copy == k) k = plan_.coding.width() + (copy - centred_.begin());
    }
    return select_columns(basis, to_vector(inputs), plan_.coding.width() + centred_.size());
  }

  /// On even knots; or at quantiles, if a few far values would leave most rows in under a quarter of the pieces.
  [[nodiscard]] BSpline<double> spline_of(const Factor& factor, Index size) const {
    if (is_finite(factor.of[0].least)) return BSpline<double>::uniform(factor.of[0].least, factor.of[0].most, size);
    const Extent& extent = extents_[factor.inputs[0]];
    List<double> x = extent.sample;
    std::sort(x.begin(), x.end());
    x.front() = extent.least;
    x.back() = extent.most;
    const bool varies = extent.most - extent.least > 16 * epsilon<double> * std::abs(extent.most);
    if (!varies || *std::upper_bound(x.begin(), x.end(), extent.least) == extent.most)
      refuse_value(where_, {cited(input_of(factor).label()),
                            " has under 3 distinct values, too few for s(); make it a plain term"});
    const Index tenth = x.size() / 10;
    if (4 * (x[x.size() - 1 - tenth] - x[tenth]) >= extent.most - extent.least)
      return BSpline<double>::uniform(extent.least, extent.most, size, 3, Extension::linear);
    return BSpline<double>::quantile(Vector<double>::Map(x.data(), x.size()), size, 3, Extension::linear);
  }

  /// With the constant, unless it is of waves.
  [[nodiscard]] Basis whole_of(const Slice& slice, bool in_product) const {
    const Factor& factor = plan_.factors[slice.factor];
    if (input_of(factor).has_levels()) {
      const Categorical<double> levels(to_vector(input_of(factor).levels.names()));
      return slice.coded == Coded::whole ? levels.all_levels() : levels;
    }
    if (factor.shape == Shape::spline) return spline_of(factor, factor.count > 0 ? factor.count : in_product ? 8 : 20);
    if (factor.shape == Shape::season) return Fourier<double>(factor.period, factor.count);
    if (factor.shape == Shape::steps)
      return Fourier<double>::season(factor.period, factor.count, extents_[factor.inputs[0]].first);
    if (factor.inputs.size() > 1) return MultivariatePolynomial<double>(factor.inputs.size(), factor.count);
    return Polynomial<double>(std::max<Index>(factor.count, 1));
  }

  [[nodiscard]] Basis features_of(const Slice& slice, bool in_product) const {
    const Factor& factor = plan_.factors[slice.factor];
    const bool bare = slice.coded == Coded::bare && factor.shape <= Shape::powers;
    if (bare && has_powers(factor) && factor.shape == Shape::plain)
      return placed(Linear<double>(1), factor.inputs, true);
    const Basis whole = whole_of(slice, in_product);
    const Index first = factor.shape == Shape::power ? factor.count : 1;
    return placed(bare ? some_of(whole, first, whole.size() - first) : whole, factor.inputs, has_powers(factor));
  }

  [[nodiscard]] bool is_a_number(const Slices& part) const {
    return part.size() == 1 && has_powers(plan_.factors[part[0].factor]) &&
           plan_.factors[part[0].factor].shape == Shape::plain;
  }

  /// Plain numbers that are neighbours make one part.
  [[nodiscard]] Basis joined() const {
    std::vector<Basis> parts;
    if (intercept_) parts.push_back(placed(Polynomial<double>(0), List<Index>(1), false));
    Index size = 0;
    for (Index t = 0; t < parts_.size();) {
      List<Index> numbers;
      for (; t < parts_.size() && is_a_number(parts_[t]); ++t)
        numbers.push_back(plan_.factors[parts_[t][0].factor].inputs[0]);
      std::optional<Basis> part;
      if (!numbers.empty()) part = placed(Linear<double>(numbers.size()), numbers, true);
      for (const Slice& slice : part ? Slices() : parts_[t++]) {
        const Basis features = features_of(slice, parts_[t - 1].size() > 1);
        if (part) check_size(part->size() * features.size());
        part = part ? Basis(product(*part, features)) : features;
      }
      if (numbers.empty() && repeats_the_intercept(t - 1)) part = some_of(*part, 0, part->size() - 1);
      check_size(size += part->size() - (layout_of(*part).constant.empty() ? 0 : 1));
      parts.push_back(*part);
    }
    check_size(size + (intercept_ ? 1 : 0));
    return concat(parts);
  }

  /// Whether it is a product of whole categories that adds up to a constant which is there. R leaves out its last cell.
  [[nodiscard]] bool repeats_the_intercept(Index t) const {
    const auto is_cells = [this](const Slices& part) {
      return std::all_of(part.begin(), part.end(), [this](const Slice& slice) {
        return slice.coded == Coded::whole && input_of(plan_.factors[slice.factor]).has_levels();
      });
    };
    return !shrunk_ && parts_[t].size() > 1 && is_cells(parts_[t]) &&
           (intercept_ || std::any_of(parts_.begin(), parts_.begin() + t, is_cells));
  }

  /// Appends the products of `inputs` from the k-th on that have this degree, each times `start`, in dictionary order.
  static void add_powers(const List<Index>& inputs, Index k, Index degree, const Monomial& start,
                         List<Monomial>& all) {  // NOLINT(misc-no-recursion): as deep as the degree
    if (degree == 0) all.push_back(start);
    for (; degree > 0 && k < inputs.size(); ++k) {
      Monomial more = start;
      ++more[inputs[k]];
      add_powers(inputs, k, degree - 1, more, all);
    }
  }

  /// Those of `features_of`. A family goes by a number beyond the inputs.
  [[nodiscard]] List<Monomial> monomials_of(const Slice& slice, bool in_product,
                                            std::map<Index, Index>& partitions) const {
    const Factor& factor = plan_.factors[slice.factor];
    List<Monomial> all(slice.coded == Coded::with_constant ? 1 : 0);
    if (has_powers(factor)) {
      for (Index degree = factor.shape == Shape::power ? factor.count : 1; degree <= std::max<Index>(factor.count, 1);
           ++degree)
        add_powers(factor.inputs, 0, degree, {}, all);
      return all;
    }
    const bool levels = factor.shape == Shape::plain;
    const Index family = plan_.coding.width() + 2 * slice.factor +
                         (factor.shape == Shape::spline && factor.count == 0 && in_product ? 1 : 0);
    const Index size = whole_of(slice, in_product).size();
    if (levels || factor.shape == Shape::spline) partitions[family] = size;
    for (Index member = levels && slice.coded != Coded::whole ? 2 : 1; member <= size; ++member)
      all.push_back({{family, member}});
    return all;
  }

  /// Of the features of `joined`, whose layout this is.
  [[nodiscard]] Monomials monomials(const Layout& layout) const {
    List<Monomial> features(intercept_ ? 1 : 0);
    std::map<Index, Index> partitions;
    for (Index t = 0; t < parts_.size(); ++t) {
      List<Monomial> part(1);
      for (const Slice& slice : parts_[t]) {
        const List<Monomial> before = std::exchange(part, {});
        for (const Monomial& second : monomials_of(slice, parts_[t].size() > 1, partitions)) {
          for (Monomial both : before) {
            for (const auto& [key, count] : second) both[key] += count;
            part.push_back(std::move(both));
          }
        }
      }
      if (repeats_the_intercept(t)) part.pop_back();
      const auto lost_one = [&](const Part& own) { return own.first == features.size() && own.dropped >= 0; };
      features.append(part.begin() + (std::any_of(layout.parts.begin(), layout.parts.end(), lost_one) ? 1 : 0),
                      part.end());
    }
    return {std::move(features), std::move(partitions)};
  }

  void note_raw_powers(Index input) {
    const auto is_it = [&](const Factor& factor) {
      return factor.shape == Shape::powers && !factor.says_raw &&
             std::count(factor.inputs.begin(), factor.inputs.end(), input) > 0;
    };
    if (std::any_of(plan_.factors.begin(), plan_.factors.end(), is_it))
      plan_.notes.push_back("poly() of " + cited(plan_.coding.inputs[input].label()) +
                            " lacks a lower term, so its powers are 0 where the input is, as with R's raw = TRUE");
  }

  Where where_;
  Plan& plan_;
  const List<Extent>& extents_;
  bool intercept_ = true;
  bool shrunk_;
  List<Slices> parts_;
  List<Index> centred_;  // In rising order.
};

}  // namespace bayeslin::detail::formula
