// How a *_bench.cpp declares a job:
//
//     void posterior(Contest& contest) {
//       ... build data of contest.size() ...
//       contest.run({"ours", work, answer}, {{"Eigen", peer_work, peer_answer}});
//     }
//     const Job posterior_job("posterior", standard_sizes, posterior);
#pragma once

#include <Eigen/Core>
#include <functional>
#include <string>
#include <utility>
#include <vector>

namespace bench {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

struct Size {
  Index rows;
  Index columns;
};

/// Bound by memory, by both, and by arithmetic; each with a neighbour that fits no vector width.
inline const std::vector<Size> standard_sizes{{1'000'000, 16}, {1'000'003, 17}, {200'000, 64},
                                              {200'003, 61},   {20'000, 512},   {20'011, 509}};

/// One way to do a job.
struct Entrant {
  std::string name;
  std::function<void()> work;        ///< Timed.
  std::function<VectorXd()> answer;  ///< Not timed; called straight after `work`, so entrants may share storage.
};

/// One job at one size.
class Contest {
 public:
  struct Time {
    std::string name;
    double seconds;
  };

  explicit Contest(Size size) : size_(size) {}

  [[nodiscard]] Size size() const { return size_; }

  /// Times the entrants in turn, several times over, and keeps the best time of each.
  /// @throws std::runtime_error if a peer's answer differs from ours by more than `tolerance`, relative, in norm.
  void run(const Entrant& ours, const std::vector<Entrant>& peers, double tolerance = 1e-9);

  /// Ours, then the peers'.
  [[nodiscard]] const std::vector<Time>& times() const { return times_; }

 private:
  Size size_;
  std::vector<Time> times_;
};

/// Constructing one, at namespace scope, adds it to the program.
struct Job {
  Job(std::string job_name, std::vector<Size> job_sizes, std::function<void(Contest&)> job_body)
      : name(std::move(job_name)), sizes(std::move(job_sizes)), body(std::move(job_body)) {
    all().push_back(this);
  }

  static std::vector<const Job*>& all() {
    static std::vector<const Job*> jobs;
    return jobs;
  }

  std::string name;
  std::vector<Size> sizes;
  std::function<void(Contest&)> body;
};

}  // namespace bench
