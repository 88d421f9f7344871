// Learns to balance a cart-pole by proximal policy optimisation. One entry acts, and another trains.
#include <algorithm>
#include <cstdio>
#include <memory>
#include <vector>

#include "cart_pole.hpp"
#include "common/options.hpp"
#include "common/progress.hpp"
#include "ingot/training.hpp"
#include "ppo.hpp"

namespace {

using sample::CartPole;

constexpr std::size_t steps_per_round = 8 * ppo::max_batch;
constexpr int passes_per_round = 6;
constexpr float discount = 0.99F;
constexpr float trace_decay = 0.95F;
constexpr float reward = 0.1F;  // for each step

struct Step {
  std::array<float, 4> observation{};
  bool right = false;
  float chance = 0;
  float value = 0;
  float advantage = 0;
};

// Plays with the parameters as they were when it was made.
class Player {
 public:
  Player(const ppo::Params& params, std::mt19937& random) : random_(random) {
    ppo::prepare(params, *policy_).or_exit();
  }

  std::vector<Step> play_episode() {
    std::vector<Step> steps;
    CartPole cart(random_);
    while (!cart.ended()) cart.push(steps.emplace_back(act(cart)).right);

    // Generalised advantage estimation. Reaching the time limit is no failure, so its value counts.
    float next_value = cart.failed() ? 0 : act(cart).value;
    float advantage = 0;
    for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
      advantage = reward + discount * next_value - step->value + discount * trace_decay * advantage;
      step->advantage = advantage;
      next_value = step->value;
    }
    return steps;
  }

 private:
  Step act(const CartPole& cart) {
    Step step{cart.observation()};
    const ppo::act::Outputs out{.right = step.right, .chance = step.chance, .value = step.value};
    ppo::act::infer(*policy_, {.observation = step.observation}, out, workspace_, random_()).or_exit();
    return step;
  }

  std::mt19937& random_;
  std::unique_ptr<ppo::Prepared> policy_ = std::make_unique<ppo::Prepared>();
  ppo::act::Workspace workspace_{{.batch = 1}};
};

void find_gradient(const ppo::Params& params, std::span<const Step> steps, ppo::Grads& grads,
                   ppo::train::Workspace& workspace) {
  std::vector<float> observation;
  std::vector<std::uint8_t> pushed_right;
  std::vector<float> old_chance;
  std::vector<float> advantage;
  std::vector<float> target_value;
  for (const Step& step : steps) {
    observation.insert(observation.end(), step.observation.begin(), step.observation.end());
    pushed_right.push_back(step.right ? 1 : 0);
    old_chance.push_back(step.chance);
    advantage.push_back(step.advantage);
    target_value.push_back(step.value + step.advantage);
  }
  const ppo::train::Inputs in{observation, pushed_right, old_chance, advantage, target_value};
  ppo::zero_grads(grads);
  ppo::train::forward_backward(params, in, {}, grads, workspace).or_exit();
}

}  // namespace

int main(int argc, char** argv) {
  int rounds = 50;
  sample::parse_options(argc, argv, {{"--rounds", &rounds, "Rounds of playing and then learning"}});

  auto params = std::make_unique<ppo::Params>();
  auto grads = std::make_unique<ppo::Grads>();
  ppo::init(*params, 1);
  ppo::train::Workspace workspace;
  ingot::Optimiser optimiser{*params, *grads, ingot::AdamW{.learning_rate = 1e-3}};

  std::mt19937 random;
  sample::Progress progress(rounds, "episode length");
  for (int round = 0; round < rounds; ++round) {
    Player player(*params, random);
    std::vector<Step> steps;
    int episodes = 0;
    for (; steps.size() < steps_per_round; ++episodes)
      std::ranges::copy(player.play_episode(), std::back_inserter(steps));

    for (int pass = 0; pass < passes_per_round; ++pass) {
      std::ranges::shuffle(steps, random);
      for (std::size_t first = 0; first < steps_per_round; first += ppo::max_batch) {
        find_gradient(*params, std::span(steps).subspan(first, ppo::max_batch), *grads, workspace);
        optimiser.step().or_exit();
      }
    }
    progress.advance(static_cast<double>(steps.size()) / episodes);
  }

  Player player(*params, random);
  double total = 0;
  for (int episode = 0; episode < 100; ++episode) total += static_cast<double>(player.play_episode().size());
  std::printf("mean length of 100 episodes, out of %d: %.1f\n", CartPole::time_limit, total / 100);
}
