// What goes to standard error as the program runs: notes, and how much of a long file has been read.
#pragma once

#include <unistd.h>

#include <chrono>
#include <cstdio>

#include "../support/csv.hpp"

namespace fit_csv {

inline void note(const std::string& text) { std::fprintf(stderr, "fit_csv: %s\n", text.c_str()); }

class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { clear(); }

  void clear() {
    if (width_ > 0) std::fprintf(stderr, "\r%*s\r", width_, "");
    width_ = 0;
  }

  /// Writes at most twice a second, and nothing in the first half second.
  void show(const support::CsvReader& file, std::size_t rows) {
    if (!on_terminal_ || Clock::now() - last_ < std::chrono::milliseconds(500)) return;
    last_ = Clock::now();
    width_ = std::fprintf(stderr, "\rread %zu rows, %zu MB", rows, file.bytes_read() / 1000000);
  }

 private:
  using Clock = std::chrono::steady_clock;

  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
  Clock::time_point last_ = Clock::now();
  int width_ = 0;
};

}  // namespace fit_csv
