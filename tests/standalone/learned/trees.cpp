// Random trees of bases and combinators, under every model. A change of coordinates must change nothing, and neither
// must another route to the same fit.
#include <algorithm>
#include <array>
#include <bayeslin/interop/json.hpp>
#include <cmath>
#include <optional>
#include <vector>

#include "trial.hpp"

namespace learned {
namespace {

constexpr Index inputs = 4;
constexpr double reach = 16;  // Each input is a multiple of 1/64 from 0 to this, so that it moves with no rounding.

enum class Kind {
  line,
  polynomial,
  selected,
  standardized,
  plain,
  spline,
  quantiles,
  waves,
  bumps,
  chebyshev,
  contrasts,
  levels,
  first_power,
  square,
  concat,
  product,
  intercept
};

struct Node {
  Kind kind;
  Index input = 0;
  Index size = 0;
  std::vector<Node> children{};
};

/// How the data and the basis are written down.
struct Coordinates {
  VectorXd units = VectorXd::Ones(inputs);
  VectorXd origins = VectorXd::Zero(inputs);
  double y_unit = 1;
  double y_origin = 0;
  std::uint64_t order = 0;  // The seed of the order of the parts, the levels and the rows; 0 leaves them.

  [[nodiscard]] double of(Index k, double x) const { return (x + origins(k)) * units(k); }
};

class Tree {
 public:
  explicit Tree(Draws& draws) : kinds_(inputs, Kind::line) {
    do {
      used_ = 0;
      decades_ = 9.3;
      root_ = draws.chance(0.2) ? draw_terms(draws) : draw_node(draws, 0);
    } while (size_of(root_) > 36);
    x_ =
        (draws.seeded.uniform(draws.noted("rows", draws.between(60, 160)), inputs, 0, reach) * 64).array().round() / 64;
    y_ = draws.seeded.normal(x_.rows(), 1);
    for (Index k = 0; k < used_; ++k) {
      if (kind_of(k) == Kind::contrasts || kind_of(k) == Kind::levels)
        x_.col(k) = (x_.col(k).array() / reach * 2.99).floor();
      y_.array() +=
          draws.decades(-1, 0.7) * (x_.col(k).array() * 0.4).sin() * (1 + x_.col((k + 1) % used_).array() / reach);
    }
    draws.text << ", ";
    describe(root_, draws.text);
  }

  /// The 0 of a plain input with no constant beside it is a part of the model, and so is that of y.
  [[nodiscard]] Coordinates draw_coordinates(Draws& draws) const {
    Coordinates other;
    for (Index k = 0; k < used_; ++k) {
      other.units(k) = draws.noted("unit", std::exp2(static_cast<double>(draws.between(-30, 30))));
      if (kind_of(k) != Kind::plain) other.origins(k) = draws.noted("origin", std::round(draws.decades(0, decades_)));
    }
    other.y_unit = draws.decades(-20, 20);
    if (has_constant(root_)) other.y_origin = draws.noted("origin of y", draws.decades(0, 9));
    other.order = static_cast<std::uint64_t>(draws.between(1, 1'000'000));
    return other;
  }

  [[nodiscard]] Any basis(const Coordinates& at) const {
    support::Seeded order(at.order);
    return build(root_, at, order);
  }

  [[nodiscard]] MatrixXd x(const Coordinates& at) const {
    return (x_.rowwise() + at.origins.transpose()) * at.units.asDiagonal();
  }
  [[nodiscard]] VectorXd y(const Coordinates& at) const { return (y_.array() + at.y_origin) * at.y_unit; }

 private:
  [[nodiscard]] Kind kind_of(Index k) const { return kinds_[static_cast<std::size_t>(k)]; }

  // NOLINTBEGIN(misc-no-recursion): a tree is at most three deep
  Node draw_node(Draws& draws, int depth) {
    if (used_ + 2 > inputs || depth == 2 || draws.chance(depth == 0 ? 0.1 : 0.6)) {
      const auto kind = static_cast<Kind>(draws.between(0, static_cast<Index>(Kind::levels)));
      kinds_[static_cast<std::size_t>(used_)] = kind;
      const Node leaf{kind, used_++, draws.between(4, 6)};
      return draws.chance(0.2) ? Node{Kind::intercept, 0, 0, {leaf}} : leaf;
    }
    Node node{draws.chance(0.5) ? Kind::concat : Kind::product};
    do {
      node.children.push_back(draw_node(draws, depth + 1));
    } while (used_ < inputs && (node.children.size() < 2 || (node.kind == Kind::concat && draws.chance(0.3))));
    return node.children.size() > 1 ? node : node.children[0];
  }

