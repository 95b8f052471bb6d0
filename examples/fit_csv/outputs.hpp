// Files that appear whole or not at all.
#pragma once

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace fit_csv {

/// The files that a run writes. Each is drafted beside its place, and only `commit` moves the drafts there.
class Outputs {
 public:
  /// Of a run that reads `inputs`.
  explicit Outputs(std::vector<std::string> inputs) : inputs_(std::move(inputs)) {}
  Outputs(const Outputs&) = delete;
  Outputs& operator=(const Outputs&) = delete;
  ~Outputs() {
    for (const auto& [place, draft] : drafts_) std::remove(draft.c_str());
  }

  /// The draft in which to write `path`, once that is known to be safe and possible. No path has no draft.
  std::string add(const std::string& path) {
    namespace fs = std::filesystem;
    if (path.empty()) return {};
    const auto refuse = [&path](const std::string& why) {
      throw std::runtime_error("cannot write " + path + ": " + why);
    };
    if (path == "-" || (fs::exists(path) && !fs::is_regular_file(path))) refuse("it is not an ordinary file");
    for (const std::string& input : inputs_) {
      std::error_code absent;
      if (fs::equivalent(path, input == "-" ? "/dev/stdin" : input, absent)) refuse("it is an input of this run");
    }
    if (fs::exists(path) && access(path.c_str(), W_OK) != 0) refuse(std::strerror(errno));
    const fs::path place = fs::weakly_canonical(fs::absolute(path));
    const std::string draft = place.string() + ".partial" + std::to_string(getpid());
    if (!drafts_.emplace(place, draft).second) refuse("two results would go there");
    if (!std::ofstream(draft)) refuse(std::strerror(errno));
    std::remove(draft.c_str());  // So that a fit that is interrupted leaves nothing.
    return draft;
  }

  void commit() const {
    namespace fs = std::filesystem;
    for (const auto& [place, draft] : drafts_) {
      if (fs::exists(place)) fs::permissions(draft, fs::status(place).permissions());
      fs::rename(draft, place);
    }
  }

 private:
  std::vector<std::string> inputs_;
  std::map<std::filesystem::path, std::string> drafts_;
};

}  // namespace fit_csv
