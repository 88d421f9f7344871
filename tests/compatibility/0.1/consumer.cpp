// A program written against release 0.1, which every later release must build and run as it stands.
//
//   consumer FOLDER           compares what it computes from FOLDER's files with the answers there
//   consumer FOLDER --record  is how that release wrote the checkpoint and the answers
#include <algorithm>
#include <cmath>
#include <memory>

#include "ingot/atomic_file.hpp"
#include "ingot/tensor_file.hpp"
#include "ingot/training.hpp"
#include "net.hpp"
#include "shipped.hpp"

namespace {

namespace fs = std::filesystem;

void require(bool holds, const std::string& what) {
  if (holds) return;
  ingot::Result::failure("this no longer holds: " + what).or_exit();
}
#define REQUIRE(...) require(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__)

class Answers {
 public:
  template <class Values>
  void note(const std::string& name, const Values& values) {
    const std::vector<double> numbers(values.begin(), values.end());
    const auto bytes = std::as_bytes(std::span(numbers));
    file_.tensors[name] = {ingot::DType::f64, {std::ssize(numbers)}, {bytes.begin(), bytes.end()}};
  }

  // Every member, through the struct's table.
  template <class Struct>
  void note_all(const std::string& prefix, const Struct& object) {
    for (const ingot::TensorInfo& info : Struct::tensors()) {
      const auto* start = reinterpret_cast<const std::byte*>(&object) + info.offset;
      const bool is_complex = info.dtype == ingot::DType::c64;
      ingot::Tensor tensor{is_complex ? ingot::DType::f32 : info.dtype,
                           {info.shape.begin(), info.shape.begin() + info.rank},
                           {start, start + info.bytes()}};
      ingot::convert(tensor, ingot::DType::f64).or_exit();
      note(prefix + std::string(info.name), tensor.values<double>());
    }
  }

  void record(const fs::path& path) const { ingot::write_safetensors(path, file_).or_exit(); }

  // To within rounding, which depends on the CPU and on the compiler.
  void compare(const fs::path& path) const {
    ingot::TensorFile recorded;
    ingot::read_safetensors(path, recorded).or_exit();
    REQUIRE(recorded.tensors.size() == file_.tensors.size());
    const auto near = [](double a, double b) { return std::abs(a - b) <= 1e-4 * (1 + std::abs(b)); };
    for (const auto& [name, wanted] : recorded.tensors) {
      require(std::ranges::equal(file_.tensors.at(name).values<double>(), wanted.values<double>(), near),
              name + ", " + ingot::describe(wanted.dtype, wanted.shape));
    }
  }

 private:
  ingot::TensorFile file_;
};

struct InTurn final : ingot::ThreadPool {
  void run(int count, Task task, void* context) override {
    for (int index = 0; index < count; ++index) task(context, index);
  }
};

constexpr std::array<float, 24> samples{0.5F, -1.0F, 0.25F, 2.0F, -0.5F, 1.0F,  -2.0F, 0.5F,
                                        1.5F, 0.0F,  -1.0F, 0.5F, 1.0F,  1.0F,  0.75F, -1.5F,
                                        2.0F, -0.5F, -1.0F, 0.0F, 0.5F,  0.25F, -1.5F, -2.0F};
constexpr std::array<std::int32_t, 8> features{0, 5, 2, -1, 3, 3, 1, 4};
constexpr std::array<std::int64_t, 4> classes{0, 2, 1, 2};

static_assert(net::max_batch == 4 && net::shrink::trained.size() == 1 && net::shrink::trained[0] == "table");
static_assert(net::Params::tensors()[1].name == "0.gain" && net::State::tensors()[0].batched);
static_assert(std::is_trivially_copyable_v<net::Params> && std::is_trivially_copyable_v<net::Prepared>);

struct Model {
  explicit Model(const fs::path& folder) {
    ingot::load(folder / "weights.safetensors", *params, *state).or_exit();
  }

