// `List` against `std::vector`, over random edits.
#include <bayeslin/detail/core/list.hpp>
#include <memory>
#include <string>
#include <vector>

#include "support/catch.hpp"
#include "support/seeded.hpp"

namespace list_test {

using bayeslin::Index;
using bayeslin::detail::List;

template <class T, class Make>
void check_edits(const Make& make) {
  support::Seeded seeded(1);
  List<T> list;
  std::vector<T> vector;
  for (int step = 0; step < 2000; ++step) {
    const T value = make(step);
    const Index place = seeded.below(list.size() + 1);
    const Index other = place + seeded.below(list.size() - place + 1);
    const Index edit = seeded.below(7);
    CAPTURE(step, edit);
    if (edit == 0) {
      CHECK(*list.insert(list.begin() + place, value) == *vector.insert(vector.begin() + place, value));
    } else if (edit == 1) {
      list.erase(list.begin() + place, list.begin() + other);
      vector.erase(vector.begin() + place, vector.begin() + other);
    } else if (edit == 2) {
      list.resize(place + 3, value);
      vector.resize(static_cast<std::size_t>(place + 3), value);
    } else if (edit == 3) {
      list.resize(other + 2);
      vector.resize(static_cast<std::size_t>(other + 2));
    } else if (edit == 4 && place < list.size()) {
      list = List<T>(list);  // It has no room to spare, and so moves the element that it is given.
      list.push_back(list[place]);
      vector.push_back(vector.data()[place]);
    } else {
      const List<T> part(list.begin() + place, list.begin() + other);
      list.append(part.begin(), part.end());
      vector.insert(vector.end(), part.begin(), part.end());
    }
    REQUIRE(to_vector(list) == vector);
  }
}

TEST_CASE("A list is edited as a vector is", "[core]") {
  check_edits<double>([](int step) { return step + 0.5; });
  check_edits<std::string>([](int step) { return std::string(40, 'a') + std::to_string(step); });
}

TEST_CASE("A list ends the life of each element once, and a move empties it", "[core]") {
  const auto counted = std::make_shared<int>();
  check_edits<std::shared_ptr<int>>([&](int /*step*/) { return std::shared_ptr<int>(counted); });
  CHECK(counted.use_count() == 1);
  List<std::shared_ptr<int>> first(3, counted);
  List<std::shared_ptr<int>> second(5, counted);
  second = first;
  CHECK(counted.use_count() == 7);
  second = std::move(first);
  CHECK(counted.use_count() == 4);
  CHECK(first.empty());  // NOLINT(bugprone-use-after-move)
}

}  // namespace list_test