  /// g, g a, g b, g a b and perhaps g a^2, as parts of their own, each spelled in one of several ways.
  Node draw_terms(Draws& draws) {
    used_ = 3;
    decades_ = 5;  // The rows have such products about 0, and so lose the digits of both origins.
    const std::array factors{Kind::spline, Kind::bumps, Kind::contrasts, Kind::levels, Kind::waves};
    const Node g{factors.at(static_cast<std::size_t>(draws.between(0, 4))), 2, 4};
    kinds_ = {Kind::line, Kind::line, g.kind, Kind::line};
    const auto times = [](const Node& a, const Node& b) { return Node{Kind::product, 0, 0, {a, b}}; };
    const auto input = [&](Index k) { return Node{draws.chance(0.7) ? Kind::plain : Kind::first_power, k}; };
    std::vector<Node> terms{input(1), times(input(0), input(1))};
    if (draws.chance(0.3)) terms.push_back(draws.chance(0.5) ? Node{Kind::square, 0} : times(input(0), input(0)));
    if (draws.chance(0.4)) {
      terms.push_back({Kind::line, 0});
      const Node polynomial{Kind::concat, 0, 0, terms};
      if (draws.chance(0.5)) return draws.chance(0.5) ? polynomial : times(g, polynomial);
    } else {
      terms.push_back(input(0));
    }
    for (Node& term : terms) term = times(g, term);
    if (terms.back().children[1].kind != Kind::line) terms.push_back(g);
    return {Kind::concat, 0, 0, terms};
  }

  static bool is_one_power(const Node& node) { return node.kind == Kind::first_power || node.kind == Kind::square; }

  static Index size_of(const Node& node) {
    if (node.kind == Kind::plain || is_one_power(node)) return 1;
    Index size = node.kind == Kind::product ? 1 : 0;
    for (const Node& child : node.children)
      size = node.kind == Kind::product ? size * size_of(child) : size + size_of(child);
    const bool many = node.kind == Kind::spline || node.kind == Kind::quantiles || node.kind == Kind::bumps;
    return node.kind == Kind::intercept ? size + 1 : !node.children.empty() ? size : many ? node.size : 3;
  }

  static bool has_constant(const Node& node) {
    if (node.kind == Kind::concat) return std::any_of(node.children.begin(), node.children.end(), has_constant);
    if (node.kind == Kind::product) return std::all_of(node.children.begin(), node.children.end(), has_constant);
    return node.kind != Kind::plain && node.kind != Kind::waves && node.kind != Kind::bumps && !is_one_power(node);
  }

  static void describe(const Node& node, std::ostream& out) {
    const std::array names{"line",      "polynomial", "selected", "standardized", "plain",     "spline",
                           "quantiles", "waves",      "bumps",    "chebyshev",    "contrasts", "levels",
                           "x",         "x^2",        "concat",   "product",      "intercept"};
    out << names.at(static_cast<std::size_t>(node.kind)) << (node.children.empty() ? " " : "( ");
    for (const Node& child : node.children) describe(child, out);
    out << (node.children.empty() ? "" : ") ");
  }

  Any build(const Node& node, const Coordinates& at, support::Seeded& order) const {
    if (node.children.empty()) return bl::select_columns(leaf(node, at, order), {node.input}, inputs);
    std::vector<Any> parts;
    for (const Node& child : node.children) parts.push_back(build(child, at, order));
    if (at.order != 0)
      std::rotate(parts.begin(), parts.begin() + order.below(static_cast<Index>(parts.size())), parts.end());
    if (node.kind == Kind::intercept) return bl::with_intercept(parts[0]);
    return node.kind == Kind::product ? Any(bl::product(parts[0], parts[1])) : bl::concat(parts);
  }
  // NOLINTEND(misc-no-recursion)

  Any leaf(const Node& node, const Coordinates& at, support::Seeded& order) const {
    const double lo = at.of(node.input, 0);
    const double hi = at.of(node.input, reach);
    const VectorXd own = x(at).col(node.input);
    std::vector<double> labels{lo, at.of(node.input, 1), at.of(node.input, 2)};
    if (at.order != 0) std::rotate(labels.begin(), labels.begin() + order.below(3), labels.end());
    switch (node.kind) {
      case Kind::line:
        return bl::with_intercept(bl::Linear(1));
      case Kind::polynomial:
        return bl::Polynomial(2);
      case Kind::selected:
        return bl::with_intercept(Any(bl::select_features(Any(bl::Polynomial(3)), {1, 2})));
      case Kind::standardized:
        return bl::standardize(Any(bl::Polynomial(2)), own);
      case Kind::plain:
        return bl::Linear(1);
      case Kind::first_power:
      case Kind::square:
        return bl::select_features(Any(bl::Polynomial(2)), {node.kind == Kind::square ? 2 : 1});
      case Kind::spline:
        return bl::BSpline<>::uniform(lo, hi, node.size);
      case Kind::quantiles:
        return bl::BSpline<>::quantile(own, node.size, 2);
      case Kind::waves:
        return bl::Fourier(11 * at.units(node.input), 1);
      case Kind::bumps:
        return bl::GaussianRadial<>::grid(lo, hi, node.size);
      case Kind::chebyshev:
        return bl::Chebyshev(lo, hi, 2);
      case Kind::contrasts:
        return bl::Categorical<double>(labels);
      default:
        return bl::Categorical<double>(labels).all_levels();
    }
  }

