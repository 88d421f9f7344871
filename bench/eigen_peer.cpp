// Inference as one would write it by hand in Eigen, with fixed sizes. compare/eigen_peer.py loads it.
#include <Eigen/Core>

namespace {

template <int Size>
using Vector = Eigen::Matrix<float, Size, 1>;

// Reads numbers off the front of an array.
class Reader {
 public:
  explicit Reader(const float* numbers) : next_(numbers) {}

  template <class Matrix>
  void operator()(Matrix& matrix) {
    using Stored = Eigen::Matrix<float, Matrix::RowsAtCompileTime, Matrix::ColsAtCompileTime>;
    matrix = Eigen::Map<const Stored>(next_);
    next_ += matrix.size();
  }

 private:
  const float* next_;
};

template <int Inputs, int Outputs>
struct Dense {
  // Vectors run along the outputs, unless those are too few to fill one.
  static constexpr int order = Outputs < 8 ? Eigen::RowMajor : Eigen::ColMajor;

  Eigen::Matrix<float, Outputs, Inputs, order> weight;
  Vector<Outputs> bias;

  void load(Reader& read) {
    read(weight);
    read(bias);
  }

  Vector<Outputs> operator()(const Vector<Inputs>& x) const { return weight * x + bias; }
};

struct Tiny {
  Dense<16, 64> fc1;
  Dense<64, 64> fc2;
  Dense<64, 4> fc3;

  void load(Reader read) {
    fc1.load(read);
    fc2.load(read);
    fc3.load(read);
  }

  void operator()(const float* x, float* y) const {
    const Vector<64> first = fc1(Vector<16>::Map(x)).array().tanh();
    const Vector<64> second = fc2(first).array().tanh();
    Vector<4>::Map(y) = fc3(second);
  }
};

struct LstmStep {
  static constexpr int hidden = 32;

  Dense<1, 4 * hidden> from_input;
  Dense<hidden, 4 * hidden> from_hidden;
  Dense<hidden, 1> output;
  Vector<hidden> h;
  Vector<hidden> c;

  void load(Reader read) {
    from_input.load(read);
    from_hidden.load(read);
    from_hidden.bias += from_input.bias;
    output.load(read);
    read(h);
    read(c);
  }

  void operator()(const float* x, float* y) {
    const Vector<4 * hidden> gates = from_hidden(h) + from_input.weight * *x;
    const auto gate = [&](Eigen::Index i) { return gates.segment<hidden>(i * hidden).array(); };
    c = gate(1).logistic() * c.array() + gate(0).logistic() * gate(2).tanh();
    h = gate(3).logistic() * c.array().tanh();
    Vector<1>::Map(y) = output(h);
  }
};

template <class Model>
Model model;

// Out of line, as generated code is, so that no work is shared between calls.
template <class Model>
void repeat(const float* x, float* y, int calls) {
  void (*volatile call)(const float*, float*) = [](const float* in, float* out) { model<Model>(in, out); };
  for (int i = 0; i < calls; ++i) call(x, y);
}

}  // namespace

// `numbers` holds each layer's weights, as [inputs, outputs], and its bias; and then the state.
extern "C" {
void tiny_load(const float* numbers) { model<Tiny>.load(Reader(numbers)); }
void tiny_run(const float* x, float* y, int calls) { repeat<Tiny>(x, y, calls); }
void lstm_load(const float* numbers) { model<LstmStep>.load(Reader(numbers)); }
void lstm_run(const float* x, float* y, int calls) { repeat<LstmStep>(x, y, calls); }
}
