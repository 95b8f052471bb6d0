#include "formula.hpp"

#include <set>
#include <tao/pegtl.hpp>
#include <tao/pegtl/contrib/parse_tree.hpp>

namespace fit_csv {
namespace {

constexpr int deepest = 32;
constexpr std::size_t most_terms = 4096;

namespace grammar {

using namespace tao::pegtl;  // NOLINT(google-build-using-namespace)

template <class Rule>
struct Token : seq<Rule, star<space>> {};
template <char C>
struct Mark : Token<one<C>> {};

struct Letter : sor<alpha, one<'_'>, range<'\x80', '\xFF'>> {};
struct Word : sor<seq<Letter, star<sor<Letter, digit, one<'.'>>>>, seq<one<'.'>, plus<sor<Letter, digit>>>> {};
struct Quoted : plus<not_one<'`'>> {};
struct Name : Token<sor<Word, if_must<one<'`'>, Quoted, one<'`'>>>> {};
struct Number : seq<opt<one<'.'>>, digit, star<sor<digit, one<'.'>, seq<one<'e', 'E'>, opt<one<'+', '-'>>>>>> {};
struct Dot : one<'.'> {};

struct Sum;
struct Value;
struct Open : Mark<'('> {};
struct Close : Mark<')'> {};
struct Call : seq<Token<Word>, Open, list_must<Value, Mark<','>>, must<Close>> {};
struct Value : sor<Token<Number>, Call, Name> {};
struct Atom : sor<Value, Token<Dot>, if_must<Open, Sum, Close>> {};
struct Interaction : list_must<Atom, Mark<':'>> {};
struct Crossing : list_must<Interaction, Mark<'*'>> {};
struct Minus : if_must<Mark<'-'>, Crossing> {};
struct Sum : seq<sor<Minus, Crossing>, star<sor<Minus, if_must<Mark<'+'>, Crossing>>>> {};
struct Whole : seq<star<space>, must<Value, Mark<'~'>, Sum, eof>> {};

template <class Rule>
using Kept = parse_tree::selector<
    Rule, parse_tree::store_content::on<Word, Quoted, Number, Dot, Call, Interaction, Crossing, Minus, Sum>>;

template <class Rule>
constexpr const char* expected = "a term should be here";
template <>
constexpr const char* expected<Value> = "a column or a number should be here";
template <>
constexpr const char* expected<Close> = "a ) should be here";
template <>
constexpr const char* expected<Quoted> = "a name should be here";
template <>
constexpr const char* expected<one<'`'>> = "the backquote is never closed";
template <>
constexpr const char* expected<Mark<'~'>> =
    "a ~ should follow the target; a name with spaces or signs needs `backquotes`";
template <>
constexpr const char* expected<eof> = "one of + - * : should be here; a name with spaces or signs needs `backquotes`";

/// Says what was expected, and bounds the depth of the recursion.
template <class Rule>
struct Control : normal<Rule> {
  static inline int depth = 0;

  template <class Input, class... States>
  [[noreturn]] static void raise(const Input& in, States&&... /*states*/) {
    throw parse_error(expected<Rule>, in);
  }
  template <class Input, class... States>
  static void success(const Input& in, States&&... /*states*/) {
    if (std::is_same_v<Rule, Close>) --Control<Open>::depth;
    if (std::is_same_v<Rule, Open> && ++depth > deepest)
      throw parse_error("brackets are nested more than " + std::to_string(deepest) + " deep", in);
  }
};

}  // namespace grammar

using Node = tao::pegtl::parse_tree::node;
using Terms = std::vector<Term>;

[[noreturn]] void refuse_formula(const std::string& text, std::size_t byte, const std::string& why) {
  const std::size_t from = byte > 60 ? byte - 60 : 0;
  std::string shown = text.substr(from, 100);
  const auto is_control = [](unsigned char c) { return c < ' '; };
  std::replace_if(shown.begin(), shown.end(), is_control, ' ');
  const auto starts_a_letter = [](unsigned char c) { return (c & 0xC0U) != 0x80U; };
  const auto width = std::count_if(text.data() + from, text.data() + byte, starts_a_letter);
  throw FormulaError("--formula: " + why + "\n  " + shown + "\n  " + std::string(static_cast<std::size_t>(width), ' ') +
                     '^');
}

/// What to write in place of the parts of R's notation that are not understood.
std::string advice_at(char sign, const std::string& otherwise) {
  if (sign == '^') return "there is no ^; write powers as poly(x, 2), and interactions with *";
  if (sign == '|')
    return "there is no |; for an offset in each group, give --noise grouped GROUP, and for slopes add their columns";
  if (sign == '=') return "arguments have no names; write poly(x, 2) or s(x, 5)";
  const bool arithmetic =
      sign == '/' || ((sign == '+' || sign == '-' || sign == '*') && otherwise == grammar::expected<grammar::Close>);
  return arithmetic ? "a formula does no arithmetic; add a column to the file" : otherwise;
}

/// Multiplies out a syntax tree.
class Expander {
 public:
  Expander(const std::string& text, const Vocabulary& columns) : text_(text), columns_(columns) {}