  Index used_ = 0;
  double decades_ = 0;  // Of the farthest origin.
  std::vector<Kind> kinds_;
  Node root_{};
  MatrixXd x_;
  VectorXd y_;
};

/// The curve of this model at the first rows, back in the first coordinates. Nothing if it is refused.
std::optional<Curve> fitted(const Tree& tree, const Coordinates& at, Index model, Draws& draws) {
  const Any basis = tree.basis(at);
  const MatrixXd shown = tree.x(at).topRows(8);
  MatrixXd rows(tree.x(at).rows(), inputs + 1);
  rows << tree.x(at), tree.y(at);
  if (at.order != 0) rows = support::Seeded(at.order).shuffled(rows);
  const MatrixXd x = rows.leftCols(inputs);
  const VectorXd y = rows.col(inputs);
  const bl::StdDev noise{at.y_unit};
  try {
    Curve curve = model <= 2   ? curve_of(bl::Regression(basis).fit(x, y), shown)
                  : model == 3 ? curve_of(bl::Regression(basis, Prior::standardized()).fit(x, y), shown)
                  : model == 4 ? curve_of(bl::EvidenceRegression(basis).fit(x, y), shown)
                  : model == 5 ? curve_of(bl::MleRegression(basis).fit(x, y), shown)
                  : model == 6 ? curve_of(bl::ConjugateRegression(basis).fit(x, y), shown)
                  : model == 7 ? curve_of(bl::BayesianRegression(basis, Prior::flat(), noise).fit(x, y), shown)
                               : Curve{bl::MapRegression(basis, bl::Ridge{0}).fit(x, y).predict_mean(shown),
                                       VectorXd::Constant(8, at.y_unit / 10)};
    // The highest evidence may prune everything, and leave errors of 0.
    return Curve{curve.mean.array() / at.y_unit - at.y_origin, curve.error.array() / at.y_unit + 1e-6};
  } catch (const std::domain_error& error) {
    draws.text << ", " << error.what();
    return std::nullopt;
  }
}

}  // namespace

Verdict change_coordinates(Draws& draws, bool plant) {
  const Tree tree(draws);
  const Index model = draws.noted("model", draws.between(0, 8));
  const std::optional<Curve> expected = fitted(tree, {}, model, draws);
  const std::optional<Curve> found = fitted(tree, tree.draw_coordinates(draws), model, draws);
  if (!expected || !found) return {expected || found ? 1e300 : 0, true};
  return {distance(planted(*found, plant), *expected) / 0.01};
}

Verdict take_other_routes(Draws& draws, bool plant) {
  const Tree tree(draws);
  const Coordinates at = tree.draw_coordinates(draws);
  const Any basis = tree.basis(at);
  const MatrixXd x = tree.x(at);
  const VectorXd y = tree.y(at);
  const Index first = x.rows() - 20;
  const auto model = draws.noted("standardized", draws.chance(0.3)) ? bl::Regression(basis, Prior::standardized())
                                                                    : bl::Regression(basis);
  const Coordinates plain;
  if (!bl::Regression(tree.basis(plain))
           .dependent_features(
               bl::MleRegression(tree.basis(plain)).statistics(tree.x(plain).topRows(first), y.head(first)))
           .empty())
    return {0, true};  // As when no row is in some cell of a product of categories.
  const auto fit = model.fit(x, y);
  const Curve expected = curve_of(fit, x);
  const auto saved = nlohmann::json(model.fit(x.topRows(first), y.head(first))).get<bl::RegressionFit<Any>>();
  double worst = draws.noted(
      "updated", distance(planted(curve_of(saved.updated(x.bottomRows(20), y.tail(20)), x), plant), expected));
  const auto note = [&](const char* route, const Curve& found, const Curve& right) {
    worst = std::max(worst, draws.noted(route, distance(found, right)));
  };
  note("array", curve_of(bl::Predictor(fit.basis(), fit.predictor().to_array()), x), expected);
  const Curve one{expected.mean.head(1), expected.error.head(1)};
  const auto point = fit.predict_one(x.row(0));
  note("one point", {VectorXd::Constant(1, point.mean()), VectorXd::Constant(1, point.standard_error())}, one);
  const VectorXd larger = VectorXd::Constant(1, expected.error.head(2).maxCoeff());  // One is 0 where all features are.
  note("difference", {VectorXd::Constant(1, bl::difference(fit, x.row(0), x.row(1)).mean() + expected.mean(1)), larger},
       {one.mean, larger});

  // A prior on the coefficients as they stand suits inputs near 0, and there an online learner must agree with a batch.
  Coordinates near_zero;
  near_zero.order = at.order;
  const MatrixXd own_x = tree.x(near_zero);
  const VectorXd own_y = tree.y(near_zero);
  const Prior wide = Prior::isotropic(bl::StdDev{3});
  const bl::BayesianRegression batch(tree.basis(near_zero), wide, bl::StdDev{1});
  const Index learned = draws.chance(0.5) ? 0 : first;
  bl::OnlineRegression online(batch.fit(own_x.topRows(learned), own_y.head(learned)));
  for (Index i = x.rows() - 1; i >= learned; --i) online.add_one(own_x.row(i), own_y(i));
  note("online", curve_of(online, own_x), curve_of(batch.fit(own_x, own_y), own_x));
  return {worst / 0.01};
}

}  // namespace learned
