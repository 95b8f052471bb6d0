#include "sheet.hpp"

#include <random>

#include "progress.hpp"

namespace fit_csv {
namespace {

void check_store(bool worked) {
  if (!worked)
    throw std::runtime_error(std::string("cannot keep the rows in a temporary file: ") + std::strerror(errno));
}

}  // namespace

Sheet::Sheet(support::CsvReader& file, const std::vector<bl::ColumnUse>& columns,
             const std::vector<std::size_t>& unnamed) {
  check_store(store_ != nullptr);
  for (const bl::ColumnUse& use : columns) cells_.emplace_back(use, file, false);
  Block block(cells_.size() + 1);
  const auto store = [&] {
    for (std::vector<double>& values : block) {
      check_store(std::fwrite(values.data(), sizeof(double), values.size(), store_.get()) == values.size());
      values.clear();
    }
  };
  for (Progress progress; file.next();) {
    if (file.blank()) continue;
    for (const std::size_t j : unnamed) {
      if (!file.cell(j).empty()) file.refuse(j, "is in a column with no name; name it, or choose the inputs");
    }
    for (std::size_t k = 0; k < cells_.size(); ++k) block[k].push_back(cells_[k].read());
    block.back().push_back(static_cast<double>(file.line()));
    if (++rows_ % block_rows != 0) continue;
    store();
    progress.show(file, static_cast<std::size_t>(rows_));
  }
  if (rows_ == 0) throw std::runtime_error(file.name() + " has no rows to fit");
  store();
  check_store(std::fflush(store_.get()) == 0);
  for (CellReader& cells : cells_) cells.finish();
  if (file.comments() > 0)
    note("lines that begin with # are comments: " + std::to_string(file.comments()) + " among the rows");
}

void Sheet::for_each_block(const std::function<void(const Block&)>& use) const {
  std::rewind(store_.get());
  Block block(cells_.size() + 1);
  for (Index first = 0; first < rows_; first += block_rows) {
    for (std::vector<double>& values : block) {
      values.resize(static_cast<std::size_t>(std::min(block_rows, rows_ - first)));
      check_store(std::fread(values.data(), sizeof(double), values.size(), store_.get()) == values.size());
    }
    use(block);
  }
}

bl::Table Sheet::table_of(const Block& block) const {
  bl::Table table;
  for (std::size_t k = 0; k < cells_.size(); ++k) table.add(cells_[k].column(block[k]));
  table.with_lines(std::vector<Index>(block.back().begin(), block.back().end()));
  return table;
}

void Sheet::for_each_chunk(const std::function<void(const bl::Table&)>& use) const {
  for_each_block([&](const Block& block) { use(table_of(block)); });
}

bl::Table Sheet::sample(Index most) const {
  constexpr Index run = 64;  // It divides a block.
  Block kept(cells_.size() + 1);
  Index wanted = std::min(most, rows_);
  Index left = rows_;
  std::mt19937_64 rng;
  for_each_block([&](const Block& block) {
    const auto count = static_cast<Index>(block[0].size());
    for (Index i = 0; i < count; i += run, left -= run) {
      // Selection sampling: each run is taken with the chance that leaves just enough for the rest.
      if (static_cast<Index>(rng() % static_cast<std::size_t>(left)) >= wanted) continue;
      const Index size = std::min({run, count - i, wanted});
      for (std::size_t k = 0; k < kept.size(); ++k)
        kept[k].insert(kept[k].end(), block[k].begin() + i, block[k].begin() + i + size);
      wanted -= size;
    }
  });
  return table_of(kept);
}

}  // namespace fit_csv
