// A contextual bandit by Thompson sampling. Each of three arms pays a noisy linear function of a context. Draw one
// plausible function for each arm and play the best: an arm is then tried as often as it is likely to be the best.
#include <bayeslin/bayeslin.hpp>
#include <cstdio>
#include <random>
#include <string>
#include <vector>

#include "support/plot.hpp"

namespace bl = bayeslin;
using Eigen::Index;
using Eigen::Vector2d;
using Eigen::VectorXd;

int main() {
  std::mt19937_64 rng(8);
  const Vector2d payoff[] = {{0.2, -0.6}, {0.6, 0.0}, {0.1, 0.7}};  // Intercept and slope, hidden from the player.
  const bl::StdDev spread{0.5};
  const bl::Normal<double> noise(0.0, spread), contexts(0.0, bl::StdDev{1.0});
  const bl::OnlineRegression untried(bl::Polynomial<double>(1), bl::Prior<double>::isotropic(bl::StdDev{1.0}), spread);

  // Regret is the expected reward lost by not playing the best arm, summed over the rounds.
  const int rounds = 500, games = 20;
  const auto play = [&](bool thompson) {
    std::vector arms(3, untried);
    VectorXd regret = VectorXd::Zero(rounds + 1);
    for (int round = 1; round <= rounds; ++round) {
      const double context = contexts.sample(rng);
      VectorXd believed(3), actual(3);
      for (int a = 0; a < 3; ++a) {
        const VectorXd w = thompson ? arms[a].sample_coefficients(rng) : arms[a].coefficients();
        believed[a] = w[0] + w[1] * context;
        actual[a] = payoff[a][0] + payoff[a][1] * context;
      }
      Index chosen = 0;
      believed.maxCoeff(&chosen);
      arms[chosen].add_one(context, actual[chosen] + noise.sample(rng));
      regret[round] = regret[round - 1] + actual.maxCoeff() - actual[chosen];
    }
    return regret;
  };

  // The greedy player trusts the posterior mean, so a little bad luck can put it off a good arm for ever.
  VectorXd thompson = VectorXd::Zero(rounds + 1), greedy = thompson;
  for (int game = 0; game < games; ++game) {
    thompson += play(true) / games;
    greedy += play(false) / games;
  }
  std::printf("Mean regret over %d games\nround   Thompson   greedy\n", games);
  for (const int round : {10, 50, 100, 250, 500})
    std::printf("%5d %10.1f %8.1f\n", round, thompson[round], greedy[round]);

  const VectorXd round = VectorXd::LinSpaced(rounds + 1, 0, rounds);
  support::Plot plot("Thompson sampling explores, while greed gets stuck", "round",
                     "regret so far, mean of " + std::to_string(games) + " games");
  plot.line(round, thompson, "Thompson sampling", support::blue).dashed(round, greedy, "greedy", support::vermilion);
  support::save("thompson_bandit.png", {plot});
}