  std::unique_ptr<net::Params> params = std::make_unique<net::Params>();
  std::unique_ptr<net::Grads> grads = std::make_unique<net::Grads>();
  std::unique_ptr<net::State> state = std::make_unique<net::State>();
  std::unique_ptr<net::Prepared> prepared = std::make_unique<net::Prepared>();
};

void use_weights(const fs::path& folder, Answers& answers) {
  Model model(folder);
  answers.note_all("weights/", *model.params);
  answers.note_all("weights/", *model.state);
  REQUIRE(shipped::embedded_params().logits_weight == model.params->logits_weight);
  shipped::State embedded;
  shipped::load_embedded_state(embedded);
  REQUIRE(embedded.norm_running_var == model.state->norm_running_var);

  net::Params fresh;
  net::init(fresh, 7);
  answers.note_all("init/", fresh);
  answers.note_all("init/", net::State{});
  REQUIRE(fresh.n0_gain[0] == 2.0);

  ingot::save_subset("pair.safetensors", ingot::prefixed("module.", fresh), *model.params).or_exit();
  ingot::load_subset("pair.safetensors", ingot::prefixed("module.", *model.params)).or_exit();
  REQUIRE(model.params->table == fresh.table);
  const ingot::Result refused = ingot::load("pair.safetensors", fresh, *model.state);
  REQUIRE(!refused && std::string_view(refused.message()).find("module.") != std::string_view::npos);

  ingot::write_atomically("empty.npy", "").or_exit();
  ingot::Tensor tensor;
  REQUIRE(!ingot::read_npy("empty.npy", tensor));
}

void infer(const fs::path& folder, Answers& answers) {
  Model model(folder);
  net::prepare(*model.params, *model.prepared).or_exit();
  constexpr ingot::WorkspaceOptions one_row{.threads = {1}, .batch = 1, .serves = ingot::Serves::infer};
  std::array<std::byte, net::Workspace::bytes(one_row)> memory{};
  net::Workspace workspace{memory, one_row};
  std::array<float, 3> logits{};
  net::infer(*model.prepared, *model.state, {.signal = std::span(samples).first(6)}, {.logits = logits},
             workspace)
      .or_exit();
  answers.note("infer/logits", logits);
  answers.note_all("infer/", *model.state);

  const ingot::Status too_many =
      net::infer(*model.prepared, *model.state, {.signal = samples}, {}, workspace);
  REQUIRE(!too_many && too_many.message()[0] != '\0');

  std::array<std::complex<float>, 2> turned{};
  net::shrink::Workspace shrink;
  net::shrink::infer(*model.prepared, *model.state, {}, {.turned = turned}, shrink).or_exit();
  REQUIRE(turned[1] == 2.0F * model.params->phase[1]);
}

void search(const fs::path& folder, Answers& answers) {
  Model model(folder);
  net::prepare(*model.params, *model.prepared).or_exit();
  REQUIRE(net::saturated(*model.prepared).empty());
  net::search::Workspace workspace;
  std::array<std::int32_t, 4> scores{};
  net::search::infer(*model.prepared, *model.state, {.features = features}, {.score = scores}, workspace)
      .or_exit();
  answers.note("search/scores", scores);

  const std::span<const std::int32_t> first = std::span(features).first(2);
  net::search::Accumulator parent;
  net::search::accumulator_for::features child;
  net::search::refresh_accumulator(*model.prepared, first, parent).or_exit();
  const ingot::FeatureChange change{.added = std::span(features).last(2), .removed = first};
  net::search::update_accumulator(*model.prepared, parent, change, child).or_exit();
  std::int32_t score = 0;
  const net::search::Accumulators sums{.features = {&child, 1}};
  net::search::infer(*model.prepared, *model.state, sums, {}, {.score = score}, workspace).or_exit();
  REQUIRE(score == scores[3]);

  model.params->table[0] = 1e6F;
  REQUIRE(!net::prepare(*model.params, *model.prepared));
  const std::span<const ingot::Saturation> found = net::saturated(*model.prepared);
  REQUIRE(found.size() == 1 && found[0].parameter == "table" && found[0].node == "table_q" &&
          found[0].count == 1);
}

void differentiate(const fs::path& folder, Answers& answers) {
  Model model(folder);
  InTurn pool;
  net::Workspace first{{.threads = {.count = 2, .pool = &pool},
                        .serves = ingot::Serves::forward_and_backward | ingot::Serves::forward_backward}};
  net::Workspace workspace = std::move(first);
  std::array<float, 12> logits{};
  std::array<float, 24> signal_grad{};
  float loss = 0;
  const net::Inputs in{.signal = samples, .class_ = classes};
  const net::Outputs out{.logits = logits, .loss = loss};
  net::zero_grads(*model.grads);
  net::forward(*model.params, *model.state, in, out, workspace, 3).or_exit();
  net::backward(*model.params, in, *model.grads, net::InputGrads{.signal = signal_grad}, workspace).or_exit();
  answers.note("train/logits", logits);
  answers.note("train/loss", std::array{loss});
  answers.note("train/grad.signal", signal_grad);
  answers.note_all("train/grad.", *model.grads);
  answers.note_all("train/next.", *model.state);
}

// Four optimisers take turns on one model, so that one checkpoint holds each kind.
class Run {
 public:
  explicit Run(const fs::path& folder) : model_(folder) {}