  Formula expand(const Node& target, const Node& sum) {
    all_.target = variable(target);
    if (all_.target.kind == Kind::factor) refuse(target, "the target must be a number");
    Terms terms = terms_of(sum, true);
    std::stable_sort(terms.begin(), terms.end(), [](const Term& a, const Term& b) { return a.size() < b.size(); });
    if (terms.empty() && !all_.intercept) refuse(sum, "no term is left");

    // A column that was only subtracted is not read.
    Formula used{all_.target, {}, all_.factors, terms, all_.intercept};
    std::set<std::size_t> factors;
    for (const Term& term : terms) factors.insert(term.begin(), term.end());
    for (const std::size_t f : factors)
      used.factors[f].input = place_of(all_.inputs[all_.factors[f].input], used.inputs);
    for (const Variable& input : used.inputs) {
      if (input.column == used.target.column) refuse(target, "the target is on both sides");
    }
    return used;
  }

 private:
  [[noreturn]] void refuse(const Node& node, const std::string& why) const {
    refuse_formula(text_, node.begin().byte, why);
  }

  static std::size_t place_of(const Variable& wanted, std::vector<Variable>& list) {
    const auto same = [&](const Variable& v) {
      return v.column == wanted.column && v.kind == wanted.kind && v.logged == wanted.logged;
    };
    const auto place = static_cast<std::size_t>(std::find_if(list.begin(), list.end(), same) - list.begin());
    if (place == list.size()) list.push_back(wanted);
    return place;
  }

  static std::string function_of(const Node& node) {
    return node.is_type<grammar::Call>() ? node.children[0]->string() : "";
  }

  /// A column, its log, or its levels.
  [[nodiscard]] Variable variable(const Node& node) const {
    const std::string function = function_of(node);
    const bool wraps = function == "log" || function == "factor";
    if (wraps && node.children.size() != 2) refuse(node, function + "() takes one column");
    const Node& name = wraps ? *node.children[1] : node;
    if (!name.is_type<grammar::Word>() && !name.is_type<grammar::Quoted>()) refuse(name, "a column should be here");
    try {
      return {columns_.find(name.string()), function == "factor" ? Kind::factor : Kind::unknown, function == "log"};
    } catch (const std::runtime_error& error) {
      refuse(name, error.what());
    }
  }

  [[nodiscard]] int whole_number(const Node& node, int least, int most) const {
    const double value = node.is_type<grammar::Number>() ? support::parse_number(node.string_view()) : NAN;
    if (value >= least && value <= most && value == std::floor(value)) return static_cast<int>(value);
    refuse(node, "a whole number from " + std::to_string(least) + " to " + std::to_string(most) + " should be here");
  }

  Term term_of(const Variable& input, Factor factor = {0}) {
    factor.input = place_of(input, all_.inputs);
    const auto same = [&](const Factor& f) {
      return f.input == factor.input && f.shape == factor.shape && f.count == factor.count && f.period == factor.period;
    };
    std::vector<Factor>& list = all_.factors;
    const auto place = static_cast<std::size_t>(std::find_if(list.begin(), list.end(), same) - list.begin());
    if (place == list.size()) list.push_back(factor);
    return {place};
  }

