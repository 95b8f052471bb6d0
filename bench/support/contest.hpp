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

/// A contest has the fewest rounds, and more while its time lasts.
struct Rules {
  int fewest_rounds = 3;
  double seconds = 0.8;
  std::string peer_prefix;  ///< Only peers whose names start so take part.
};

/// One job at one size.
class Contest {
 public:
  struct Time {
    std::string name;
    double seconds;
  };

  Contest(Size size, Rules rules) : size_(size), rules_(std::move(rules)) {}

  [[nodiscard]] Size size() const { return size_; }

  /// Times the entrants in turn, several times over, and keeps the best time of each.
  /// @throws std::runtime_error if a peer's answer differs from ours by more than `tolerance`, relative, in norm.
  void run(const Entrant& ours, std::vector<Entrant> peers, double tolerance = 1e-9);

  /// Ours, then the peers'.
  [[nodiscard]] const std::vector<Time>& times() const { return times_; }

 private:
  Size size_;
  Rules rules_;
  std::vector<Time> times_;
};

/// Constructing one, at namespace scope, adds it to the program.
struct Job {
  enum Show { ratios, share_of_limit };

  Job(std::string job_name, std::vector<Size> job_sizes, std::function<void(Contest&)> job_body, Show job_show = ratios)
      : name(std::move(job_name)), sizes(std::move(job_sizes)), body(std::move(job_body)), show(job_show) {
    all().push_back(this);
  }

  static std::vector<const Job*>& all() {
    static std::vector<const Job*> jobs;
    return jobs;
  }

  /// "name ROWSxCOLUMNS".
  [[nodiscard]] std::string label(Size size) const;
  /// Holds a contest, and returns its times.
  [[nodiscard]] std::vector<Contest::Time> run(Size size, const Rules& rules) const;

  std::string name;
  std::vector<Size> sizes;
  std::function<void(Contest&)> body;
  Show show;
};

/// Says how each side was built.
void print_setting();

}  // namespace bench