  void train(int rounds) {
    for (const std::int64_t end = round_ + rounds; round_ < end; ++round_) {
      for (ingot::Optimiser* optimiser : {&sgd_, &adamw_, &radam_}) {
        net::zero_grads(*model_.grads);
        net::forward_backward(*model_.params, *model_.state, {.signal = samples, .class_ = classes}, {},
                              *model_.grads, {}, workspace_, static_cast<std::uint64_t>(round_))
            .or_exit();
        optimiser->step().or_exit();
      }
      net::shrink::zero_grads(*model_.grads);
      net::shrink::forward_backward(*model_.params, *model_.state, {.features = features}, {}, *model_.grads,
                                    {}, shrink_)
          .or_exit();
      ranger_.step().or_exit();
    }
  }

  void save(const fs::path& path) {
    ingot::save_checkpoint(path, *model_.params, *model_.state, sgd_, adamw_, radam_, ranger_,
                           ingot::Counter{"round", round_})
        .or_exit();
  }

  void resume(const fs::path& path, Answers& answers) {
    ingot::load_checkpoint(path, *model_.params, *model_.state, sgd_, adamw_, radam_, ranger_,
                           ingot::Counter{"round", round_})
        .or_exit();
    REQUIRE(round_ == 5 && adamw_.steps() == 5 && ranger_.status());
    radam_.set_learning_rate([](std::int64_t steps) { return 0.1 / static_cast<double>(steps); });
    train(3);
    answers.note_all("resumed/", *model_.params);
    answers.note_all("resumed/", *model_.state);
    answers.note("resumed/figures",
                 std::array{adamw_.grad_norm(), sgd_.learning_rate(), adamw_.learning_rate(),
                            radam_.learning_rate(), ranger_.learning_rate()});
  }

 private:
  Model model_;
  std::int64_t round_ = 0;
  net::Workspace workspace_{ingot::Threads{2}};
  net::shrink::Workspace shrink_;
  ingot::Optimiser sgd_{*model_.params,
                        *model_.grads,
                        ingot::Sgd{.learning_rate = ingot::Schedule::step(0.04, 0.5, 3),
                                   .weight_decay = 0.01,
                                   .momentum = 0.9,
                                   .nesterov = true},
                        {.trained = net::trained}};
  ingot::Optimiser adamw_{
      *model_.params,
      *model_.grads,
      ingot::AdamW{.learning_rate = ingot::Schedule::cosine(0.02, 0.01, 10).with_warm_up(2),
                   .weight_decay = 0.1,
                   .beta1 = 0.8,
                   .beta2 = 0.99,
                   .epsilon = 1e-3},
      {.trained = net::trained,
       .settings = {{.pattern = "*.bias", .learning_rate_scale = 2, .weight_decay = 0},
                    {.pattern = "rnn.decay", .min = 0.45, .max = 0.55},
                    {.pattern = "norm.*", .frozen = true}},
       .max_grad_norm = 0.5,
       .threads = {2},
       .name = "second"}};
  ingot::Optimiser radam_{*model_.params,
                          *model_.grads,
                          ingot::RAdam{.learning_rate = 0.01,
                                       .weight_decay = 0.1,
                                       .beta1 = 0.8,
                                       .beta2 = 0.99,
                                       .epsilon = 1e-3,
                                       .decoupled_weight_decay = true},
                          {.trained = net::trained, .name = "third"}};
  ingot::Optimiser ranger_{*model_.params,
                           *model_.grads,
                           ingot::Ranger{.learning_rate = ingot::Schedule::linear(0.05, 0.01, 10),
                                         .weight_decay = 0.1,
                                         .beta1 = 0.9,
                                         .beta2 = 0.99,
                                         .epsilon = 1e-3,
                                         .lookahead_period = 3,
                                         .lookahead_rate = 0.4},
                           {.trained = net::shrink::trained, .name = "fourth"}};
};

}  // namespace

int main(int count, char** words) {
  REQUIRE(count >= 2);
  const fs::path folder = words[1];
  const bool records = count > 2 && std::string_view(words[2]) == "--record";
  if (records) {
    Run run(folder);
    run.train(5);
    run.save(folder / "checkpoint.safetensors");
  }
  Answers answers;
  use_weights(folder, answers);
  infer(folder, answers);
  search(folder, answers);
  differentiate(folder, answers);
  Run(folder).resume(folder / "checkpoint.safetensors", answers);
  if (records) answers.record(folder / "answers.safetensors");
  answers.compare(folder / "answers.safetensors");
}