  Term term_of(const Node& node) {
    const std::string function = function_of(node);
    if (function.empty() || function == "log" || function == "factor") return term_of(variable(node));
    const auto& given = node.children;
    if (function == "poly") {
      if (given.size() != 3) refuse(node, "write poly(column, degree)");
      return term_of(variable(*given[1]), {0, Factor::Shape::polynomial, whole_number(*given[2], 1, 30)});
    }
    if (function == "s") {
      if (given.size() > 3) refuse(node, "write s(column) or s(column, functions), and a surface as s(a) * s(b)");
      return term_of(variable(*given[1]),
                     {0, Factor::Shape::spline, given.size() == 3 ? whole_number(*given[2], 4, 1000) : 0});
    }
    if (function != "season") refuse(node, "the functions are log, factor, poly, s and season");
    if (given.size() != 4) refuse(node, "write season(column, period, harmonics)");
    const double period = support::parse_number(given[2]->string_view());
    if (!(period > 0)) refuse(*given[2], "a positive period should be here");
    return term_of(variable(*given[1]), {0, Factor::Shape::season, whole_number(*given[3], 1, 500), period});
  }

  /// Adds those that are new.
  void join(Terms& terms, const Terms& more, const Node& node) const {
    std::set<Term> known(terms.begin(), terms.end());
    for (const Term& term : more) {
      if (known.insert(term).second) terms.push_back(term);
    }
    if (terms.size() > most_terms) refuse(node, "there are more than " + std::to_string(most_terms) + " terms");
  }

  /// Each term of `a` times each of `b`.
  [[nodiscard]] Terms products(const Terms& a, const Terms& b, const Node& node) const {
    if (a.size() * b.size() > 4 * most_terms)
      refuse(node, "there are more than " + std::to_string(most_terms) + " terms");
    Terms result;
    for (const Term& p : a) {
      for (const Term& q : b)
        std::set_union(p.begin(), p.end(), q.begin(), q.end(), std::back_inserter(result.emplace_back()));
    }
    return result;
  }

  /// `alone` says that the node is added or subtracted at the top, where 0 and 1 may stand.
  Terms terms_of(const Node& node, bool alone) {
    Terms terms;
    if (node.is_type<grammar::Sum>()) {
      for (const auto& child : node.children) {
        if (!child->is_type<grammar::Minus>()) {
          join(terms, terms_of(*child, alone), *child);
          continue;
        }
        subtracting_ = !subtracting_;
        const Terms list = terms_of(*child->children[0], alone);
        subtracting_ = !subtracting_;
        const std::set<Term> gone(list.begin(), list.end());
        terms.erase(std::remove_if(terms.begin(), terms.end(), [&](const Term& t) { return gone.count(t) > 0; }),
                    terms.end());
      }
    } else if (node.is_type<grammar::Crossing>() || node.is_type<grammar::Interaction>()) {
      terms = terms_of(*node.children[0], alone && node.children.size() == 1);
      for (std::size_t k = 1; k < node.children.size(); ++k) {
        const Node& child = *node.children[k];
        const Terms next = terms_of(child, false);
        const Terms both = products(terms, next, child);
        node.is_type<grammar::Crossing>() ? join(terms, next, child) : terms.clear();
        join(terms, both, child);
      }
    } else if (node.is_type<grammar::Dot>()) {
      const std::vector<std::string> names = columns_.others(all_.target.column);
      if (names.size() > most_terms) refuse(node, "there are more than " + std::to_string(most_terms) + " terms");
      for (const std::string& name : names) terms.push_back(term_of(Variable{name}));
    } else if (node.is_type<grammar::Number>()) {
      if (!alone || (node.string() != "0" && node.string() != "1"))
        refuse(node,
               "a number can only be 0 or 1, added or subtracted; a name that begins with a digit needs `backquotes`");
      all_.intercept = (node.string() == "1") != subtracting_;
    } else {
      terms.push_back(term_of(node));
    }
    return terms;
  }

  const std::string& text_;
  const Vocabulary& columns_;
  Formula all_;
  bool subtracting_ = false;
};

}  // namespace

Formula parse_formula(const std::string& text, const Vocabulary& columns) {
  namespace pegtl = tao::pegtl;
  try {
    grammar::Control<grammar::Open>::depth = 0;
    pegtl::memory_input input(text, "");
    const auto tree = pegtl::parse_tree::parse<grammar::Whole, grammar::Kept, pegtl::nothing, grammar::Control>(input);
    return Expander(text, columns).expand(*tree->children[0], *tree->children[1]);
  } catch (const pegtl::parse_error& error) {
    const std::size_t byte = error.positions()[0].byte;
    refuse_formula(text, byte, advice_at(text[byte], std::string(error.message())));
  }
}

}  // namespace fit_csv
